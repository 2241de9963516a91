"""Ridge regression on pooled embeddings. It is in NumPy, so a cached run never loads torch."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
import safetensors.numpy

from ml.features import Features
from ml.methods.contract import Classifier, Files, Monitor, TrainingSet
from ml.methods.encoder import EncoderOptions
from ml.methods.encoder.calibration import Calibration, calibrate

INNER_FOLDS = 5
FARTHEST = 6.0  # deviations: one wild unit must not decide a clip
LARGEST_KERNEL = 4000  # rows; past this, products go through the features, in linear memory
TOLERANCE = 1e-3
MOST_STEPS = 500
USUAL = Calibration(7.0, 0.1)  # where there are too few clips to hold any back
BLOCK = 1024  # rows at a time, where a whole copy would double the memory


class LinearHead(Classifier[EncoderOptions]):
    def fit(self, training: TrainingSet, monitor: Monitor) -> None:
        rows = _stack(training.features)
        counts = np.bincount(training.targets)
        # Labels count equally, as they do in UAR, and a clip's copies count as one clip.
        weights = training.original.sum() / (len(counts) * counts[training.targets])
        self.centre = (weights / weights.sum()).astype(np.float32) @ rows
        blocks = np.split(rows, range(BLOCK, len(rows), BLOCK))
        squares = sum(np.square(block - self.centre).sum(axis=0) for block in blocks)
        self.spread = np.sqrt(squares / len(rows) + 1e-8, dtype=np.float32)
        rows = self._standardise(rows)

        wanted = np.eye(len(counts))[training.targets]
        if self.options.soft_targets:
            wanted = (wanted + training.shares) / 2
        # The whole fold and its inner folds are solved together, each in its own columns.
        held = training.inner_folds(INNER_FOLDS)
        taught = np.stack([np.ones(len(rows), bool), *(~mask for mask in held)], axis=1)
        similarity = _similarity(rows)
        duals = _solve(
            similarity, self.options.ridge / weights, wanted - 1 / len(counts), taught, monitor
        )
        self.weights = rows.T @ duals[:, 0] / rows.shape[1]
        scores = similarity(duals)[np.arange(len(rows)), taught.argmin(axis=1)]
        self.calibration = calibrate(scores, training.targets) if held else USUAL

    def _standardise(self, rows: np.ndarray) -> np.ndarray:
        rows -= self.centre
        rows /= self.spread
        return rows.clip(-FARTHEST, FARTHEST, out=rows)

    def embed(self, features: Sequence[Features]) -> np.ndarray:
        return self._standardise(_stack(features))

    def predict_proba(self, features: Sequence[Features]) -> np.ndarray:
        return self.calibration(self.embed(features) @ self.weights)

    def save(self) -> Files:
        tensors = {name: getattr(self, name) for name in ("centre", "spread", "weights")}
        tensors["calibration"] = np.array(self.calibration)
        return {"weights.safetensors": safetensors.numpy.save(tensors)}

    def load(self, files: Mapping[str, bytes]) -> None:
        tensors = safetensors.numpy.load(files["weights.safetensors"])
        self.centre, self.spread, self.weights = (
            tensors[name] for name in ("centre", "spread", "weights")
        )
        self.calibration = Calibration(*tensors["calibration"].tolist())


def _stack(features: Sequence[Features]) -> np.ndarray:
    return np.array([clip["embedding"] for clip in features], np.float32)


def _similarity(rows: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    """Multiplies by the matrix of the rows' mean products with each other."""
    kernel = rows @ rows.T if len(rows) <= LARGEST_KERNEL else None

    def multiply(values: np.ndarray) -> np.ndarray:
        flat = values.reshape(len(rows), -1)
        product = rows @ (rows.T @ flat) if kernel is None else kernel @ flat
        return product.reshape(values.shape) / rows.shape[1]

    return multiply


def _solve(
    similarity: Callable[[np.ndarray], np.ndarray],
    penalties: np.ndarray,
    wanted: np.ndarray,
    taught: np.ndarray,
    monitor: Monitor,
) -> np.ndarray:
    """(rows, problems, labels) with (similarity + penalties) x = wanted on each problem's `taught`
    rows, by conjugate gradients. SciPy's take one right-hand side at a time."""
    mask, diagonal = taught[:, :, None], penalties.astype(np.float32)[:, None, None]
    residual = (wanted[:, None] * mask).astype(np.float32)
    solution, direction = np.zeros_like(residual), residual.copy()
    first = size = np.square(residual).sum(axis=0) + 1e-20
    for _ in range(MOST_STEPS):
        image = similarity(direction) * mask + diagonal * direction
        step = size / ((direction * image).sum(axis=0) + 1e-20)
        solution += step * direction
        residual -= step * image
        last, size = size, np.square(residual).sum(axis=0) + 1e-20
        direction = residual + size / last * direction
        if (left := float(np.sqrt(size.sum() / first.sum()))) < TOLERANCE:
            break
        monitor.progress(max(0.0, np.log(left) / np.log(TOLERANCE)))
    return solution
