"""The peephole LSTM's steps on a GPU, with the arguments of `peephole_cpu`.

One program runs a whole clip, so its state stays in registers and a pass is a single launch.
"""

import torch
import triton
import triton.language as tl

product = torch.matmul


def forward(gates: torch.Tensor, *tensors: torch.Tensor) -> None:
    _launch(_forward, gates.shape, gates, *tensors)


def backward(d_states: torch.Tensor, gates: torch.Tensor, *tensors: torch.Tensor) -> None:
    _launch(_backward, gates.shape, d_states, gates, *tensors)


def _launch(kernel: triton.JITFunction, shape: torch.Size, *tensors: torch.Tensor) -> None:
    time, clips, width = shape
    units = width // 4
    with torch.cuda.device_of(tensors[0]):
        kernel[(clips,)](*tensors, time, clips, units, triton.next_power_of_2(units), num_warps=8)


@triton.jit
def _tanh(x: tl.tensor) -> tl.tensor:
    return 2 * tl.sigmoid(2 * x) - 1


@triton.jit
def _times(vector: tl.tensor, rows: tl.tensor, mask: tl.tensor) -> tl.tensor:
    """`vector` times the square matrix whose elements lie at the addresses `rows`."""
    return tl.sum(vector[:, None] * tl.load(rows, mask, other=0.0), axis=0)


@triton.jit(do_not_specialize=["time", "clips"])
def _forward(
    gates: tl.tensor,
    weights: tl.tensor,
    bias: tl.tensor,
    peepholes: tl.tensor,
    cells: tl.tensor,
    states: tl.tensor,
    time: int,
    clips: int,
    units: tl.constexpr,
    block: tl.constexpr,
) -> None:
    unit = tl.arange(0, block)
    real = unit < units
    square = real[:, None] & real[None, :]
    matrix = weights + unit[:, None] * 4 * units + unit[None, :]
    peep_write = tl.load(peepholes + unit, real, other=0.0)
    peep_keep = tl.load(peepholes + units + unit, real, other=0.0)
    cell, state = tl.zeros_like(peep_write), tl.zeros_like(peep_write)
    for step in range(time):
        row = (step * clips + tl.program_id(0)).to(tl.int64)
        now = gates + row * 4 * units + unit
        write = _drive(now, bias + unit, matrix, state, 0, real, square) + peep_write * cell
        keep = _drive(now, bias + unit, matrix, state, units, real, square) + peep_keep * cell
        candidate = _tanh(_drive(now, bias + unit, matrix, state, 2 * units, real, square))
        show = tl.sigmoid(_drive(now, bias + unit, matrix, state, 3 * units, real, square))
        write, keep = tl.sigmoid(write), tl.sigmoid(keep)
        cell = keep * cell + write * candidate
        state = show * _tanh(cell)
        # Several threads hold each unit: all must have read the drives before any overwrites them.
        tl.debug_barrier()
        tl.store(now, write, real)
        tl.store(now + units, keep, real)
        tl.store(now + 2 * units, candidate, real)
        tl.store(now + 3 * units, show, real)
        tl.store(cells + (row + clips) * units + unit, cell, real)
        tl.store(states + (row + clips) * units + unit, state, real)


@triton.jit
def _drive(
    inputs: tl.tensor,
    bias: tl.tensor,
    matrix: tl.tensor,
    state: tl.tensor,
    offset: int,
    real: tl.tensor,
    square: tl.tensor,
) -> tl.tensor:
    given = tl.load(inputs + offset, real, other=0.0) + tl.load(bias + offset, real, other=0.0)
    return given + _times(state, matrix + offset, square)


@triton.jit(do_not_specialize=["time", "clips"])
def _backward(
    d_states: tl.tensor,
    gates: tl.tensor,
    transposed: tl.tensor,
    peepholes: tl.tensor,
    cells: tl.tensor,
    d_gates: tl.tensor,
    d_vectors: tl.tensor,
    time: int,
    clips: int,
    units: tl.constexpr,
    block: tl.constexpr,
) -> None:
    unit, slot = tl.arange(0, block), tl.arange(0, 8)[:, None]
    real = unit < units
    square = real[:, None] & real[None, :]
    matrix = transposed + unit[:, None] * units + unit[None, :]
    peep_write = tl.load(peepholes + unit, real, other=0.0)
    peep_keep = tl.load(peepholes + units + unit, real, other=0.0)
    d_cell, d_fed_back = tl.zeros_like(peep_write), tl.zeros_like(peep_write)
    sums = tl.zeros((8, block), peep_write.dtype)
    for back in range(time):
        row = ((time - 1 - back) * clips + tl.program_id(0)).to(tl.int64)
        now, d_now = gates + row * 4 * units + unit, d_gates + row * 4 * units + unit
        write, keep = tl.load(now, real, other=0.0), tl.load(now + units, real, other=0.0)
        candidate = tl.load(now + 2 * units, real, other=0.0)
        show = tl.load(now + 3 * units, real, other=0.0)
        last = tl.load(cells + row * units + unit, real, other=0.0)
        squashed = _tanh(tl.load(cells + (row + clips) * units + unit, real, other=0.0))
        d_state = (d_fed_back + tl.load(d_states + row * units + unit, real, other=0.0)) * show
        d_cell += d_state * (1 - squashed * squashed)
        d_write = d_cell * candidate * write * (1 - write)
        d_keep = d_cell * last * keep * (1 - keep)
        d_candidate = d_cell * write * (1 - candidate * candidate)
        d_show = d_state * squashed * (1 - show)
        d_cell = d_cell * keep + d_write * peep_write + d_keep * peep_keep
        parts = (d_write, d_keep, d_candidate, d_show, d_write * last, d_keep * last)
        d_fed_back = tl.zeros_like(d_cell)
        for part in tl.static_range(6):
            sums += tl.where(slot == part, parts[part][None, :], 0.0)
            if part < 4:
                tl.store(d_now + part * units, parts[part], real)
                d_fed_back += _times(parts[part], matrix + part * units * units, square)
    totals = d_vectors + (tl.program_id(0) * 6 + slot) * units + unit[None, :]
    tl.store(totals, sums, (slot < 6) & real[None, :])
