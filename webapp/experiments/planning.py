"""What a request to train amounts to. All that can be refused is refused here."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cache
from typing import Any

from ml.encoders.sources import is_folder
from ml.errors import InputError, some
from ml.evaluation import protocols, sweeps
from ml.methods import get_method
from ml.methods.contract import Method
from ml.methods.options import Options
from webapp.common.budget import expect
from webapp.corpora.models import FeatureTable
from webapp.experiments import splitting
from webapp.experiments.examples import rows_of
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
    split: splitting.Split
    table: FeatureTable | None
    # In CPU seconds.
    feature_cost: float
    fit_cost: float  # on all of the clips
    fold_cost: float  # of all the folds


def plan_all(requests: Sequence[Request]) -> list[Plan]:
    """Those that differ only in their options share the work of selecting and splitting."""
    kinds = {(r.dataset, r.test_on, r.method, r.protocol, r.seed) for r in requests}
    sizes = (dataset.size + (other.size if other else 0) for dataset, other, *_ in kinds)
    expect("Planning the runs", writes=sum(sizes))
    select, split = cache(splitting.Selection), cache(splitting.split)
    return [_plan(request, select, split) for request in requests]


def _plan(
    request: Request,
    select: Callable[..., splitting.Selection],
    make_split: Callable[..., splitting.Split],
) -> Plan:
    method = get_method(request.method)
    candidates = sweeps.candidates(method.options, request.settings, request.sweep)
    if not 0 <= request.seed <= MAX_SEED:
        raise InputError(f"The seed must be from 0 to {MAX_SEED}.")
    labels = tuple(_labels(request))
    table = _table(request) if any(map(method.uses_table, candidates)) else None
    selection = select(
        request.dataset, request.test_on, labels, table, candidates[0].part_recordings
    )
    for options in candidates:
        method.check(options, selection.examples)
        encoder = getattr(options, "encoder", "")
        if encoder and is_folder(encoder) and not request.may_read_folders:
            raise InputError(
                "Name the encoder as on the hub, like openai/whisper-base. "
                "Only a site admin, or the command line, may name a folder."
            )
    split = make_split(selection, *_protocol(request, method), request.seed)
    costs = [
        [selection.seconds * len(each.training_conditions) * cost for cost in method.cost(each)]
        for each in candidates
    ]
    fits = [fit for _, fit in costs]
    fit_cost = max(fits) + (sum(fits) * (sweeps.INNER_FOLDS - 1) if len(fits) > 1 else 0)
    trained = [1 - len(rows) / len(selection.examples) for rows in split.folds.values()]
    return Plan(
        request,
        method,
        candidates[0],
        _differences(candidates),
        sorted({example.label for example in selection.examples}),
        split,
        table,
        feature_cost=max(features for features, _ in costs),
        fit_cost=fit_cost,
        fold_cost=sum(fit_cost * share + SECONDS_PER_FOLD for share in trained),
    )


def check_seeds(seeds: int) -> None:
    if not 1 <= seeds <= MOST_SEEDS:
        raise InputError(f"The number of seeds is from 1 to {MOST_SEEDS}.")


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
    request: Request, method: Method[Any]
) -> tuple[str, protocols.Protocol | bytes | None]:
    if request.test_on:
        return "across", None
    if request.folds_file is not None:
        return "file", request.folds_file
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
