"""A running log-sum-exp, which is half of an HMM's time."""

import math

import numba
import numpy as np
import torch


def running_log_sum(values: torch.Tensor) -> torch.Tensor:
    """`logcumsumexp` along the rows of a matrix. On a CPU, torch's own takes a logarithm at each
    step, where one vectorised logarithm at the end will do."""
    if values.device.type != "cpu":
        return values.logcumsumexp(dim=1)
    largest, sums = map(torch.from_numpy, _scaled_sums(values.contiguous().numpy()))
    return sums.log_().add_(largest)


@numba.njit(cache=True, nogil=True)
def _scaled_sums(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    largest, sums = np.empty_like(values), np.empty_like(values)
    for row in range(len(values)):
        top, total = values[row, 0], 0.0
        for column in range(values.shape[1]):
            above = values[row, column] - top
            ratio = math.exp(-abs(above)) if abs(above) < 40 else 0.0
            if above > 0:
                top, total = values[row, column], total * ratio + 1
            else:
                total += ratio
            largest[row, column], sums[row, column] = top, total
    return largest, sums
