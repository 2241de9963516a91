"""Finding utterances in a long recording, and cutting them out."""

from collections.abc import Iterable, Iterator, Sequence
from typing import IO

import av
import numpy as np

from ml import audio

MAX_RECORDING_SECONDS = 4 * 3600
PEAKS_PER_SECOND = 20
PAUSE = 30  # frames of 10 ms: a shorter gap lies inside an utterance
SHORTEST = 30
MARGIN = 10
ABOVE_BACKGROUND_DB = 9.0
BACKGROUND_SPAN = 30 * audio.FRAME_RATE  # a drama's background changes from scene to scene

Region = tuple[float, float]  # seconds


def survey(source: IO[bytes], listening_copy: IO[bytes]) -> tuple[np.ndarray, bytes]:
    """The level of each 10 ms, and a waveform's peaks, in one pass that holds little in memory.

    `listening_copy` gets FLAC, in which a browser seeks exactly, whatever the original was.
    """
    levels, peaks = [], []
    with av.open(listening_copy, "w", format="flac") as container:
        stream = container.add_stream("flac", rate=audio.SAMPLE_RATE, layout="mono")
        assert isinstance(stream, av.AudioStream)
        blocks = audio.stream(source, max_seconds=MAX_RECORDING_SECONDS)
        for chunk in _chunks(blocks, 10 * audio.SAMPLE_RATE):
            levels.append(audio.levels_db(chunk))
            starts = np.arange(0, len(chunk), audio.SAMPLE_RATE // PEAKS_PER_SECOND)
            peaks.append(np.maximum.reduceat(np.abs(chunk), starts))
            container.mux(stream.encode(audio.as_frame(chunk, audio.SAMPLE_RATE)))
        container.mux(stream.encode(None))
    outline = np.concatenate(peaks)
    return np.concatenate(levels), bytes(audio.peaks(outline, len(outline)))


def _chunks(blocks: Iterable[np.ndarray], size: int) -> Iterator[np.ndarray]:
    held: list[np.ndarray] = []
    length = 0
    for block in blocks:
        held.append(block)
        length += len(block)
        while length >= size:
            joined = np.concatenate(held)
            yield joined[:size]
            held, length = [joined[size:]], length - size
    if length:
        yield np.concatenate(held)


def suggest_regions(levels: np.ndarray, longest: float) -> list[Region]:
    """Stretches that stand out from the background, split at their quietest points to fit."""
    spans = np.array_split(levels, max(1, len(levels) // BACKGROUND_SPAN))
    thresholds = [
        max(np.percentile(span, 10) + ABOVE_BACKGROUND_DB, span.max() - 40, audio.SILENCE_DB)
        for span in spans
    ]
    loud = np.flatnonzero(levels > np.repeat(thresholds, [len(span) for span in spans]))
    pending = [
        (max(int(run[0]) - MARGIN, 0), min(int(run[-1]) + 1 + MARGIN, len(levels)))
        for run in np.split(loud, np.flatnonzero(np.diff(loud) > PAUSE) + 1)
        if len(run) and run[-1] - run[0] >= SHORTEST
    ]
    smooth = np.convolve(np.pad(levels, 4, "edge"), np.ones(9) / 9, "valid")
    regions = []
    while pending:
        start, end = pending.pop()
        if end - start <= longest * audio.FRAME_RATE:
            regions.append((start / audio.FRAME_RATE, end / audio.FRAME_RATE))
        else:
            edge = (end - start) // 5
            cut = start + edge + int(smooth[start + edge : end - edge].argmin())
            pending += [(start, cut), (cut, end)]
    return sorted(regions)


def cut(source: IO[bytes], regions: Sequence[Region]) -> Iterator[tuple[int, bytes]]:
    """Each region's index and a WAV of it at the recording's own rate, in one pass."""
    rate = audio.source_rate(source)
    waiting = sorted(range(len(regions)), key=lambda index: -regions[index][0])
    open_cuts: dict[int, list[np.ndarray]] = {}
    position = 0
    for chunk in _chunks(audio.stream(source, rate=rate, max_seconds=MAX_RECORDING_SECONDS), rate):
        while waiting and regions[waiting[-1]][0] * rate < position + len(chunk):
            open_cuts[waiting.pop()] = []
        for index in list(open_cuts):
            start, end = (round(time * rate) - position for time in regions[index])
            open_cuts[index].append(chunk[max(start, 0) : max(end, 0)])
            if end <= len(chunk):
                yield index, audio.encode_wav(np.concatenate(open_cuts.pop(index)), rate)
        position += len(chunk)
        if not waiting and not open_cuts:
            return
    for index, parts in open_cuts.items():
        yield index, audio.encode_wav(np.concatenate(parts), rate)
