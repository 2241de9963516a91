"""The regions of a long recording, as a person or a table sets them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from django.db import transaction

from ml.audio import MAX_CLIP_SECONDS
from ml.corpora.label_tables import LONGEST_NAME, SEXES
from ml.corpora.layouts import Metadata
from ml.corpora.naming import without_suffix
from ml.corpora.region_tables import read_regions
from ml.emotions import canonical_label
from ml.errors import InputError
from webapp.common.budget import expect
from webapp.corpora import clips
from webapp.corpora.models import Recording

MOST_REGIONS = 10_000
FIELDS = ("label", "speaker", "sex", "text")
Region = dict[str, Any]  # start and end in seconds, FIELDS, and whether it is `cut` already


def new_region(start: float, end: float, known: Metadata) -> Region:
    return {"start": start, "end": end, "cut": False} | {f: getattr(known, f) for f in FIELDS}


def metadata_of(recording: Recording, region: Region) -> Metadata:
    return Metadata(**{name: region.get(name, "") for name in FIELDS}, source=recording.source_name)


def clip_path(recording: Recording, region: Region) -> str:
    stem = without_suffix(recording.name)
    return f"{stem}/{stem}_{region['start']:08.2f}-{region['end']:08.2f}.wav"


def save(*, recording: Recording, regions: Sequence[Any]) -> None:
    """Replace the regions that are not cut yet."""
    if recording.job and recording.job.is_active:
        raise InputError("The recording is being worked on. Try again in a moment.")
    _check_count(regions)
    kept = [region for region in recording.regions if region["cut"]]
    try:
        for region in regions:
            start, end = round(float(region["start"]), 2), round(float(region["end"]), 2)
            if not 0 <= start < end <= recording.seconds + 0.05:
                raise InputError("A region lies outside the recording.")
            known = Metadata(
                canonical_label(region["label"]),
                region["speaker"].strip()[:LONGEST_NAME],
                SEXES.get(region.get("sex", ""), ""),
                region.get("text", "").strip(),
            )
            kept.append(new_region(start, end, known))
    except InputError:
        raise
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        raise InputError("Each region needs a start, an end, a label and a speaker.") from error
    recording.regions = sorted(kept, key=lambda region: region["start"])
    recording.save(update_fields=["regions"])


def _check_count(regions: Sequence[Any]) -> None:
    if len(regions) > MOST_REGIONS:
        raise InputError(f"A recording can have {MOST_REGIONS:,} regions at most.")


@transaction.atomic
def apply_table(*, recording: Recording, content: bytes) -> dict[str, Any]:
    """A cut clip takes what is said by the row that covers over half of it. The rows that share no
    time with a cut take the place of the other regions.

    Returns how many `clips` and new `regions` that makes, and the `unused_columns`.
    """
    rows, unused = read_regions(content, recording.name, recording.seconds)
    _check_count(rows)
    expect("Applying the table", writes=len(rows) + recording.corpus.clips.count())
    clips.lock(recording.corpus)
    # By their names, since a table may have given them another source.
    others = recording.corpus.recordings.exclude(pk=recording.pk).only("name")
    own = recording.corpus.clips.exclude(source__in=[each.source_name for each in others])
    clip_at = dict(own.values_list("path", "pk"))
    starts, ends = np.array([(row.start, row.end) for row in rows]).T
    is_free, known = np.ones(len(rows), bool), {}
    for region in recording.regions:
        if clip := clip_at.get(clip_path(recording, region)):
            shared = np.minimum(ends, region["end"]) - np.maximum(starts, region["start"])
            is_free &= shared <= 0
            if shared.max() > (region["end"] - region["start"]) / 2:
                known[clip] = rows[shared.argmax()].metadata
    clips.describe(recording.corpus, known)
    fresh = [rows[index] for index in np.flatnonzero(is_free)]
    save(recording=recording, regions=[new_region(r.start, r.end, r.metadata) for r in fresh])
    lengths = (round(row.end - row.start, 2) for row in fresh)
    recording.longest_clip = min(max([recording.longest_clip, *lengths]), MAX_CLIP_SECONDS)
    recording.save(update_fields=["longest_clip"])
    return {"clips": len(known), "regions": len(fresh), "unused_columns": unused}
