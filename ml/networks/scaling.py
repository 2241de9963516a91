from collections.abc import Sequence

import numpy as np
import torch
from torch import nn

FARTHEST = 6.0  # deviations: one wild feature must not decide a clip


class Scaler(nn.Module):
    """Standardises the last dimension by the training data's means and deviations."""

    centre: torch.Tensor
    spread: torch.Tensor

    def __init__(self, features: int) -> None:
        super().__init__()
        self.register_buffer("centre", torch.zeros(features))
        self.register_buffer("spread", torch.ones(features))

    def fit(self, blocks: Sequence[np.ndarray]) -> None:
        """Each block is (rows, features). They are not joined, which would double the memory."""
        rows = sum(len(block) for block in blocks)
        centre = sum(block.sum(axis=0, dtype=np.float64) for block in blocks) / rows
        spread = np.sqrt(sum(np.square(block - centre).sum(axis=0) for block in blocks) / rows)
        self.centre.copy_(torch.as_tensor(centre))
        self.spread.copy_(torch.as_tensor(np.where(spread > 1e-6, spread, 1.0)))

    def forward(self, values: torch.Tensor) -> torch.Tensor:
        return (values.float() - self.centre).div_(self.spread).clamp_(-FARTHEST, FARTHEST)
