"""Labelling new sound with a run's model."""

from collections.abc import Callable, Sequence
from functools import lru_cache, reduce
from typing import Any

import numpy as np

from ml import audio
from ml.errors import InputError
from ml.evaluation.metrics import product
from ml.model import Model
from webapp.common.storage import fetch
from webapp.experiments.models import PRODUCT, Run


@lru_cache(maxsize=4)
def _stored_model(name: str) -> Model:
    return Model.from_bytes(fetch(name))


def models_of(run: Run) -> list[Model]:
    if run.method == PRODUCT:
        return [model for factor in run.factors.all() for model in models_of(factor)]
    if not run.model_file:
        raise InputError(f"{run} has no model yet. It is unfinished, or its page can fit one.")
    return [_stored_model(run.model_file)]


def label_file(models: Sequence[Model], name: str, read: Callable[[], bytes]) -> dict[str, Any]:
    """`label` is None without speech, or when `error` says why the file cannot be read."""
    answer: dict[str, Any] = {"file": name, "label": None, "probabilities": {}}
    try:
        samples = audio.decode(read()).samples
    except InputError as error:
        return answer | {"error": str(error)}
    if not audio.has_speech(samples):
        return answer | {"note": "no speech"}
    probabilities = reduce(product, (model.predict(samples) for model in models))
    ranked = {models[0].labels[i]: float(probabilities[i]) for i in np.argsort(-probabilities)}
    return answer | {"label": next(iter(ranked)), "probabilities": ranked}
