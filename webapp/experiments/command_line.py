"""What the commands that train have in common."""

from argparse import ArgumentParser
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from ml.errors import InputError
from ml.model import load
from webapp.experiments import findings, launching, predicting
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


def model_named(text: str) -> predicting.Predictor:
    """A run's id, or a model file."""
    if text.isdecimal():
        return predicting.model_of(run_by_id(text))
    if not Path(text).is_file():
        raise InputError(f"“{text}” is neither a run's id nor a model file.")
    return load(text)


def summary(run: Run) -> dict[str, Any]:
    """Until the run has finished, its figures are null."""
    known = {
        "run": run.pk,
        "method": run.method,
        "protocol": run.protocol_title,
        "caveats": run.caveats,
        "speaker_independent": run.is_speaker_independent,
        "labels": run.labels,
        "uar": run.uar,
        "accuracy": run.accuracy,
        "confusion": None,
    }
    if run.uar is None:
        return known
    scores, folds = Results(run), list(run.folds.defer("test_rows"))
    return known | {
        "confusion": scores.confusion.tolist(),
        "sex_accuracy": findings.sex_accuracy(folds),
        "calibration_error": scores.calibration_error,
        "uar_before_review": scores.before_review and scores.before_review.uar,
        "sweep": findings.sweep(run, folds),
        "uar_interval": scores.intervals.uar,
        "accuracy_interval": scores.intervals.accuracy,
    }


def describe_summary(result: dict[str, Any]) -> str:
    heading = f"Run {result['run']}: {result['method']}, {result['protocol'].lower()}"
    heading = ", ".join([heading, *result["caveats"]])
    if result["uar"] is None:
        return f"{heading}, is queued."
    width = max(map(len, result["labels"]))
    lines = [heading + ("" if result["speaker_independent"] else " (not speaker-independent)")]
    for name, key in (("UAR", "uar"), ("Accuracy", "accuracy")):
        low, high = result[f"{key}_interval"]
        lines.append(f"{name} {result[key]:.1%} (95 % interval {low:.1%} to {high:.1%})")
    if result["uar_before_review"] is not None:
        lines.append(f"UAR on the labels from before the review {result['uar_before_review']:.1%}")
    for tried in result["sweep"]:
        settings = " ".join(f"{name}={value}" for name, value in tried["settings"].items())
        lines.append(f"{settings}: inner UAR {tried['inner_uar']:.1%}, folds won {tried['folds']}")
    if result["sex_accuracy"] is not None:
        lines.append(f"Sex classifier {result['sex_accuracy']:.1%}")
    lines += ["", " " * width + "".join(f"{label[:5]:>7}" for label in result["labels"])]
    lines += [
        f"{label:{width}}" + "".join(f"{count:7}" for count in row)
        for label, row in zip(result["labels"], result["confusion"], strict=True)
    ]
    return "\n".join(lines)
