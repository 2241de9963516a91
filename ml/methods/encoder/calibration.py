"""Temperature scaling: one number that makes a classifier as sure as it is right."""

import numpy as np

SHARPNESSES = np.geomspace(0.05, 100, 100)


def softmax(scores: np.ndarray) -> np.ndarray:
    powers = np.exp(scores - scores.max(axis=-1, keepdims=True), dtype=float)
    return powers / powers.sum(axis=-1, keepdims=True)


def best_sharpness(scores: np.ndarray, targets: np.ndarray) -> float:
    """The factor on held-back `scores` under which `targets` are likeliest.

    As in Platt's scaling, one more clip is taken to be wrong, so few clips give no certainty.
    """
    gaps = scores - scores.max(axis=1, keepdims=True)
    doubt = 1 / (len(targets) + 2)
    wanted = (1 - doubt) * gaps[np.arange(len(gaps)), targets].mean() + doubt * gaps.mean()
    losses = [np.log(np.exp(s * gaps).sum(axis=1)).mean() - s * wanted for s in SHARPNESSES]
    return float(SHARPNESSES[np.argmin(losses)])
