"""What is done with runs: analyses, reviews, labelling and reproductions."""

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from ml.errors import InputError
from ml.papers import PAPERS
from webapp.api.resources import JobSerializer, Resource, Visible
from webapp.api.runs import VisibleRun
from webapp.api.studies import StudySerializer
from webapp.corpora.models import Corpus
from webapp.experiments import planning, suites
from webapp.experiments.models import Suite
from webapp.listening.models import Dataset, Study
from webapp.review import analyses, doubts, labelling
from webapp.review.models import Analysis, Labelling


class AnalysisSerializer(serializers.ModelSerializer):
    run = VisibleRun()
    kind = serializers.ChoiceField(list(analyses.KINDS))
    job = JobSerializer(read_only=True)

    class Meta:
        model, fields, read_only_fields = Analysis, "__all__", ["result"]
        validators: list[object] = []  # asking twice gives the first one


class Analyses(Resource):
    """A run's accuracy in noise, or the map of its clips as [row, x, y]."""

    queryset, serializer_class = Analysis.objects.select_related("job"), AnalysisSerializer
    via, filters = "run__dataset__corpus", {"run": ("run", int)}

    @extend_schema(responses={202: AnalysisSerializer})
    def create(self, request: Request) -> Response:
        return Response(
            AnalysisSerializer(analyses.start(**self.given(AnalysisSerializer))).data, 202
        )


class SendBackSerializer(serializers.Serializer):
    run = VisibleRun()
    count = serializers.IntegerField(min_value=1, required=False, help_text="The most doubted.")
    truth = serializers.CharField(required=False, help_text="With `label`: a cell of the matrix.")
    label = serializers.CharField(required=False)


class Reviews(Resource):
    """Studies in which listeners hear again the clips that a run doubts."""

    queryset, serializer_class = Study.objects.exclude(reviews=None), StudySerializer
    filters = {"dataset": ("reviews", int)}

    @extend_schema(request=SendBackSerializer, responses={201: StudySerializer})
    def create(self, request: Request) -> Response:
        run = (given := self.given(SendBackSerializer)).pop("run")
        if set(given) == {"count"}:
            study = doubts.send_most_doubted(run, given["count"])
        elif set(given) == {"truth", "label"}:
            study = doubts.send_cell(run, given["truth"], given["label"])
        else:
            raise InputError("Give either count, or truth and label.")
        return Response(StudySerializer(study).data, 201)


class LabellingSerializer(serializers.ModelSerializer):
    run = VisibleRun()
    corpus = Visible(Corpus, "pk")
    job = JobSerializer(read_only=True)

    class Meta:
        model, fields, read_only_fields = Labelling, "__all__", ["study", "labels"]


class Labellings(Resource):
    """A run's model labels another corpus, and opens a study on its least certain clips."""

    queryset, serializer_class = Labelling.objects.select_related("job"), LabellingSerializer
    filters = {"corpus": ("corpus", int)}

    @extend_schema(responses={202: LabellingSerializer})
    def create(self, request: Request) -> Response:
        started = labelling.start(**self.given(LabellingSerializer))
        return Response(LabellingSerializer(started).data, 202)


class ReproductionSerializer(serializers.ModelSerializer):
    dataset = Visible(Dataset)
    paper = serializers.ChoiceField(list(PAPERS), source="paper_name")
    seeds = serializers.IntegerField(min_value=1, max_value=planning.MOST_SEEDS, default=3)
    with_speakers = serializers.BooleanField(default=False)
    with_additions = serializers.BooleanField(default=True)
    runs = serializers.PrimaryKeyRelatedField(many=True, read_only=True)

    class Meta:
        model, exclude = Suite, ["paper_name"]


class Reproductions(Resource):
    """A paper's table: a run for each row, seed and protocol."""

    queryset, serializer_class = Suite.objects.prefetch_related("runs"), ReproductionSerializer
    via, filters = "dataset__corpus", {"dataset": ("dataset", int)}

    @extend_schema(responses={202: ReproductionSerializer})
    def create(self, request: Request) -> Response:
        given = self.given(ReproductionSerializer)
        choice = suites.Choice(paper=given.pop("paper_name"), **given)
        return Response(ReproductionSerializer(suites.queue(choice)).data, 202)
