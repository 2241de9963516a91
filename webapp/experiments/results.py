"""Held-out predictions, and every figure that derives from them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from django.db import transaction

from ml.errors import InputError
from ml.evaluation import metrics
from ml.methods.contract import Trace
from webapp.experiments.models import COMBINATIONS, Prediction, Run, Suite

MOST_MEMBERS = 50


def store_predictions(
    run: Run, row_ids: Sequence[int], probabilities: np.ndarray, traces: Sequence[Trace] = ()
) -> None:
    predictions = [
        Prediction(
            run=run,
            row_id=pk,
            label=run.labels[row.argmax()],
            confidence=float(row.max()),
            packed=row.tobytes(),
        )
        for pk, row in zip(row_ids, probabilities.astype("<f4"), strict=True)
    ]
    for prediction, trace in zip(predictions, traces, strict=False):
        prediction.trace = vars(trace)
    Prediction.objects.bulk_create(predictions, batch_size=2000)


@dataclass(frozen=True)
class GroupScore:
    name: str
    clips: int
    uar: float
    accuracy: float


class Results:
    """Each array has an entry for each held-out clip, in the order of the dataset's rows."""

    def __init__(self, run: Run) -> None:
        self.run, self.labels = run, run.labels
        rows = run.predictions.order_by("row").values_list(
            "row", "row__label", "row__speaker", "packed"
        )
        ids, truth, speakers, packed = zip(*rows, strict=True)
        self.clips, self.rows, self.speakers = len(ids), np.array(ids), np.array(speakers, str)
        self.truth = self._indices(truth)
        self.probabilities = np.frombuffer(b"".join(packed), "<f4").reshape(self.clips, -1)
        self.predicted = self.probabilities.argmax(axis=1)
        self.confusion = metrics.confusion_matrix(self.truth, self.predicted, len(self.labels))
        self.chance = 1 / len(set(truth))
        self.uar, self.accuracy = metrics.uar(self.confusion), metrics.accuracy(self.confusion)

    def _indices(self, labels: Sequence[str]) -> np.ndarray:
        index = {label: position for position, label in enumerate(self.labels)}
        return np.array([index.get(label, -1) for label in labels])

    def column(self, field: str) -> list:
        """A field of the dataset's rows."""
        return list(self.run.predictions.order_by("row").values_list(f"row__{field}", flat=True))

    @cached_property
    def intervals(self) -> metrics.Intervals:
        return metrics.intervals(self.truth, self.predicted, self.speakers)

    @cached_property
    def reliability(self) -> list[metrics.Bin]:
        return metrics.reliability(self.probabilities.max(axis=1), self.truth == self.predicted)

    @property
    def calibration_error(self) -> float:
        return metrics.calibration_error(self.reliability)

    @cached_property
    def before_review(self) -> GroupScore | None:
        """The score on the labels as they were before a model had any reviewed."""
        if not self.run.dataset.facts.get("reviewed"):
            return None
        before = self.column("before_review")
        truth = np.where(np.array(before) == "", self.truth, self._indices(before))
        return self._score("", truth[truth >= 0], self.predicted[truth >= 0])

    def by_label(self) -> list[tuple[str, metrics.ClassScore]]:
        return list(zip(self.labels, metrics.class_scores(self.confusion), strict=True))

    def by(self, values: Sequence[str] | np.ndarray) -> list[GroupScore]:
        """The score among the clips that share each value, but for ""."""
        order = np.argsort(values, kind="stable")
        names, starts = np.unique(np.asarray(values)[order], return_index=True)
        return [
            self._score(name, self.truth[own], self.predicted[own])
            for name, own in zip(names.tolist(), np.split(order, starts[1:]), strict=True)
            if name
        ]

    def by_speaker(self) -> list[GroupScore]:
        return self.by(self.speakers)

    def _score(self, name: str, truth: np.ndarray, predicted: np.ndarray) -> GroupScore:
        confusion = metrics.confusion_matrix(truth, predicted, len(self.labels))
        return GroupScore(name, len(truth), metrics.uar(confusion), metrics.accuracy(confusion))


def finished(run: Run) -> Results:
    if run.uar is None:
        raise InputError(f"{run} has not finished.")
    return Results(run)


def conclude(run: Run) -> None:
    """All of the run's predictions are in."""
    found = Results(run)
    run.uar, run.accuracy = found.uar, found.accuracy
    run.save(update_fields=["uar", "accuracy"])
    for combined in run.products.select_for_update(of=["self"]).order_by("pk"):
        _fill(combined)


@transaction.atomic
def combine(
    members: Sequence[Run], how: str, *, suite: Suite | None = None, variant: str = ""
) -> Run:
    """A run whose probabilities join those of `members`, once all have finished."""
    shapes = {(run.dataset_id, tuple(run.labels), _tested_rows(run)) for run in members}
    if len(shapes) != 1 or not 2 <= len(set(members)) == len(members) <= MOST_MEMBERS:
        raise InputError(
            f"Combining needs from two to {MOST_MEMBERS} runs that test the same clips "
            "of the same dataset."
        )
    if not suite and any(run.uar is None for run in members):
        raise InputError("Every one of the runs must have finished.")
    first, titles = members[0], sorted({run.protocol_title for run in members})
    caveats = list(dict.fromkeys(caveat for run in members for caveat in run.caveats))
    is_alike = len(titles) == 1 and all(run.caveats == caveats for run in members)
    combined = Run.objects.create(
        dataset=first.dataset,
        method=how,
        labels=first.labels,
        protocol=first.protocol if len(titles) == 1 else "mixed",
        protocol_title=" and ".join(titles)[:60],
        caveats=caveats if is_alike else [*caveats, "mixed conditions"],
        is_speaker_independent=all(run.is_speaker_independent for run in members),
        has_withdrawn=any(run.has_withdrawn for run in members),
        seed=first.seed,
        device="cpu",
        suite=suite,
        variant=variant,
    )
    combined.factors.set(members)
    _fill(combined)
    combined.refresh_from_db()
    return combined


def _tested_rows(run: Run) -> frozenset[int]:
    if run.is_combined:
        return _tested_rows(run.factors.earliest("pk"))
    return frozenset(pk for fold in run.folds.values_list("test_rows", flat=True) for pk in fold)


def _fill(combined: Run) -> None:
    if combined.factors.filter(uar=None).exists():
        return
    members = [Results(run) for run in combined.factors.all()]
    probabilities = COMBINATIONS[combined.method]([each.probabilities for each in members])
    store_predictions(combined, members[0].rows.tolist(), probabilities)
    conclude(combined)
