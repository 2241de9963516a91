"""A run's settings as a small file, from which the run can be repeated."""

import hashlib
import json
from typing import Any

from ml.errors import InputError
from ml.tables import write_csv
from webapp.common.budget import expect
from webapp.experiments.examples import rows_of
from webapp.experiments.models import Run
from webapp.experiments.planning import Request
from webapp.listening.models import Dataset

FORMAT_VERSION = 1
FIELDS = {"method": str, "options": dict, "protocol": str, "labels": list, "seed": int}
FIELDS |= {"sweep": list, "folds": dict, "clips": str, "format": int}


def fingerprint(dataset: Dataset, labels: list[str]) -> str:
    """Equal for datasets with the same clips, labels and speakers, on any site."""
    expect("Going through the dataset", reads=dataset.size)
    rows = rows_of(dataset, labels).values_list("audio", "label", "speaker")
    return hashlib.sha256(repr(list(rows)).encode()).hexdigest()[:16]


def write(run: Run) -> str:
    if run.is_combined:
        raise InputError(f"{run} joins other runs. Each of them has its own settings.")
    dataset = run.trained_on or run.dataset
    content: dict[str, Any] = {
        "format": FORMAT_VERSION,
        "corpus": dataset.corpus.name,
        "dataset": dataset.number,
        "clips": fingerprint(dataset, run.labels),
        "method": run.method,
        "options": run.settings,
        "sweep": run.sweep,
        "protocol": run.protocol,
        "labels": run.labels,
        "seed": run.seed,
        "versions": run.versions,
    }
    if run.protocol == "file":
        paths = dict(rows_of(dataset, run.labels).values_list("pk", "path"))
        fold_of = {pk: f.name.removeprefix("Fold ") for f in run.folds.all() for pk in f.test_rows}
        content["folds"] = {path: fold_of.get(pk, "") for pk, path in paths.items()}
    return json.dumps(content, indent=2, ensure_ascii=False) + "\n"


def read(content: bytes, dataset: Dataset, **more: Any) -> tuple[Request, str]:
    """The request, with `more` of its fields, and a warning if the clips are not the file's."""
    try:
        found = {"sweep": [], "folds": {}, "clips": ""} | json.loads(content)
        is_whole = all(isinstance(found[name], kind) for name, kind in FIELDS.items())
        is_whole &= all(isinstance(each, dict) for each in found["sweep"])
        is_whole &= all(isinstance(each, str) for each in found["labels"])
    except (ValueError, KeyError, TypeError, RecursionError):
        is_whole = False
    if not is_whole:
        raise InputError("That is not a run's settings file.")
    if found["format"] > FORMAT_VERSION:
        raise InputError("Those settings were written by a newer Undertone. Upgrade to use them.")
    folds = write_csv(["clip", "test_fold"], found["folds"].items()).encode()
    request = Request(
        dataset,
        found["method"],
        found["options"],
        found["protocol"],
        folds if found["folds"] else None,
        found["labels"],
        found["seed"],
        found["sweep"],
        **more,
    )
    is_same = found["clips"] in ("", fingerprint(dataset, found["labels"]))
    warning = f"{dataset} holds other clips or labels than those settings were run on."
    return request, "" if is_same else warning
