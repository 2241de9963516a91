"""A run's clips, and the folds that its protocol makes of them."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from django.db.models import Sum

from ml.corpora.clip_tables import read_folds
from ml.errors import InputError
from ml.evaluation import protocols
from webapp.corpora.clips import finder_for
from webapp.corpora.models import FeatureTable
from webapp.experiments.examples import examples_of, model_labelled, rows_of
from webapp.listening.models import Dataset


@dataclass(frozen=True)
class Selection:
    """The clips that a run trains and tests on."""

    dataset: Dataset
    test_on: Dataset | None
    labels: tuple[str, ...]
    table: FeatureTable | None
    part_recordings: bool

    @cached_property
    def by_row(self) -> dict[int, protocols.Example]:
        tested, trained_on = self.test_on or self.dataset, self.test_on and self.dataset
        return examples_of(
            tested, self.labels, self.table, trained_on, part_recordings=self.part_recordings
        )

    @cached_property
    def examples(self) -> list[protocols.Example]:
        return list(self.by_row.values())

    @cached_property
    def taught(self) -> int:
        """How many are `dataset`'s. They come first."""
        return rows_of(self.dataset, self.labels).count()

    @cached_property
    def seconds(self) -> float:
        """Of the sound that is trained on."""
        return rows_of(self.dataset, self.labels).aggregate(total=Sum("audio__seconds"))["total"]


@dataclass(frozen=True)
class Split:
    protocol: str
    title: str
    caveats: list[str]
    folds: dict[str, list[int]]  # the ids of each fold's held-out rows
    is_speaker_independent: bool


def split(
    selection: Selection, name: str, way: protocols.Protocol | bytes | None, seed: int
) -> Split:
    """`way` is a protocol or a file of folds. A test on another dataset needs neither."""
    dataset, test_on, examples = selection.dataset, selection.test_on, selection.examples
    ids, protocol = list(selection.by_row), _protocol(selection, way)
    if test_on:
        _check_apart(selection)
    folds = protocols.make_folds(protocol, examples, seed)
    independent = protocols.is_speaker_independent(examples, folds)
    unscored = model_labelled(test_on or dataset)
    held_out = {fold.name: [ids[index] for index in fold.test] for fold in folds}
    held_out = {fold: rows for fold, rows in held_out.items() if not unscored.issuperset(rows)}
    if not held_out:
        raise InputError("Only model-labelled clips are left to test on, and they are no truth.")
    title, caveats = protocol.title, []
    if withdrawn := sum(each.facts.get("withdrawn", 0) for each in {test_on or dataset, dataset}):
        caveats.append(f"without {withdrawn} withdrawn clips")
    if test_on:
        title = f"Trained on {dataset.corpus.name[:32]}, {str(dataset).lower()}"
        held_out = {"Test": held_out.popitem()[1]}
    elif isinstance(way, bytes):
        caveats.append(split_name(list(held_out.values())))
    elif isinstance(protocol, protocols.HeldOutSpeakers) and not independent:
        unit = "Clips" if selection.part_recordings else "Recordings"
        title = f"{unit} held out (speakers unknown)"
    return Split(name, title, caveats, held_out, independent)


def _check_apart(selection: Selection) -> None:
    examples, taught = selection.examples, selection.taught
    left = protocols.training_indices(examples, range(taught, len(examples)))
    if len({examples[index].label for index in left}) < 2 <= taught - len(left):
        raise InputError(
            "The two datasets hold the same clips or recordings, which leaves too few to train on."
        )


def _protocol(selection: Selection, way: protocols.Protocol | bytes | None) -> protocols.Protocol:
    ids = selection.by_row
    if way is None:
        taught = selection.taught
        return protocols.GivenFolds({i: "test" if i >= taught else "" for i in range(len(ids))})
    if isinstance(way, bytes):
        given = read_folds(way, finder_for(selection.dataset.rows.all()))
        return protocols.GivenFolds({i: given[pk] for i, pk in enumerate(ids) if pk in given})
    return way


def split_name(folds: Sequence[Sequence[int]]) -> str:
    """Tells one file of folds from another."""
    return f"split {hashlib.sha256(repr(sorted(map(sorted, folds))).encode()).hexdigest()[:6]}"
