"""`python -m benchmarks.commands FOLDER CLIPS` builds a site by commands, and times each one.

The clips are half-seconds of EMO-DB, no two alike, a hundred to a speaker. Each gets ten simulated
votes. One run is trained, and copied until there are 200. `benchmarks.pages` then visits the site.
"""

import random
import sys
from functools import partial
from pathlib import Path

from benchmarks.corpora import audio_files
from benchmarks.serving import simulate
from benchmarks.timing import median_seconds, seconds, undertone
from ml import audio
from ml.corpora.layouts import read_names
from ml.machine import write_atomically
from ml.tables import write_csv

CLIP_SAMPLES = audio.SAMPLE_RATE // 2
CLIPS_EACH = 100


def write_corpus(folder: Path, clips: int) -> None:
    files, rng, rows = audio_files("emodb"), random.Random(0), []
    sounds = [audio.trim(audio.decode(path.read_bytes()).samples) for path in files]
    known = read_names([path.name for path in files])
    for number in range(clips):
        source = rng.randrange(len(files))
        start = rng.randrange(len(sounds[source]) - CLIP_SAMPLES)
        cut = sounds[source][start : start + CLIP_SAMPLES] * rng.uniform(0.5, 1)
        write_atomically(folder / "clips" / f"{number}.wav", audio.encode_wav(cut))
        about = known[source]
        speaker = f"speaker {number // CLIPS_EACH}"
        rows.append((f"{number}.wav", about.label, speaker, about.sex, about.text))
    table = write_csv(["file", "label", "speaker", "sex", "text"], rows)
    (folder / "labels.csv").write_text(table)
    features = ((row[0], rng.random(), rng.random()) for row in rows)
    (folder / "features.csv").write_text(write_csv(["clip", "brow", "jaw"], features))


def main(folder: Path, clips: int) -> None:
    def timed(line: str, home: str = "home") -> None:
        arguments = [word.replace("@", f"{folder}/") for word in line.split()]
        taken = seconds(partial(undertone, folder / home, *arguments))
        print(f"{line.replace('@', ''):72} {taken:8.2f} s", flush=True)

    write_corpus(folder, clips)
    (taken,) = median_seconds(partial(undertone, folder / "home", "--help"))
    print(f"{'--help':72} {taken:8.2f} s")
    simulate_home = partial(simulate, folder / "home")
    undertone(folder / "home", "migrate")
    timed("import_corpus @clips --name first --labels @labels.csv")
    timed("attach_features first @features.csv")
    simulate_home("voted")
    for line in (
        "agreement first",
        "freeze first --rule majority",
        "freeze first --rule dawid-skene",
        "train first --dataset 1 --method efcm --set features=prosodic --device cpu",
    ):
        timed(line)
    simulate_home("runs")
    simulate_home("token")
    for line in (
        "compare 1 2",
        "ensemble 2 3",
        "multiply 2 3",
        "reproduce first --paper efcm --estimate",
        "predict 1 @clips/0.wav",
        "animate 1 @clips/0.wav --out @face.fap",
        "export_run 1 model --out @model.zip",
        "export_run 1 leaderboard --out @board.tex",
        "export first --format csv --out @votes.csv",
        "export first --format label-studio --out @votes.json",
        "export first --format audformat --out @audformat.zip",
        "export first --format huggingface --out @huggingface.zip",
        "token bot",
        "reset_link bot",
        "backup @backup.zip",
    ):
        timed(line)
    # What would spoil the site for the pages is done to a copy.
    for line in (
        "restore @backup.zip",
        "import_corpus @clips --name second --labels @labels.csv",
        "import_votes second @votes.csv",
        "label_corpus 1 second",
    ):
        timed(line, "copy")
    taken = seconds(partial(undertone, folder / "copy", "withdraw", "first", "speaker 0"))
    print(f"{'withdraw first SPEAKER':72} {taken:8.2f} s")


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), int(sys.argv[2]))
