from argparse import ArgumentParser
from typing import Any

from webapp.accounts import services, tokens
from webapp.common.commands import UndertoneCommand


class Command(UndertoneCommand):
    help = "Print a new API token for an account."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name", help="the account's")

    def run(self, **options: Any) -> dict[str, str]:
        return {"token": tokens.issue(services.user_named(options["name"]), "Command line")}

    def describe(self, result: dict[str, str]) -> str:
        return result["token"]
