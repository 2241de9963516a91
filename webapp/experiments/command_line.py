"""What the commands that train have in common."""

from argparse import ArgumentParser
from collections.abc import Callable, Sequence
from typing import Any

from ml.errors import InputError
from webapp.experiments import findings, launching
from webapp.experiments.models import Run
from webapp.experiments.results import Results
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


def summary(run: Run) -> dict[str, Any]:
    """Until the run has finished, its figures are null."""
    known = {
        "run": run.pk,
        "method": run.method,
        "protocol": run.protocol_title,
        "speaker_independent": run.is_speaker_independent,
        "labels": run.labels,
        "uar": run.uar,
        "accuracy": run.accuracy,
        "confusion": None,
    }
    if run.uar is None:
        return known
    scores = Results(run)
    return known | {
        "confusion": scores.confusion.tolist(),
        "sex_accuracy": findings.sex_accuracy(list(run.folds.all())),
        "uar_interval": scores.intervals.uar,
        "accuracy_interval": scores.intervals.accuracy,
    }


def describe_summary(result: dict[str, Any]) -> str:
    heading = f"Run {result['run']}: {result['method']}, {result['protocol'].lower()}"
    if result["uar"] is None:
        return f"{heading}, is queued."
    width = max(map(len, result["labels"]))
    lines = [heading + ("" if result["speaker_independent"] else " (not speaker-independent)")]
    for name, key in (("UAR", "uar"), ("Accuracy", "accuracy")):
        low, high = result[f"{key}_interval"]
        lines.append(f"{name} {result[key]:.1%} (95 % interval {low:.1%} to {high:.1%})")
    if result["sex_accuracy"] is not None:
        lines.append(f"Sex classifier {result['sex_accuracy']:.1%}")
    lines += ["", " " * width + "".join(f"{label[:5]:>7}" for label in result["labels"])]
    lines += [
        f"{label:{width}}" + "".join(f"{count:7}" for count in row)
        for label, row in zip(result["labels"], result["confusion"], strict=True)
    ]
    return "\n".join(lines)
