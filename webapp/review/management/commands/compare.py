from argparse import ArgumentParser
from typing import Any

from webapp.common.commands import UndertoneCommand
from webapp.experiments import command_line
from webapp.review import comparing


class Command(UndertoneCommand):
    help = "Test whether the second of two runs is better than the first."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("runs", nargs=2, metavar="RUN")

    def run(self, **options: Any) -> dict[str, Any]:
        return comparing.compare(*map(command_line.run_by_id, options["runs"])).summary()

    def describe(self, result: dict[str, Any]) -> str:
        (low, high), (first, second) = result["interval"], result["uars"]
        warning = "" if result["is_same_test"] else "\nThe two runs took different tests."
        return (
            f"UAR {first:.1%}, then {second:.1%}: {100 * result['difference']:+.1f} points "
            f"(95 % interval {100 * low:+.1f} to {100 * high:+.1f}; p = {result['p_value']:.3f}, "
            f"paired by {result['units']}).\n"
            f"Of {result['clips']} clips, the second fixed {result['fixed']} "
            f"and broke {result['broken']}.{warning}"
        )
