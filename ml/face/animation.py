"""A face for a whole recording, by the same parts as a live stream."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ml.audio import SAMPLE_RATE
from ml.face.acting import Actor
from ml.face.envelope import whole_envelope
from ml.face.lips import FACE_RATE, LOOK_AHEAD, REST, STEP, LipReader
from ml.streaming import LONGEST_UTTERANCE, MARGIN, Segmenter, loudness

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

    stretches, changes = [], dict[int, dict[str, float] | None]()
    for start, end in filter(None, spans):
        sound = samples[max(start - MARGIN, 0) * STEP : (end + MARGIN) * STEP]
        found = [recognise(sound) for recognise in recognisers]
        stretches.append(Stretch(start / FACE_RATE, end / FACE_RATE, found))
        changes |= {max(start - MARGIN, 0): found[0] if found else None}
        if end - start < LONGEST_UTTERANCE:
            changes[end + MARGIN] = None
    envelope, actor, poses = whole_envelope(loudness(levels, is_speech)), Actor(expressions), []
    for frame, (own, weight) in enumerate(zip(shapes, envelope.tolist(), strict=True)):
        if frame in changes:
            actor.feel(changes[frame])
        poses.append(actor.step(own, weight))
    seconds = len(samples) / SAMPLE_RATE
    return Animation(seconds, np.array(poses), shapes.argmax(axis=1), levels, envelope, stretches)
