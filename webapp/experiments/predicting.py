"""Labelling new sound with a run's model."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from ml import audio
from ml.adaptation import Hearing
from ml.errors import InputError
from ml.model import Model, answer
from webapp.common.storage import fetch
from webapp.experiments.models import COMBINATIONS, Run


@dataclass(frozen=True)
class Committee:
    """The models of a product or an ensemble."""

    members: Sequence["Predictor"]
    how: str

    @property
    def labels(self) -> list[str]:
        return self.members[0].labels

    def predict(self, samples: np.ndarray) -> np.ndarray:
        return COMBINATIONS[self.how]([member.predict(samples) for member in self.members])

    def hear(self, samples: np.ndarray) -> Hearing:
        return Hearing(self.predict(samples), np.zeros(0))


Predictor = Model | Committee


@dataclass(frozen=True)
class ModelAddress:
    """Enough to load a run's model without the database."""

    method: str
    model_file: str
    encoder_file: str
    members: tuple["ModelAddress", ...]


def check_model(run: Run) -> None:
    if run.trained_on_id:
        raise InputError(
            f"{run} only tests. A run on the dataset that it trained on has the model."
        )
    if not run.model_file:
        raise InputError(f"{run} has no model yet. It is unfinished, or its page can fit one.")


def address_of(run: Run) -> ModelAddress:
    if not run.is_combined:
        check_model(run)
    members = tuple(map(address_of, run.factors.all()))
    return ModelAddress(run.method, run.model_file, run.encoder_file, members)


@lru_cache(maxsize=16)
def model_at(address: ModelAddress) -> Predictor:
    if address.members:
        return Committee([model_at(member) for member in address.members], address.method)
    encoder = fetch(address.encoder_file) if address.encoder_file else b""
    return Model.from_bytes(fetch(address.model_file), encoder=encoder)


def model_of(run: Run) -> Predictor:
    return model_at(address_of(run))


def label_file(model: Predictor, name: str, read: Callable[[], bytes]) -> dict[str, Any]:
    """`label` is None without speech, or when `error` says why the file cannot be read."""
    try:
        samples = audio.decode(read()).samples
    except InputError as error:
        return {"file": name, "label": None, "probabilities": {}, "error": str(error)}
    probabilities = model.predict(samples) if audio.has_speech(samples) else None
    return {"file": name} | answer(model.labels, probabilities)
