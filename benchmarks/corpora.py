"""The public corpora, read straight from their folders."""

import hashlib
import os
import sys
import tempfile
from pathlib import Path

from ml.corpora.layouts import read_names
from ml.evaluation.protocols import Example
from ml.features.cache import FeatureCache

DATA = Path(os.environ.get("UNDERTONE_TEST_DATA", Path(__file__).parents[2] / "shared"))
CACHE = Path(tempfile.gettempdir()) / "undertone-benchmark-cache"


def corpus_folder(name: str) -> Path:
    folder = DATA / "corpora" / name
    if not folder.is_dir():
        sys.exit(f"{folder} is missing. Set UNDERTONE_TEST_DATA to a folder with corpora/{name}.")
    return folder


def audio_files(name: str) -> list[Path]:
    return sorted(
        path for path in corpus_folder(name).rglob("*") if path.suffix in (".wav", ".flac")
    )


def load_corpus(name: str, cache_root: Path = CACHE) -> tuple[list[Example], FeatureCache]:
    files = audio_files(name)
    hashes = [hashlib.sha256(path.read_bytes()).hexdigest() for path in files]
    examples = [
        Example(path.name, sha256, known.label, known.speaker, known.sex)
        for path, sha256, known in zip(
            files, hashes, read_names([path.name for path in files]), strict=True
        )
    ]
    path_of = dict(zip(hashes, files, strict=True))
    return examples, FeatureCache(cache_root, lambda sha256: path_of[sha256].read_bytes())
