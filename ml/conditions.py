"""Changed copies of a clip: for augmenting a training fold, and for testing under interference.

A condition is named by a string such as "clean", "speed:1.1" or "music:10", and the same name
and seed always give the same sound, so its features can be cached.
"""

import numpy as np
import soxr

from ml.audio import SAMPLE_RATE, trim

CLEAN = "clean"
TELEPHONE = "telephone"


def apply_condition(samples: np.ndarray, condition: str, *, seed: int) -> np.ndarray:
    if condition == CLEAN:
        return samples
    name, _, amount = condition.partition(":")
    samples = np.pad(samples, (0, max(0, SAMPLE_RATE // 10 - len(samples))))
    if name == "speed":
        return soxr.resample(samples, SAMPLE_RATE * float(amount), SAMPLE_RATE)
    if name == TELEPHONE:
        return soxr.resample(soxr.resample(samples, SAMPLE_RATE, 8000), 8000, SAMPLE_RATE)
    # Silence at the ends would lower the speech's level, and with it the true ratio.
    speech = trim(samples)
    background = {"noise": _white_noise, "music": _music}[name](
        len(speech), np.random.default_rng(seed)
    )
    gain = speech.std() / (background.std() + 1e-12) * 10 ** (-float(amount) / 20)
    return (speech + gain * background).astype(np.float32)


def _white_noise(length: int, rng: np.random.Generator) -> np.ndarray:
    return rng.standard_normal(length)


def _music(length: int, rng: np.random.Generator) -> np.ndarray:
    """Plucked triads over a bass note and a drum, in a random key and tempo."""
    beat = int(SAMPLE_RATE * 60 / rng.uniform(90, 150))
    time = np.arange(beat) / SAMPLE_RATE
    key = 196 * 2 ** (rng.integers(12) / 12)
    beats = []
    for _ in range(length // beat + 2):
        root, third = [(0, 4), (5, 4), (7, 4), (9, 3)][rng.integers(4)]
        notes = key * 2 ** ((root + np.array([-12, 0, third, 7])) / 12)
        overtones = np.arange(1, 7)
        phases = 2 * np.pi * np.multiply.outer(np.outer(notes, overtones), time)
        chord = (np.sin(phases) / overtones[:, None]).sum(axis=(0, 1))
        drum = rng.standard_normal(beat) * np.exp(-40 * time)
        beats.append(chord * np.exp(-3 * time) + drum)
    return np.concatenate(beats)[rng.integers(beat) :][:length]
