"""A dataset's rows as the examples that `ml` trains on."""

from collections.abc import Sequence
from dataclasses import replace

from django.db.models import QuerySet

from ml.errors import InputError, some
from ml.evaluation.protocols import Example
from webapp.corpora.models import FeatureTable
from webapp.listening.models import Dataset, DatasetRow, LabelSource


def rows_of(dataset: Dataset, labels: Sequence[str]) -> QuerySet[DatasetRow]:
    """Those with audio and one of `labels`, in the order that folds and seeds rely on."""
    return dataset.rows.filter(label__in=labels).exclude(audio=None).order_by("pk")


def examples_of(
    dataset: Dataset,
    labels: Sequence[str],
    table: FeatureTable | None,
    trained_on: Dataset | None,
    *,
    part_recordings: bool,
) -> dict[int, Example]:
    """By row id: first those of `trained_on`, if there is one."""
    examples = _examples(rows_of(trained_on, labels), None) if trained_on else {}
    if trained_on and trained_on.corpus_id != dataset.corpus_id:
        # Each corpus names its own speakers and recordings.
        examples = {
            pk: replace(
                each,
                speaker=each.speaker and f"{trained_on.corpus_id}: {each.speaker}",
                recording=each.recording and f"{trained_on.corpus_id}: {each.recording}",
            )
            for pk, each in examples.items()
        }
    examples |= _examples(rows_of(dataset, labels), table)
    if part_recordings:
        return {pk: replace(each, recording="") for pk, each in examples.items()}
    return examples


def model_labelled(dataset: Dataset) -> set[int]:
    """The ids of the rows that are held out with their fold, but never scored."""
    if not dataset.facts.get("model_labelled"):
        return set()
    return set(dataset.rows.filter(label_source=LabelSource.MODEL).values_list("pk", flat=True))


def _examples(rows: QuerySet[DatasetRow], table: FeatureTable | None) -> dict[int, Example]:
    columns = ("path", "audio", "label", "speaker", "sex", "source", "audio__fingerprint")
    values = table.values if table else {}
    examples = {
        pk: Example(*fields, table=values.get(str(clip)), shares=shares)  # type: ignore[misc]
        for pk, clip, shares, *fields in rows.values_list("pk", "clip", "shares", *columns)
    }
    if table and (missing := [each.name for each in examples.values() if each.table is None]):
        raise InputError(f"The feature table has no row for {some(missing)}.")
    return examples
