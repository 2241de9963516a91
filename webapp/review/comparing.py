"""Two runs on the clips that both held out."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ml.errors import InputError
from ml.evaluation import metrics, paired
from webapp.experiments.models import Run
from webapp.experiments.results import finished


class Change(NamedTuple):
    row: int
    first: str
    second: str


@dataclass(frozen=True)
class Comparison:
    clips: int
    uars: tuple[float, float]
    difference: paired.Difference
    confusion: list[list[int]]  # the second's less the first's
    fixed: list[Change]  # by the second
    broken: list[Change]
    is_same_test: bool

    def summary(self) -> dict[str, Any]:
        gap = self.difference
        test = {"interval": gap.interval, "p_value": gap.p_value, "units": gap.units}
        counts = {"difference": gap.uar, "fixed": len(self.fixed), "broken": len(self.broken)}
        return vars(self) | test | counts


def compare(first: Run, second: Run) -> Comparison:
    if (first.dataset_id, first.labels) != (second.dataset_id, second.labels):
        raise InputError("Only runs on the same labels of the same dataset can be compared.")
    one, other, labels = finished(first), finished(second), first.labels
    rows, mine, theirs = np.intersect1d(one.rows, other.rows, return_indices=True)
    if not len(rows):
        raise InputError("The two runs held out no clip in common.")
    truth, before, after = one.truth[mine], one.predicted[mine], other.predicted[theirs]
    old, new = (metrics.confusion_matrix(truth, named, len(labels)) for named in (before, after))

    def changes(where: np.ndarray) -> list[Change]:
        columns = (column[where].tolist() for column in (rows, before, after))
        return [Change(row, labels[a], labels[b]) for row, a, b in zip(*columns, strict=True)]

    return Comparison(
        len(rows),
        (metrics.uar(old), metrics.uar(new)),
        paired.difference(truth, before, after, one.speakers[mine]),
        (new - old).tolist(),
        fixed=changes((before != truth) & (after == truth)),
        broken=changes((before == truth) & (after != truth)),
        is_same_test=(first.protocol_title, first.caveats)
        == (second.protocol_title, second.caveats),
    )
