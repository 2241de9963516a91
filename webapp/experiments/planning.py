"""What a request to train amounts to. All that can be refused is refused here."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from django.db.models import Sum

from ml.corpora.clip_tables import read_folds
from ml.encoders.sources import is_folder
from ml.errors import InputError, some
from ml.evaluation import protocols, sweeps
from ml.methods import get_method
from ml.methods.contract import Method
from ml.methods.options import Options
from webapp.corpora.clips import finder_for
from webapp.corpora.models import FeatureTable
from webapp.experiments.examples import examples_of, model_labelled, rows_of
from webapp.listening.models import Dataset

PROTOCOLS = {
    "speakers": "Speakers held out",
    "paper": "The paper's own",
    "random": "Random five-fold",
    "file": "Folds from a file",
    "across": "Test on another dataset",
}
MAX_SEED = 2**31 - 1
MOST_SEEDS = 20
SECONDS_PER_FOLD = 0.1  # of loading and storing, whatever the method


@dataclass(frozen=True)
class Request:
    dataset: Dataset
    method: str
    settings: Mapping[str, object] = field(default_factory=dict)
    protocol: str = "speakers"
    folds_file: bytes | None = None
    only: Sequence[str] = ()
    seed: int = 0
    sweep: Sequence[Mapping[str, object]] = ()  # changes to `settings`, to choose among
    test_on: Dataset | None = None
    may_read_folders: bool = False  # on the server, for an encoder

    def repeated(self, seeds: int) -> list["Request"]:
        check_seeds(seeds)
        return [replace(self, seed=self.seed + step) for step in range(seeds)]


@dataclass(frozen=True)
class Plan:
    request: Request
    method: Method[Any]
    options: Options
    sweep: list[dict[str, Any]]
    labels: list[str]
    protocol: str
    title: str
    caveats: list[str]
    folds: dict[str, list[int]]  # the ids of each fold's held-out rows
    is_speaker_independent: bool
    table: FeatureTable | None
    # In CPU seconds.
    feature_cost: float
    fit_cost: float  # on all of the clips
    fold_cost: float  # of all the folds


def plan(request: Request) -> Plan:
    method, tested = get_method(request.method), request.test_on or request.dataset
    candidates = sweeps.candidates(method.options, request.settings, request.sweep)
    if not 0 <= request.seed <= MAX_SEED:
        raise InputError(f"The seed must be from 0 to {MAX_SEED}.")
    labels = _labels(request)
    table = _table(request) if any(map(method.uses_table, candidates)) else None
    by_id = examples_of(tested, labels, table, request.test_on and request.dataset)
    ids, examples = list(by_id), list(by_id.values())
    for options in candidates:
        method.check(options, examples)
        encoder = getattr(options, "encoder", "")
        if encoder and is_folder(encoder) and not request.may_read_folders:
            raise InputError(
                "Name the encoder as on the hub, like openai/whisper-base. "
                "Only a site admin, or the command line, may name a folder."
            )

    name, protocol = _protocol(request, method, ids, labels)
    folds = protocols.make_folds(protocol, examples, request.seed)
    independent = protocols.is_speaker_independent(examples, folds)
    unscored = model_labelled(tested)
    held_out = {fold.name: [ids[index] for index in fold.test] for fold in folds}
    held_out = {fold: rows for fold, rows in held_out.items() if not unscored.issuperset(rows)}
    if not held_out:
        raise InputError("Only model-labelled clips are left to test on, and they are no truth.")
    title, caveats = protocol.title, candidates[0].caveats
    if withdrawn := sum(each.facts.get("withdrawn", 0) for each in {tested, request.dataset}):
        caveats.append(f"without {withdrawn} withdrawn clips")
    if request.test_on:
        title = f"Trained on {request.dataset.corpus.name[:32]}, {str(request.dataset).lower()}"
        held_out = {"Test": held_out.popitem()[1]}
    elif name == "file":
        caveats.append(split_name(list(held_out.values())))
    elif isinstance(protocol, protocols.HeldOutSpeakers) and not independent:
        title = "Recordings held out (speakers unknown)"

    seconds = rows_of(request.dataset, labels).aggregate(total=Sum("audio__seconds"))["total"]
    costs = [
        [seconds * len(each.training_conditions) * cost for cost in method.cost(each)]
        for each in candidates
    ]
    fits = [fit for _, fit in costs]
    fit_cost = max(fits) + (sum(fits) * (sweeps.INNER_FOLDS - 1) if len(fits) > 1 else 0)
    return Plan(
        request,
        method,
        candidates[0],
        _differences(candidates),
        labels=sorted({example.label for example in examples}),
        protocol=name,
        title=title,
        caveats=caveats,
        folds=held_out,
        is_speaker_independent=independent,
        table=table,
        feature_cost=max(features for features, _ in costs),
        fit_cost=fit_cost,
        fold_cost=sum(fit_cost * (1 - len(f.test) / len(ids)) + SECONDS_PER_FOLD for f in folds),
    )


def check_seeds(seeds: int) -> None:
    if not 1 <= seeds <= MOST_SEEDS:
        raise InputError(f"The number of seeds is from 1 to {MOST_SEEDS}.")


def split_name(folds: Sequence[Sequence[int]]) -> str:
    """Tells one file of folds from another."""
    return f"split {hashlib.sha256(repr(sorted(map(sorted, folds))).encode()).hexdigest()[:6]}"


def _labels(request: Request) -> list[str]:
    dataset, other = request.dataset, request.test_on
    if unknown := [label for label in request.only if label not in dataset.labels]:
        raise InputError(
            f"{dataset} has no {some(unknown)}. Its labels are {', '.join(dataset.labels)}."
        )
    labels = list(request.only or dataset.labels)
    if other == dataset:
        raise InputError("Choose another dataset to test on than the one that is trained on.")
    if other and len(labels := [label for label in labels if label in other.labels]) < 2:
        raise InputError(f"The two datasets share fewer than two labels: {some(labels) or 'none'}.")
    for each in filter(None, (dataset, other)):
        if not rows_of(each, labels).exists():
            raise InputError(f"{each}'s clips have no audio. Import it, and freeze again.")
    return labels


def _table(request: Request) -> FeatureTable:
    if request.test_on:
        raise InputError("A table of features belongs to one corpus, so it cannot test another.")
    if not (table := request.dataset.corpus.feature_tables.last()):
        raise InputError("Attach a table of features from another modality to the corpus first.")
    return table


def _protocol(
    request: Request, method: Method[Any], ids: Sequence[int], labels: Sequence[str]
) -> tuple[str, protocols.Protocol]:
    if request.test_on:
        taught = rows_of(request.dataset, labels).count()
        sides = {index: "test" if index >= taught else "" for index in range(len(ids))}
        return "across", protocols.GivenFolds(sides)
    if request.folds_file is not None:
        given = read_folds(request.folds_file, finder_for(request.dataset.rows.all()))
        by_position = {index: given[pk] for index, pk in enumerate(ids) if pk in given}
        return "file", protocols.GivenFolds(by_position)
    named: dict[str, protocols.Protocol] = {
        "speakers": protocols.HeldOutSpeakers(),
        "paper": method.paper_protocol,
        "random": protocols.RandomFolds(),
    }
    if request.protocol not in named:
        raise InputError(
            "The protocol is speakers, paper or random, or needs a file of folds or a dataset."
        )
    return request.protocol, named[request.protocol]


def _differences(candidates: Sequence[Options]) -> list[dict[str, Any]]:
    """Each candidate's values of the options in which they differ. Empty for a single one."""
    values = [asdict(each) for each in candidates]
    varied = [name for name in values[0] if len({each[name] for each in values}) > 1]
    return [{name: each[name] for name in varied} for each in values if varied]
