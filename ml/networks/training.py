"""The one training loop. It runs a set number of epochs, so no held-out data stops it."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from ml.methods.contract import Monitor
from ml.networks.batches import batches_by_length

WARM_UP = 0.1  # of the training
LENGTH_JITTER = 0.25


@dataclass(frozen=True)
class Recipe:
    epochs: int
    batch_size: int
    learning_rate: float
    schedule: str  # "cosine" or "constant"
    weight_decay: float = 0.0

    def rate(self, share_done: float) -> float:
        if self.schedule == "constant":
            return self.learning_rate
        fall = 0.5 * (1 + math.cos(math.pi * share_done))
        return self.learning_rate * min(share_done / WARM_UP, fall)


def balanced_weights(targets: torch.Tensor, classes: int) -> torch.Tensor:
    """A weight per class that makes the classes count equally, as they do in UAR."""
    counts = torch.bincount(targets, minlength=classes)
    return len(targets) / (counts.count_nonzero() * counts.clamp(min=1))


def train(
    network: nn.Module,
    logits_of: Callable[[Sequence[int]], torch.Tensor],
    targets: np.ndarray,
    recipe: Recipe,
    monitor: Monitor,
    *,
    lengths: Sequence[int] | None = None,
    title: str = "",
    slower: tuple[nn.Module, float] | None = None,
) -> None:
    """Adam on balanced cross-entropy. `logits_of` runs the network on a batch of indices.

    `slower` is a part of the network, and its share of the learning rate.
    """
    parameters = [each for each in network.parameters() if each.requires_grad]
    slow = set(slower[0].parameters()) if slower else set()
    groups: list[dict[str, Any]] = [
        {"params": [each for each in parameters if each not in slow], "share": 1.0},
        {
            "params": [each for each in parameters if each in slow],
            "share": slower[1] if slower else 0,
        },
    ]
    truth = torch.as_tensor(targets, device=parameters[0].device)
    weights = balanced_weights(truth, int(truth.max()) + 1)[truth]
    optimiser = torch.optim.AdamW(
        groups, weight_decay=recipe.weight_decay, fused=truth.device.type in ("cpu", "cuda")
    )
    suffix = f", {title}" if title else ""
    network.train()
    for epoch in range(recipe.epochs):
        batches = batches_by_length(
            lengths or [1] * len(truth), recipe.batch_size, jitter=LENGTH_JITTER
        )
        total_loss, hits = weights.new_zeros(2)
        for step, which in enumerate(torch.randperm(len(batches)).tolist()):
            batch = batches[which]
            share_done = (epoch + (step + 0.5) / len(batches)) / recipe.epochs
            for group in optimiser.param_groups:
                group["lr"] = group["share"] * recipe.rate(share_done)
            logits = logits_of(batch)
            losses = functional.cross_entropy(logits, truth[batch], reduction="none")
            loss = (losses * weights[batch]).sum()
            optimiser.zero_grad()
            (loss / recipe.batch_size).backward()
            nn.utils.clip_grad_norm_(parameters, 1.0)
            optimiser.step()
            total_loss += loss.detach()
            hits += (logits.argmax(dim=1) == truth[batch]).sum()
            monitor.progress(share_done)
        monitor.plot(f"Training loss{suffix}", "Epoch", epoch + 1, float(total_loss) / len(truth))
        monitor.plot(f"Training accuracy{suffix}", "Epoch", epoch + 1, float(hits) / len(truth))
    network.eval()
