"""What a method is. This module and each method's declaration load without torch."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Generic

import numpy as np

from ml.evaluation.protocols import Example, Protocol, stratified_folds
from ml.features import Family, Features
from ml.methods.options import OptionsT

Files = dict[str, bytes]
TRACE_STEPS = 120


@dataclass(frozen=True)
class TrainingSet:
    """All that a classifier may learn from. The arrays have an entry per item of `features`."""

    features: Sequence[Features]
    targets: np.ndarray  # indices into the classifier's labels
    sexes: np.ndarray  # "female", "male" or ""
    groups: np.ndarray  # what an inner split must keep together: a speaker, or a clip's copies
    original: np.ndarray  # False for an augmented copy
    shares: np.ndarray  # of the votes, for each label

    def subset(self, chosen: np.ndarray) -> "TrainingSet":
        """The items where the mask `chosen` is true."""
        features = [self.features[index] for index in np.flatnonzero(chosen).tolist()]
        columns = (self.targets, self.sexes, self.groups, self.original, self.shares)
        return TrainingSet(features, *(column[chosen] for column in columns))

    def inner_folds(self, count: int) -> list[np.ndarray]:
        """A mask of the held-back items for each of up to `count` folds."""
        folds = stratified_folds(self.targets, self.groups, [1 / count] * count, seed=0)
        masks = [folds == fold for fold in np.unique(folds)]
        return masks if len(masks) > 1 else []


@dataclass(frozen=True)
class Trace:
    """What a classifier made of each moment of a trimmed clip, in even steps."""

    kind: str  # "attention", in per cent of its peak, or "states", from 0
    values: list[int]

    @classmethod
    def of_attention(cls, weights: np.ndarray) -> "Trace":
        means = np.array([part.mean() for part in _steps(weights)])
        return cls("attention", np.rint(100 * means / means.max()).astype(int).tolist())

    @classmethod
    def of_states(cls, states: np.ndarray) -> "Trace":
        return cls("states", [int(part[len(part) // 2]) for part in _steps(states)])


def _steps(values: np.ndarray) -> list[np.ndarray]:
    """`values` in at most TRACE_STEPS stretches."""
    starts = np.linspace(0, len(values), min(len(values), TRACE_STEPS), endpoint=False)
    return np.split(values, starts[1:].astype(int))


class Monitor:
    """Told how a fit is going. Its methods may raise, to stop the fit."""

    def progress(self, share: float) -> None:
        """`share` of the work, from 0 to 1, is done."""

    def plot(self, curve: str, axis: str, x: float, y: float) -> None:
        """A new point of a learning curve, whose horizontal axis is named `axis`."""

    def part(self, start: float, stop: float, *, plots: bool = True) -> "Monitor":
        """A monitor for the stretch of the work from `start` to `stop`."""
        return _Part(self, start, stop, plots)


@dataclass
class _Part(Monitor):
    whole: Monitor
    start: float
    stop: float
    plots: bool

    def progress(self, share: float) -> None:
        self.whole.progress(self.start + share * (self.stop - self.start))

    def plot(self, curve: str, axis: str, x: float, y: float) -> None:
        if self.plots:
            self.whole.plot(curve, axis, x, y)


class Classifier(ABC, Generic[OptionsT]):
    def __init__(self, options: OptionsT, labels: Sequence[str], device: str) -> None:
        self.options = options
        self.labels = list(labels)
        self.device = device

    @abstractmethod
    def fit(self, training: TrainingSet, monitor: Monitor) -> None:
        """Learn from `training`, in which every label occurs. torch's generator is seeded."""

    @abstractmethod
    def predict_proba(self, features: Sequence[Features]) -> np.ndarray:
        """(clips, labels), each row summing to 1 and independent of the other clips."""

    @abstractmethod
    def save(self) -> Files:
        """safetensors, skops or JSON; never pickle."""

    @abstractmethod
    def load(self, files: Mapping[str, bytes]) -> None: ...

    def findings(self, held_out: Sequence[Features], examples: Sequence[Example]) -> dict[str, Any]:
        """What else the run's page shows of this fit, as JSON."""
        return {}

    def embed(self, features: Sequence[Features]) -> np.ndarray:
        """A standardised vector for each clip, by which like speech can be found; or empty ones."""
        return np.zeros((len(features), 0))

    def traces(self, features: Sequence[Features], named: np.ndarray) -> list[Trace]:
        """One for each clip, or none at all. `named` holds the index of each clip's label."""
        return []


@dataclass(frozen=True)
class Method(Generic[OptionsT]):
    name: str
    title: str
    summary: str
    options: type[OptionsT]
    paper_protocol: Protocol
    families: Callable[[OptionsT], Sequence[Family]]
    classifier: Callable[[OptionsT], str]  # "module:Class", imported when it is needed
    # CPU seconds per second of sound, to extract features and to fit once: a first estimate.
    cost: Callable[[OptionsT], tuple[float, float]]
    # Raises InputError, before anything is queued, if these clips do not suit the options.
    check: Callable[[OptionsT, Sequence[Example]], None] = lambda options, examples: None
    uses_table: Callable[[OptionsT], bool] = lambda options: False
