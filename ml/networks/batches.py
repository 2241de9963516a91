"""Batches of clips of about one length, so that little work goes into padding."""

from collections.abc import Sequence

import numpy as np
import torch

FRAMES_PER_CLIP = 1000  # longer clips count as several, which bounds a batch's memory


def batches_by_length(
    lengths: Sequence[int], size: int, *, jitter: float = 0.0, slack: float = np.inf
) -> list[list[int]]:
    """Indices, in batches of at most `size`.

    `jitter` blurs the lengths by that share, so that clips meet other clips in each epoch.
    A batch ends early rather than take a clip over `slack` times as long as its first.
    """
    keys = torch.tensor(lengths, dtype=torch.float64)
    if jitter:
        keys *= 1 + jitter * (2 * torch.rand(len(keys)) - 1)
    batches: list[list[int]] = []
    for index in keys.argsort(stable=True).tolist():
        room = size * FRAMES_PER_CLIP // max(lengths[index], FRAMES_PER_CLIP)
        if (
            batches
            and len(batches[-1]) < room
            and lengths[index] <= slack * lengths[batches[-1][0]]
        ):
            batches[-1].append(index)
        else:
            batches.append([index])
    return batches


def pad(
    clips: Sequence[np.ndarray], device: torch.device | str
) -> tuple[torch.Tensor, torch.Tensor]:
    """(clips, time, features) with zeros after each clip's end, and the lengths."""
    lengths = [len(clip) for clip in clips]
    padded = np.zeros((len(clips), max(lengths), clips[0].shape[1]), np.float32)
    for row, clip in zip(padded, clips, strict=True):
        row[: len(clip)] = clip
    return torch.from_numpy(padded).to(device), torch.tensor(lengths, device=device)
