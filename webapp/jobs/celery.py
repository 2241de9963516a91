"""Celery's one task. A message names a queue, never a job, so losing or repeating one is safe."""

import gc
import os

from celery import Celery

from webapp.jobs import lifeline

lifeline.hold()
os.environ.setdefault("DJANGO_SETTINGS_MODULE", "webapp.settings")
app = Celery("undertone")
app.config_from_object("django.conf:settings", namespace="CELERY")


@app.task(name="undertone.work")
def work(queue: str) -> None:
    from webapp.jobs import running
    from webapp.jobs.models import Job

    gc.set_threshold(100_000)  # or counting 500,000 votes is much slowed by seeking cycles
    if running.run_next(Job.objects.filter(queue=queue)):
        gc.collect()
