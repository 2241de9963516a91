from argparse import ArgumentParser
from typing import Any

from webapp.common.commands import UndertoneCommand
from webapp.experiments import command_line, results


class Command(UndertoneCommand):
    help = "Make a run from the product of two runs' held-out probabilities."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("runs", nargs=2, metavar="RUN")

    def run(self, **options: Any) -> dict[str, Any]:
        return command_line.summary(results.multiply(*map(command_line.run_by_id, options["runs"])))

    def describe(self, result: dict[str, Any]) -> str:
        return command_line.describe_summary(result)
