"""Held-out predictions, and every figure that derives from them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from django.db import transaction

from ml.errors import InputError
from ml.evaluation import metrics
from webapp.experiments.models import PRODUCT, Prediction, Run, Suite


def store_predictions(run: Run, row_ids: Sequence[int], probabilities: np.ndarray) -> None:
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
    Prediction.objects.bulk_create(predictions, batch_size=2000)


@dataclass(frozen=True)
class GroupScore:
    name: str
    clips: int
    uar: float
    accuracy: float


class Results:
    def __init__(self, run: Run) -> None:
        index = {label: position for position, label in enumerate(run.labels)}
        rows = list(run.predictions.values_list("row__label", "label", "row__speaker"))
        self.labels = run.labels
        self.truth = np.array([index[truth] for truth, _, _ in rows], int)
        self.predicted = np.array([index[predicted] for _, predicted, _ in rows], int)
        self.speakers = np.array([speaker for _, _, speaker in rows], str)
        self.confusion = metrics.confusion_matrix(self.truth, self.predicted, len(index))
        self.clips = len(rows)
        self.chance = 1 / len(set(self.truth))
        self.uar, self.accuracy = metrics.uar(self.confusion), metrics.accuracy(self.confusion)

    @cached_property
    def intervals(self) -> metrics.Intervals:
        return metrics.intervals(self.truth, self.predicted, self.speakers)

    def by_label(self) -> list[tuple[str, metrics.ClassScore]]:
        return list(zip(self.labels, metrics.class_scores(self.confusion), strict=True))

    def by_speaker(self) -> list[GroupScore]:
        order = np.argsort(self.speakers, kind="stable")
        names, starts = np.unique(self.speakers[order], return_index=True)
        scores = []
        for name, own in zip(names.tolist(), np.split(order, starts[1:]), strict=True):
            confusion = metrics.confusion_matrix(
                self.truth[own], self.predicted[own], len(self.labels)
            )
            scores.append(
                GroupScore(name, len(own), metrics.uar(confusion), metrics.accuracy(confusion))
            )
        return [score for score in scores if score.name]


def conclude(run: Run) -> None:
    """All of the run's predictions are in."""
    found = Results(run)
    run.uar, run.accuracy = found.uar, found.accuracy
    run.save(update_fields=["uar", "accuracy"])
    for product in run.products.select_for_update(of=["self"]).order_by("pk"):
        _fill_product(product)


@transaction.atomic
def multiply(first: Run, second: Run, *, suite: Suite | None = None, variant: str = "") -> Run:
    """A run whose probabilities are the product of two others', once both have finished."""

    def shape(run: Run) -> object:
        return run.dataset_id, run.labels, _tested_rows(run)

    if first == second or shape(first) != shape(second):
        raise InputError("A product needs two runs that test the same clips of the same dataset.")
    if not suite and None in (first.uar, second.uar):
        raise InputError("Both runs must have finished.")
    titles = dict.fromkeys([first.protocol_title, second.protocol_title])
    product = Run.objects.create(
        dataset=first.dataset,
        method=PRODUCT,
        labels=first.labels,
        protocol=first.protocol if first.protocol == second.protocol else "mixed",
        protocol_title=" and ".join(titles)[:60],
        is_speaker_independent=first.is_speaker_independent and second.is_speaker_independent,
        seed=first.seed,
        device="cpu",
        suite=suite,
        variant=variant,
    )
    product.factors.set([first, second])
    _fill_product(product)
    return product


def _tested_rows(run: Run) -> set[int]:
    if run.method == PRODUCT:
        return _tested_rows(run.factors.earliest("pk"))
    return {pk for fold in run.folds.values_list("test_rows", flat=True) for pk in fold}


def _fill_product(product: Run) -> None:
    if product.factors.filter(uar=None).exists():
        return
    first, second = (list(run.predictions.order_by("row")) for run in product.factors.all())
    factors = (np.array([each.probabilities for each in own]) for own in (first, second))
    store_predictions(product, [each.row_id for each in first], metrics.product(*factors))
    conclude(product)
