"""Fit a method on some clips and test it on others: all that one task of a run does."""

import dataclasses
import pkgutil
import sys
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ml.conditions import TELEPHONE
from ml.errors import InputError
from ml.evaluation.protocols import Example, kin, speaker_groups, training_indices
from ml.features import Features
from ml.features.cache import FeatureCache
from ml.machine import single_threaded
from ml.methods.contract import Classifier, Method, Monitor, Trace, TrainingSet
from ml.methods.options import Options
from ml.model import Model


@dataclass(frozen=True)
class Outcome:
    probabilities: np.ndarray  # over all of the experiment's labels; 0 for one that training lacked
    findings: dict[str, Any]
    traces: list[Trace]  # one for each clip, if the method has any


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
        if self.device == "cpu":
            return "CPU"
        import torch

        return torch.cuda.get_device_name(self.device)

    def with_options(self, **changes: Any) -> "Experiment":
        return dataclasses.replace(self, options=dataclasses.replace(self.options, **changes))

    def prepare(self, monitor: Monitor, *, final: bool = False) -> None:
        """Fill the cache with all the features that any fold, or the final model, needs."""
        options = self.options
        wanted = [(each.audio, c) for each in self.examples for c in options.training_conditions]
        if final:
            wanted += [(each.audio, TELEPHONE) for each in self._for_telephone().examples]
        else:
            wanted += [(each.audio, options.test_condition) for each in self.examples]
        self.cache.fill(
            wanted,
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
        if self.options.by_speaker:  # a new file comes without its speaker's other clips
            return self.with_options(normalise_speaker=False).fit_final(monitor)
        conditions = self.options.training_conditions
        wide = self._fit([], conditions, monitor.part(0, 0.5))
        # As many copies, so that a network takes as many steps.
        narrow = self._for_telephone()._fit([], [TELEPHONE] * len(conditions), monitor.part(0.5, 1))
        return Model(self.method, wide, narrow)

    def _for_telephone(self) -> "Experiment":
        if not (most := self.options.telephone_clips):
            return self
        mixed = sorted(self.examples, key=lambda example: example.audio)  # by hash, so at random
        chosen = ([each for each in mixed if each.label == label][:most] for label in self.labels)
        return dataclasses.replace(self, examples=[each for own in chosen for each in own])

    def groups(self, examples: Sequence[Example]) -> np.ndarray:
        """What an inner split of `examples` keeps together."""
        groups = speaker_groups(examples) if self.speaker_independent else kin(examples)
        return groups if len(set(groups)) >= 3 else kin(examples)

    def _fit(
        self, held_out: Sequence[int], conditions: Sequence[str], monitor: Monitor
    ) -> Classifier[Any]:
        examples = [self.examples[index] for index in training_indices(self.examples, held_out)]
        names, targets = np.unique([example.label for example in examples], return_inverse=True)
        labels, copies = names.tolist(), len(conditions)
        training = TrainingSet(
            [clip for each in conditions for clip in self.features(examples, each, examples)],
            np.tile(targets, copies),
            np.tile([example.sex for example in examples], copies),
            np.tile(self.groups(examples), copies),
            np.arange(copies * len(examples)) < len(examples),
            np.tile([example.shares_of(labels) for example in examples], (copies, 1)),
        )
        options: Any = self.options
        classifier_class = pkgutil.resolve_name(self.method.classifier(options))
        torch = sys.modules.get("torch")  # a classifier that needs it has just loaded it
        while True:
            if torch:
                torch.manual_seed(self.seed)
            classifier = classifier_class(options, labels, self.device)
            try:
                with single_threaded():
                    classifier.fit(training, monitor)
                return classifier
            except RuntimeError as error:
                if not torch or not isinstance(error, torch.OutOfMemoryError):
                    raise
                if getattr(options, "batch_size", 0) < 4:
                    raise InputError("The GPU ran out of memory. Run this on the CPU.") from None
                options = dataclasses.replace(options, batch_size=options.batch_size // 2)
            del classifier
            torch.cuda.empty_cache()

    def test(self, model: Model, held_out: Sequence[int]) -> Outcome:
        examples = [self.examples[index] for index in held_out]
        features = self.features(examples, self.options.test_condition, self.examples)
        with single_threaded():
            own = model.classifier.predict_proba(features)
            if not np.isfinite(own).all():
                raise InputError("Training diverged. Try a lower learning rate.")
            findings = model.classifier.findings(features, examples)
            traces = model.classifier.traces(features, own.argmax(axis=1))
        probabilities = np.zeros((len(examples), len(self.labels)))
        probabilities[:, [self.labels.index(label) for label in model.labels]] = own
        if getattr(model.options, "batch_size", 0) != getattr(self.options, "batch_size", 0):
            findings["reduced_batch_size"] = model.options.batch_size
        return Outcome(probabilities, findings, traces)

    def features(
        self, examples: Sequence[Example], condition: str, among: Sequence[Example] = ()
    ) -> list[Features]:
        """`among` holds the clips by which a speaker may be normalised."""
        features = self.cache.load(
            [(example.audio, condition) for example in examples],
            self.method.families(self.options),
            normalise_level=self.options.normalise_level,
        )
        if self.method.uses_table(self.options):
            for clip, example in zip(features, examples, strict=True):
                clip["table"] = np.array(example.table, np.float32)
        if self.options.by_speaker and among:
            clips_of = defaultdict(list)
            for example in among:
                clips_of[example.speaker].append(example)
            means = {
                speaker: _mean(self.features(clips_of[speaker], condition))
                for speaker in {example.speaker for example in examples}
            }
            for clip, example in zip(features, examples, strict=True):
                for name, mean in means[example.speaker].items():
                    clip[name] = (clip[name] - mean).astype(clip[name].dtype)
        return features


def _mean(features: Sequence[Features]) -> Features:
    stacks = {name: np.array([clip[name] for clip in features], np.float32) for name in features[0]}
    return {name: stack.mean(axis=0) for name, stack in stacks.items()}
