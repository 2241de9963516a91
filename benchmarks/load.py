"""Many simulated listeners while a run trains, and one worker against two. All share the cores.

python -m benchmarks.load listeners COUNT     uses DATABASE_URL, if it is set to an empty database
python -m benchmarks.load workers
"""

import json
import os
import random
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import psutil
import requests

from benchmarks.corpora import corpus_folder
from benchmarks.serving import Voter, simulate, site
from benchmarks.timing import undertone

PACE, SECONDS = 3.0, 90
TRAIN = ("train", "emodb", "--method", "ilstm", "--dataset", "1", "--json", "--queue")
OVERFILLED = """
from django.db.models import Count
study = Study.objects.get()
counts = study.votes.counted().values("clip").annotate(cast=Count("pk"))
print(counts.filter(cast__gt=study.votes_per_clip).count())
"""


def state_of(url: str, token: str, run: int) -> str:
    headers = {"Authorization": f"Bearer {token}"}
    return requests.get(f"{url}/api/runs/{run}/", headers=headers).json()["state"]


def listeners(home: Path, count: int) -> None:
    undertone(home, "freeze", "emodb", "--rule", "intended")
    link, token = simulate(home, "large"), simulate(home, "token")
    with site(home) as url, ThreadPoolExecutor(count) as pool:
        voters = [Voter(url, link, f"simulated listener {number}") for number in range(count)]
        run = json.loads(undertone(home, *TRAIN, "--set", "epochs=1000"))["run"]
        time.sleep(10)

        def keep_voting(voter: Voter) -> list[float]:
            """An error in any request ends the benchmark."""
            start, times = time.perf_counter() + random.uniform(0, PACE), []
            for turn in range(int(SECONDS / PACE)):
                time.sleep(max(start + turn * PACE - time.perf_counter(), 0))
                times.append(voter.vote())
            return times

        times = 1000 * np.concatenate(list(pool.map(keep_voting, voters)))
        print(f"The run is {state_of(url, token, run)}.")
    middle, high = np.percentile(times, [50, 95])
    print(f"{count} listeners, {len(times):,} votes, no error: median {middle:.0f} ms, ", end="")
    print(f"p95 {high:.0f} ms, at most {times.max():.0f} ms")
    print("Overfilled clips:", undertone(home, "shell", "-v0", "-c", OVERFILLED).strip())


def workers(home: Path) -> None:
    undertone(home, "train", "emodb", "--method", "ilstm", "--set", "epochs=1")  # caches features
    token, taken = simulate(home, "token"), []
    command = [sys.executable, "-m", "webapp.cli", "worker", "--queues", "cpu", "--slots", "1"]
    with site(home, "--no-workers") as url:
        for count in (1, 2):
            pinned = (["taskset", "--cpu-list", str(core), *command] for core in range(count))
            environment, quiet = os.environ | {"UNDERTONE_HOME": str(home)}, subprocess.DEVNULL
            started = [psutil.Popen(each, env=environment, stderr=quiet) for each in pinned]
            time.sleep(5)
            begun, run = time.perf_counter(), json.loads(undertone(home, *TRAIN))["run"]
            while state_of(url, token, run) in ("queued", "running"):
                time.sleep(0.5)
            taken.append(time.perf_counter() - begun)
            print(f"{count} one-core workers: {state_of(url, token, run)} in {taken[-1]:.1f} s")
            for process in started:
                process.terminate()
                process.wait()
    print(f"{taken[0] / taken[1]:.2f}x")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        undertone(home := Path(folder), "import_corpus", corpus_folder("emodb"), "--name", "emodb")
        if sys.argv[1] == "workers":
            workers(home)
        else:
            listeners(home, int(sys.argv[2]))


if __name__ == "__main__":
    main()
