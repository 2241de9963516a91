"""Held-out predictions, and every figure that derives from them."""

import gc
from array import array
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from django.db import transaction

from ml.errors import InputError
from ml.evaluation import metrics
from ml.methods.contract import Trace
from webapp.common.budget import expect
from webapp.common.statements import insert, select
from webapp.corpora.labels import rare
from webapp.experiments.models import COMBINATIONS, Prediction, Run, Suite
from webapp.listening.columns import column

MOST_MEMBERS = 50
LARGE = 10_000  # clips


def store_predictions(
    run: Run, row_ids: Sequence[int], probabilities: np.ndarray, traces: Sequence[Trace] = ()
) -> None:
    packed = probabilities.astype("<f4")
    columns: dict[str, Sequence[object]] = {
        "row": row_ids,
        "label": [run.labels[index] for index in packed.argmax(axis=1).tolist()],
        "confidence": packed.max(axis=1).tolist(),
        "packed": [row.tobytes() for row in packed],
    }
    if traces:
        columns["trace"] = [vars(trace) for trace in traces]
    insert(Prediction, list(columns), zip(*columns.values(), strict=True), run=run)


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
        if run.dataset.size > LARGE:
            gc.collect()  # an earlier page's arrays, which its templates hold in a cycle
        ids, packed = array("q"), bytearray()
        for row, probabilities in select(
            run.predictions.order_by("row").values_list("row", "packed")
        ):
            ids.append(row)
            packed += probabilities
        self.clips, self.rows = len(ids), np.array(ids)
        self.probabilities = np.frombuffer(packed, "<f4").reshape(self.clips, -1)
        self._positions = np.searchsorted(column(run.dataset, "pk"), self.rows)
        self.truth = self._indices(self.column("label"))
        self.predicted = self.probabilities.argmax(axis=1)
        self.confusion = metrics.confusion_matrix(self.truth, self.predicted, len(self.labels))
        self.chance = 1 / np.count_nonzero(self.confusion.sum(axis=1))
        self.uar, self.accuracy = metrics.uar(self.confusion), metrics.accuracy(self.confusion)

    def _indices(self, labels: Sequence[str]) -> np.ndarray:
        index = {label: position for position, label in enumerate(self.labels)}
        return np.array([index.get(label, -1) for label in labels])

    def column(self, field: str) -> list:
        """A field of the dataset's rows."""
        return column(self.run.dataset, field)[self._positions].tolist()

    @property
    def speakers(self) -> np.ndarray:
        return column(self.run.dataset, "speaker")[self._positions]

    @property
    def intervals(self) -> metrics.Intervals:
        return metrics.Intervals(**self.run.intervals or {})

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
        known = truth >= 0
        confusion = metrics.confusion_matrix(truth[known], self.predicted[known], len(self.labels))
        return GroupScore("", int(known.sum()), metrics.uar(confusion), metrics.accuracy(confusion))

    @property
    def rare_labels(self) -> list[tuple[str, int]]:
        return rare(dict(zip(self.labels, self.confusion.sum(axis=1).tolist(), strict=True)))

    def by_label(self) -> list[tuple[str, metrics.ClassScore]]:
        return list(zip(self.labels, metrics.class_scores(self.confusion), strict=True))

    def by(self, values: Sequence[str]) -> list[GroupScore]:
        """The score among the clips that share each value, but for ""."""
        names, groups = metrics.numbered(values)
        scores = metrics.group_scores(self.truth, self.predicted, groups, len(self.labels))
        return [GroupScore(name, *own) for name, own in zip(names, scores, strict=True) if name]

    def by_speaker(self) -> list[GroupScore]:
        return self.by(self.column("speaker"))


def finished(run: Run) -> Results:
    if run.uar is None:
        raise InputError(f"{run} has not finished.")
    return Results(run)


def conclude(run: Run) -> None:
    """All of the run's predictions are in."""
    found = Results(run)
    run.uar, run.accuracy = found.uar, found.accuracy
    run.intervals = vars(metrics.intervals(found.truth, found.predicted, found.speakers))
    run.save(update_fields=["uar", "accuracy", "intervals"])
    for combined in run.products.select_for_update(of=["self"]).order_by("pk"):
        _fill(combined)


@transaction.atomic
def combine(
    members: Sequence[Run], how: str, *, suite: Suite | None = None, variant: str = ""
) -> Run:
    """A run whose probabilities join those of `members`, once all have finished."""
    expect("Combining the runs", reads=sum(3 * run.dataset.size for run in members))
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
