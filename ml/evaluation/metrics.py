"""Figures from held-out predictions. In a confusion matrix, rows are the truth."""

from dataclasses import dataclass

import numpy as np

RESAMPLES = 2000
FEWEST_SPEAKERS = 5  # below this, resampling speakers says little
Interval = tuple[float, float]


def confusion_matrix(truth: np.ndarray, predicted: np.ndarray, classes: int) -> np.ndarray:
    cells = np.bincount(truth * classes + predicted, minlength=classes**2)
    return cells.reshape(classes, classes)


def accuracy(confusion: np.ndarray) -> float:
    return float(confusion.trace() / confusion.sum())


def uar(confusion: np.ndarray) -> float:
    """Unweighted average recall, over the classes that have clips."""
    clips = confusion.sum(axis=1)
    return float(np.mean(confusion.diagonal()[clips > 0] / clips[clips > 0]))


@dataclass(frozen=True)
class ClassScore:
    clips: int
    recall: float | None
    precision: float | None
    f1: float | None


def class_scores(confusion: np.ndarray) -> list[ClassScore]:
    def share(part: int, whole: int) -> float | None:
        return part / whole if whole else None

    totals = (confusion.diagonal(), confusion.sum(axis=1), confusion.sum(axis=0))
    return [
        ClassScore(clips, share(hits, clips), share(hits, named), share(2 * hits, clips + named))
        for hits, clips, named in zip(*(total.tolist() for total in totals), strict=True)
    ]


@dataclass(frozen=True)
class Intervals:
    uar: Interval
    accuracy: Interval
    resampled: str  # "speakers" or "clips"


def intervals(truth: np.ndarray, predicted: np.ndarray, speakers: np.ndarray) -> Intervals:
    """95 % bootstrap intervals. One speaker's clips rise and fall together, so whole speakers are
    resampled where there are enough of them."""
    classes, right = int(truth.max()) + 1, (truth == predicted).astype(int)
    names, speaker_of = np.unique(speakers, return_inverse=True)
    rng = np.random.default_rng(0)
    by_speaker = len(names) >= FEWEST_SPEAKERS and "" not in names
    tallies = np.zeros((len(names), classes * 2))  # misses and hits of each class
    np.add.at(tallies, (speaker_of, 2 * truth + right), 1)
    draws: np.ndarray
    if by_speaker:
        even = np.full(len(names), 1 / len(names))
        draws = rng.multinomial(len(names), even, RESAMPLES) @ tallies
    else:
        draws = rng.multinomial(len(truth), tallies.sum(axis=0) / len(truth), RESAMPLES)
    hits, clips = draws[:, 1::2], draws[:, ::2] + draws[:, 1::2]
    # A rare class that a draw misses keeps its own recall; left out, it would lift the others'.
    totals = np.bincount(truth)
    present, observed = totals > 0, np.bincount(truth, right) / np.maximum(totals, 1)
    recalls = np.where(clips > 0, hits / np.maximum(clips, 1), observed)

    def middle(values: np.ndarray) -> Interval:
        low, high = np.percentile(values, [2.5, 97.5])
        return float(low), float(high)

    return Intervals(
        middle(recalls[:, present].mean(axis=1)),
        middle(hits.sum(axis=1) / clips.sum(axis=1)),
        "speakers" if by_speaker else "clips",
    )


def product(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Two classifiers' probabilities, multiplied. The floor keeps a forest's zero from a veto."""
    joint = np.maximum(first, 1e-3) * np.maximum(second, 1e-3)
    return joint / joint.sum(axis=-1, keepdims=True)
