"""One clip, made ready for any feature family."""

import numpy as np

from ml.audio import SAMPLE_RATE, trim

SHORTEST = SAMPLE_RATE // 10  # samples: enough for a frame in each HMM state
REFERENCE_RMS = 0.1


class Utterance:
    def __init__(
        self, samples: np.ndarray, *, normalise_level: bool = True, device: str = "cpu"
    ) -> None:
        samples = trim(samples)
        samples = samples - samples.mean()
        if normalise_level:
            samples *= REFERENCE_RMS / max(float(samples.std()), 1e-6)
        self.samples = np.pad(samples, (0, max(0, SHORTEST - len(samples)))).astype(np.float32)
        self.device = device  # where an encoder would run
