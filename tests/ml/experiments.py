"""A small corpus as an Experiment, with no Django."""

import hashlib
from dataclasses import replace

import numpy as np

from ml.corpora.layouts import read_names
from ml.evaluation.fitting import Experiment
from ml.evaluation.protocols import Example
from ml.features.cache import FeatureCache
from ml.methods import METHODS
from ml.methods.options import parse_options
from tests import synth

FILES = synth.corpus_files()
BY_HASH = {hashlib.sha256(content).hexdigest(): content for content in FILES.values()}
EXAMPLES = [
    Example(name, sha256, known.label, known.speaker, known.sex, table=[len(known.label), 1.0])
    for name, sha256, known in zip(FILES, BY_HASH, read_names(list(FILES)), strict=True)
]
HELD_OUT = [index for index, example in enumerate(EXAMPLES) if example.speaker == "10"]


def experiment(cache_root, method, examples=EXAMPLES, *, seed=0, device="cpu", **settings):
    if method == "encoder":
        settings = {"preset": "quick"} | settings
    options = parse_options(METHODS[method].options, settings)
    return Experiment(
        METHODS[method],
        options,
        examples,
        FeatureCache(cache_root, BY_HASH.get, device),
        seed,
        device,
    )


def share_right(trial, probabilities):
    named = np.array(trial.labels)[probabilities.argmax(axis=1)]
    return np.mean(named == [EXAMPLES[index].label for index in HELD_OUT])


def with_held_out_changed(**changes):
    return [replace(each, **changes) if i in HELD_OUT else each for i, each in enumerate(EXAMPLES)]
