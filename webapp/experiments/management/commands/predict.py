from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from ml.corpora.sources import SourceFile
from webapp.common.commands import PartialError, UndertoneCommand
from webapp.experiments import command_line, predicting


class Command(UndertoneCommand):
    help = "Label audio files with a run's model."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("model", metavar="RUN", help="a run's id, or a model file")
        parser.add_argument("files", nargs="+", metavar="FILE")

    def run(self, **options: Any) -> list[dict[str, Any]]:
        model = command_line.model_named(options["model"])
        answers = [
            predicting.label_file(model, name, SourceFile(name, Path(name)).read)
            for name in options["files"]
        ]
        if unread := [f"{each['file']}: {each['error']}" for each in answers if "error" in each]:
            raise PartialError("\n".join(unread), answers)
        return answers

    def describe(self, result: list[dict[str, Any]]) -> str:
        return "\n".join(
            f"{each['file']}: {label} ({each['probabilities'][label]:.0%})"
            if (label := each["label"])
            else f"{each['file']}: no speech"
            for each in result
            if "error" not in each
        )
