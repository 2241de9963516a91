"""Two numbers that make a classifier as sure as it is right."""

from typing import NamedTuple

import numpy as np

from ml.evaluation.metrics import softmax

SHARPNESSES = np.geomspace(0.05, 100, 100)
SLIPS = np.append(0, np.geomspace(0.005, 0.5, 15))


class Calibration(NamedTuple):
    sharpness: float  # a factor on the scores
    slip: float  # the share of labels that are as good as random, however clear the clip

    def __call__(self, scores: np.ndarray) -> np.ndarray:
        return (1 - self.slip) * softmax(self.sharpness * scores) + self.slip / scores.shape[1]


def calibrate(scores: np.ndarray, targets: np.ndarray) -> Calibration:
    """The one under which `targets` are likeliest, given held-back `scores`."""
    gaps = scores - scores.max(axis=1, keepdims=True)
    # As in Platt's scaling, one more clip is taken to be wrong, so few clips give no certainty.
    slips, losses = SLIPS + 1 / (len(targets) + 2), []
    for sharpness in SHARPNESSES:
        powers = np.exp(np.float32(sharpness) * gaps)
        own = powers[np.arange(len(gaps)), targets] / powers.sum(axis=1)
        mixed = own[:, None] * np.float32(1 - slips) + np.float32(slips / gaps.shape[1])
        losses.append(-np.log(mixed).mean(axis=0))
    row, column = np.unravel_index(np.argmin(losses), (len(SHARPNESSES), len(slips)))
    return Calibration(float(SHARPNESSES[row]), float(slips[column]))
