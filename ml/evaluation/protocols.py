"""How a dataset is split. Duplicates, and cuts of one recording, never straddle a split."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ml.errors import InputError, some

MOST_SPEAKERS_ALONE = 12
SPEAKER_FOLDS = 10
MOST_FOLDS = 100


@dataclass(frozen=True)
class Example:
    name: str
    audio: str  # the hash of the original bytes
    label: str
    speaker: str = ""
    sex: str = ""
    recording: str = ""  # what it was cut from
    fingerprint: str = ""  # the hash of the decoded sound
    table: Sequence[float] | None = None  # features from another modality
    shares: Mapping[str, float] | None = None  # of the listeners' votes

    def shares_of(self, labels: Sequence[str]) -> list[float]:
        """The votes' shares among `labels`. Without votes, its own label has them all."""
        shares = [(self.shares or {}).get(label, 0.0) for label in labels]
        if total := sum(shares):
            return [share / total for share in shares]
        return [float(label == self.label) for label in labels]


@dataclass(frozen=True)
class Fold:
    name: str
    test: list[int]


@dataclass(frozen=True)
class HeldOutSpeakers:
    title = "Speakers held out"

    def split(self, examples: Sequence[Example], seed: int) -> list[Fold]:
        speakers = sorted({example.speaker for example in examples})
        if len(speakers) == 1 and speakers[0]:
            raise InputError(
                "Holding speakers out needs at least two of them. Choose random folds instead."
            )
        if all(speakers) and len(speakers) <= MOST_SPEAKERS_ALONE:
            return _folds(f"Speaker {example.speaker}" for example in examples)
        shares = [1 / SPEAKER_FOLDS] * SPEAKER_FOLDS
        groups = speaker_groups(examples)
        return _numbered(stratified_folds(_targets(examples), groups, shares, seed))


@dataclass(frozen=True)
class RandomFolds:
    count: int = 5

    @property
    def title(self) -> str:
        return f"Random {self.count}-fold"

    def split(self, examples: Sequence[Example], seed: int) -> list[Fold]:
        shares = [1 / self.count] * self.count
        return _numbered(stratified_folds(_targets(examples), kin(examples), shares, seed))


@dataclass(frozen=True)
class RandomSplit:
    test_share: float

    @property
    def title(self) -> str:
        return f"Random {100 - 100 * self.test_share:.0f}/{100 * self.test_share:.0f} split"

    def split(self, examples: Sequence[Example], seed: int) -> list[Fold]:
        shares = [1 - self.test_share, self.test_share]
        sides = stratified_folds(_targets(examples), kin(examples), shares, seed)
        return _folds("Test split" if side else "" for side in sides)


@dataclass(frozen=True)
class GivenFolds:
    """Each clip's test fold, by its position. A clip whose fold is "" is only trained on."""

    folds: Mapping[int, str]
    title = "Folds from a file"

    def split(self, examples: Sequence[Example], seed: int) -> list[Fold]:
        if missing := [each.name for index, each in enumerate(examples) if index not in self.folds]:
            raise InputError(f"The file of folds has no row for {some(missing)}.")
        names = (self.folds[index] for index in range(len(examples)))
        return _folds(name and f"Fold {name}" for name in names)


Protocol = HeldOutSpeakers | RandomFolds | RandomSplit | GivenFolds


def make_folds(protocol: Protocol, examples: Sequence[Example], seed: int) -> list[Fold]:
    """The protocol's folds, or an error if one of them could not be trained."""
    if len({example.label for example in examples}) < 2:
        raise InputError("Training needs clips of at least two labels.")
    folds, groups, targets = protocol.split(examples, seed), kin(examples), _targets(examples)
    few_recordings = _few_recordings(examples)
    if not folds:
        raise InputError(f"This protocol leaves no clip to test on. {few_recordings}".strip())
    if len(folds) > MOST_FOLDS:
        raise InputError(f"That makes {len(folds)} folds, and the limit is {MOST_FOLDS}.")
    for fold in folds:
        if len(np.unique(targets[_apart_from(groups, fold.test)])) < 2:
            raise InputError(
                f"Without “{fold.name}”, fewer than two labels are left to train on. "
                + (few_recordings or "Add clips, or choose another protocol.")
            )
    return folds


def _few_recordings(examples: Sequence[Example]) -> str:
    """The likely reason for a split that fails, if it is that cuts stay together."""
    cuts = Counter(example.recording for example in examples if example.recording)
    if 2 * cuts.total() <= len(examples):
        return ""
    return (
        f"{cuts.total()} of the clips were cut from {len(cuts)} recording{'s' * (len(cuts) > 1)}, "
        "and a recording is never both trained and tested on. Add other recordings, or let the "
        "folds part a recording's cuts (part_recordings), which marks the run."
    )


def training_indices(examples: Sequence[Example], test: Sequence[int]) -> list[int]:
    """Every clip that is neither tested nor kin to one that is."""
    return np.flatnonzero(_apart_from(kin(examples), test)).tolist()


def _apart_from(groups: np.ndarray, test: Sequence[int]) -> np.ndarray:
    return ~np.isin(groups, groups[list(test)])


def is_speaker_independent(examples: Sequence[Example], folds: Sequence[Fold]) -> bool:
    clips_of = Counter(example.speaker for example in examples)
    tested = (Counter(examples[index].speaker for index in fold.test) for fold in folds)
    return "" not in clips_of and all(
        count == clips_of[speaker] for fold in tested for speaker, count in fold.items()
    )


def kin(examples: Sequence[Example]) -> np.ndarray:
    """A number per clip, shared by those with the same sound or source recording."""
    parent = list(range(len(examples)))

    def root(index: int) -> int:
        while parent[index] != index:
            parent[index] = parent[parent[index]]
            index = parent[index]
        return index

    first_with: dict[str, int] = {}
    for index, example in enumerate(examples):
        for key in filter(None, (example.audio, example.fingerprint, example.recording)):
            parent[root(index)] = root(first_with.setdefault(key, index))
    return np.array([root(index) for index in range(len(examples))])


def speaker_groups(examples: Sequence[Example]) -> np.ndarray:
    """A number per speaker. A clip with no speaker is grouped with its kin alone."""
    keys = [
        f"speaker {example.speaker}" if example.speaker else f"kin {group}"
        for example, group in zip(examples, kin(examples), strict=True)
    ]
    return np.unique(keys, return_inverse=True)[1]


def stratified_folds(
    targets: np.ndarray, groups: np.ndarray, shares: Sequence[float], seed: int
) -> np.ndarray:
    """A fold per item, keeping each group whole and each fold near its share of every class.

    scikit-learn's StratifiedGroupKFold has no unequal shares, and takes seconds on 50,000 groups.
    """
    _, group_of = np.unique(groups, return_inverse=True)
    counts = np.zeros((group_of.max() + 1, targets.max() + 1))
    np.add.at(counts, (group_of, targets), 1)
    order = np.random.default_rng(seed).permutation(len(counts))
    order = order[np.argsort(-counts[order].sum(axis=1), kind="stable")]
    quotas = np.maximum(np.outer(shares, counts.sum(axis=0)), 1e-9)
    filled, sizes = np.zeros_like(quotas), np.zeros(len(quotas))
    fold_of = np.empty(len(counts), int)
    for group in order:
        own = counts[group]
        # The fold that is least full of this group's classes; of equals, the smallest.
        fold = fold_of[group] = np.argmin((filled + own / 2) / quotas @ own + 1e-9 * sizes)
        filled[fold] += own
        sizes[fold] += own.sum()
    return fold_of[group_of]


def _targets(examples: Sequence[Example]) -> np.ndarray:
    return np.unique([example.label for example in examples], return_inverse=True)[1]


def _numbered(folds: np.ndarray) -> list[Fold]:
    return _folds(f"Fold {number + 1}" for number in np.unique(folds, return_inverse=True)[1])


def _folds(names: Iterable[str]) -> list[Fold]:
    members: dict[str, list[int]] = {}
    for index, name in enumerate(names):
        if name:
            members.setdefault(name, []).append(index)
    return [Fold(name, members[name]) for name in sorted(members, key=lambda n: (len(n), n))]
