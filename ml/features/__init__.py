"""From sound to features, by one path for training and prediction.

Extractors are named here and imported on first use, so reading the cache loads no compiler.
"""

import pkgutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

# Raise this when any extractor's output changes: it keys the cache and is stored with models.
FEATURE_VERSION = 1

Features = dict[str, np.ndarray]


@dataclass(frozen=True)
class Family:
    """A function in this package, as "module:name", and what it takes after the `Speech`."""

    extractor: str
    arguments: tuple[str, ...] = ()
    # It takes a bare `Utterance`, and may run on a GPU.
    for_encoder: bool = field(default=False, repr=False)

    def load(self) -> Callable[..., Features]:
        return pkgutil.resolve_name(f"{__name__}.{self.extractor}")


def extract(
    samples: np.ndarray, families: Sequence[Family], *, normalise_level: bool, device: str = "cpu"
) -> list[Features]:
    """Each family's features for one clip of 16 kHz sound. The families share their spectra."""
    is_bare = all(family.for_encoder for family in families)
    kind = pkgutil.resolve_name(
        __name__ + (".utterance:Utterance" if is_bare else ".speech:Speech")
    )
    speech = kind(samples, normalise_level=normalise_level, device=device)
    return [family.load()(speech, *family.arguments) for family in families]


def merge(parts: Sequence[Features]) -> Features:
    return {name: values for part in parts for name, values in part.items()}


def as_vectors(features: Sequence[Features]) -> np.ndarray:
    """A row per clip. Frames are summed up by their means and deviations."""

    def flatten(values: np.ndarray) -> np.ndarray:
        return values if values.ndim == 1 else np.hstack([values.mean(axis=0), values.std(axis=0)])

    return np.array(
        [np.hstack([flatten(clip[name]) for name in sorted(clip)]) for clip in features]
    )
