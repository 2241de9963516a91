from functools import partial
from typing import Any

from django.http import HttpResponse, HttpResponseBase
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import mixins, serializers
from rest_framework.request import Request
from rest_framework.response import Response

from ml.corpora.sources import MAX_FILE_BYTES
from ml.emotions import canonical_label
from ml.evaluation import sweeps
from ml.methods import METHODS
from ml.tables import write_csv
from webapp.api.methods import OptionsField
from webapp.api.resources import FILE, NUMBER, FileSerializer, Resource, Visible, operation
from webapp.common.forms import read_table_upload, read_upload
from webapp.common.papers import CONTENT_TYPES
from webapp.experiments import launching, planning, predicting, results, settings_files
from webapp.experiments.models import COMBINATIONS, Prediction, Run
from webapp.experiments.progress import progress_of
from webapp.experiments.summaries import summary
from webapp.jobs import services as jobs
from webapp.listening.models import Dataset
from webapp.review import comparing
from webapp.review.tables import RUN_TABLES
from webapp.review.views import files
from webapp.stewardship import removal

TABLE_FORMATS = f"(?P<suffix>{'|'.join(CONTENT_TYPES)})"
FORMAT = OpenApiParameter("suffix", location="path", enum=list(CONTENT_TYPES))
AGAINST, OTHER = f"against/(?P<other>{NUMBER})", OpenApiParameter("other", int, "path")
VisibleRun = partial(Visible, Run, "dataset__corpus")


class RunListSerializer(serializers.ListSerializer):
    def to_representation(self, runs: Any) -> list[dict[str, Any]]:
        runs = list(runs)
        self.child.states = dict(zip(runs, progress_of(runs), strict=True))
        return super().to_representation(runs)


class RunSerializer(serializers.ModelSerializer):
    states: dict[Run, Any] = {}
    options = serializers.JSONField(source="settings")
    state = serializers.CharField(read_only=True, default="")
    progress = serializers.FloatField(read_only=True, default=0)
    message = serializers.CharField(read_only=True, default="")

    class Meta:
        model, list_serializer_class = Run, RunListSerializer
        exclude = ["settings", "estimate", "model_job", "model_file", "encoder_file"]
        extra_kwargs = {"factors": {"allow_empty": True}}

    def to_representation(self, run: Run) -> dict[str, Any]:
        found = self.states.get(run) or progress_of([run])[0]
        state = {"state": found.state, "progress": found.share, "message": found.message}
        return super().to_representation(run) | state


class LaunchSerializer(serializers.Serializer):
    dataset = Visible(Dataset)
    method = serializers.ChoiceField(list(METHODS))
    options = OptionsField(source="settings", default=dict)
    sweep = serializers.ListField(
        child=serializers.CharField(), default=list, help_text="Each as “ridge=0.3,1”."
    )
    protocol = serializers.ChoiceField(["speakers", "paper", "random"], default="speakers")
    folds = serializers.DictField(
        child=serializers.CharField(allow_blank=True), default=dict, help_text="By clip name."
    )
    test_on = Visible(Dataset, required=False)
    only = serializers.ListField(child=serializers.CharField(), default=list)
    seed = serializers.IntegerField(min_value=0, max_value=planning.MAX_SEED, default=0)
    device = serializers.ChoiceField(["auto", "cpu", "cuda"], default="auto")


class RepeatSerializer(FileSerializer):
    dataset = Visible(Dataset)


class CombinationSerializer(serializers.Serializer):
    runs = serializers.ListField(child=VisibleRun(), max_length=results.MOST_MEMBERS)
    how = serializers.ChoiceField(list(COMBINATIONS))


class ResultsSerializer(serializers.Serializer):
    """Null until the run has finished. More keys may come."""

    uar = serializers.FloatField(allow_null=True)
    accuracy = serializers.FloatField(allow_null=True)
    labels = serializers.ListField(child=serializers.CharField())
    confusion = serializers.ListField(
        child=serializers.ListField(child=serializers.IntegerField()),
        allow_null=True,
        help_text="Rows are the truth.",
    )


class Runs(mixins.DestroyModelMixin, Resource):
    queryset, serializer_class = Run.objects.prefetch_related("factors"), RunSerializer
    via = "dataset__corpus"
    filters = {"corpus": ("dataset__corpus", int), "dataset": ("dataset", int)}
    filters |= {"method": ("method", str), "protocol": ("protocol", str), "suite": ("suite", int)}

    @extend_schema(request=LaunchSerializer, responses={202: RunSerializer})
    def create(self, request: Request) -> Response:
        """Queue one for the workers."""
        given = self.given(LaunchSerializer)
        device, folds = given.pop("device"), given.pop("folds")
        given |= {
            "folds_file": write_csv(["clip", "test_fold"], folds.items()).encode()
            if folds
            else None,
            "sweep": sweeps.combinations(given["sweep"]),
            "only": [canonical_label(label) for label in given["only"]],
        }
        wanted = planning.Request(**given, may_read_folders=request.user.is_superuser)
        return Response(RunSerializer(launching.queue_runs([wanted], device)[0]).data, 202)

    def perform_destroy(self, instance: Run) -> None:
        removal.delete(instance)

    @operation("post", {202: RunSerializer}, RepeatSerializer, detail=False, upload=True)
    def repeat(self, request: Request) -> Response:
        """Queue the run that a settings file describes."""
        given = self.given(RepeatSerializer)
        wanted, warning = settings_files.read(
            read_table_upload(given["file"]),
            given["dataset"],
            may_read_folders=request.user.is_superuser,
        )
        (run,) = launching.queue_runs([wanted], "auto")
        return Response(RunSerializer(run).data | {"message": warning}, 202)

    @operation("post", {201: RunSerializer}, CombinationSerializer, detail=False, heavy=True)
    def combine(self, request: Request) -> Response:
        given = self.given(CombinationSerializer)
        return Response(RunSerializer(results.combine(given["runs"], given["how"])).data, 201)

    @operation("get", ResultsSerializer)
    def results(self, request: Request, pk: str) -> Response:
        return Response(summary(self.get_object()))

    @operation("get", path=AGAINST, parameters=[OTHER])
    def against(self, request: Request, pk: str, other: str) -> Response:
        """A paired test of the other run's gain over this one."""
        pair = self.get_object(), self.get_queryset().get(pk=other)
        return Response(comparing.compare(*pair).summary())

    @operation("post", {204: None})
    def cancel(self, request: Request, pk: str) -> Response:
        jobs.cancel(self.get_object().jobs)
        return Response(status=204)

    @operation("post", {204: None})
    def resume(self, request: Request, pk: str) -> Response:
        """Queue again what failed or was cancelled, and fit a reproduction's missing model."""
        jobs.retry((run := self.get_object()).jobs)
        launching.fit_on_request(run)
        return Response(status=204)

    @operation("post", takes=FileSerializer, upload=True, heavy=True)
    def predict(self, request: Request, pk: str) -> Response:
        """Label an audio file, which is not stored. `label` is null without speech."""
        run, file = self.get_object(), self.given(FileSerializer)["file"]
        read = partial(read_upload, file, MAX_FILE_BYTES)
        answer = predicting.label_file(predicting.model_of(run), file.name, read)
        return Response(answer, 400 if "error" in answer else 200)

    @operation(
        "get",
        FILE,
        path=f"tables/(?P<name>[a-z-]+)/{TABLE_FORMATS}",
        parameters=[OpenApiParameter("name", location="path", enum=list(RUN_TABLES)), FORMAT],
    )
    def table(self, request: Request, pk: str, name: str, suffix: str) -> HttpResponse:
        return files.run_table(request, int(pk), name, suffix)

    @operation("get", path="settings")
    def settings_file(self, request: Request, pk: str) -> HttpResponse:
        return files.settings_file(request, int(pk))

    @operation("get", FILE)
    def card(self, request: Request, pk: str) -> HttpResponse:
        return files.model_card(request, int(pk))

    @operation("get", FILE, path="model", heavy=True)
    def model_file(self, request: Request, pk: str) -> HttpResponseBase:
        return files.model_file(request, int(pk))


class PredictionSerializer(serializers.ModelSerializer):
    path = serializers.CharField(source="row.path")
    truth = serializers.CharField(source="row.label")
    probabilities = serializers.SerializerMethodField()

    class Meta:
        model = Prediction
        exclude = ["packed"]

    def get_probabilities(self, prediction: Prediction) -> dict[str, float]:
        return dict(zip(prediction.run.labels, prediction.probabilities.tolist(), strict=True))


class Predictions(Resource):
    """On held-out clips. `truth` and `label` together choose a cell of the matrix."""

    queryset = Prediction.objects.select_related("row").prefetch_related("run").defer("row__cast")
    serializer_class, via = PredictionSerializer, "run__dataset__corpus"
    order = ("run", "row")
    filters = {"run": ("run", int), "row": ("row", int), "label": ("label", str)}
    filters |= {"truth": ("row__label", str), "speaker": ("row__speaker", str)}
