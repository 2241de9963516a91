"""Each label's place in PAD space and its expression, as a corpus has them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ml.emotions import PAD_SCALES, Point, canonical_label
from ml.errors import InputError
from ml.face import faps
from ml.face.poses import EXPRESSIONS, expression_at
from ml.methods.efcm import EfcmOptions
from webapp.corpora.models import Corpus
from webapp.experiments.models import Run
from webapp.live.models import Pose


@dataclass(frozen=True)
class Look:
    place: Point | None
    pose: np.ndarray

    def as_json(self) -> dict[str, object]:
        return {"place": self.place, "faps": self.pose.round().astype(int).tolist()}


def look_of(label: str, saved: Pose | None = None, place: Point | None = None) -> Look:
    """A label with neither a place nor a pose gets the neutral face."""
    place = (saved and saved.place) or PAD_SCALES["mehrabian"].get(label) or place
    if saved and saved.faps is not None:
        return Look(place, faps.pose_from(saved.faps))
    if label in EXPRESSIONS and not (saved and saved.place):
        return Look(place, EXPRESSIONS[label])
    return Look(place, expression_at(place or (0, 0, 0)))


def of_corpus(corpus: Corpus, labels: Sequence[str]) -> dict[str, Look]:
    saved = {pose.label: pose for pose in corpus.poses.all()}
    # Places that were given to efcm, or that it took from a study, count where no other is known.
    places: dict[str, Point] = {}
    for run in Run.objects.filter(dataset__corpus=corpus, method="efcm").order_by("pk"):
        if run.settings.get("pad_points") and isinstance(options := run.options, EfcmOptions):
            points = options.points()
            scale = 4 if np.abs(list(points.values()) or 0).max() > 1 else 1
            places |= {k: (p / scale, a / scale, d / scale) for k, (p, a, d) in points.items()}
    return {label: look_of(label, saved.get(label), places.get(label)) for label in labels}


def of_run(run: Run | None) -> dict[str, Look]:
    return of_corpus(run.dataset.corpus, run.labels) if run else {}


def expressions(looks: Mapping[str, Look]) -> dict[str, np.ndarray]:
    return {label: look.pose for label, look in looks.items()}


def save(corpus: Corpus, label: object, place: object, values: object) -> Look:
    """With neither a place nor values, the label goes back to Undertone's own look."""
    if (
        not isinstance(label, str)
        or not (label := canonical_label(label)).isprintable()
        or not label
    ):
        raise InputError("A pose needs a label.")
    is_place = isinstance(place, list) and len(place) == 3
    if place is not None and not (
        is_place and all(isinstance(v, int | float) and -1 <= v <= 1 for v in place)  # type: ignore[attr-defined]
    ):
        raise InputError("A place is three numbers from −1 to 1.")
    if values is not None:
        if not isinstance(values, dict):
            raise InputError("A pose gives a value for each FAP's name.")
        faps.pose_from(values)
    corpus.poses.update_or_create(label=label, defaults={"place": place, "faps": values})
    return of_corpus(corpus, [label])[label]
