from argparse import ArgumentParser
from contextlib import suppress
from typing import Any

from webapp.common.commands import UndertoneCommand
from webapp.jobs import running
from webapp.jobs.models import Job


class Command(UndertoneCommand):
    help = "Run queued jobs by id; `train` does this on its spare cores."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("ids", nargs="+", type=int)

    def run(self, **options: Any) -> None:
        with suppress(KeyboardInterrupt):
            while running.run_next(Job.objects.filter(pk__in=options["ids"])):
                pass
