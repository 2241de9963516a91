from argparse import ArgumentParser
from typing import Any

from webapp.common.commands import UndertoneCommand
from webapp.experiments import command_line, results, summaries
from webapp.experiments.models import ENSEMBLE


class Command(UndertoneCommand):
    help = "Make a run from the mean of several runs' held-out probabilities."
    how = ENSEMBLE

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("runs", nargs="+", metavar="RUN")

    def run(self, **options: Any) -> dict[str, Any]:
        members = [command_line.run_by_id(each) for each in options["runs"]]
        return summaries.summary(results.combine(members, self.how))

    def describe(self, result: dict[str, Any]) -> str:
        return summaries.describe(result)
