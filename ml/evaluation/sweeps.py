"""Choosing among settings inside a training fold, where the held-out clips have no say."""

import dataclasses
import itertools
import math
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from ml.errors import InputError
from ml.evaluation import metrics
from ml.evaluation.fitting import Experiment
from ml.evaluation.protocols import stratified_folds, training_indices
from ml.methods.contract import Monitor
from ml.methods.options import Options, OptionsT, parse_options

INNER_FOLDS = 3
MOST_CANDIDATES = 64
# These change the test itself, so the easiest would always win.
NOT_SWEPT = ("test_background", "test_snr", "test_channel", "normalise_speaker", "part_recordings")


def combinations(lines: Iterable[str]) -> list[dict[str, object]]:
    """Every combination of the values in lines such as "ridge=0.3,1"."""
    grid = {}
    for line in filter(str.strip, lines):
        name, sign, values = line.partition("=")
        if not sign:
            raise InputError(f"A sweep is written OPTION=A,B,C, not “{line.strip()}”.")
        grid[name.strip()] = list(dict.fromkeys(value.strip() for value in values.split(",")))
    _check_count(math.prod(map(len, grid.values())))
    return [
        dict(zip(grid, each, strict=True)) for each in itertools.product(*grid.values()) if each
    ]


def candidates(
    options_class: type[OptionsT],
    settings: Mapping[str, object],
    changes: Sequence[Mapping[str, object]],
) -> list[OptionsT]:
    """`settings` with each of `changes`, or alone if there are none."""
    _check_count(len(changes))
    if fixed := [name for change in changes for name in change if name in NOT_SWEPT]:
        raise InputError(f"{fixed[0]} changes what is measured. Launch a run for each value.")
    parsed = (parse_options(options_class, {**settings, **change}) for change in changes or [{}])
    return list(dict.fromkeys(parsed))


def _check_count(count: int) -> None:
    if count > MOST_CANDIDATES:
        raise InputError(f"A sweep tries at most {MOST_CANDIDATES} settings, not {count:,}.")


def inner_scores(
    experiment: Experiment, choices: Sequence[Options], held_out: Sequence[int], monitor: Monitor
) -> list[float]:
    """Each choice's UAR on inner folds of the clips that remain without `held_out`."""
    examples = [experiment.examples[i] for i in training_indices(experiment.examples, held_out)]
    labels, truth = np.unique([example.label for example in examples], return_inverse=True)
    shares = [1 / INNER_FOLDS] * INNER_FOLDS
    folds = stratified_folds(truth, experiment.groups(examples), shares, experiment.seed)
    splits = [np.flatnonzero(folds == fold).tolist() for fold in np.unique(folds)]
    splits = [held for held in splits if len(set(truth[training_indices(examples, held)])) > 1]
    if not splits:
        raise InputError("A training fold has too few clips to choose a setting on.")
    scores, steps = [], len(choices) * len(splits)
    for number, options in enumerate(choices):
        trial = dataclasses.replace(experiment, options=options, examples=examples)
        confusion = np.zeros((len(labels), len(labels)))
        for step, held in enumerate(splits, start=number * len(splits)):
            model = trial.fit(held, monitor.part(step / steps, (step + 1) / steps, plots=False))
            named = trial.test(model, held).probabilities.argmax(axis=1)
            confusion += metrics.confusion_matrix(truth[held], named, len(labels))
        scores.append(metrics.uar(confusion))
    return scores
