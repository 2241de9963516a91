"""Keeps child processes alive, reports the workers among them, and sweeps."""

import logging
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

import psutil
from django.db import DatabaseError, InterfaceError, connection
from django.db.models.functions import Now

from ml.machine import gpu_names, usable_cores
from webapp.jobs import services
from webapp.jobs.models import Job, Queue, Worker
from webapp.jobs.running import WORKER_VARIABLE

SWEEP_SECONDS = 3.0
TRAINING_NICENESS = 10  # the site stays quick while every core trains
BYTES_PER_SLOT = 2 << 30
logger = logging.getLogger(__name__)


@dataclass
class Child:
    command: list[str]
    environment: dict[str, str] = field(default_factory=dict)
    niceness: int = 0
    worker: Worker | None = None

    def start(self) -> None:
        self.process = psutil.Popen(
            self.command, env=os.environ | self.environment, stdin=subprocess.DEVNULL
        )
        self.family: list[psutil.Process] = []
        if self.niceness:
            self.process.nice(max(self.niceness, self.process.nice()))

    def is_alive(self) -> bool:
        # Noted while the parent lives, because its orphans cannot be found afterwards.
        with suppress(psutil.NoSuchProcess):
            self.family = self.process.children(recursive=True) or self.family
        return self.process.poll() is None

    def kill(self) -> None:
        """Every write is a transaction and every job can be repeated, so no warning is needed."""
        with suppress(psutil.NoSuchProcess):
            self.process.suspend()  # or Celery would replace the children that we kill
        self.is_alive()
        for process in [*self.family, self.process]:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        self.process.wait()
        psutil.wait_procs(self.family, timeout=0.5)


def default_slots() -> int:
    return max(1, min(usable_cores(), psutil.virtual_memory().total // BYTES_PER_SLOT - 1, 16))


def celery_worker(queue: str, slots: int, *, gpu: tuple[int, str] | None = None) -> Child:
    name = f"{queue}{gpu[0] if gpu else ''}.{os.getpid()}@{socket.gethostname()}"
    command = [sys.executable, "-m", "celery", "--quiet", "--app", "webapp.jobs.celery", "worker"]
    command += ["--queues", queue, "--hostname", name, "--loglevel", "ERROR"]
    command += ["--concurrency", str(slots), "--without-gossip", "--without-mingle"]
    command += ["--without-heartbeat"]
    environment = {WORKER_VARIABLE: name, "PYTHONWARNINGS": "ignore:::celery.platforms"}
    if gpu:
        visible = os.environ.get("CUDA_VISIBLE_DEVICES")
        environment["CUDA_VISIBLE_DEVICES"] = visible.split(",")[gpu[0]] if visible else str(gpu[0])
    worker = Worker(name=name, queue=queue, slots=slots, device=gpu[1] if gpu else "CPU")
    return Child(command, environment, 0 if queue == Queue.SHORT else TRAINING_NICENESS, worker)


def workers_for(queues: Sequence[str], slots: int) -> list[Child]:
    children = []
    if Queue.SHORT in queues:
        children.append(celery_worker(Queue.SHORT, 1))
    if Queue.CPU in queues:
        children.append(celery_worker(Queue.CPU, slots))
    if Queue.GPU in queues:
        children += [celery_worker(Queue.GPU, 1, gpu=gpu) for gpu in enumerate(gpu_names())]
    return children


def supervise(children: Sequence[Child], on_tick: Callable[[], None] = lambda: None) -> None:
    """Run `children` until SIGINT, SIGTERM or SIGHUP, and leave none of them behind."""
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: stop.set())
    names = [child.worker.name for child in children if child.worker]
    started, next_sweep = [], 0.0
    try:
        for child in children:
            child.start()
            started.append(child)
        while not stop.wait(0.1):
            on_tick()
            if time.monotonic() >= next_sweep:
                next_sweep = time.monotonic() + SWEEP_SECONDS
                _tend(children)
    finally:
        for child in started:
            child.kill()
        services.requeue(Job.objects.filter(worker__in=names))
        Worker.objects.filter(name__in=names).delete()


def _tend(children: Sequence[Child]) -> None:
    for child in children:
        if not child.is_alive():
            logger.warning("A process stopped; starting it again: %s", " ".join(child.command))
            child.kill()
            child.start()
    try:
        for child in children:
            if worker := child.worker:
                fields = {"queue": worker.queue, "slots": worker.slots, "device": worker.device}
                Worker.objects.update_or_create(fields | {"heartbeat": Now()}, name=worker.name)
        services.sweep()
    except (DatabaseError, InterfaceError) as error:
        logger.warning("The database is away: %s", error)
        connection.close()
