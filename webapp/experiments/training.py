"""What a worker does for a run: one fold, or the final model."""

import hashlib
import math
import platform
import uuid
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from importlib.metadata import version
from typing import Any

import numpy as np
from django.conf import settings
from django.core.files.storage import default_storage

from ml.encoders import sources
from ml.errors import InputError
from ml.evaluation import sweeps
from ml.evaluation.fitting import Experiment
from ml.features import FEATURE_VERSION
from ml.features.cache import FeatureCache
from ml.machine import code_hash
from ml.methods import get_method
from ml.methods.contract import Monitor
from webapp.common.storage import store
from webapp.corpora import audio_store
from webapp.experiments import results
from webapp.experiments.examples import examples_of, model_labelled
from webapp.experiments.models import Fold, Run
from webapp.jobs.models import Queue
from webapp.jobs.running import Claim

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
    fold = Fold.objects.select_related("run__dataset").get(pk=fold_id)
    experiment, position = experiment_for(claim, fold.run)
    held_out = [position[pk] for pk in fold.test_rows]
    experiment, monitor, choice = _prepare(claim, fold.run, experiment, held_out)
    unscored = model_labelled(fold.run.dataset)
    scored = [pk for pk in fold.test_rows if pk not in unscored]
    outcome = experiment.test(experiment.fit(held_out, monitor), [position[pk] for pk in scored])
    fold.findings, fold.device = outcome.findings | choice, experiment.device_name
    with claim.finishing():
        # The lock lets exactly one fold see that it is the last.
        run = Run.objects.select_for_update(no_key=True).get(pk=fold.run_id)
        fold.save()
        results.store_predictions(run, scored, outcome.probabilities, outcome.traces)
        run.versions = _versions()
        run.save(update_fields=["versions"])
        if not run.folds.filter(device="").exists():
            results.conclude(run)


def fit_model(claim: Claim, *, run_id: int) -> None:
    run = Run.objects.get(pk=run_id)
    experiment, monitor, _ = _prepare(claim, run, experiment_for(claim, run)[0], [])
    model = experiment.fit_final(monitor)
    store(name := f"models/{run_id}-{uuid.uuid4().hex[:8]}.zip", model.to_bytes())
    encoder_file = _store_encoder(model.options) if hasattr(model.options, "encoder") else ""
    with claim.finishing():
        Run.objects.filter(pk=run_id).update(model_file=name, encoder_file=encoder_file)


def _store_encoder(options: Any) -> str:
    """Once for all the models that stand on it, which then need neither the hub nor the folder."""
    key = repr((sources.identity(options.encoder), options.layers))
    name = f"encoders/{hashlib.sha256(key.encode()).hexdigest()[:32]}.zip"
    if not default_storage.exists(name):
        store(name, sources.bundle(options.encoder, options.layers))
    return name


def experiment_for(claim: Claim, run: Run) -> tuple[Experiment, dict[int, int]]:
    """The run as an experiment, and each row's position in it."""
    if run.has_withdrawn:
        raise InputError("A speaker has withdrawn since this run began. Launch a new one.")
    device = "cpu"
    if claim.job.queue == Queue.GPU:
        # A GPU worker sees its own device alone; only a command can choose among several.
        device = run.device if ":" in run.device and not claim.job.worker else "cuda"
    examples = examples_of(
        run.dataset,
        run.labels,
        run.feature_table,
        run.trained_on,
        part_recordings=run.options.part_recordings,
    )
    experiment = Experiment(
        get_method(run.method),
        run.options,
        list(examples.values()),
        FeatureCache(settings.CACHE_ROOT, audio_store.read_original, device),
        run.seed,
        device,
        run.is_speaker_independent,
    )
    return experiment, {pk: index for index, pk in enumerate(examples)}


def _prepare(
    claim: Claim, run: Run, experiment: Experiment, held_out: Sequence[int]
) -> tuple[Experiment, Monitor, dict[str, Any]]:
    """With its features cached and a sweep's setting chosen; a monitor for the fit; the choice."""
    candidates, done, choice = run.candidates, FEATURES_SHARE, {}
    extracting = JobMonitor(claim, "Extracting features").part(0, FEATURES_SHARE)
    for number, options in enumerate(candidates):
        share = extracting.part(number / len(candidates), (number + 1) / len(candidates))
        replace(experiment, options=options).prepare(share, final=not held_out)
    if run.sweep:
        done = 0.85
        choosing = JobMonitor(claim, "Trying each setting").part(FEATURES_SHARE, done)
        scores = sweeps.inner_scores(experiment, candidates, held_out, choosing)
        choice = {"inner_scores": scores, "chosen": int(np.argmax(scores))}
        experiment = replace(experiment, options=candidates[int(np.argmax(scores))])
    message = "Training" if held_out else "Fitting on every clip"
    return experiment, JobMonitor(claim, message).part(done, 1), choice


@cache
def _versions() -> dict[str, str]:
    own = {
        "python": platform.python_version(),
        "features": str(FEATURE_VERSION),
        "code": code_hash(),
    }
    return {name: version(name) for name in LIBRARIES} | own
