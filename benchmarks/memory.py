"""A worker's peak memory in one fold of each method, on RAVDESS and on ten times its clips.

The copies share their cached features on disk, but each is loaded and trained on separately.
"""

import resource
import sys

from benchmarks.corpora import load_corpus
from benchmarks.timing import run
from ml.methods import METHODS
from ml.methods.contract import Monitor
from ml.papers import PAPERS


def one_fold(name: str, copies: int) -> float:
    from ml.evaluation.fitting import Experiment

    examples, cache = load_corpus("ravdess")
    examples, method = examples * copies, METHODS[name]
    # Memory does not grow with the number of passes.
    options = method.options(**{"efcm": {}, "hmm": {"iterations": 1}}.get(name, {"epochs": 1}))
    experiment = Experiment(method, options, examples, cache)
    held_out = [index for index, example in enumerate(examples) if example.speaker <= "02"]
    experiment.prepare(Monitor())
    experiment.test(experiment.fit(held_out, Monitor()), held_out)
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6  # in kB, on Linux


def main() -> None:
    for name in PAPERS:
        peaks = (
            run([sys.executable, "-m", "benchmarks.memory", name, n]).strip() for n in ("1", "10")
        )
        print(f"{name}: {' and '.join(peaks)} GB", flush=True)


if __name__ == "__main__":
    if sys.argv[1:]:
        print(f"{one_fold(sys.argv[1], int(sys.argv[2])):.2f}")
    else:
        main()
