"""Rating scales, and the line of text in which a researcher edits each."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from ml.errors import InputError

MOST_POINTS = 11
MOST_SCALES = 24


@dataclass(frozen=True)
class Scale:
    dimension: str  # scales that share one are averaged
    low_word: str
    high_word: str
    first: int  # the value at `low_word`, which is the higher one on a reversed item
    last: int

    @property
    def points(self) -> list[int]:
        step = 1 if self.last > self.first else -1
        return list(range(self.first, self.last + step, step))

    def __str__(self) -> str:
        return (
            f"{self.dimension} | {self.low_word} | {self.high_word} | {self.first} to {self.last}"
        )


def parse_scales(text: str) -> list[Scale]:
    scales = [_parse_scale(line) for line in text.splitlines() if line.strip()]
    if len(scales) > MOST_SCALES:
        raise InputError(f"A study can have {MOST_SCALES} scales at most.")
    return scales


def _parse_scale(line: str) -> Scale:
    *words, span = (part.strip() for part in line.split("|"))
    ends = re.fullmatch(r"(-?\d{1,3}) *to *(-?\d{1,3})", span.replace("−", "-"))
    if len(words) != 3 or not all(words) or not ends:
        raise InputError(f"Write “{line.strip()}” like this: arousal | calm | agitated | -4 to 4")
    first, last = map(int, ends.groups())
    if not 0 < abs(last - first) < MOST_POINTS:
        raise InputError(f"“{line.strip()}” must have from 2 to {MOST_POINTS} points.")
    return Scale(words[0].lower(), words[1], words[2], first, last)


def by_dimension(scales: Sequence[Scale], answers: Sequence[int]) -> dict[str, float]:
    values = defaultdict(list)
    for scale, answer in zip(scales, answers, strict=True):
        values[scale.dimension].append(answer)
    return {dimension: sum(own) / len(own) for dimension, own in values.items()}
