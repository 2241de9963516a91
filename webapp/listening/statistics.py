"""How a study is going, how far its listeners agree, and how each of them does."""

import statistics
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from django.db.models import Count, F, Q, Sum
from django.db.models.functions import Least

from ml.consensus import agreement
from ml.consensus.votes import Tally
from ml.emotions import Point
from ml.errors import InputError
from webapp.corpora.models import Corpus
from webapp.listening.ballots import Ballots, ballots_in
from webapp.listening.models import Dataset, Item, Kind, Participant, Study, Vote

PAD = ("pleasure", "arousal", "dominance")


def progress(study: Study) -> dict[str, Any]:
    planned = study.votes_per_clip
    totals = study.items.filter(kind=Kind.COUNTED).aggregate(
        clips=Count("pk"),
        cast=Sum(Least("votes", planned), default=0),
        complete=Count("pk", filter=Q(votes__gte=planned) | Q(is_stopped=True)),
        stopped=Count("pk", filter=Q(is_stopped=True)),
        saved=Sum(planned - F("votes"), filter=Q(is_stopped=True), default=0),
    )
    wanted = totals["clips"] * planned
    return totals | {
        "wanted": wanted - totals["saved"],
        "share": (totals["cast"] + totals["saved"]) / max(wanted, 1),
        "saved_share": totals["saved"] / max(wanted, 1),
    }


def measure(
    corpus: Corpus, studies: Sequence[Study], ballots: Ballots
) -> tuple[agreement.Agreement, bool]:
    """Agreement, and whether it rests on audited clips alone.

    Clips that listeners agree on stop soonest, so once any has stopped only the random share that
    never stops gives a fair figure.
    """
    biased: set[int] = set()
    for study in studies:
        if study.items.filter(is_stopped=True).exists():
            biased.update(
                study.items.filter(lot__gte=study.audit_share).values_list("clip", flat=True)
            )
    intended = dict(corpus.clips.values_list("pk", "label"))
    clips = [clip for clip in ballots if clip not in biased]
    tallies = [Tally.of(ballots[clip]) for clip in clips]
    return agreement.measure(tallies, [intended[clip] for clip in clips]), bool(biased)


@dataclass
class ListenerRecord:
    participant: Participant
    votes: int = 0
    gold: int = 0
    gold_right: int = 0
    repeats: int = 0
    repeats_same: int = 0
    median_seconds: float | None = None

    @property
    def gold_accuracy(self) -> float | None:
        return self.gold_right / self.gold if self.gold else None

    @property
    def consistency(self) -> float | None:
        return self.repeats_same / self.repeats if self.repeats else None


def listener_records(study: Study, participants: Sequence[Participant]) -> list[ListenerRecord]:
    records = {participant.pk: ListenerRecord(participant) for participant in participants}
    gold = dict(Item.objects.filter(study=study, kind=Kind.GOLD).values_list("clip", "answer"))
    votes = Vote.objects.filter(participant__in=records, is_current=True).exclude(
        kind=Kind.PRACTICE
    )
    seconds, first_answers, repeats = defaultdict(list), {}, []
    for who, clip, kind, label, ratings, took in votes.values_list(
        "participant", "clip", "kind", "label", "ratings", "seconds"
    ):
        record = records[who]
        record.votes += 1
        if took is not None:
            seconds[who].append(took)
        if kind == Kind.GOLD:
            record.gold += 1
            record.gold_right += label == gold[clip]
        elif kind == Kind.REPEAT:
            repeats.append((who, clip, label, ratings or {}))
        else:
            first_answers[who, clip] = (label, ratings or {})
    for who, clip, label, ratings in repeats:
        if first := first_answers.get((who, clip)):
            # Without labels, an answer is the same if no dimension moved by more than a point.
            same = (
                label == first[0]
                if label
                else all(abs(v - first[1][k]) <= 1 for k, v in ratings.items())
            )
            records[who].repeats += 1
            records[who].repeats_same += same
    for who, values in seconds.items():
        records[who].median_seconds = statistics.median(values)
    return list(records.values())


def rates_pad(study: Study) -> bool:
    return set(PAD) <= {scale["dimension"] for scale in study.scales}


def pad_points(study: Study, dataset: Dataset) -> dict[str, Point]:
    """Each label's mean place in PAD space, by the study's ratings of the dataset's clips."""
    ballots, of_label = ballots_in([study]), defaultdict(list)
    for clip, label in dataset.rows.values_list("clip", "label"):
        means = Tally.of(ballots.get(clip, ())).mean_ratings
        if set(PAD) <= set(means):
            of_label[label].append([means[dimension] for dimension in PAD])
    if not of_label:
        raise InputError(f"“{study}” has no PAD ratings of this dataset's clips.")
    points = {}
    for label, places in of_label.items():
        pleasure, arousal, dominance = map(statistics.fmean, zip(*places, strict=True))
        points[label] = (pleasure, arousal, dominance)
    return points
