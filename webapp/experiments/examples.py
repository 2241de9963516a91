"""A dataset's rows as the examples that `ml` trains on."""

from collections.abc import Sequence

from django.db.models import QuerySet

from ml.errors import InputError, some
from ml.evaluation.protocols import Example
from webapp.corpora.models import FeatureTable
from webapp.listening.models import Dataset, DatasetRow


def rows_of(dataset: Dataset, labels: Sequence[str]) -> QuerySet[DatasetRow]:
    """Those with audio and one of `labels`, in the order that folds and seeds rely on."""
    return dataset.rows.filter(label__in=labels).exclude(audio=None).order_by("pk")


def examples_of(rows: QuerySet[DatasetRow], table: FeatureTable | None) -> dict[int, Example]:
    """By row id."""
    columns = ("path", "audio", "label", "speaker", "sex", "source", "audio__fingerprint")
    values = table.values if table else {}
    examples = {
        pk: Example(*fields, table=values.get(str(clip)))  # type: ignore[misc]
        for pk, clip, *fields in rows.values_list("pk", "clip", *columns)
    }
    if table and (missing := [each.name for each in examples.values() if each.table is None]):
        raise InputError(f"The feature table has no row for {some(missing)}.")
    return examples
