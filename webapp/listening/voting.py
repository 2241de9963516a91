"""A listener's answers. Sending one twice, or late, never makes two votes or loses one."""

import uuid
from dataclasses import dataclass, field
from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from ml.consensus.votes import Tally
from ml.errors import InputError
from webapp.accounts.models import User
from webapp.common.statements import update
from webapp.listening import queue, studies, turn_queries
from webapp.listening.ballots import ballots_of
from webapp.listening.models import Assignment, Item, Kind, Outcome, Participant, Study, Vote
from webapp.listening.scales import by_dimension

UNANSWERED = (Outcome.OPEN, Outcome.LAPSED)
LONGEST_ANSWER = 3600.0  # seconds


@dataclass(frozen=True)
class Answer:
    token: uuid.UUID
    revision: int
    outcome: str  # a vote, a skip, or a report that the clip is broken
    label: str = ""
    natural: bool | None = None
    gives_away: bool = False
    ratings: list[int] = field(default_factory=list)
    seconds: float | None = None

    @classmethod
    def from_json(cls, sent: Any) -> "Answer":
        try:
            answer = cls(**sent | {"token": uuid.UUID(sent["token"])})
            well_formed = (
                type(answer.revision) is int
                and answer.outcome in (Outcome.VOTE, Outcome.SKIP, Outcome.BROKEN, "undo")
                and type(answer.label) is str
                and type(answer.gives_away) is bool
                and type(answer.natural) in (bool, type(None))
                and type(answer.ratings) is list
                and all(type(rating) is int for rating in answer.ratings)
                and (answer.seconds is None or answer.seconds >= 0)
            )
        except (TypeError, KeyError, ValueError, AttributeError):
            well_formed = False
        if not well_formed:
            raise InputError("That is not an answer that this page sends.")
        return answer

    def check(self, study: Study) -> None:
        if self.label not in (study.answers or [""]):
            raise InputError("Choose one of the study's labels.")
        if (self.natural is not None) != study.asks_naturalness:
            raise InputError("Say whether the clip sounds natural, if and only if the study asks.")
        scales = study.rating_scales
        if len(self.ratings) != len(scales) or any(
            rating not in scale.points for rating, scale in zip(self.ratings, scales, strict=True)
        ):
            raise InputError("Choose a point on every scale.")


def seats_of(user: User) -> QuerySet[Participant]:
    """The studies that `user` takes part in. Leaving the corpus ends them all."""
    seats = Participant.objects.filter(user=user).select_related("study")
    if user.is_superuser:
        return seats
    return seats.filter(study__corpus__memberships__user=user)


def take_turn(
    *, user: User, study_id: int, answer: Answer | None
) -> tuple[Participant, list[Assignment]]:
    """Record `answer`, if there is one, and return the clips that the listener now has in hand."""
    queue.release_abandoned()
    with transaction.atomic():
        participant = turn_queries.locked_seat(user, study_id)
        if answer:
            assignment = turn_queries.locked_assignment(participant, answer.token)
            if answer.revision == assignment.revision:
                act = _undo if answer.outcome == "undo" else _record
                act(participant, assignment, answer, user)
        hand = queue.deal(participant)
    studies.refit_priors(participant.study)
    return participant, hand


def _record(participant: Participant, assignment: Assignment, answer: Answer, user: User) -> None:
    if assignment.outcome not in UNANSWERED:
        return
    study, voted = participant.study, answer.outcome == Outcome.VOTE
    item = turn_queries.locked_item(assignment.item_id)
    kind = assignment.kind
    if kind == Kind.COUNTED and assignment.outcome == Outcome.OPEN:
        item.held -= 1
    elif kind == Kind.COUNTED and not item.has_room(study):
        kind = Kind.SURPLUS
    if voted:
        answer.check(study)
        if not assignment.was_fetched:
            raise InputError("Listen to the clip before you vote.")
        Vote.objects.create(
            study=study,
            clip_id=item.clip_id,
            participant=participant,
            kind=kind if study.is_open or kind != Kind.COUNTED else Kind.SURPLUS,
            is_blind=is_still_blind(participant, user),
            label=answer.label,
            natural=answer.natural,
            gives_away=answer.gives_away and study.asks_giveaway,
            ratings=by_dimension(study.rating_scales, answer.ratings) or None,
            scale_answers=answer.ratings or None,
            seconds=answer.seconds and min(answer.seconds, LONGEST_ANSWER),
        )
        _count_answer(participant, assignment, +1)
    if kind == Kind.COUNTED:
        item.votes += voted and study.is_open and not participant.is_excluded
        _settle(item, participant)
    assignment.outcome, assignment.expires = answer.outcome, None
    update(assignment, "outcome", "expires")


def _undo(participant: Participant, assignment: Assignment, answer: Answer, user: User) -> None:
    """The vote stays on record, no longer current, and the clip is the listener's again."""
    study = participant.study
    if assignment.outcome in UNANSWERED or not study.is_open:
        return
    item = turn_queries.locked_item(assignment.item_id)
    is_counted = assignment.kind == Kind.COUNTED
    kinds = [Kind.COUNTED, Kind.SURPLUS] if is_counted else [assignment.kind]
    votes = participant.votes.filter(clip_id=item.clip_id, kind__in=kinds, is_current=True)
    item.votes -= votes.counted().count()
    if votes.update(is_current=False):
        _count_answer(participant, assignment, -1)
    # After a skip, the place may have gone to somebody else. A new vote is then a late one.
    keeps_place = not is_counted or item.has_room(study)
    if is_counted:
        item.held += keeps_place
        _settle(item, participant)
    assignment.outcome = Outcome.OPEN if keeps_place else Outcome.LAPSED
    assignment.expires = timezone.now() + queue.LEASE if keeps_place else None
    assignment.revision += 1
    assignment.save()


def _count_answer(participant: Participant, assignment: Assignment, change: int) -> None:
    if assignment.kind != Kind.PRACTICE:
        participant.answered += change
        update(participant, "answered")


def _settle(item: Item, participant: Participant) -> None:
    study = participant.study
    if study.stopper:
        ballots = ballots_of(study.votes.filter(clip_id=item.clip_id)).get(item.clip_id, ())
        item.is_stopped = studies.should_stop(study, item, Tally.of(ballots), item.clip.label)
    queue.save_counters(item, participant)


def is_still_blind(participant: Participant, user: User) -> bool:
    if participant.is_blind and turn_queries.is_researcher(user, participant.study.corpus_id):
        participant.is_blind = False
        participant.save(update_fields=["is_blind"])
    return participant.is_blind


def finish(participant: Participant) -> str:
    """The completion code of a listener who has nothing left, if they have earned one."""
    if not participant.answered:
        return ""
    if not participant.finished:
        participant.finished = timezone.now()
        participant.save(update_fields=["finished"])
    return participant.completion_code
