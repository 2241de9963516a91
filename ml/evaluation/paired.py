"""Whether one classifier beats another on the same clips."""

from dataclasses import dataclass

import numpy as np

from ml.evaluation.metrics import RESAMPLES, Interval, are_enough, numbered

EXACT_UP_TO = 14  # speakers, for whom every pattern of signs is tried
DRAWS = 10_000
BLOCK = 100  # draws at a time, to keep the memory small
MOST_NUMBERS = 1_000_000  # drawn in all, unless that leaves fewer draws than RESAMPLES


@dataclass(frozen=True)
class Difference:
    """The second's UAR less the first's."""

    uar: float
    interval: Interval  # 95 %, by the bootstrap
    p_value: float  # two-sided, by swapping the classifiers at random within each unit
    units: str  # "speakers" or "clips"


def difference(
    truth: np.ndarray, first: np.ndarray, second: np.ndarray, speakers: np.ndarray
) -> Difference:
    """A speaker's clips rise and fall together, so speakers are the units if there are enough."""
    names, unit_of = numbered(speakers)
    by_speaker, classes = are_enough(names), np.searchsorted(np.unique(truth), truth)
    gain = (second == truth).astype(int) - (first == truth)
    if not by_speaker:
        unit_of = np.arange(len(truth))
    tallies = np.zeros((unit_of.max() + 1, 2, classes.max() + 1))  # clips and gains, by class
    np.add.at(tallies[:, 0], (unit_of, classes), 1)
    np.add.at(tallies[:, 1], (unit_of, classes), gain)
    # Units that are alike are drawn together, so 50,000 clips cost no more than a few dozen.
    kinds, counts = np.unique(tallies, axis=0, return_counts=True)
    clips, gains = kinds[:, 0], kinds[:, 1]
    observed = counts @ gains / (counts @ clips)
    rng = np.random.default_rng(0)

    def resample() -> np.ndarray:
        draws = rng.multinomial(counts.sum(), counts / counts.sum(), BLOCK)
        drawn = draws @ clips
        return np.where(drawn > 0, draws @ gains / np.maximum(drawn, 1), observed).mean(axis=1)

    low, high = np.percentile([resample() for _ in range(RESAMPLES // BLOCK)], [2.5, 97.5])

    effects = (gains / (counts @ clips)).mean(axis=1)
    if counts.sum() <= EXACT_UP_TO:
        signs = np.arange(2 ** counts.sum())[:, None] >> np.arange(counts.sum()) & 1
        by_chance = (2 * signs - 1) @ np.repeat(effects, counts)
    else:
        swaps = min(DRAWS, max(MOST_NUMBERS // len(counts), RESAMPLES))
        blocks = (rng.binomial(counts, 0.5, (BLOCK, len(counts))) for _ in range(swaps // BLOCK))
        by_chance = np.append([(2 * up - counts) @ effects for up in blocks], observed.mean())
    return Difference(
        float(observed.mean()),
        (float(low), float(high)),
        float(np.mean(np.abs(by_chance) >= abs(observed.mean()) - 1e-12)),
        "speakers" if by_speaker else "clips",
    )
