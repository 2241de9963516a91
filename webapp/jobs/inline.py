"""Running jobs in a command, with no server and no broker."""

import subprocess
import sys
import time
from collections.abc import Callable, Sequence

from django.db.models import Avg

from ml.errors import InputError
from webapp.jobs import running, services
from webapp.jobs.models import UNFINISHED, Job, State

SAY_SECONDS = 2.0


def run_inline(jobs: Sequence[Job], say: Callable[[str], None], *, helpers: int = 0) -> None:
    """Return when all of `jobs` are done. `helpers` more processes claim from the same rows."""
    ids = [job.pk for job in jobs]
    rows = Job.objects.filter(pk__in=ids)
    last_said = time.monotonic()

    def tell() -> None:
        nonlocal last_said
        if time.monotonic() - last_said >= SAY_SECONDS:
            last_said = time.monotonic()
            step = rows.filter(state=State.RUNNING).values_list("message", flat=True).first()
            say(f"{rows.aggregate(done=Avg('progress'))['done']:.0%} done. {step or ''}".strip())

    command = [sys.executable, "-m", "webapp.cli", "run_jobs", *map(str, ids)]
    processes = [subprocess.Popen(command, stdout=subprocess.DEVNULL) for _ in range(helpers)]
    try:
        while rows.filter(state__in=UNFINISHED).exists():
            if not running.run_next(rows, tell):
                services.recover_quiet_jobs()
                tell()
                time.sleep(0.05)
    finally:
        for process in processes:
            process.kill()
            process.wait()
        services.cancel(rows)
    if failed := rows.filter(state=State.FAILED).first():
        raise InputError(failed.error)
    if rows.filter(state=State.CANCELLED).exists():
        raise InputError("The work was cancelled.")
