from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from ml.emotions import parse_labels
from ml.errors import InputError
from ml.methods import METHODS
from ml.tables import MAX_TABLE_BYTES
from webapp.common.commands import UndertoneCommand, read_file
from webapp.corpora import members
from webapp.experiments import command_line, launching
from webapp.experiments.forms import pad_settings
from webapp.listening import datasets, statistics


class Command(UndertoneCommand):
    help = "Train and evaluate a method on a corpus's newest dataset."

    def add_arguments(self, parser: ArgumentParser) -> None:
        command_line.add_arguments(parser)
        parser.add_argument("--method", required=True, help=", ".join(METHODS))
        split = parser.add_mutually_exclusive_group()
        split.add_argument(
            "--protocol", choices=["speakers", "paper", "random"], default="speakers"
        )
        split.add_argument("--folds", type=Path, metavar="CSV", help="with clip and test_fold")
        parser.add_argument("--only", default="", metavar="A,B", help="just these labels")
        parser.add_argument("--set", action="extend", nargs="+", default=[], metavar="OPTION=VALUE")
        parser.add_argument("--seed", type=int, default=0)
        parser.add_argument(
            "--pad-study", type=int, metavar="ID", help="efcm: place emotions by its ratings"
        )

    def run(self, **options: Any) -> dict[str, Any]:
        if malformed := [pair for pair in options["set"] if "=" not in pair]:
            raise InputError(f"--set takes OPTION=VALUE, not “{malformed[0]}”.")
        settings: dict[str, object] = dict(pair.split("=", 1) for pair in options["set"])
        queue = command_line.queue_for(options)
        dataset = datasets.newest(members.corpus_named(options["corpus"]), options["dataset"])
        if options["pad_study"]:
            (study,) = datasets.studies_of(dataset.corpus, options["pad_study"])
            settings |= pad_settings(statistics.pad_points(study, dataset))
        folds = options["folds"] and read_file(options["folds"], MAX_TABLE_BYTES)
        only = parse_labels(options["only"])
        plan = launching.plan(
            launching.Request(
                dataset,
                options["method"],
                settings,
                options["protocol"],
                folds,
                only,
                options["seed"],
            )
        )
        if silent := dataset.facts["without_audio"]:
            self.say(f"{silent} of the dataset's clips have no audio, and are left out.")
        run = launching.launch(plan, queue=queue, device=options["device"])
        command_line.carry_out(list(run.jobs), options, self.say)
        run.refresh_from_db()
        return command_line.summary(run)

    def describe(self, result: dict[str, Any]) -> str:
        return command_line.describe_summary(result)
