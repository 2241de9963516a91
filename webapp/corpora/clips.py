"""Adding clips to a corpus, finding them and changing them."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from django.db import transaction
from django.db.models import Count, Q, QuerySet

from ml.corpora import clip_tables
from ml.corpora.label_tables import match_rows, read_label_table
from ml.corpora.layouts import Metadata
from ml.corpora.naming import ClipFinder, base_name
from ml.corpora.scanning import AudioFacts
from ml.tables import write_csv
from webapp.common.budget import expect
from webapp.corpora import audio_store, erasing, overview
from webapp.corpora.models import Clip, Corpus, FeatureTable, Overview

METADATA_FIELDS = list(vars(Metadata()))


@dataclass(frozen=True)
class NewClip:
    path: str
    facts: AudioFacts
    metadata: Metadata
    stated: Metadata | None = None  # the part of it that the user's own table gave


def finder_for(clips: QuerySet[Any]) -> ClipFinder[int]:
    expect("Matching the names", reads=4 * clips.count())
    return ClipFinder(clips.values_list("pk", "path"))


def lock(corpus: Corpus) -> None:
    """Until the transaction ends, nobody else adds to this corpus."""
    Corpus.objects.select_for_update(no_key=True).get(pk=corpus.pk)


@transaction.atomic
def add_clips(corpus: Corpus, arrivals: Sequence[NewClip]) -> dict[str, Any]:
    """The same bytes under the same base name are one clip, in whatever folder.

    A clip that is there already gains what it lacked, and changes only as the user's table says,
    so importing again undoes no edit.
    """
    lock(corpus)
    audio_store.record(arrival.facts for arrival in arrivals)
    erasing.check_still_stored([arrival.facts.sha256 for arrival in arrivals])
    present = {(clip.name, clip.audio_id): clip for clip in corpus.clips.exclude(audio=None)}
    silent = corpus.clips.filter(audio=None).in_bulk()
    awaiting_audio = ClipFinder((pk, clip.path) for pk, clip in silent.items())
    imported, changed, repeated = [], [], []
    for arrival in arrivals:
        key = (base_name(arrival.path), arrival.facts.sha256)
        if clip := present.get(key):
            repeated.append(arrival.path)
            before = dict(vars(clip))
        else:
            clip = silent.pop(awaiting_audio.find(arrival.path), None) or Clip(corpus=corpus)
            before = dict(vars(clip))
            clip.path, clip.audio_id = arrival.path, arrival.facts.sha256
            imported.append(present.setdefault(key, clip))
        for name, value in arrival.metadata.known().items():
            setattr(clip, name, getattr(clip, name) or value)
        vars(clip).update(arrival.stated.known() if arrival.stated else {})
        if clip.pk and vars(clip) != before:
            changed.append(clip)
    Clip.objects.bulk_create([clip for clip in imported if not clip.pk], batch_size=1000)
    _save_all(changed)
    twins = (
        overview.duplicates(corpus) if overview.refresh(corpus).duplicates else Clip.objects.none()
    )
    return {
        "imported": len(imported),
        "repeated": repeated,
        "labels": dict(sorted(Counter(clip.label for clip in imported if clip.label).items())),
        "speakers": len({clip.speaker for clip in imported if clip.speaker}),
        "duplicates": list(twins.order_by("path").values_list("path", flat=True)),
    }


def _save_all(changed: Sequence[Clip]) -> None:
    # An upsert, because bulk_update's CASE expressions take minutes on a large corpus.
    Clip.objects.bulk_create(
        list({clip.pk: clip for clip in changed}.values()),
        batch_size=1000,
        update_conflicts=True,
        unique_fields=["id"],
        update_fields=["path", "audio", *METADATA_FIELDS],
    )


def overview_of(corpus: Corpus) -> Overview:
    if stored := Overview.objects.filter(corpus=corpus).first():
        return stored
    with transaction.atomic():
        lock(corpus)
        return overview.refresh(corpus)


def search(corpus: Corpus, query: Mapping[str, Any]) -> QuerySet[Clip]:
    """`q` is sought in paths, texts and speakers. A filter's "-" means "unknown"."""
    flagged = {
        "duplicate": overview.duplicates(corpus),
        "clipped": overview.clipped(corpus),
        "no audio": corpus.clips.filter(audio=None),
    }
    found = flagged.get(query.get("flag", ""), corpus.clips.all())
    for word in query.get("q", "").split()[:10]:
        found = found.filter(
            Q(path__icontains=word) | Q(text__icontains=word) | Q(speaker__icontains=word)
        )
    for name in ("label", "speaker", "sex"):
        if value := query.get(name):
            found = found.filter(**{name: "" if value == "-" else value})
    return found


def change(chosen: QuerySet[Clip], field: str, value: str) -> int:
    expect("Changing the clips", reads=2 * chosen.count())
    return chosen.update(**{field: value})


def as_table(chosen: QuerySet[Clip]) -> str:
    """In the form that `apply_label_table` reads."""
    expect("Writing the table", reads=2 * chosen.count())
    rows = chosen.order_by("path", "pk").values_list("path", *METADATA_FIELDS)
    return write_csv(["file", "label", "speaker", "sex", "text", "recording"], rows)


def counts_by(clips: QuerySet[Any], name: str) -> dict[str, int]:
    return dict(clips.order_by(name).values_list(name).annotate(Count("pk")))


@transaction.atomic
def apply_label_table(*, corpus: Corpus, content: bytes) -> dict[str, Any]:
    """How many `clips` it describes, its `unmatched` names, and its `unused_columns`."""
    expect("Applying the table", writes=corpus.clips.count())
    table = read_label_table(content)
    lock(corpus)
    matched, unmatched = match_rows(table.rows, finder_for(corpus.clips.all()))
    describe(corpus, matched)
    names = [row.file for row in unmatched]
    return {"clips": len(matched), "unmatched": names, "unused_columns": table.unused}


def describe(corpus: Corpus, known: Mapping[int, Metadata]) -> None:
    """Set what is known of the clips with these ids. The caller holds the corpus's lock."""
    changed = [clip for clip in corpus.clips.all() if clip.pk in known]
    for clip in changed:
        vars(clip).update(known[clip.pk].known())
    _save_all(changed)


def attach_feature_table(*, corpus: Corpus, name: str, content: bytes) -> FeatureTable:
    columns, values = clip_tables.read_features(content, finder_for(corpus.clips.all()))
    return corpus.feature_tables.create(
        name=name[:255], columns=columns, clips=len(values), values=values
    )
