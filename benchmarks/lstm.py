"""The peephole LSTM, forward and backward, on 280 frames of 32 clips with 128 units.

Run alone, it uses the GPU, and needs only torch and `ml/`.
"""

import sys
from collections.abc import Callable

import torch

from benchmarks.timing import median_seconds, report
from ml.networks.peephole import PeepholeLSTM, step_by_step


def time_lstms(device: torch.device) -> None:
    ours, plain = PeepholeLSTM(52, 128).to(device), torch.nn.LSTM(52, 128).to(device)
    frames, gradient = (torch.randn(280, 32, size, device=device) for size in (52, 128))
    weights = (ours.input_weights, ours.recurrent_weights, ours.bias, ours.peepholes)

    def timed(forward: Callable[[], torch.Tensor]) -> Callable[[], None]:
        def both_ways() -> None:
            forward().backward(gradient)
            if device.type == "cuda":
                torch.cuda.synchronize()

        return both_ways

    kernel, built_in, loop = median_seconds(
        timed(lambda: ours(frames)),
        timed(lambda: plain(frames)[0]),
        timed(lambda: step_by_step(frames, *weights)),
        rounds=21,
    )
    report(f"Peephole LSTM, {device.type}", kernel, built_in, "nn.LSTM", "ms")
    report(f"Peephole LSTM, {device.type}", kernel, loop, "a Python loop", "ms")


if __name__ == "__main__":
    if not torch.cuda.is_available():
        sys.exit("torch finds no GPU. `python -m benchmarks.kernels lstm` times the CPU.")
    print(torch.cuda.get_device_name())
    time_lstms(torch.device("cuda"))
