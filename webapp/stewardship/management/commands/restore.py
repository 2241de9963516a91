from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from webapp.common.commands import UndertoneCommand
from webapp.stewardship import backups


class Command(UndertoneCommand):
    help = "Fill an empty site from a backup, on SQLite or PostgreSQL."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path)

    def run(self, **options: Any) -> dict[str, Any]:
        return backups.restore(options["file"], self.say)

    def describe(self, result: dict[str, Any]) -> str:
        return f"Restored {result['rows']:,} rows and {result['files']:,} files."
