"""One user speaking to some models: from sound to the messages that go back."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from typing import Any

import numpy as np
from channels.db import database_sync_to_async

from ml.adaptation import NEUTRAL, Adapter, Hearing
from ml.audio import SAMPLE_RATE
from ml.errors import InputError
from ml.model import answer
from ml.streaming import Excerpt, Stream
from webapp.accounts.models import User
from webapp.experiments.predicting import address_of
from webapp.live import animating, lessons, looks, recognising
from webapp.live.models import Lesson

UPDATE_SECONDS = 0.2
CALIBRATION_SECONDS = 3.0  # of speech
Send = Callable[[dict[str, Any]], Awaitable[None]]


class Session:
    """Make it where the database may be used, and then drive it from the event loop."""

    def __init__(self, user: User, rate: int, run_ids: Sequence[int], send: Send) -> None:
        self.user, self.rate, self.send = user, rate, send
        self.runs = animating.chosen_runs(user, run_ids)
        self.addresses = [address_of(run) for run in self.runs]
        self.looks = [looks.of_run(run) for run in self.runs]
        self.stream = Stream(rate, looks.expressions(self.looks[0]) if self.runs else {})
        self.adapters: list[Adapter] = []
        self.adapted = self._adapt()
        self._neutral: list[np.ndarray] | None = None  # while calibrating
        self._last: tuple[Excerpt, list[Hearing]] | None = None
        self._last_lessons: list[int] = []
        self._due, self._is_open = asyncio.Event(), True

    def _adapt(self) -> list[dict[str, int]]:
        found = [lessons.adapter_for(self.user, run) for run in self.runs]
        self.adapters = [adapter for adapter, _ in found]
        return [{"run": run.pk} | state for run, (_, state) in zip(self.runs, found, strict=True)]

    def check_access(self) -> None:
        animating.chosen_runs(self.user, [run.pk for run in self.runs])

    async def push(self, samples: np.ndarray) -> None:
        for frame in self.stream.push(samples):
            await self.send(
                {
                    "type": "face",
                    "time": frame.time,
                    "faps": frame.pose.tolist(),
                    "shape": frame.shape,
                    "level": round(frame.level),
                    "envelope": round(frame.envelope, 2),
                    "speech": frame.is_speech,
                }
            )
        if self.stream.is_due(UPDATE_SECONDS):
            self._due.set()

    def close(self) -> None:
        self._is_open = False
        self._due.set()

    async def recognise(self) -> None:
        """Until the session is closed."""
        if self.runs:
            async with recognising.pool().turn() as recogniser:
                await recogniser.hear(self.addresses, recognising.warm_up_sound())
        models = [animating.describe(*pair) for pair in zip(self.runs, self.looks, strict=True)]
        await self.send({"type": "ready", "models": models, "adapted": self.adapted})
        while self.runs and await self._due.wait() and self._is_open:
            async with recognising.pool().turn() as recogniser:
                self._due.clear()
                if not self._is_open:
                    return
                if not self.stream.is_due(UPDATE_SECONDS) or not (excerpt := self.stream.take()):
                    continue
                hearings = await recogniser.hear(self.addresses, excerpt.samples)
            await self._report(excerpt, hearings)
            if excerpt.is_whole and self._neutral is not None:
                await self._go_on_calibrating(self._neutral, excerpt)
            if self.stream.is_due(UPDATE_SECONDS):
                self._due.set()

    async def _report(self, excerpt: Excerpt, hearings: list[Hearing]) -> None:
        answers: list[dict[str, Any]] = [
            {"run": run.pk} | answer(run.labels, adapt(hearing))
            for run, adapt, hearing in zip(self.runs, self.adapters, hearings, strict=True)
        ]
        if excerpt.is_whole:
            self._last, self._last_lessons = (excerpt, hearings), []
        elif not self.stream.is_speech:
            return  # it has ended meanwhile, and its whole is next
        else:
            self.stream.actor.feel(answers[0]["probabilities"])
        kind = "utterance" if excerpt.is_whole else "emotion"
        span = {"start": excerpt.start, "end": excerpt.end}
        await self.send({"type": kind, **span, "models": answers})

    async def calibrate(self, message: dict[str, Any]) -> None:
        if not any(NEUTRAL in run.labels for run in self.runs):
            raise InputError("Calibrating needs a model that knows the label neutral.")
        self._neutral = []
        await self.send({"type": "calibrating", "seconds_left": CALIBRATION_SECONDS})

    async def _go_on_calibrating(self, heard: list[np.ndarray], excerpt: Excerpt) -> None:
        heard.append(excerpt.samples)
        if (left := CALIBRATION_SECONDS - sum(map(len, heard)) / SAMPLE_RATE) > 0:
            return await self.send({"type": "calibrating", "seconds_left": round(left, 1)})
        self._neutral = None
        async with recognising.pool().turn() as recogniser:
            hearings = await recogniser.hear(self.addresses, np.concatenate(heard))
        return await self._change(lambda: self._teach(hearings, NEUTRAL, is_calibration=True))

    async def correct(self, message: dict[str, Any]) -> None:
        """Of the last utterance. Correcting it again replaces the first correction."""
        label, corpus_id = message["label"], message.get("corpus")
        if not self._last:
            raise InputError("There is no utterance to correct yet.")
        if not any(label in run.labels for run in self.runs):
            raise InputError("The models do not know that label.")
        if corpus_id is not None and message.get("consent") is not True:
            raise InputError("Keeping the utterance needs its speaker's consent.")
        excerpt, hearings = self._last

        def store() -> None:
            if corpus_id is not None:
                lessons.donate(self.user, corpus_id, excerpt.samples, label)
            Lesson.objects.filter(pk__in=self._last_lessons).delete()
            self._last_lessons = self._teach(hearings, label, is_calibration=False)

        await self._change(store)

    async def forget(self, message: dict[str, Any]) -> None:
        self._neutral = None
        await self._change(lambda: self.user.lessons.filter(run__in=self.runs).delete())

    def _teach(self, hearings: list[Hearing], label: str, *, is_calibration: bool) -> list[int]:
        return [
            lessons.teach(self.user, run, hearing, label, is_calibration=is_calibration).pk
            for run, hearing in zip(self.runs, hearings, strict=True)
            if label in run.labels
        ]

    async def _change(self, write: Callable[[], object]) -> None:
        await database_sync_to_async(write)()
        self.adapted = await database_sync_to_async(self._adapt)()
        await self.send({"type": "adapted", "adapted": self.adapted})
