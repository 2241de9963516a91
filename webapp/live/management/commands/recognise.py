from typing import Any

from django.core.management import BaseCommand

from webapp.live import recognising


class Command(BaseCommand):
    help = "Run emotion models for live streams; the server starts this itself."
    requires_system_checks: list[str] = []

    def handle(self, *args: Any, **options: Any) -> None:
        recognising.serve()
