import sys
from argparse import ArgumentParser
from typing import Any

from django.template.loader import render_to_string

from ml.errors import InputError
from webapp.common.commands import UndertoneCommand
from webapp.corpora import members
from webapp.jobs.inline import run_inline
from webapp.stewardship import withdrawal


class Command(UndertoneCommand):
    help = "Erase a speaker's audio from a corpus and its datasets, for good."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("corpus")
        parser.add_argument("speaker")
        parser.add_argument("--yes", action="store_true", help="ask nothing, even on a terminal")

    def run(self, **options: Any) -> dict[str, Any]:
        if sys.stdin.isatty() and not options["yes"]:
            self.say("This cannot be undone. To confirm, type the speaker's name.")
            if sys.stdin.readline().strip() != options["speaker"]:
                raise InputError("Nothing was erased.")
        done = withdrawal.withdraw(members.corpus_named(options["corpus"]), options["speaker"])
        run_inline([done.job], self.say)
        return done.report()

    def describe(self, result: dict[str, Any]) -> str:
        return render_to_string("stewardship/withdrawn.txt", result).strip()
