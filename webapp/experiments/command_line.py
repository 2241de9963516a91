"""What the commands that train have in common."""

from argparse import ArgumentParser
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from ml.errors import InputError
from ml.model import load
from webapp.experiments import launching, predicting
from webapp.experiments.models import Run
from webapp.jobs import services
from webapp.jobs.inline import run_inline
from webapp.jobs.models import Job, Queue
from webapp.jobs.supervisor import default_slots


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("corpus")
    parser.add_argument(
        "--dataset", type=int, metavar="N", help="its number; by default the newest"
    )
    parser.add_argument("--device", default="auto", help="auto, cpu, cuda or cuda:N")
    parser.add_argument(
        "--queue", action="store_true", help="hand the work to the workers, and return"
    )


def queue_for(options: dict[str, Any]) -> str:
    return launching.choose_queue(options["device"], here=not options["queue"])


def carry_out(jobs: Sequence[Job], options: dict[str, Any], say: Callable[[str], None]) -> None:
    if options["queue"]:
        services.wake(jobs)
        if not services.slots(jobs[0].queue):
            say("No worker is running. The work waits for `undertone up` or `undertone worker`.")
        return
    spare_cores = default_slots() - 1 if jobs[0].queue == Queue.CPU else 0
    run_inline(jobs, say, helpers=min(spare_cores, len(jobs) - 1))


def run_by_id(text: str) -> Run:
    if not text.isdecimal() or not (run := Run.objects.filter(pk=text).first()):
        raise InputError(f"There is no run “{text}”.")
    return run


def model_named(text: str) -> predicting.Predictor:
    """A run's id, or a model file."""
    if text.isdecimal():
        return predicting.model_of(run_by_id(text))
    if not Path(text).is_file():
        raise InputError(f"“{text}” is neither a run's id nor a model file.")
    return load(text)
