"""A trained model, and its file: a zip of JSON and safetensors or skops."""

import dataclasses
import io
import json
import pkgutil
import zipfile
from dataclasses import dataclass
from typing import Any

import numpy as np

from ml.audio import is_narrow_band
from ml.conditions import TELEPHONE, apply_condition
from ml.errors import InputError
from ml.features import FEATURE_VERSION, extract, merge
from ml.methods import get_method
from ml.methods.contract import Classifier, Method
from ml.methods.options import parse_options

FORMAT_VERSION = 1
MANIFEST = "model.json"
FOLDERS = ("wide-band/", "narrow-band/")
MAX_MODEL_BYTES = 1 << 30  # unpacked


@dataclass(frozen=True)
class Model:
    method: Method[Any]
    classifier: Classifier[Any]
    narrow_band: Classifier[Any] | None = None  # for telephone speech

    @property
    def labels(self) -> list[str]:
        return self.classifier.labels

    @property
    def options(self) -> Any:
        return self.classifier.options

    def predict(self, samples: np.ndarray) -> np.ndarray:
        """The probability of each of `labels`, for 16 kHz sound that `audio.has_speech`."""
        if self.method.uses_table(self.options):
            raise InputError("This model also needs a table of features, so sound is not enough.")
        classifier = self.classifier
        if self.narrow_band and is_narrow_band(samples):
            classifier, samples = self.narrow_band, apply_condition(samples, TELEPHONE, seed=0)
        families = self.method.families(self.options)
        features = merge(extract(samples, families, normalise_level=self.options.normalise_level))
        return classifier.predict_proba([features])[0]

    def to_bytes(self) -> bytes:
        manifest = {
            "format": FORMAT_VERSION,
            "feature_version": FEATURE_VERSION,
            "method": self.method.name,
            "options": dataclasses.asdict(self.options),
            "labels": self.labels,
        }
        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr(MANIFEST, json.dumps(manifest, indent=2))
            for folder, classifier in zip(
                FOLDERS, (self.classifier, self.narrow_band), strict=True
            ):
                for name, content in classifier.save().items() if classifier else ():
                    archive.writestr(folder + name, content)
        return buffer.getvalue()

    @classmethod
    def from_bytes(cls, content: bytes, device: str = "cpu") -> "Model":
        try:
            with zipfile.ZipFile(io.BytesIO(content)) as archive:
                if sum(entry.file_size for entry in archive.infolist()) > MAX_MODEL_BYTES:
                    raise InputError("The model file unpacks to more than the limit of 1 GiB.")
                files = {name: archive.read(name) for name in archive.namelist()}
            manifest = json.loads(files[MANIFEST])
            newer = manifest["format"] > FORMAT_VERSION
            newer |= manifest["feature_version"] > FEATURE_VERSION
        except (zipfile.BadZipFile, KeyError, TypeError, json.JSONDecodeError) as error:
            raise InputError("That file is not an Undertone model.") from error
        if newer:
            raise InputError("That model was made by a newer Undertone. Upgrade to use it.")
        method = get_method(manifest["method"])
        options = parse_options(method.options, manifest["options"])
        classifier_class = pkgutil.resolve_name(method.classifier(options))
        classifiers = []
        for folder in FOLDERS:
            if own := {
                n.removeprefix(folder): data for n, data in files.items() if n.startswith(folder)
            }:
                classifiers.append(classifier_class(options, manifest["labels"], device))
                classifiers[-1].load(own)
        if not classifiers:
            raise InputError("That model file holds no classifier.")
        return cls(method, *classifiers)
