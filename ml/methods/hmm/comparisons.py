"""The other classifiers that the `hmm` paper names, on the same frames."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from ml.features import Features, as_vectors
from ml.methods.baselines import Svm
from ml.methods.hmm import HmmOptions
from ml.methods.sequence import SequenceClassifier
from ml.networks.training import Recipe

CHANNELS = 32
DILATIONS = (1, 3, 9)


class FrameSvm(Svm):
    def vectors(self, features: Sequence[Features]) -> np.ndarray:
        return as_vectors(
            [{"frames": clip} for clip in self.options.select(features, self.options.features)]
        )


class GatedCnn(nn.Module):
    """Residual blocks of gated convolutions over time, then the mean over time."""

    def __init__(self, inputs: int, classes: int) -> None:
        super().__init__()
        self.entry = nn.Conv1d(inputs, CHANNELS, 5, stride=2, padding=2)
        self.blocks = nn.ModuleList(
            nn.Conv1d(CHANNELS, 2 * CHANNELS, 3, dilation=dilation, padding=dilation)
            for dilation in DILATIONS
        )
        self.output = nn.Sequential(nn.Dropout(0.3), nn.Linear(CHANNELS, classes))

    def forward(self, frames: torch.Tensor, lengths: torch.Tensor) -> torch.Tensor:
        # Padding is zeroed before each convolution, or a clip's neighbours in a batch would matter.
        real = (torch.arange(frames.shape[1], device=frames.device) < lengths[:, None])[:, None]
        states = self.entry(frames.transpose(1, 2) * real)
        real = real[..., ::2]
        for block in self.blocks:
            states = states + functional.glu(block(states * real), dim=1)
        return self.output((states * real).sum(dim=2) / real.sum(dim=2))


class GatedCnnClassifier(SequenceClassifier[HmmOptions]):
    def build(self, inputs: int) -> nn.Module:
        return GatedCnn(inputs, len(self.labels))

    def recipe(self) -> Recipe:
        return Recipe(self.options.epochs, self.options.batch_size, 0.01, "cosine")

    def perturbs(self) -> bool:
        return True

    def frames(self, features: Sequence[Features]) -> list[np.ndarray]:
        return self.options.select(features, self.options.features)
