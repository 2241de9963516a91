"""What the two kinds of encoder have in common, and loading either."""

import threading
from abc import ABC, abstractmethod
from functools import lru_cache

import torch
from torch import nn

from ml.audio import SAMPLE_RATE
from ml.encoders import int8, sources

LONGEST = 30 * SAMPLE_RATE  # samples at a time: Whisper knows no later position
MISFIT = "The encoder's weights do not fit its config.json."
_loading = threading.Lock()


class Encoder(nn.Module, ABC):
    width: int

    @property
    @abstractmethod
    def blocks(self) -> nn.ModuleList: ...

    def quantise(self) -> None:
        int8.quantise(self.blocks)

    @abstractmethod
    def forward(self, samples: torch.Tensor) -> list[torch.Tensor]:
        """(clips, samples) to each layer's output, (clips, frames of 20 ms, width)."""


def build(name: str, layers: str) -> tuple[Encoder, range]:
    """A frozen encoder that ends at the last of `layers`, and their indices."""
    source = sources.read(name)
    chosen = source.indices_of(layers)
    encoder: Encoder
    if source.is_whisper:
        from ml.encoders.whisper import Whisper

        encoder = Whisper(source, chosen.stop)
    else:
        from ml.encoders.wav2vec2 import Wav2Vec2

        encoder = Wav2Vec2(source, chosen.stop)
    return encoder.eval().requires_grad_(False), chosen


def shared(name: str, layers: str, quantised: bool, device: str) -> tuple[Encoder, range]:
    """As `build`, but one copy for all of this process's threads."""
    with _loading:
        return _shared(name, sources.identity(name), layers, quantised, device)


@lru_cache(maxsize=4)
def _shared(
    name: str, identity: str, layers: str, quantised: bool, device: str
) -> tuple[Encoder, range]:
    encoder, chosen = build(name, layers)
    if quantised and device == "cpu" and int8.is_fast_here():
        encoder.quantise()
    return encoder.to(device), chosen


def pieces(samples: torch.Tensor) -> tuple[torch.Tensor, ...]:
    """Even stretches of the last dimension, each short enough for an encoder."""
    return samples.tensor_split(-(-samples.shape[-1] // LONGEST), dim=-1)
