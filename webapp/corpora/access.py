"""Look-ups for views. What a user may not see does not exist."""

from typing import TypeVar

from django.db.models import Model, QuerySet
from django.shortcuts import get_object_or_404

from webapp.accounts.models import SignedInRequest
from webapp.corpora.models import Corpus

M = TypeVar("M", bound=Model)


def corpus_or_404(request: SignedInRequest, pk: int, *, as_owner: bool = False) -> Corpus:
    user = request.user
    corpora = Corpus.objects.owned_by(user) if as_owner else Corpus.objects.visible_to(user)
    return get_object_or_404(corpora, pk=pk)


def visible_or_404(
    request: SignedInRequest, among: type[M] | QuerySet[M], pk: int, via: str = "corpus"
) -> M:
    """An object in one of the user's corpora, to which the relation `via` leads."""
    return get_object_or_404(
        among, pk=pk, **{f"{via}__in": Corpus.objects.visible_to(request.user)}
    )
