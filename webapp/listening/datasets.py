"""From votes to a frozen dataset."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import KW_ONLY, asdict, dataclass
from functools import cached_property

from django.db import transaction
from django.db.models import Max, Sum

from ml.consensus.rules import NO_INTENDED, NO_VOTES, Decision, Rule, apply_rule
from ml.consensus.votes import Tally
from ml.errors import InputError
from webapp.common.budget import expect
from webapp.common.statements import insert_instances
from webapp.corpora import clips
from webapp.corpora.models import Corpus
from webapp.listening import statistics
from webapp.listening.ballots import Ballots, ballots_in, votes_in
from webapp.listening.models import Dataset, DatasetRow, Item, Kind, LabelSource, ModelLabel, Study


@dataclass(frozen=True)
class Preview:
    ballots: Ballots
    outcomes: dict[int, tuple[Decision, Tally]]  # by clip id
    unfinished: int  # kept clips that are still waiting for votes
    by_model: set[int]  # the clips whose label is a model's

    @cached_property
    def labels(self) -> dict[str, int]:
        kept = Counter(decision.label for decision, _ in self.outcomes.values() if decision.label)
        return dict(sorted(kept.items()))

    @cached_property
    def dropped(self) -> dict[str, int]:
        reasons = (decision.reason for decision, _ in self.outcomes.values() if not decision.label)
        return dict(Counter(reasons).most_common())


def studies_of(corpus: Corpus, study_id: int | None) -> list[Study]:
    """One study, or all of them."""
    studies = list(
        corpus.studies.filter(pk=study_id) if study_id else corpus.studies.order_by("pk")
    )
    if study_id and not studies:
        raise InputError(f"“{corpus}” has no study {study_id}.")
    return studies


@dataclass(frozen=True)
class Recipe:
    """What a dataset is made from."""

    corpus: Corpus
    rule: Rule
    studies: Sequence[Study]
    _: KW_ONLY
    blind_only: bool = False
    with_model_labels: bool = False  # for clips that have no other


def preview(recipe: Recipe) -> Preview:
    corpus, rule, studies = recipe.corpus, recipe.rule, recipe.studies
    expect("Applying the rule", reads=votes_in(studies) + 3 * corpus.clips.count())
    ballots = ballots_in(studies, blind_only=recipe.blind_only)
    outcomes = apply_rule(
        rule, ballots, dict(corpus.clips.order_by("path", "pk").values_list("pk", "label"))
    )
    checks = Item.objects.filter(study__in=studies, kind__in=[Kind.PRACTICE, Kind.GOLD])
    for clip in checks.values_list("clip", flat=True):
        if outcomes[clip][0].reason == NO_VOTES:
            outcomes[clip] = (Decision(reason="A practice or gold clip"), outcomes[clip][1])
    by_model = set()
    guesses = ModelLabel.objects.filter(clip__corpus=corpus).values_list("clip", "label")
    for clip, label in guesses if recipe.with_model_labels else ():
        if outcomes[clip][0].reason in (NO_VOTES, NO_INTENDED):
            outcomes[clip] = (Decision(label), outcomes[clip][1])
            by_model.add(clip)
    waiting: set[int] = set()
    for study in studies if rule.name != "intended" else ():
        begun = study.items.filter(votes__range=(1, study.votes_per_clip - 1), is_stopped=False)
        waiting.update(begun.values_list("clip", flat=True))
    unfinished = sum(bool(outcomes[clip][0].label) for clip in waiting)
    return Preview(ballots, outcomes, unfinished, by_model)


def freeze(recipe: Recipe) -> Dataset:
    corpus, rule, studies = recipe.corpus, recipe.rule, recipe.studies
    expect("Freezing the dataset", reads=votes_in(studies), writes=corpus.clips.count())
    chosen = preview(recipe)
    if not chosen.labels:
        reasons = "; ".join(
            f"{reason.lower()}: {count}" for reason, count in chosen.dropped.items()
        )
        raise InputError(f"The rule “{rule}” keeps no clip ({reasons or 'the corpus is empty'}).")
    stopped = set(
        Item.objects.filter(study__in=studies, is_stopped=True).values_list("clip", flat=True)
    )
    before_review, rows = _labels_before_review(studies), []
    for clip in corpus.clips.order_by("path", "pk"):
        decision, tally = chosen.outcomes.get(clip.pk, (Decision(), Tally()))
        if not decision.label:
            continue
        copied = {
            name: getattr(clip, name) for name in ("path", "audio_id", *clips.METADATA_FIELDS)
        }
        row = DatasetRow(
            **copied | {"label": decision.label},
            clip=clip,
            intended=clip.label,
            label_source=LabelSource.LISTENERS,
            shares=tally.shares,
            is_truncated=clip.pk in stopped,
            cast=chosen.ballots.get(clip.pk, []),
        )
        if clip.pk in chosen.by_model:
            row.label_source = LabelSource.MODEL
        elif not decision.from_listeners:
            row.label_source = LabelSource.INTENDED
        elif clip.pk in before_review:
            row.label_source, row.before_review = LabelSource.REVIEW, before_review[clip.pk]
        rows.append(row)
    tallies = {clip: tally for clip, (_, tally) in chosen.outcomes.items()}
    dataset = Dataset(
        corpus=corpus,
        rule_settings=asdict(rule),
        votes_from="; ".join(study.title for study in studies if study.votes.exists())[:500]
        if chosen.ballots
        else "",
        dropped=chosen.dropped,
        facts={
            "agreement": statistics.agreement_in(studies, tallies),
            "unfinished": chosen.unfinished,
        },
    )
    return store(dataset, rows)


def _labels_before_review(studies: Sequence[Study]) -> dict[int, str]:
    """For each clip with votes in a review: its label before the first of them."""
    before: dict[int, str] = {}
    for study in sorted(studies, key=lambda study: -study.pk):
        if study.reviews:
            rows = study.reviews.rows.filter(clip__in=study.votes.counted().values("clip"))
            before |= {row.clip_id or 0: row.before_review or row.label for row in rows}
    return before


@transaction.atomic
def store(dataset: Dataset, rows: Sequence[DatasetRow]) -> Dataset:
    """Number a new dataset, and save it with its rows and what they add up to."""
    clips.lock(dataset.corpus)
    silent = set(dataset.corpus.clips.filter(audio=None).values_list("pk", flat=True))
    if any(row.audio_id and row.clip_id in silent for row in rows):
        raise InputError("A speaker was withdrawn meanwhile. Freeze again.")
    dataset.number = dataset.corpus.datasets.aggregate(last=Max("number", default=0))["last"] + 1
    dataset.labels = dict(sorted(Counter(row.label for row in rows).items()))
    dataset.seconds = 0
    dataset.facts |= {
        "truncated": sum(row.is_truncated for row in rows),
        "not_blind": sum(not ballot.blind for row in rows for ballot in row.ballots),
        "without_audio": sum(row.audio_id is None for row in rows),
        "reviewed": sum(row.label_source == LabelSource.REVIEW for row in rows),
        "model_labelled": sum(row.label_source == LabelSource.MODEL for row in rows),
        "intended_shares": _intended_shares(rows),
    }
    dataset.save()
    for row in rows:
        row.dataset_id = dataset.pk
    insert_instances(DatasetRow, rows)
    dataset.seconds = dataset.rows.aggregate(total=Sum("audio__seconds", default=0))["total"]
    dataset.save()
    return dataset


def _intended_shares(rows: Sequence[DatasetRow]) -> dict[str, tuple[int, float]]:
    """For each intended label: its clips with votes, and the sum of their shares for it.

    The clips that a model had reviewed are no fair sample, and are left out.
    """
    shares_of = defaultdict(list)
    for row in rows:
        if row.intended and row.shares and not row.before_review:
            shares_of[row.intended].append(row.shares.get(row.intended, 0))
    return {label: (len(shares), sum(shares)) for label, shares in shares_of.items()}


def newest(corpus: Corpus, number: int | None = None) -> Dataset:
    """The dataset with that number, or the newest. With none at all, the intended labels."""
    if number is None:
        return corpus.datasets.last() or freeze(
            Recipe(corpus, Rule("intended"), studies_of(corpus, None))
        )
    if dataset := corpus.datasets.filter(number=number).first():
        return dataset
    raise InputError(f"“{corpus}” has no dataset {number}.")


@dataclass(frozen=True)
class Difference:
    clip_id: int | None
    path: str
    first: str  # its label, or "" where that dataset lacks it
    second: str


def compare(first: Dataset, second: Dataset) -> tuple[int, list[Difference]]:
    """How many clips have the same label in both, and all the others."""
    expect("Comparing the datasets", reads=first.size + second.size)
    columns = ("clip", "path", "label")
    before, after = (
        {
            (clip, "" if clip else path): (path, label)
            for clip, path, label in each.rows.values_list(*columns)
        }
        for each in (first, second)
    )
    both = [
        Difference(key[0], path, before.get(key, ("", ""))[1], after.get(key, ("", ""))[1])
        for key, (path, _) in (before | after).items()
    ]
    different = sorted((each for each in both if each.first != each.second), key=lambda d: d.path)
    return len(both) - len(different), different
