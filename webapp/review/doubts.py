"""The labels that a run's held-out predictions speak against, and sending them to listeners."""

from dataclasses import dataclass

import numpy as np
from django.db.models import QuerySet

from ml.evaluation import metrics
from webapp.experiments.models import Prediction, Run
from webapp.experiments.results import Results, finished
from webapp.listening import reviews
from webapp.listening.models import Study


@dataclass(frozen=True)
class Doubt:
    row: int
    own: float  # the probability of the clip's label
    rival: str  # the likeliest other label
    rival_probability: float


def order(results: Results) -> list[int]:
    """Positions in `results`, the most doubted first."""
    return np.argsort(-metrics.doubt(results.probabilities, results.truth), kind="stable").tolist()


def doubt_at(results: Results, position: int) -> Doubt:
    others, truth = results.probabilities[position].tolist(), results.truth[position]
    own, others[truth] = others[truth], -1
    rival = results.labels[others.index(max(others))]
    return Doubt(int(results.rows[position]), own, rival, max(others))


def send_most_doubted(run: Run, count: int) -> Study:
    results = finished(run)
    clips = results.column("clip")
    return reviews.open_review(run.dataset, [clips[index] for index in order(results)[:count]])


def send_cell(run: Run, truth: str, predicted: str) -> Study:
    inside: QuerySet[Prediction] = run.predictions.filter(row__label=truth, label=predicted)
    return reviews.open_review(run.dataset, list(inside.values_list("row__clip", flat=True)))
