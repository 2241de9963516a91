"""Studies that a model prompts. Their listeners are as blind as in any other."""

import math
import random
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from django.db import transaction

from ml.consensus.rules import apply_rule
from ml.consensus.votes import Tally
from ml.errors import InputError
from webapp.common.budget import expect
from webapp.corpora.models import Corpus
from webapp.listening import datasets, statistics, studies
from webapp.listening.ballots import ballots_in
from webapp.listening.models import Dataset, Item, LabelSource, Study
from webapp.listening.presets import PRESETS

CONTROLS = 0.25  # random clips for each one that a model chose
FEWEST_CONTROLS = 3


def _new_study(corpus: Corpus, labels: Sequence[str], **fields: object) -> Study:
    """Listeners see its title, which therefore says nothing of its purpose."""
    title = f"Listening round {corpus.studies.count() + 1}"
    named = PRESETS["majority"].fields(corpus) | {"title": title, "labels": sorted(labels)}
    study = Study(corpus=corpus, **named, **fields)
    studies.check(study)
    study.save()
    studies.invite(study=study)
    return study


@transaction.atomic
def open_review(dataset: Dataset, doubted: Collection[int]) -> Study:
    """A study of the clips with these ids, and of random others from `dataset`."""
    expect("Opening the study", reads=dataset.size, writes=len(doubted))
    present = set(
        dataset.rows.exclude(audio=None).exclude(clip=None).values_list("clip", flat=True)
    )
    if not (chosen := present & set(doubted)):
        raise InputError("There is no clip to send to listeners.")
    others = sorted(present - chosen)
    wanted = max(math.ceil(CONTROLS * len(chosen)), FEWEST_CONTROLS)
    controls = set(random.sample(others, min(wanted, len(others))))
    study = _new_study(dataset.corpus, list(dataset.labels), reviews=dataset)
    studies.enqueue(
        study, [Item(clip_id=pk, is_control=pk in controls) for pk in sorted(chosen | controls)]
    )
    return study


@transaction.atomic
def open_least_certain_first(
    corpus: Corpus, labels: Sequence[str], confidence: Mapping[int, float]
) -> Study:
    """A study of the clips in `confidence`. The controls among them take a random place."""
    order = sorted(confidence, key=confidence.__getitem__)
    items = [Item(clip_id=pk, rank=place / len(order)) for place, pk in enumerate(order)]
    for item in random.sample(items, round(len(items) * CONTROLS / (1 + CONTROLS))):
        item.rank, item.is_control = random.random(), True
    study = _new_study(corpus, labels, is_ordered=True)
    studies.enqueue(study, items)
    return study


@dataclass
class Count:
    clips: int = 0
    decided: int = 0
    changed: int = 0


def _verdicts(study: Study) -> dict[int, str]:
    """The label of each clip that has had all the votes it needs, and on which they agree."""
    settled = study.items.filter(turn=None, held=0, votes__gt=0)
    outcomes = apply_rule(
        study.rule, ballots_in([study]), dict(settled.values_list("clip", "clip__label"))
    )
    return {clip: decision.label for clip, (decision, _) in outcomes.items() if decision.label}


def summary(study: Study) -> dict[str, Count]:
    assert study.reviews
    rows = study.reviews.rows.filter(clip__in=study.items.values("clip"))
    before, verdicts = dict(rows.values_list("clip", "label")), _verdicts(study)
    doubted, controls = Count(), Count()
    for clip, is_control in study.items.values_list("clip", "is_control"):
        count = controls if is_control else doubted
        count.clips += 1
        count.decided += clip in verdicts
        count.changed += verdicts.get(clip, before.get(clip)) != before.get(clip)
    return {"Chosen by the model": doubted, "Random controls": controls}


def apply(study: Study) -> Dataset:
    """The reviewed dataset again, with the listeners' labels where they have decided.

    No clip is dropped: a model would look better merely for being rid of its errors.
    """
    if not (base := study.reviews):
        raise InputError(f"“{study}” is not a review of a dataset.")
    expect("Freezing the dataset", writes=2 * base.size)
    if not (verdicts := _verdicts(study)):
        raise InputError(
            f"No clip is decided yet. Each needs {study.votes_per_clip} votes, "
            "a number that the study's Edit page can lower."
        )
    ballots, rows = ballots_in([study]), list(base.rows.order_by("pk"))
    stopped = set(study.items.filter(is_stopped=True).values_list("clip", flat=True))
    for row in rows:
        if row.clip_id is not None and row.clip_id in verdicts:
            if row.label_source != LabelSource.MODEL:
                row.before_review = row.before_review or row.label
            row.label, row.label_source = verdicts[row.clip_id], LabelSource.REVIEW
            row.cast, row.is_truncated = ballots[row.clip_id], row.clip_id in stopped
            row.shares = Tally.of(row.cast).shares
    facts = dict(base.facts)
    if not base.votes_from:
        facts["agreement"] = statistics.agreement_in([study])
    revised = Dataset(
        corpus=base.corpus,
        rule_settings=base.rule_settings,
        votes_from="; ".join(filter(None, [base.votes_from, study.title]))[:500],
        dropped=base.dropped,
        facts=facts,
    )
    return datasets.store(revised, rows)
