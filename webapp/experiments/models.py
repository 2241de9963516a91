import numpy as np
from django.db import models

from ml.emotions import MAX_LABEL_LENGTH
from ml.evaluation import metrics
from ml.methods import get_method
from ml.methods.options import Options, parse_options
from ml.papers import PAPERS, Paper
from webapp.corpora.models import FeatureTable
from webapp.jobs.models import Job
from webapp.listening.models import Dataset, DatasetRow

# In place of a method: what joins other runs' probabilities.
PRODUCT, ENSEMBLE = "product", "ensemble"
COMBINATIONS = {PRODUCT: metrics.product, ENSEMBLE: metrics.average}


class Suite(models.Model):
    """The runs behind one paper's table."""

    dataset = models.ForeignKey(Dataset, models.CASCADE, related_name="suites")
    paper_name = models.CharField(max_length=20)
    seeds = models.PositiveSmallIntegerField()
    with_speakers = models.BooleanField()
    with_additions = models.BooleanField()
    created = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return f"Reproduction {self.pk}"

    @property
    def paper(self) -> Paper:
        return PAPERS[self.paper_name]


class Run(models.Model):
    dataset = models.ForeignKey(Dataset, models.RESTRICT, related_name="runs")
    method = models.CharField(max_length=20)
    settings = models.JSONField(default=dict)  # every option, so a later default changes nothing
    sweep = models.JSONField(default=list)  # changes to `settings`, of which each fold picks one
    # In a test across datasets, `dataset` is the one that is tested on.
    trained_on = models.ForeignKey(Dataset, models.RESTRICT, null=True, related_name="+")
    labels = models.JSONField()
    protocol = models.CharField(max_length=10)
    protocol_title = models.CharField(max_length=60)
    caveats = models.JSONField(default=list)  # runs compete only if these and the title are equal
    is_speaker_independent = models.BooleanField()
    seed = models.PositiveIntegerField()
    device = models.CharField(max_length=20)  # as asked for; each fold records what it got
    feature_table = models.ForeignKey(FeatureTable, models.RESTRICT, null=True)
    factors = models.ManyToManyField("self", symmetrical=False, related_name="products")
    suite = models.ForeignKey(Suite, models.CASCADE, null=True, related_name="runs")
    variant = models.CharField(max_length=80, blank=True)  # its row in the suite
    estimate = models.FloatField(default=0)  # CPU seconds
    versions = models.JSONField(default=dict)
    created = models.DateTimeField(auto_now_add=True)

    has_withdrawn = models.BooleanField(default=False)  # it heard a speaker who since withdrew

    # Derived from the predictions when the last fold ends, for lists.
    uar = models.FloatField(null=True)
    accuracy = models.FloatField(null=True)
    intervals = models.JSONField(null=True)  # the fields of an ml.evaluation.metrics.Intervals

    model_job = models.OneToOneField(Job, models.PROTECT, null=True, related_name="+")
    model_file = models.CharField(max_length=100, blank=True)
    encoder_file = models.CharField(max_length=100, blank=True)  # shared by many runs

    def __str__(self) -> str:
        return f"Run {self.pk}"

    @property
    def title(self) -> str:
        return (
            f"{self.method.title()} of runs" if self.is_combined else get_method(self.method).title
        )

    @property
    def is_combined(self) -> bool:
        return self.method in COMBINATIONS

    @property
    def name(self) -> str:
        """Short, and telling among its dataset's runs."""
        return self.variant or " ".join(filter(None, [self.method, self.settings.get("preset")]))

    @property
    def can_predict(self) -> bool:
        if self.is_combined:
            return all(factor.can_predict for factor in self.factors.all())
        return bool(self.model_file) and not self.feature_table_id

    @property
    def swept_options(self) -> list[str]:
        return list(self.sweep[0]) if self.sweep else []

    @property
    def fixed_settings(self) -> dict[str, object]:
        """Those that are set, and not swept."""
        swept = self.swept_options
        return {k: value for k, value in self.settings.items() if value != "" and k not in swept}

    @property
    def candidates(self) -> list[Options]:
        options_class = get_method(self.method).options
        return [parse_options(options_class, self.settings | each) for each in self.sweep or [{}]]

    @property
    def options(self) -> Options:
        return parse_options(get_method(self.method).options, self.settings)

    @property
    def job_group(self) -> str:
        return f"run {self.pk}"

    @property
    def jobs(self) -> models.QuerySet[Job]:
        return Job.objects.filter(group=self.job_group)


class Fold(models.Model):
    run = models.ForeignKey(Run, models.CASCADE, related_name="folds")
    name = models.CharField(max_length=220)
    test_rows = models.JSONField()  # ids of dataset rows
    job = models.OneToOneField(Job, models.PROTECT, null=True)
    device = models.CharField(max_length=200, blank=True)
    findings = models.JSONField(default=dict)

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return self.name


class Prediction(models.Model):
    """On a clip that was held out."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="predictions", db_index=False)
    row = models.ForeignKey(DatasetRow, models.RESTRICT, related_name="predictions")
    label = models.CharField(max_length=MAX_LABEL_LENGTH)
    confidence = models.FloatField()
    packed = models.BinaryField()  # a little-endian float32 for each of the run's labels
    trace = models.JSONField(null=True)  # the fields of an ml.methods.contract.Trace

    class Meta:
        constraints = [models.UniqueConstraint("run", "row", name="one_prediction_for_a_clip")]

    def __str__(self) -> str:
        return self.label

    @property
    def probabilities(self) -> np.ndarray:
        return np.frombuffer(self.packed, "<f4")
