"""From a plan to a run's rows and jobs."""

import re
from collections.abc import Sequence
from dataclasses import asdict

from django.db import transaction

from ml.errors import InputError
from ml.machine import gpu_names
from webapp.experiments import training
from webapp.experiments.models import Fold, Run, Suite
from webapp.experiments.planning import Plan, Request, plan_all
from webapp.jobs import services as jobs
from webapp.jobs.models import Job, Queue


def choose_queue(device: str, *, here: bool = False) -> str:
    """`here` is for a command that trains in its own process."""
    if not re.fullmatch(r"auto|cpu|gpu|cuda(:\d+)?", device):
        raise InputError(f"The device is auto, cpu, cuda or cuda:N, not “{device}”.")
    if device == "cpu":
        return Queue.CPU
    gpus = len(gpu_names()) if here else jobs.slots(Queue.GPU)
    if device != "auto" and gpus <= (int(device.partition(":")[2] or 0) if here else 0):
        raise InputError(
            "This machine has no such GPU. Use --queue for a worker that has one, or --device cpu."
            if here
            else "No worker has a GPU. Start one with `undertone worker`, or train on the CPU."
        )
    return Queue.GPU if gpus else Queue.CPU


@transaction.atomic
def launch(
    plan: Plan, *, queue: str, device: str = "auto", suite: Suite | None = None, variant: str = ""
) -> Run:
    """Record the run, with a job for each fold. A suite's runs fit their model only on request."""
    request, split = plan.request, plan.split
    run = Run.objects.create(
        dataset=request.test_on or request.dataset,
        trained_on=request.test_on and request.dataset,
        method=plan.method.name,
        settings=asdict(plan.options),
        sweep=plan.sweep,
        labels=plan.labels,
        protocol=split.protocol,
        caveats=plan.options.caveats + split.caveats,
        protocol_title=split.title,
        is_speaker_independent=split.is_speaker_independent,
        seed=request.seed,
        device=device,
        feature_table=plan.table,
        suite=suite,
        variant=variant,
        estimate=plan.fold_cost
        if suite
        else plan.feature_cost + plan.fold_cost + 2 * plan.fit_cost,
    )
    if not suite and not request.test_on:
        add_model_job(run, queue)  # the longest job first, so that no core waits for it at the end
    for name, test_rows in split.folds.items():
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
def fit_on_request(run: Run) -> None:
    """For a suite's run, which has no model until somebody wants one."""
    if (
        run.suite_id
        and run.settings
        and not Run.objects.select_for_update().get(pk=run.pk).model_job
    ):
        jobs.wake([add_model_job(run, choose_queue("auto"))])


def queue_runs(requests: Sequence[Request], device: str) -> list[Run]:
    """All of them go to the workers, or none does."""
    queue = choose_queue(device)
    plans = plan_all(requests)
    with transaction.atomic():
        runs = [launch(each, queue=queue, device=device) for each in plans]
        jobs.wake([job for run in runs for job in run.jobs])
    return runs
