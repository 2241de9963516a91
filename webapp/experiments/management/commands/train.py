import statistics
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from ml.emotions import parse_labels
from ml.errors import InputError, some
from ml.evaluation import sweeps
from ml.methods import METHODS
from ml.tables import MAX_TABLE_BYTES
from webapp.common.commands import UndertoneCommand, read_file
from webapp.corpora import members
from webapp.experiments import command_line, launching, planning, settings_files, summaries
from webapp.experiments.forms import pad_settings
from webapp.listening import datasets
from webapp.listening.statistics import pad_points

SET_BY_FILE = ("protocol", "folds", "only", "set", "sweep", "pad_study")


class Command(UndertoneCommand):
    help = "Train and evaluate a method on a corpus's newest dataset."

    def add_arguments(self, parser: ArgumentParser) -> None:
        command_line.add_arguments(parser)
        what = parser.add_mutually_exclusive_group(required=True)
        what.add_argument("--method", help=", ".join(METHODS))
        what.add_argument(
            "--from", type=Path, metavar="FILE", help="repeat the run whose settings these are"
        )
        split = parser.add_mutually_exclusive_group()
        split.add_argument("--protocol", choices=["speakers", "paper", "random"])
        split.add_argument("--folds", type=Path, metavar="CSV", help="with clip and test_fold")
        split.add_argument("--test-on", metavar="CORPUS", help="its newest dataset")
        parser.add_argument("--only", default="", metavar="A,B", help="just these labels")
        parser.add_argument("--set", action="extend", nargs="+", default=[], metavar="OPTION=VALUE")
        parser.add_argument(
            "--sweep",
            action="extend",
            nargs="+",
            default=[],
            metavar="OPTION=A,B",
            help="each training fold chooses among these",
        )
        parser.add_argument("--seed", type=int)
        parser.add_argument("--seeds", type=int, default=1, metavar="N", help="a run for each")
        parser.add_argument(
            "--pad-study", type=int, metavar="ID", help="efcm: place emotions by its ratings"
        )

    def run(self, **options: Any) -> dict[str, Any]:
        queue, request = command_line.queue_for(options), self._request(options)
        plans = planning.plan_all(request.repeated(options["seeds"]))
        if silent := request.dataset.facts["without_audio"]:
            self.say(f"{silent} of the dataset's clips have no audio, and are left out.")
        if rare := [label for label, _ in request.dataset.rare_labels if label in plans[0].labels]:
            self.say(f"Very few clips are {some(rare)}, and each label weighs alike. See --only.")
        runs = [launching.launch(plan, queue=queue, device=options["device"]) for plan in plans]
        command_line.carry_out([job for run in runs for job in run.jobs], options, self.say)
        for run in runs:
            run.refresh_from_db()
        seeds = [{"run": run.pk, "seed": run.seed, "uar": run.uar} for run in runs]
        return summaries.summary(runs[0]) | ({"seeds": seeds} if len(runs) > 1 else {})

    def _request(self, options: dict[str, Any]) -> planning.Request:
        if malformed := [pair for pair in options["set"] if "=" not in pair]:
            raise InputError(f"--set takes OPTION=VALUE, not “{malformed[0]}”.")
        dataset = datasets.newest(members.corpus_named(options["corpus"]), options["dataset"])
        other = options["test_on"] and datasets.newest(members.corpus_named(options["test_on"]))
        more: dict[str, Any] = {"test_on": other, "may_read_folders": True}
        if options["from"]:
            if options["seed"] is not None or any(options[name] for name in SET_BY_FILE):
                raise InputError("--from takes every setting from its file. Edit that instead.")
            content = read_file(options["from"], MAX_TABLE_BYTES)
            request, warning = settings_files.read(content, dataset, **more)
            if warning:
                self.say(warning)
            return request
        settings: dict[str, object] = dict(pair.split("=", 1) for pair in options["set"])
        if options["pad_study"]:
            (study,) = datasets.studies_of(dataset.corpus, options["pad_study"])
            settings |= pad_settings(pad_points(study, dataset))
        return planning.Request(
            dataset,
            options["method"],
            _with_full_path(settings),
            options["protocol"] or "speakers",
            options["folds"] and read_file(options["folds"], MAX_TABLE_BYTES),
            parse_labels(options["only"]),
            options["seed"] or 0,
            [_with_full_path(each) for each in sweeps.combinations(options["sweep"])],
            **more,
        )

    def describe(self, result: dict[str, Any]) -> str:
        text = summaries.describe(result)
        if "seeds" in result and result["uar"] is not None:
            scores = [each["uar"] for each in result["seeds"]]
            text += f"\n\nRuns {', '.join(str(each['run']) for each in result['seeds'])}: "
            text += f"UAR {statistics.fmean(scores):.1%} ± {statistics.stdev(scores):.1%}"
        return text


def _with_full_path(settings: dict[str, object]) -> dict[str, object]:
    """A worker starts in another folder."""
    if (name := str(settings.get("encoder", ""))) and Path(name).expanduser().is_dir():
        return settings | {"encoder": str(Path(name).expanduser().resolve())}
    return settings
