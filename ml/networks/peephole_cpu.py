"""The peephole LSTM's steps on a CPU. Arrays are (time, clips, …), and are filled in place."""

import numba
import numpy as np
import torch

_kernel = numba.njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
_inline = numba.njit(inline="always", fastmath=True, error_model="numpy")

# In single precision, or they would widen every product.
ONE, HALF, SATURATED = np.float32(1), np.float32(0.5), np.float32(7.2)
# Lambert's continued fraction for tanh, eleven levels deep, as a ratio of polynomials in x².
ABOVE = tuple(map(np.float32, [1, 2145, 675675, 64324260, 1964187225, 13749310575]))
BELOW = tuple(map(np.float32, [66, 45045, 7567560, 413513100, 6547290750, 13749310575]))


def product(left: torch.Tensor, right: torch.Tensor) -> torch.Tensor:
    """By NumPy's OpenBLAS, which unlike torch's MKL is at full speed on AMD's processors too."""
    return torch.from_numpy(left.detach().numpy() @ right.detach().numpy())


def forward(*tensors: torch.Tensor) -> None:
    _forward(*(tensor.detach().numpy() for tensor in tensors))


def backward(*tensors: torch.Tensor) -> None:
    _backward(*(tensor.detach().numpy() for tensor in tensors))


@_inline
def _tanh(x: np.float32) -> np.float32:
    """Within 3e-6 of tanh. Unlike the C library's, it compiles to vector instructions."""
    x = min(max(x, -SATURATED), SATURATED)
    y = x * x
    above = ((((ABOVE[0] * y + ABOVE[1]) * y + ABOVE[2]) * y + ABOVE[3]) * y + ABOVE[4]) * y
    below = ((((BELOW[0] * y + BELOW[1]) * y + BELOW[2]) * y + BELOW[3]) * y + BELOW[4]) * y
    return x * (above + ABOVE[5]) / (below + BELOW[5])


@_inline
def _sigmoid(x: np.float32) -> np.float32:
    return HALF + HALF * _tanh(HALF * x)


@_kernel
def _forward(
    gates: np.ndarray,
    weights: np.ndarray,
    bias: np.ndarray,
    peepholes: np.ndarray,
    cells: np.ndarray,
    states: np.ndarray,
) -> None:
    """`gates` comes in as the inputs' share of each gate, and goes out as the gates' values."""
    time, clips, width = gates.shape
    units = width // 4
    recurrent = np.empty_like(gates[0])
    split, feedback = gates.reshape(time, clips, 4, units), recurrent.reshape(clips, 4, units)
    biases = bias.reshape(4, units)
    for step in range(time):
        np.dot(states[step], weights, recurrent)
        for clip in range(clips):
            # Loops that touch few arrays each are the ones that the compiler vectorises.
            now, back, last = split[step, clip], feedback[clip], cells[step, clip]
            for gate in range(2):
                for unit in range(units):
                    drive = now[gate, unit] + back[gate, unit] + biases[gate, unit]
                    now[gate, unit] = _sigmoid(drive + peepholes[gate, unit] * last[unit])
            for unit in range(units):
                now[2, unit] = _tanh(now[2, unit] + back[2, unit] + biases[2, unit])
            for unit in range(units):
                now[3, unit] = _sigmoid(now[3, unit] + back[3, unit] + biases[3, unit])
            cell, state = cells[step + 1, clip], states[step + 1, clip]
            for unit in range(units):
                cell[unit] = now[1, unit] * last[unit] + now[0, unit] * now[2, unit]
            for unit in range(units):
                state[unit] = now[3, unit] * _tanh(cell[unit])


@_kernel
def _backward(
    d_states: np.ndarray,
    gates: np.ndarray,
    transposed: np.ndarray,
    peepholes: np.ndarray,
    cells: np.ndarray,
    d_gates: np.ndarray,
    d_vectors: np.ndarray,
) -> None:
    time, clips, units = d_states.shape
    split, d_split = gates.reshape(time, clips, 4, units), d_gates.reshape(time, clips, 4, units)
    d_fed_back, d_cells = np.zeros_like(d_states[0]), np.zeros_like(d_states[0])
    squashed = np.empty_like(d_states[0, 0])
    for step in range(time - 1, -1, -1):
        for clip in range(clips):
            now, d_now, sums = split[step, clip], d_split[step, clip], d_vectors[clip]
            d_state, d_cell, d_output = d_fed_back[clip], d_cells[clip], d_states[step, clip]
            last, cell = cells[step, clip], cells[step + 1, clip]
            for unit in range(units):
                squashed[unit] = _tanh(cell[unit])
            for unit in range(units):
                d_state[unit] = (d_state[unit] + d_output[unit]) * now[3, unit]
            for unit in range(units):
                d_now[3, unit] = d_state[unit] * squashed[unit] * (ONE - now[3, unit])
            for unit in range(units):
                d_cell[unit] += d_state[unit] * (ONE - squashed[unit] * squashed[unit])
            for unit in range(units):
                d_now[0, unit] = d_cell[unit] * now[2, unit] * now[0, unit] * (ONE - now[0, unit])
            for unit in range(units):
                d_now[1, unit] = d_cell[unit] * last[unit] * now[1, unit] * (ONE - now[1, unit])
            for unit in range(units):
                d_now[2, unit] = d_cell[unit] * now[0, unit] * (ONE - now[2, unit] * now[2, unit])
            for unit in range(units):
                peeped = d_now[0, unit] * peepholes[0, unit] + d_now[1, unit] * peepholes[1, unit]
                d_cell[unit] = d_cell[unit] * now[1, unit] + peeped
            for gate in range(4):
                for unit in range(units):
                    sums[gate, unit] += d_now[gate, unit]
            for gate in range(2):
                for unit in range(units):
                    sums[4 + gate, unit] += d_now[gate, unit] * last[unit]
        np.dot(d_gates[step], transposed, d_fed_back)
