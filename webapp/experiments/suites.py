"""Reproducing a paper's table: a run for each row, seed and protocol."""

import statistics
from collections import defaultdict
from dataclasses import dataclass, replace
from functools import partial

from django.db import transaction
from django.db.models import QuerySet

from ml.errors import InputError
from ml.methods import get_method
from ml.methods.options import describe
from ml.papers import PAPERS, Variant
from webapp.common.budget import expect
from webapp.experiments import launching, planning, results
from webapp.experiments.models import PRODUCT, Run, Suite
from webapp.jobs import services as jobs
from webapp.jobs.models import Job
from webapp.listening.models import Dataset

ROWS_PER_RUN = 200  # what recording a run with its folds and jobs costs


@dataclass(frozen=True)
class Choice:
    dataset: Dataset
    paper: str
    seeds: int = 3
    with_speakers: bool = False
    with_additions: bool = True  # what our defaults add to the paper


def _variants(choice: Choice) -> list[Variant]:
    """Fusion's rows need a table of another modality's features."""
    has_table = choice.dataset.corpus.feature_tables.exists()
    return [
        v for v in PAPERS[choice.paper].variants if has_table or (v.method and v.method != "fusion")
    ]


def _requests(choice: Choice) -> dict[str, list[planning.Request]]:
    """For each row that trains, a request for each protocol, with the first seed."""
    if choice.paper not in PAPERS:
        raise InputError(f"There is no paper “{choice.paper}”. They are {', '.join(PAPERS)}.")
    planning.check_seeds(choice.seeds)
    paper, labels = PAPERS[choice.paper], set(choice.dataset.labels)
    only = paper.labels if set(paper.labels) <= labels else ()
    protocols = ["paper", "speakers"] if choice.with_speakers else ["paper"]
    requests = {}
    for variant in _variants(choice):
        if variant.method:
            specs = [] if choice.with_additions else describe(get_method(variant.method).options)
            settings = {s.name: s.paper for s in specs if s.paper is not None} | variant.settings
            own = only if variant.method == paper.name else ()
            requests[variant.title] = [
                planning.Request(choice.dataset, variant.method, settings, protocol, only=own)
                for protocol in protocols
            ]
    return requests


def estimate(choice: Choice) -> float:
    """In CPU seconds. It also refuses a dataset that does not suit the paper."""
    plans = planning.plan_all([request for own in _requests(choice).values() for request in own])
    features = max(plan.feature_cost for plan in plans)
    return features + choice.seeds * sum(plan.fold_cost for plan in plans)


def launch(choice: Choice, *, queue: str, device: str = "auto") -> Suite:
    requests = _requests(choice)
    wanted = [
        (seed, title, replace(request, seed=seed))
        for seed in range(choice.seeds)
        for title, own in requests.items()
        for request in own
    ]
    expect("Planning the runs", writes=len(wanted) * (choice.dataset.size // 10 + ROWS_PER_RUN))
    plans = defaultdict(list)
    planned = planning.plan_all([request for *_, request in wanted])
    for (seed, title, _), plan in zip(wanted, planned, strict=True):
        plans[seed, title].append(plan)
    with transaction.atomic():
        suite = choice.dataset.suites.create(
            paper_name=choice.paper,
            seeds=choice.seeds,
            with_speakers=choice.with_speakers,
            with_additions=choice.with_additions,
        )
        start = partial(launching.launch, queue=queue, device=device, suite=suite)
        for seed in range(choice.seeds):
            runs: dict[str, list[Run]] = {}
            for variant in _variants(choice):
                title = variant.title
                runs[title] = [start(plan, variant=title) for plan in plans[seed, title]]
                for pair in zip(*(runs[factor] for factor in variant.product_of), strict=True):
                    results.combine(pair, PRODUCT, suite=suite, variant=title)
    return suite


def queue(choice: Choice) -> Suite:
    """For the workers."""
    suite = launch(choice, queue=launching.choose_queue("auto"))
    jobs.wake(list(jobs_of(suite)))
    return suite


def jobs_of(suite: Suite) -> QuerySet[Job]:
    return Job.objects.filter(fold__run__suite=suite)


@dataclass(frozen=True)
class Cell:
    runs: list[Run]  # one for each seed
    values: list[float]  # of those that have finished

    @property
    def mean(self) -> float | None:
        return statistics.fmean(self.values) if self.values else None

    @property
    def deviation(self) -> float | None:
        return statistics.stdev(self.values) if len(self.values) > 1 else None


@dataclass(frozen=True)
class TableRow:
    title: str
    paper: float | None  # from 0 to 1
    cells: dict[str, Cell]  # by protocol
    additions: dict[str, object]


def table(suite: Suite) -> list[TableRow]:
    runs: dict[str, dict[str, list[Run]]] = defaultdict(lambda: defaultdict(list))
    for run in suite.runs.order_by("pk"):
        runs[run.variant][run.protocol].append(run)
    published = {variant.title: variant.paper for variant in suite.paper.variants}

    def cell(own: list[Run]) -> Cell:
        values = (getattr(run, suite.paper.measure) for run in own)
        return Cell(own, [value for value in values if value is not None])

    return [
        TableRow(
            title,
            (figure := published.get(title)) and figure / 100,
            {protocol: cell(own) for protocol, own in by_protocol.items()},
            run.options.additions() if (run := by_protocol["paper"][0]).settings else {},
        )
        for title, by_protocol in runs.items()
    ]
