"""Taking back clips that were imported by mistake."""

from django.db import transaction
from django.db.models import Exists, OuterRef, QuerySet

from webapp.corpora.clips import lock
from webapp.corpora.models import Clip, Corpus
from webapp.listening.models import Assignment, DatasetRow, Vote


@transaction.atomic
def remove_unused(corpus: Corpus, chosen: QuerySet[Clip]) -> int:
    """Remove those of `chosen` that no listener has had and no dataset holds, and count them."""
    lock(corpus)
    unused = chosen.filter(
        ~Exists(Vote.objects.filter(clip=OuterRef("pk"))),
        ~Exists(Assignment.objects.filter(item__clip=OuterRef("pk"))),
        ~Exists(DatasetRow.objects.filter(clip=OuterRef("pk"))),
    )
    return unused.delete()[1].get(Clip._meta.label, 0)
