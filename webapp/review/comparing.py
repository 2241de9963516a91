"""Two runs on the clips that both held out."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ml.errors import InputError
from ml.evaluation import metrics, paired
from webapp.common.budget import expect
from webapp.experiments.models import Run
from webapp.experiments.results import finished


@dataclass(frozen=True)
class Comparison:
    clips: int
    uars: tuple[float, float]
    difference: paired.Difference
    confusion: list[list[int]]  # the second's less the first's
    # For each clip that the second fixed or broke: its row's id, and the index of each run's label.
    fixed: np.ndarray
    broken: np.ndarray
    is_same_test: bool

    def summary(self) -> dict[str, Any]:
        gap = self.difference
        test = {"interval": gap.interval, "p_value": gap.p_value, "units": gap.units}
        counts = {"difference": gap.uar, "fixed": len(self.fixed), "broken": len(self.broken)}
        return vars(self) | test | counts


def compare(first: Run, second: Run) -> Comparison:
    if (first.dataset_id, first.labels) != (second.dataset_id, second.labels):
        raise InputError("Only runs on the same labels of the same dataset can be compared.")
    expect("Comparing the runs", reads=first.dataset.size)
    one, other, labels = finished(first), finished(second), first.labels
    mine, theirs = np.isin(one.rows, other.rows), np.isin(other.rows, one.rows)
    rows = one.rows[mine]
    if not len(rows):
        raise InputError("The two runs held out no clip in common.")
    truth, before, after = one.truth[mine], one.predicted[mine], other.predicted[theirs]
    old, new = (metrics.confusion_matrix(truth, named, len(labels)) for named in (before, after))

    changes = np.column_stack((rows, before, after))
    return Comparison(
        len(rows),
        (metrics.uar(old), metrics.uar(new)),
        paired.difference(truth, before, after, one.speakers[mine]),
        (new - old).tolist(),
        fixed=changes[(before != truth) & (after == truth)],
        broken=changes[(before == truth) & (after != truth)],
        is_same_test=(first.protocol_title, first.caveats)
        == (second.protocol_title, second.caveats),
    )
