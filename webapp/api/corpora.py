from typing import Any

from django.http import Http404, HttpResponse
from django.urls import reverse
from rest_framework import mixins, serializers
from rest_framework.exceptions import PermissionDenied
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.validators import UniqueValidator

from ml.corpora.downloads import DOWNLOADS
from ml.emotions import canonical_label
from ml.errors import InputError
from webapp.api.imports import ImportSerializer
from webapp.api.resources import AUDIO, FILE, DeletedByOwners, FileSerializer, Resource, operation
from webapp.common.forms import read_table_upload
from webapp.common.http import public_url, ranged_file
from webapp.corpora import audio_store, clips, importing, members
from webapp.corpora.forms import SEXES
from webapp.corpora.models import Clip, Corpus, Membership, Role
from webapp.listening import vote_import
from webapp.live import looks
from webapp.review.views import files
from webapp.stewardship import removal, withdrawal


class CorpusSerializer(serializers.ModelSerializer):
    class Meta:
        model = Corpus
        fields = ["id", "name", "credit", "licence", "created"]
        taken = UniqueValidator(Corpus.objects.all(), "A corpus is already called that.")
        extra_kwargs = {"name": {"validators": [taken]}}


class MemberInvitationSerializer(serializers.Serializer):
    role = serializers.ChoiceField([Role.RESEARCHER, Role.OWNER], write_only=True)
    url = serializers.CharField(read_only=True)


class SpeakerSerializer(serializers.Serializer):
    speaker = serializers.CharField()


class DownloadSerializer(serializers.Serializer):
    key = serializers.ChoiceField(list(DOWNLOADS))


class PoseSerializer(serializers.Serializer):
    label = serializers.CharField()
    place = serializers.ListField(child=serializers.FloatField(), default=None, allow_null=True)
    faps = serializers.DictField(child=serializers.FloatField(), default=None, allow_null=True)


class Corpora(mixins.CreateModelMixin, DeletedByOwners, Resource):
    queryset, serializer_class, via = Corpus.objects.all(), CorpusSerializer, "pk"
    filters = {"name": ("name", str)}

    def require_researcher(self) -> None:
        if not self.request.user.is_researcher:
            raise PermissionDenied("Only a researcher may make a corpus.")

    def create(self, request: Request) -> Response:
        self.require_researcher()
        corpus = members.create_corpus(owner=request.user, **self.given(CorpusSerializer))
        return Response(CorpusSerializer(corpus).data, 201)

    def partial_update(self, request: Request, pk: str) -> Response:
        corpus = self.require_owner(self.get_object())
        serializer = CorpusSerializer(corpus, request.data, partial=True)
        serializer.is_valid(raise_exception=True)
        serializer.save()
        return Response(serializer.data)

    @operation("post", {202: ImportSerializer}, DownloadSerializer, detail=False, heavy=True)
    def download(self, request: Request) -> Response:
        """Fetch a public corpus from its official address."""
        self.require_researcher()
        batch = importing.import_download(owner=request.user, **self.given(DownloadSerializer))
        return Response(ImportSerializer(batch).data, 202)

    @operation("post", takes=FileSerializer, upload=True)
    def label_table(self, request: Request, pk: str) -> Response:
        """Set the clips' labels, speakers, sexes and texts from a table."""
        corpus, file = self.get_object(), self.given(FileSerializer)["file"]
        return Response(clips.apply_label_table(corpus=corpus, content=read_table_upload(file)))

    @operation("post", takes=FileSerializer, upload=True)
    def feature_table(self, request: Request, pk: str) -> Response:
        """Attach features from another modality, for the method fusion."""
        corpus, file = self.get_object(), self.given(FileSerializer)["file"]
        table = clips.attach_feature_table(
            corpus=corpus, name=file.name, content=read_table_upload(file)
        )
        return Response({"clips": table.clips, "columns": table.columns})

    @operation("post", takes=FileSerializer, upload=True, heavy=True)
    def votes(self, request: Request, pk: str) -> Response:
        """Import votes from a table, or from a Label Studio export."""
        corpus, file = self.get_object(), self.given(FileSerializer)["file"]
        return Response(vote_import.import_votes(corpus=corpus, content=read_table_upload(file)))

    @operation("post", {201: MemberInvitationSerializer}, MemberInvitationSerializer)
    def invitations(self, request: Request, pk: str) -> Response:
        corpus = self.require_owner(self.get_object())
        token = members.invite(corpus=corpus, **self.given(MemberInvitationSerializer)).token
        return Response({"url": public_url(request, reverse("join_corpus", args=[token]))}, 201)

    @operation("post", takes=SpeakerSerializer)
    def withdraw(self, request: Request, pk: str) -> Response:
        """Erase a speaker's audio for good, from frozen datasets too."""
        corpus = self.require_owner(self.get_object())
        return Response(withdrawal.withdraw(corpus, **self.given(SpeakerSerializer)).report())

    @operation("get", FILE)
    def model_labels(self, request: Request, pk: str) -> HttpResponse:
        """As CSV, from the latest labelling."""
        return files.model_labels(request, int(pk))

    @operation("put", takes=PoseSerializer)
    def pose(self, request: Request, pk: str) -> Response:
        """Set a label's face: by FAPs' names, by a place in PAD space, or back to our own."""
        corpus, pose = self.get_object(), self.given(PoseSerializer)
        return Response(looks.save(corpus, pose["label"], pose["place"], pose["faps"]).as_json())


class MemberSerializer(serializers.ModelSerializer):
    name = serializers.CharField(source="user.username", read_only=True)

    class Meta:
        model = Membership
        fields = ["id", "corpus", "name", "role"]
        read_only_fields = ["corpus"]


class Members(mixins.UpdateModelMixin, mixins.DestroyModelMixin, Resource):
    queryset, serializer_class = Membership.objects.select_related("user"), MemberSerializer
    filters = {"corpus": ("corpus", int), "role": ("role", str)}

    def perform_update(self, serializer: MemberSerializer) -> None:
        member = serializer.instance
        self.require_owner(member.corpus)
        members.set_role(membership=member, role=serializer.validated_data.get("role", member.role))

    def perform_destroy(self, instance: Membership) -> None:
        self.require_owner(instance.corpus)
        members.set_role(membership=instance, role="")


class ClipSerializer(serializers.ModelSerializer):
    sex = serializers.ChoiceField(SEXES[1:], allow_blank=True, required=False)
    seconds = serializers.FloatField(source="audio.seconds", read_only=True, allow_null=True)

    class Meta:
        model = Clip
        fields = ["id", "corpus", "path", "label", "speaker", "sex", "text", "source", "seconds"]
        read_only_fields = ["corpus", "path", "source"]

    def validate_label(self, label: str) -> str:
        return canonical_label(label)


def audio_of(request: Request, holder: Any) -> HttpResponse:
    if not holder.audio:
        raise Http404
    return ranged_file(request, audio_store.rendition(holder.audio), "audio/wav")


class Clips(mixins.UpdateModelMixin, mixins.DestroyModelMixin, Resource):
    queryset, serializer_class = Clip.objects.select_related("audio"), ClipSerializer
    filters = {name: (name, str) for name in ("label", "speaker", "sex")}
    filters |= {"corpus": ("corpus", int), "path": ("path__icontains", str)}

    def perform_destroy(self, instance: Clip) -> None:
        if not removal.remove_unused(instance.corpus, Clip.objects.filter(pk=instance.pk)):
            raise InputError("It stays, since listeners or a dataset have had it.")

    @operation("get", AUDIO)
    def audio(self, request: Request, pk: str) -> HttpResponse:
        return audio_of(request, self.get_object())
