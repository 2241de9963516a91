from argparse import ArgumentParser
from typing import Any

from django.conf import settings

from webapp.accounts import services
from webapp.common.commands import UndertoneCommand


class Command(UndertoneCommand):
    help = "Print a link with which somebody can set a new password."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name")

    def run(self, **options: Any) -> dict[str, str]:
        path = services.reset_path(services.user_named(options["name"]))
        last = settings.LAST_ADDRESS
        local = last.read_text() if last.exists() else "http://127.0.0.1:8000"
        return {"link": (settings.PUBLIC_URL or local) + path}

    def describe(self, result: dict[str, str]) -> str:
        return result["link"]
