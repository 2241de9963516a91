"""How far listeners agree. A statistic is None where the votes cannot define it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ml.consensus.votes import Tally


def nominal_alpha(counts: np.ndarray) -> float | None:
    """Krippendorff's alpha from (clips, labels) counts. A clip with one vote pairs with nothing."""
    counts = counts[counts.sum(axis=1) > 1].astype(float)
    sizes, totals = counts.sum(axis=1), counts.sum(axis=0)
    expected = totals.sum() ** 2 - totals @ totals
    if not expected:
        return None
    observed = ((sizes**2 - (counts**2).sum(axis=1)) / (sizes - 1)).sum()
    return float(1 - (totals.sum() - 1) * observed / expected)


def interval_alpha(ratings: Sequence[Sequence[float]]) -> float | None:
    """Krippendorff's alpha from each clip's ratings."""
    pairable = [values for values in ratings if len(values) > 1]
    pooled = np.array([value for values in pairable for value in values], float)
    if not len(pooled) or not np.ptp(pooled):
        return None
    # The squared differences between all pairs of m values add up to 2m times their scatter.
    sizes = np.array([len(values) for values in pairable])
    starts, pooled = np.cumsum(sizes) - sizes, pooled - pooled.mean()
    scatter = np.add.reduceat(pooled**2, starts) - np.add.reduceat(pooled, starts) ** 2 / sizes
    observed = (sizes * scatter / (sizes - 1)).sum() / len(pooled)
    return float(1 - observed / pooled.var(ddof=1))


def fleiss_kappa(counts: np.ndarray) -> float | None:
    """From (clips, labels) counts in which every clip has the same number of votes."""
    if not len(counts) or (votes := counts[0].sum()) < 2:
        return None
    by_chance = ((counts.sum(axis=0) / counts.sum()) ** 2).sum()
    observed = (counts * (counts - 1)).sum(axis=1).mean() / (votes * (votes - 1))
    return float((observed - by_chance) / (1 - by_chance)) if by_chance < 1 else None


@dataclass(frozen=True)
class Agreement:
    votes: int
    clips: int
    alpha: float | None
    interval_alpha: dict[str, float | None]
    kappa: float | None
    kappa_votes: int  # kappa needs equal numbers, so it uses the clips with the commonest
    kappa_clips: int
    ties: int
    recognition: float | None  # the share of votes that name the intended label
    intended_labels: list[str]  # the rows of `confusion`
    answers: list[str]  # its columns
    confusion: list[list[int]]


def measure(tallies: Sequence[Tally], intended: Sequence[str]) -> Agreement:
    """From the tally and the intended label of each clip that has votes."""
    rows = sorted(
        {label for label, tally in zip(intended, tallies, strict=True) if label and tally.labels}
    )
    answers = rows + sorted({label for tally in tallies for label in tally.labels} - set(rows))
    counts = np.zeros((len(tallies), max(len(answers), 1)), int)
    column_of = {label: index for index, label in enumerate(answers)}
    for row, tally in zip(counts, tallies, strict=True):
        for label, count in tally.labels.items():
            row[column_of[label]] = count
    sizes, meant = counts.sum(axis=1), np.array(intended, str)
    frequencies = Counter(sizes[sizes > 1].tolist())
    usual = max(frequencies, key=lambda size: (frequencies[size], size), default=0)
    confusion = np.array([counts[meant == label].sum(axis=0) for label in rows])
    leaders = (counts == counts.max(axis=1, keepdims=True)).sum(axis=1)
    return Agreement(
        votes=sum(tally.votes for tally in tallies),
        clips=len(tallies),
        alpha=nominal_alpha(counts),
        interval_alpha={
            name: interval_alpha([tally.ratings.get(name, ()) for tally in tallies])
            for name in sorted({name for tally in tallies for name in tally.ratings})
        },
        kappa=fleiss_kappa(counts[sizes == usual]),
        kappa_votes=usual,
        kappa_clips=frequencies[usual],
        ties=int(np.sum((leaders > 1) & (sizes > 0))),
        recognition=float(confusion.trace() / confusion.sum()) if rows else None,
        intended_labels=rows,
        answers=answers,
        confusion=confusion.tolist(),
    )
