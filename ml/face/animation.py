"""A face for a whole recording, by the same parts as a live stream."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ml.audio import SAMPLE_RATE
from ml.face.acting import Actor
from ml.face.envelope import loudness_of, whole_envelope
from ml.face.lips import FACE_RATE, LOOK_AHEAD, REST, STEP, LipReader
from ml.face.segments import MARGIN, Segmenter

BLOCK = 20 * SAMPLE_RATE  # samples at a time, which bounds the memory
Recogniser = Callable[[np.ndarray], dict[str, float]]


@dataclass(frozen=True)
class Stretch:
    start: float  # seconds
    end: float
    probabilities: list[dict[str, float]]  # by each recogniser


@dataclass(frozen=True)
class Animation:
    seconds: float
    poses: np.ndarray  # (frames, FAPs), at FACE_RATE
    shapes: np.ndarray  # an index for each frame
    levels: np.ndarray  # dB full scale
    envelope: np.ndarray
    stretches: list[Stretch]


def animate(
    samples: np.ndarray, recognisers: Sequence[Recogniser], expressions: Mapping[str, np.ndarray]
) -> Animation:
    """The first recogniser drives the face. With none, the lips alone move."""
    reader, padded = LipReader(), np.pad(samples, (0, LOOK_AHEAD - 1), "symmetric")
    heard = [reader.push(padded[start : start + BLOCK]) for start in range(0, len(padded), BLOCK)]
    shapes, levels = (np.concatenate(part) for part in zip(*heard, strict=True))
    is_speech, segmenter = shapes.argmax(axis=1) != REST, Segmenter()
    spans = [segmenter.step(each) for each in is_speech.tolist()] + [segmenter.close()]

    stretches, felt = [], dict[int, dict[str, float]]()  # the latter by frame
    for start, end in filter(None, spans):
        first, stop = max(start - MARGIN, 0), end + MARGIN
        found = [recognise(samples[first * STEP : stop * STEP]) for recognise in recognisers]
        stretches.append(Stretch(start / FACE_RATE, end / FACE_RATE, found))
        if found:
            felt |= dict.fromkeys(range(first, stop), found[0])
    envelope, actor, poses = whole_envelope(loudness_of(levels, is_speech)), Actor(expressions), []
    for frame, (own, weight) in enumerate(zip(shapes, envelope.tolist(), strict=True)):
        actor.feel(felt.get(frame))
        poses.append(actor.step(own, weight))
    seconds = len(samples) / SAMPLE_RATE
    return Animation(seconds, np.array(poses), shapes.argmax(axis=1), levels, envelope, stretches)
