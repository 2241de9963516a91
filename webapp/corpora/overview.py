"""What a corpus's sound adds up to. It is stored, since the sums read a row for every clip."""

from typing import Any

from django.db.models import Count, F, Q, QuerySet, Sum
from django.db.models.functions import Floor, Least

from webapp.corpora.models import Audio, Clip, Corpus, Overview

CLIPPED = 0.001  # the share of samples at full scale from which a clip is flagged
LONGEST_BIN = 8  # seconds


def duplicates(corpus: Corpus) -> QuerySet[Clip]:
    """Clips whose sound stands in the corpus under another name too."""
    # Two quick passes over indexes first, so that only a few clips are joined to their audio.
    same_bytes = _repeated(corpus.clips.exclude(audio=None), "audio")
    same_sound = Audio.objects.filter(fingerprint__in=_repeated(Audio.objects.all(), "fingerprint"))
    likely = corpus.clips.filter(Q(audio__in=same_bytes) | Q(audio__in=same_sound))
    return likely.filter(audio__fingerprint__in=_repeated(likely, "audio__fingerprint"))


def _repeated(rows: QuerySet[Any], field: str) -> QuerySet[Any]:
    return rows.values(field).annotate(copies=Count("*")).filter(copies__gt=1).values(field)


def clipped(corpus: Corpus) -> QuerySet[Clip]:
    return corpus.clips.filter(audio__clipped__gte=CLIPPED)


def refresh(corpus: Corpus) -> Overview:
    """Whoever gives a corpus audio or takes some away calls it, and holds the corpus's lock."""
    second = Least(Floor(F("audio__seconds")), float(LONGEST_BIN))
    bins = corpus.clips.exclude(audio=None).values_list(second).order_by(second)
    totals = list(bins.annotate(Count("pk"), Sum("audio__seconds")))
    fields: dict[str, Any] = {
        "seconds": sum(seconds for *_, seconds in totals),
        "durations": [(_name(int(start)), count) for start, count, _ in totals],
        "duplicates": duplicates(corpus).count(),
        "clipped": clipped(corpus).count(),
    }
    return Overview.objects.update_or_create(fields, corpus=corpus)[0]


def _name(start: int) -> str:
    return f"{start}–{start + 1} s" if start < LONGEST_BIN else f"{start} s +"
