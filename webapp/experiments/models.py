import numpy as np
from django.db import models

from ml.emotions import MAX_LABEL_LENGTH
from ml.methods import get_method
from ml.methods.options import Options, parse_options
from ml.papers import PAPERS, Paper
from webapp.corpora.models import FeatureTable
from webapp.jobs.models import Job
from webapp.listening.models import Dataset, DatasetRow

PRODUCT = "product"  # in place of a method: two runs' probabilities, multiplied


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
    labels = models.JSONField()
    protocol = models.CharField(max_length=10)
    protocol_title = models.CharField(max_length=60)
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

    # Derived from the predictions when the last fold ends, for lists.
    uar = models.FloatField(null=True)
    accuracy = models.FloatField(null=True)

    model_job = models.OneToOneField(Job, models.PROTECT, null=True, related_name="+")
    model_file = models.CharField(max_length=100, blank=True)

    def __str__(self) -> str:
        return f"Run {self.pk}"

    @property
    def title(self) -> str:
        return "Product of two runs" if self.method == PRODUCT else get_method(self.method).title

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

    class Meta:
        constraints = [models.UniqueConstraint("run", "row", name="one_prediction_for_a_clip")]

    def __str__(self) -> str:
        return self.label

    @property
    def probabilities(self) -> np.ndarray:
        return np.frombuffer(self.packed, "<f4")
