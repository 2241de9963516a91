"""A frozen dataset's fields as arrays. They are kept, since every run on it reads the same ones."""

from datetime import datetime
from functools import lru_cache

import numpy as np

from webapp.common.statements import select
from webapp.listening.models import Dataset


def column(dataset: Dataset, field: str) -> np.ndarray:
    """In the order of the rows' ids."""
    # Only a withdrawal changes a row. The date tells apart the datasets of a restored site.
    return _column(dataset.pk, dataset.created, dataset.facts.get("withdrawn", 0), field)


@lru_cache(maxsize=16)
def _column(dataset_id: int, created: datetime, withdrawn: int, field: str) -> np.ndarray:
    rows = select(Dataset(dataset_id).rows.order_by("pk").values_list(field))
    if field == "pk":
        return np.fromiter((pk for (pk,) in rows), int)
    distinct: dict[object, object] = {}  # so that a label is held once, and not once a clip
    return np.fromiter((distinct.setdefault(value, value) for (value,) in rows), object)
