"""Every accuracy in docs/figures.md, through the commands that a user would type.

python -m benchmarks.accuracy HOME [speakers] [shuffled] [efcm] [hmm] [gender] [ilstm] [fusion]
"""

import json
import random
import sys
import time
from pathlib import Path

from benchmarks.corpora import DATA, audio_files, corpus_folder
from benchmarks.timing import undertone
from ml.corpora.layouts import read_names
from ml.papers import PAPERS
from ml.tables import write_csv


def train(home: Path, corpus: str, method: str, *more: str | Path) -> int:
    started = time.perf_counter()
    result = json.loads(undertone(home, "train", corpus, "--method", method, *more, "--json"))
    low, high = result["uar_interval"]
    sex = f"sex {result['sex_accuracy']:.1%}, " if result["sex_accuracy"] else ""
    print(
        f"{corpus} {method} {more[-1] if more else ''}: UAR {result['uar']:.1%} "
        f"({low:.1%} to {high:.1%}), accuracy {result['accuracy']:.1%}, "
        f"{sex}{time.perf_counter() - started:.0f} s",
        flush=True,
    )
    return result["run"]


def shuffled(home: Path) -> None:
    names = [path.name for path in audio_files("emodb")]
    labels = [known.label for known in read_names(names)]
    random.Random(0).shuffle(labels)
    table = home / "shuffled.csv"
    table.write_text(write_csv(["file", "label"], zip(names, labels, strict=True)))
    undertone(home, "import_corpus", corpus_folder("emodb"), "--name=shuffled", "--labels", table)
    for method in PAPERS:
        train(home, "shuffled", method)


def fusion(home: Path) -> None:
    undertone(home, "attach_features", "ravdess", DATA / "corpora/ravdess-face-action-units.csv")
    speakers = ("--folds", DATA / "corpora/folds/emobox-ravdess.csv")
    for protocol in (("--protocol", "paper"), speakers):
        speech, face, _ = (
            train(home, "ravdess", "fusion", *protocol, "--set", f"inputs={inputs}")
            for inputs in ("speech", "table", "both")
        )
        print(*undertone(home, "multiply", str(speech), str(face)).splitlines()[:3], sep="; ")


def reproduce(home: Path, paper: str) -> None:
    corpus = "ravdess" if paper == "gender" else "emodb"
    seeds = {"efcm": 10, "gender": 1}.get(paper, 3)  # gender's one seed has five folds
    for more in ([], ["--as-published"]):
        command = ("reproduce", corpus, "--paper", paper, f"--seeds={seeds}", *more)
        estimate = json.loads(undertone(home, *command, "--estimate", "--json"))
        started = time.perf_counter()
        print(undertone(home, *command), end="")
        taken = time.perf_counter() - started
        print(f"{taken:.0f} s; estimated {estimate['estimated_seconds']} s", flush=True)


def main() -> None:
    home = Path(sys.argv[1])
    for corpus in ("emodb", "ravdess"):
        undertone(home, "import_corpus", corpus_folder(corpus), "--name", corpus)
    for part in sys.argv[2:] or ["speakers", "shuffled", *PAPERS, "fusion"]:
        if part == "speakers":
            for method in PAPERS:
                train(home, "emodb", method)
        elif part in PAPERS:
            reproduce(home, part)
        else:
            {"shuffled": shuffled, "fusion": fusion}[part](home)


if __name__ == "__main__":
    main()
