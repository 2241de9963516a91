"""Letting people go, while their votes stay."""

from django.db import transaction
from django.db.models import QuerySet

from ml.errors import InputError
from webapp.accounts.models import User
from webapp.corpora.models import Role
from webapp.listening.models import Participant


def _unname(seats: QuerySet[Participant]) -> None:
    """They keep one number between them, so pooled studies still count the person once."""
    if ids := list(seats.order_by("pk").values_list("pk", flat=True)):
        Participant.objects.filter(pk__in=ids).update(
            user=None, name=f"Anonymous {ids[0]}", same_as=ids[0], completion_code=""
        )


@transaction.atomic
def anonymise(participant: Participant) -> None:
    """In all of the corpus's studies. An account that served for nothing else goes too."""
    corpus, user = participant.study.corpus, participant.user
    seats = Participant.objects.filter(study__corpus=corpus)
    if not user:
        if not participant.same_as:
            _unname(seats.filter(pk=participant.pk))
        return
    _unname(seats.filter(user=user))
    user.memberships.filter(corpus=corpus, role=Role.LISTENER).delete()
    has_other_uses = user.memberships.exists() or Participant.objects.filter(user=user).exists()
    if not (user.is_researcher or has_other_uses):
        user.delete()


@transaction.atomic
def delete_account(user: User) -> None:
    """A corpus that loses its last owner belongs to the site's admins."""
    admins = User.objects.select_for_update().filter(is_superuser=True)
    if list(admins) == [user]:
        raise InputError("That is the only site admin. Make somebody else one first.")
    seats = Participant.objects.filter(user=user)
    for corpus in set(seats.values_list("study__corpus", flat=True)):
        _unname(seats.filter(study__corpus=corpus))
    user.delete()
