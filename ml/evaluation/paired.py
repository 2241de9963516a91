"""Whether one classifier beats another on the same clips."""

from dataclasses import dataclass

import numpy as np

from ml.evaluation.metrics import FEWEST_SPEAKERS, RESAMPLES, Interval

EXACT_UP_TO = 14  # speakers, for whom every pattern of signs is tried
DRAWS = 10_000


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
    names, unit_of = np.unique(speakers, return_inverse=True)
    by_speaker = len(names) >= FEWEST_SPEAKERS and "" not in names
    _, classes = np.unique(truth, return_inverse=True)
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

    draws = rng.multinomial(counts.sum(), counts / counts.sum(), RESAMPLES)
    drawn = draws @ clips
    resampled = np.where(drawn > 0, draws @ gains / np.maximum(drawn, 1), observed).mean(axis=1)
    low, high = np.percentile(resampled, [2.5, 97.5])

    effects = (gains / (counts @ clips)).mean(axis=1)
    if counts.sum() <= EXACT_UP_TO:
        signs = np.arange(2 ** counts.sum())[:, None] >> np.arange(counts.sum()) & 1
        by_chance = (2 * signs - 1) @ np.repeat(effects, counts)
    else:
        net = 2 * rng.binomial(counts, 0.5, (DRAWS, len(counts))) - counts
        by_chance = np.append(net @ effects, observed.mean())
    return Difference(
        float(observed.mean()),
        (float(low), float(high)),
        float(np.mean(np.abs(by_chance) >= abs(observed.mean()) - 1e-12)),
        "speakers" if by_speaker else "clips",
    )
