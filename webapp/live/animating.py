"""The models that a user may choose, and a face for a whole file."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from django.db.models import Q, QuerySet

from ml import audio
from ml.errors import InputError
from ml.face.animation import Animation, animate
from ml.face.lips import FACE_RATE, SHAPES
from ml.model import answer
from webapp.accounts.models import User
from webapp.common.colours import colour_of
from webapp.corpora.models import Corpus
from webapp.experiments import predicting
from webapp.experiments.models import COMBINATIONS, Run
from webapp.live import looks
from webapp.live.protocol import MOST_MODELS


def runs_with_models(user: User) -> QuerySet[Run]:
    runs = Run.objects.filter(dataset__corpus__in=Corpus.objects.visible_to(user))
    fitted = runs.filter(feature_table=None).exclude(model_file="")
    lacking = runs.exclude(pk__in=fitted).exclude(method__in=COMBINATIONS)
    combined = runs.filter(method__in=COMBINATIONS).exclude(factors__in=lacking)
    return runs.filter(Q(pk__in=fitted) | Q(pk__in=combined)).select_related("dataset__corpus")


def chosen_runs(user: User, ids: Sequence[int]) -> list[Run]:
    found = runs_with_models(user).in_bulk(ids)
    if missing := [pk for pk in ids if pk not in found]:
        raise InputError(f"You have no run {missing[0]} with a model that works on sound alone.")
    if len(found) > MOST_MODELS:
        raise InputError(f"Compare at most {MOST_MODELS} models at once.")
    return [found[pk] for pk in dict.fromkeys(ids)]


def describe(run: Run, own: Mapping[str, looks.Look]) -> dict[str, Any]:
    labels = {name: {"colour": colour_of(name), "pad": look.place} for name, look in own.items()}
    return {"run": run.pk, "name": f"{run.pk} · {run.name}", "labels": labels}


def animation_of(
    content: bytes, models: Sequence[predicting.Predictor], own: Mapping[str, looks.Look]
) -> Animation:
    """`own` holds the looks of the first model's labels."""

    def recognise(model: predicting.Predictor, samples: np.ndarray) -> dict[str, float]:
        return answer(model.labels, model.predict(samples))["probabilities"]

    recognisers = [partial(recognise, model) for model in models]
    return animate(audio.decode(content).samples, recognisers, looks.expressions(own))


def for_runs(content: bytes, runs: Sequence[Run]) -> Animation:
    models = [predicting.model_of(run) for run in runs]
    return animation_of(content, models, looks.of_run(runs[0] if runs else None))


def as_json(animation: Animation, runs: Sequence[Run]) -> dict[str, Any]:
    """With the websocket's names for the same things."""
    utterances = [
        {
            "start": stretch.start,
            "end": stretch.end,
            "models": [
                {"run": run.pk, "label": next(iter(own)), "probabilities": own}
                for run, own in zip(runs, stretch.probabilities, strict=True)
            ],
        }
        for stretch in animation.stretches
    ]
    return {
        "rate": FACE_RATE,
        "models": [describe(run, looks.of_run(run)) for run in runs],
        "utterances": utterances,
        "faps": animation.poses.tolist(),
        "shapes": [SHAPES[shape] for shape in animation.shapes],
        "levels": animation.levels.round().astype(int).tolist(),
        "envelope": animation.envelope.round(2).tolist(),
    }
