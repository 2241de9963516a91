from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.db import transaction

from ml.tables import MAX_TABLE_BYTES
from webapp.common.commands import UndertoneCommand, read_file
from webapp.corpora import members
from webapp.listening import vote_import


class Command(UndertoneCommand):
    help = "Import clip,listener,label rows, counts per clip, or a Label Studio export."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("corpus", help="made, without audio, if it is new")
        parser.add_argument("file", type=Path)

    @transaction.atomic
    def run(self, **options: Any) -> dict[str, Any]:
        return vote_import.import_votes(
            corpus=members.corpus_named(options["corpus"], create=True),
            content=read_file(options["file"], MAX_TABLE_BYTES),
        )

    def describe(self, result: dict[str, Any]) -> str:
        lines = [
            f"Imported {result['imported']} votes into study {result['study']}; "
            f"{result['superseded']} older ones are superseded, and {result['skipped']} were skips."
        ]
        lines += [f"Rejected {each['file']}: {each['reason']}" for each in result["rejected"]]
        return "\n".join(lines)
