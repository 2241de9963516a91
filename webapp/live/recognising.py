"""Emotion models for live streams, in processes of their own, which end with the web process.

A stream waits its turn with no sound in hand, and takes its newest when the turn comes. So under
load the updates thin out, and none grows stale.
"""

import asyncio
import logging
import os
import pickle
import sys
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from ml.adaptation import Hearing
from ml.audio import SAMPLE_RATE
from ml.errors import InputError
from ml.machine import single_threaded, usable_cores
from webapp.experiments.predicting import ModelAddress, model_at

MOST_PROCESSES = 4
NICENESS = 5  # under the lips and the pages, and over training
LENGTH_BYTES = 4


def _framed(value: Any) -> bytes:
    content = pickle.dumps(value)
    return len(content).to_bytes(LENGTH_BYTES) + content


class Recogniser:
    """One process. It starts when it is first asked, and again if it has died."""

    def __init__(self) -> None:
        self._process: asyncio.subprocess.Process | None = None

    async def hear(self, models: Sequence[ModelAddress], samples: np.ndarray) -> list[Hearing]:
        if is_new := not self._process:
            pipe = asyncio.subprocess.PIPE
            # The web process's frugal allocator would make a model half as slow again.
            usual = {k: v for k, v in os.environ.items() if not k.startswith("MALLOC_")}
            self._process = await asyncio.create_subprocess_exec(
                sys.executable, "-m", "webapp.cli", "recognise", stdin=pipe, stdout=pipe, env=usual
            )
        assert self._process
        requests, replies = self._process.stdin, self._process.stdout
        assert requests
        assert replies
        try:
            requests.write(_framed((models, samples)))
            length = int.from_bytes(await replies.readexactly(LENGTH_BYTES))
            reply = pickle.loads(await replies.readexactly(length))
        except (asyncio.IncompleteReadError, ConnectionError):
            self._process = None
            if not is_new:
                return await self.hear(models, samples)
            raise InputError(
                "The model's process stopped. It may have run out of memory."
            ) from None
        if isinstance(reply, str):
            raise InputError(reply)
        return reply


class Pool:
    def __init__(self) -> None:
        self._idle = [Recogniser() for _ in range(min(max(usable_cores() - 1, 1), MOST_PROCESSES))]
        self._turns = asyncio.Semaphore(len(self._idle))

    @asynccontextmanager
    async def turn(self) -> AsyncIterator[Recogniser]:
        """The one last used, so that a lone stream needs one process. Do not cancel its holder:
        the next would read the reply."""
        async with self._turns:
            recogniser = self._idle.pop()
            try:
                yield recogniser
            finally:
                self._idle.append(recogniser)


_pools: WeakKeyDictionary[asyncio.AbstractEventLoop, Pool] = WeakKeyDictionary()


def pool() -> Pool:
    if (loop := asyncio.get_running_loop()) not in _pools:
        _pools[loop] = Pool()
    return _pools[loop]


def warm_up_sound() -> np.ndarray:
    return (np.arange(SAMPLE_RATE) % 100 / 100).astype(np.float32)


def serve() -> None:
    """The other side: answer each request on standard input, until that is closed."""
    os.nice(NICENESS)
    requests, replies = sys.stdin.buffer, os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # whatever a library prints must not land among the replies
    with suppress(KeyboardInterrupt, BrokenPipeError):
        while length := int.from_bytes(requests.read(LENGTH_BYTES)):
            addresses, samples = pickle.loads(requests.read(length))
            reply: object
            try:
                models = [model_at(address) for address in addresses]
                with single_threaded():
                    reply = [model.hear(samples) for model in models]
            except InputError as error:
                reply = str(error)
            except Exception:
                logging.getLogger(__name__).exception("A live model failed")
                reply = "The model failed. The server's log says why."
            replies.write(_framed(reply))
            replies.flush()
