"""What the benchmarks share."""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path


def peer_python(variable: str, packages: str) -> str:
    """Peers are never dependencies. Each lives in an environment that `variable` names."""
    if not (folder := os.environ.get(variable)):
        sys.exit(f"Set {variable} to a virtual environment with: pip install {packages}")
    return str(Path(folder, "bin", "python"))


def seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def median_seconds(*works: Callable[[], object], rounds: int = 5) -> list[float]:
    """After one round to warm up, the works take turns, so a busy machine slows them alike."""
    times = [[seconds(work) for work in works] for _ in range(rounds + 1)][1:]
    return [statistics.median(column) for column in zip(*times, strict=True)]


def run(command: Sequence[str | Path], cwd: Path | None = None, **environment: str) -> str:
    done = subprocess.run(
        command, cwd=cwd, env=os.environ | environment, capture_output=True, text=True, check=False
    )
    if done.returncode:
        sys.exit(f"{command[:4]} failed:\n{done.stderr[-3000:]}")
    return done.stdout


def undertone(home: Path, *arguments: str | Path) -> str:
    return run([sys.executable, "-m", "webapp.cli", *arguments], UNDERTONE_HOME=str(home))


def report(work: str, ours: float, theirs: float, peer: str, unit: str = "s") -> None:
    scale = 1000 if unit == "ms" else 1
    print(
        f"{work:46} ours {ours * scale:8.2f} {unit:2}  {peer:14} {theirs * scale:8.2f} {unit:2}"
        f"  {theirs / ours:5.1f}x",
        flush=True,
    )
