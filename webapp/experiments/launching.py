"""From a request to a run's rows and jobs. All that can be refused is refused here."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from django.db import transaction
from django.db.models import Sum

from ml.corpora.clip_tables import read_folds
from ml.errors import InputError, some
from ml.evaluation import protocols
from ml.machine import gpu_names
from ml.methods import get_method
from ml.methods.contract import Method
from ml.methods.options import Options, parse_options
from webapp.corpora.clips import finder_for
from webapp.corpora.models import FeatureTable
from webapp.experiments import training
from webapp.experiments.examples import examples_of, rows_of
from webapp.experiments.models import Fold, Run, Suite
from webapp.jobs import services as jobs
from webapp.jobs.models import Job, Queue
from webapp.listening.models import Dataset

PROTOCOLS = {
    "speakers": "Speakers held out",
    "paper": "The paper's own",
    "random": "Random five-fold",
    "file": "Folds from a file",
}
MAX_SEED = 2**31 - 1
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


@dataclass(frozen=True)
class Plan:
    request: Request
    method: Method[Any]
    options: Options
    labels: list[str]
    title: str
    folds: dict[str, list[int]]  # the ids of each fold's test rows
    is_speaker_independent: bool
    table: FeatureTable | None
    # In CPU seconds.
    feature_cost: float
    fit_cost: float  # on all of the clips
    fold_cost: float  # of all the folds


def plan(request: Request) -> Plan:
    method, dataset = get_method(request.method), request.dataset
    options = parse_options(method.options, request.settings)
    if not 0 <= request.seed <= MAX_SEED:
        raise InputError(f"The seed must be from 0 to {MAX_SEED}.")
    if unknown := [label for label in request.only if label not in dataset.labels]:
        raise InputError(
            f"{dataset} has no {some(unknown)}. Its labels are {', '.join(dataset.labels)}."
        )
    table = None
    if method.uses_table(options) and not (table := dataset.corpus.feature_tables.last()):
        raise InputError("Attach a table of features from another modality to the corpus first.")
    rows = rows_of(dataset, request.only or list(dataset.labels))
    by_id = examples_of(rows, table)
    if not by_id:
        raise InputError(f"{dataset}'s clips have no audio. Import it, and freeze again.")
    ids, examples = list(by_id), list(by_id.values())
    method.check(options, examples)

    protocol: protocols.Protocol
    if request.folds_file is not None:
        given = read_folds(request.folds_file, finder_for(dataset.rows.all()))
        protocol = protocols.GivenFolds({i: given[pk] for i, pk in enumerate(ids) if pk in given})
    elif request.protocol == "speakers":
        protocol = protocols.HeldOutSpeakers()
    elif request.protocol in ("paper", "random"):
        protocol = method.paper_protocol if request.protocol == "paper" else protocols.RandomFolds()
    else:
        raise InputError("The protocol is speakers, paper or random, or needs a file of folds.")
    folds = protocols.make_folds(protocol, examples, request.seed)
    independent = protocols.is_speaker_independent(examples, folds)
    title = protocol.title
    if isinstance(protocol, protocols.HeldOutSpeakers) and not independent:
        title = "Recordings held out (speakers unknown)"

    seconds = rows.aggregate(total=Sum("audio__seconds"))["total"] * len(
        options.training_conditions
    )
    feature_cost, fit_cost = (seconds * cost for cost in method.cost(options))
    return Plan(
        request,
        method,
        options,
        labels=sorted({example.label for example in examples}),
        title=title,
        folds={fold.name: [ids[index] for index in fold.test] for fold in folds},
        is_speaker_independent=independent,
        table=table,
        feature_cost=feature_cost,
        fit_cost=fit_cost,
        fold_cost=sum(fit_cost * (1 - len(f.test) / len(ids)) + SECONDS_PER_FOLD for f in folds),
    )


def choose_queue(device: str, *, here: bool = False) -> str:
    """`here` is for a command that trains in its own process."""
    if not re.fullmatch(r"auto|cpu|gpu|cuda(:\d+)?", device):
        raise InputError(f"The device is auto, cpu, cuda or cuda:N, not “{device}”.")
    if device == "cpu":
        return Queue.CPU
    gpus = len(gpu_names()) if here else jobs.slots(Queue.GPU)
    if device != "auto" and gpus <= (int(device.partition(":")[2] or 0) if here else 0):
        lack = "This machine has no such GPU" if here else "No worker has a GPU"
        raise InputError(f"{lack}. Start one with `undertone worker`, or train on the CPU.")
    return Queue.GPU if gpus else Queue.CPU


@transaction.atomic
def launch(
    plan: Plan, *, queue: str, device: str = "auto", suite: Suite | None = None, variant: str = ""
) -> Run:
    """Record the run, with a job for each fold. A suite's runs fit their model only on request."""
    request = plan.request
    run = Run.objects.create(
        dataset=request.dataset,
        method=plan.method.name,
        settings=asdict(plan.options),
        labels=plan.labels,
        protocol=request.protocol if request.folds_file is None else "file",
        protocol_title=plan.title,
        is_speaker_independent=plan.is_speaker_independent,
        seed=request.seed,
        device=device,
        feature_table=plan.table,
        suite=suite,
        variant=variant,
        estimate=plan.fold_cost
        if suite
        else plan.feature_cost + plan.fold_cost + 2 * plan.fit_cost,
    )
    if not suite:
        add_model_job(run, queue)  # the longest job first, so that no core waits for it at the end
    for name, test_rows in plan.folds.items():
        fold = Fold.objects.create(run=run, name=name, test_rows=test_rows)
        fold.job = jobs.new_job(
            training.run_fold, queue=queue, group=run.job_group, fold_id=fold.pk
        )
        fold.save(update_fields=["job"])
    return run


def add_model_job(run: Run, queue: str) -> Job:
    run.model_job = jobs.new_job(
        training.fit_model, queue=queue, group=run.job_group, run_id=run.pk
    )
    run.save(update_fields=["model_job"])
    return run.model_job


@transaction.atomic
def queue_runs(requests: Sequence[Request], device: str) -> list[Run]:
    """All of them go to the workers, or none does."""
    queue = choose_queue(device)
    runs = [launch(plan(request), queue=queue, device=device) for request in requests]
    jobs.wake([job for run in runs for job in run.jobs])
    return runs
