"""What a worker does for a run: one fold, or the final model."""

import math
import platform
import uuid
from functools import cache
from importlib.metadata import version
from typing import TYPE_CHECKING

from django.conf import settings

from ml.features import FEATURE_VERSION
from ml.machine import code_hash
from ml.methods import get_method
from ml.methods.contract import Monitor
from webapp.common.storage import store
from webapp.corpora import audio_store
from webapp.experiments import results
from webapp.experiments.examples import examples_of, rows_of
from webapp.experiments.models import Fold, Run
from webapp.jobs.models import Queue
from webapp.jobs.running import Claim

if TYPE_CHECKING:
    from ml.evaluation.fitting import Experiment

FEATURES_SHARE = 0.15  # of a job's progress bar
LIBRARIES = ("undertone", "torch", "numpy", "scipy", "librosa", "numba", "scikit-learn", "av")


class JobMonitor(Monitor):
    def __init__(self, claim: Claim, message: str) -> None:
        self.claim, self.message = claim, message

    def progress(self, share: float) -> None:
        self.claim.report(share, self.message)

    def plot(self, curve: str, axis: str, x: float, y: float) -> None:
        if math.isfinite(y):
            points = self.claim.detail.setdefault(curve, {"axis": axis, "points": []})["points"]
            points.append([float(x), round(float(y), 4)])


def run_fold(claim: Claim, *, fold_id: int) -> None:
    fold = Fold.objects.select_related("run").get(pk=fold_id)
    experiment, row_ids = _prepare(claim, fold.run)
    position = {pk: index for index, pk in enumerate(row_ids)}
    held_out = [position[pk] for pk in fold.test_rows]
    model = experiment.fit(held_out, JobMonitor(claim, "Training").part(FEATURES_SHARE, 1))
    probabilities, fold.findings = experiment.test(model, held_out)
    fold.device = experiment.device_name
    with claim.finishing():
        # The lock lets exactly one fold see that it is the last.
        run = Run.objects.select_for_update(no_key=True).get(pk=fold.run_id)
        fold.save()
        results.store_predictions(run, fold.test_rows, probabilities)
        run.versions = _versions()
        run.save(update_fields=["versions"])
        if not run.folds.filter(device="").exists():
            results.conclude(run)


def fit_model(claim: Claim, *, run_id: int) -> None:
    experiment, _ = _prepare(claim, Run.objects.get(pk=run_id), final=True)
    model = experiment.fit_final(JobMonitor(claim, "Fitting on every clip").part(FEATURES_SHARE, 1))
    store(name := f"models/{run_id}-{uuid.uuid4().hex[:8]}.zip", model.to_bytes())
    with claim.finishing():
        Run.objects.filter(pk=run_id).update(model_file=name)


def _prepare(claim: Claim, run: Run, *, final: bool = False) -> tuple["Experiment", list[int]]:
    # Imported here, so that the web process can name these jobs without loading torch.
    from ml.evaluation.fitting import Experiment
    from ml.features.cache import FeatureCache

    device = "cpu"
    if claim.job.queue == Queue.GPU:
        # A GPU worker sees its own device alone; only a command can choose among several.
        device = run.device if ":" in run.device and not claim.job.worker else "cuda"
    examples = examples_of(rows_of(run.dataset, run.labels), run.feature_table)
    experiment = Experiment(
        get_method(run.method),
        run.options,
        list(examples.values()),
        FeatureCache(settings.CACHE_ROOT, audio_store.read_original),
        run.seed,
        device,
        run.is_speaker_independent,
    )
    experiment.prepare(
        JobMonitor(claim, "Extracting features").part(0, FEATURES_SHARE), final=final
    )
    return experiment, list(examples)


@cache
def _versions() -> dict[str, str]:
    own = {
        "python": platform.python_version(),
        "features": str(FEATURE_VERSION),
        "code": code_hash(),
    }
    return {name: version(name) for name in LIBRARIES} | own
