from argparse import ArgumentParser
from typing import Any

from django.template.loader import render_to_string

from webapp.common.commands import UndertoneCommand
from webapp.corpora import members
from webapp.jobs.inline import run_inline
from webapp.stewardship import withdrawal


class Command(UndertoneCommand):
    help = "Erase a speaker's audio from a corpus and its datasets, for good."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("corpus")
        parser.add_argument("speaker")

    def run(self, **options: Any) -> dict[str, Any]:
        done = withdrawal.withdraw(members.corpus_named(options["corpus"]), options["speaker"])
        run_inline([done.job], self.say)
        return done.report()

    def describe(self, result: dict[str, Any]) -> str:
        return render_to_string("stewardship/withdrawn.txt", result).strip()
