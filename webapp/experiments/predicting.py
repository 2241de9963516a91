"""Labelling new sound with a run's model."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from ml import audio
from ml.errors import InputError
from ml.model import Model, answer
from webapp.common.storage import fetch
from webapp.experiments.models import COMBINATIONS, Run


@dataclass(frozen=True)
class Committee:
    """The models of a product or an ensemble."""

    members: Sequence["Model | Committee"]
    how: str

    @property
    def labels(self) -> list[str]:
        return self.members[0].labels

    def predict(self, samples: np.ndarray) -> np.ndarray:
        return COMBINATIONS[self.how]([member.predict(samples) for member in self.members])


@lru_cache(maxsize=8)
def _stored_model(name: str, encoder_name: str) -> Model:
    return Model.from_bytes(fetch(name), encoder=fetch(encoder_name) if encoder_name else b"")


def check_model(run: Run) -> None:
    if run.trained_on_id:
        raise InputError(
            f"{run} only tests. A run on the dataset that it trained on has the model."
        )
    if not run.model_file:
        raise InputError(f"{run} has no model yet. It is unfinished, or its page can fit one.")


def model_of(run: Run) -> Model | Committee:
    if run.is_combined:
        return Committee([model_of(factor) for factor in run.factors.all()], run.method)
    check_model(run)
    return _stored_model(run.model_file, run.encoder_file)


def label_file(model: Model | Committee, name: str, read: Callable[[], bytes]) -> dict[str, Any]:
    """`label` is None without speech, or when `error` says why the file cannot be read."""
    try:
        samples = audio.decode(read()).samples
    except InputError as error:
        return {"file": name, "label": None, "probabilities": {}, "error": str(error)}
    probabilities = model.predict(samples) if audio.has_speech(samples) else None
    return {"file": name} | answer(model.labels, probabilities)
