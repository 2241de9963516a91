"""Fit a method on some clips and test it on others: all that one task of a run does."""

import dataclasses
import pkgutil
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from ml.conditions import TELEPHONE
from ml.errors import InputError
from ml.evaluation.protocols import Example, kin, speaker_groups, training_indices
from ml.features import Features
from ml.features.cache import FeatureCache
from ml.machine import single_threaded
from ml.methods.contract import Classifier, Method, Monitor, TrainingSet
from ml.methods.options import Options
from ml.model import Model


@dataclass(frozen=True)
class Experiment:
    method: Method[Any]
    options: Options
    examples: Sequence[Example]
    cache: FeatureCache
    seed: int = 0
    device: str = "cpu"
    speaker_independent: bool = True  # inner folds then hold speakers out too

    @property
    def labels(self) -> list[str]:
        return sorted({example.label for example in self.examples})

    @property
    def device_name(self) -> str:
        return "CPU" if self.device == "cpu" else torch.cuda.get_device_name(self.device)

    def prepare(self, monitor: Monitor, *, final: bool = False) -> None:
        """Fill the cache with all the features that any fold, or the final model, needs."""
        options = self.options
        conditions = {*options.training_conditions, TELEPHONE if final else options.test_condition}
        self.cache.fill(
            [(example.audio, condition) for example in self.examples for condition in conditions],
            self.method.families(options),
            normalise_level=options.normalise_level,
            on_progress=monitor.progress,
        )

    def fit(self, held_out: Sequence[int], monitor: Monitor) -> Model:
        """A model that has seen nothing of the clips at `held_out`."""
        return Model(self.method, self._fit(held_out, self.options.training_conditions, monitor))

    def fit_final(self, monitor: Monitor) -> Model:
        """A model from every clip, with a second classifier for telephone speech.

        A wide-band classifier is little better than chance there, and mixing both kinds of sound
        into one costs it accuracy on the rest.
        """
        conditions = self.options.training_conditions
        wide = self._fit([], conditions, monitor.part(0, 0.5))
        # As many copies, so that a network takes as many steps.
        narrow = self._fit([], [TELEPHONE] * len(conditions), monitor.part(0.5, 1))
        return Model(self.method, wide, narrow)

    def _fit(
        self, held_out: Sequence[int], conditions: Sequence[str], monitor: Monitor
    ) -> Classifier[Any]:
        examples = [self.examples[index] for index in training_indices(self.examples, held_out)]
        labels, targets = np.unique([example.label for example in examples], return_inverse=True)
        groups = speaker_groups(examples) if self.speaker_independent else kin(examples)
        if len(set(groups)) < 3:
            groups = kin(examples)
        training = TrainingSet(
            [clip for condition in conditions for clip in self._features(examples, condition)],
            np.tile(targets, len(conditions)),
            np.tile([example.sex for example in examples], len(conditions)),
            np.tile(groups, len(conditions)),
            np.arange(len(conditions) * len(examples)) < len(examples),
        )
        options: Any = self.options
        classifier_class = pkgutil.resolve_name(self.method.classifier(options))
        while True:
            torch.manual_seed(self.seed)
            classifier = classifier_class(options, labels.tolist(), self.device)
            try:
                with single_threaded():
                    classifier.fit(training, monitor)
                return classifier
            except torch.OutOfMemoryError:
                if getattr(options, "batch_size", 0) < 4:
                    raise InputError("The GPU ran out of memory. Run this on the CPU.") from None
                options = dataclasses.replace(options, batch_size=options.batch_size // 2)
            del classifier
            torch.cuda.empty_cache()

    def test(self, model: Model, held_out: Sequence[int]) -> tuple[np.ndarray, dict[str, Any]]:
        """Probabilities over all of `labels`, with 0 for one that training lacked; and findings."""
        examples = [self.examples[index] for index in held_out]
        features = self._features(examples, self.options.test_condition)
        probabilities = np.zeros((len(examples), len(self.labels)))
        with single_threaded():
            known = [self.labels.index(label) for label in model.labels]
            probabilities[:, known] = model.classifier.predict_proba(features)
            findings = model.classifier.findings(features, examples)
        if not np.isfinite(probabilities).all():
            raise InputError("Training diverged. Try a lower learning rate.")
        if model.options != self.options:
            findings["reduced_batch_size"] = model.options.batch_size
        return probabilities, findings

    def _features(self, examples: Sequence[Example], condition: str) -> list[Features]:
        features = self.cache.load(
            [(example.audio, condition) for example in examples],
            self.method.families(self.options),
            normalise_level=self.options.normalise_level,
        )
        if self.method.uses_table(self.options):
            for clip, example in zip(features, examples, strict=True):
                clip["table"] = np.array(example.table, np.float32)
        return features
