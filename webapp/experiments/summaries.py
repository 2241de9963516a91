"""A run's figures as JSON, and as text."""

from typing import Any

from webapp.experiments import findings
from webapp.experiments.models import Run
from webapp.experiments.results import Results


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


def describe(result: dict[str, Any]) -> str:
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
