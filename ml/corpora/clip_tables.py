"""Tables with a row per clip that a run reads: folds, and features from another modality."""

from collections.abc import Iterator

from ml.corpora.naming import ClipFinder, Key
from ml.errors import InputError
from ml.tables import CLIP_HEADINGS, NO_VALUE, NUMBER, Row, Table, read_table

CLIP_COLUMN = {"clip": CLIP_HEADINGS}
MOST_FEATURES = 5000
# A table often repeats what is known of the clip. As a feature, a label would be a leak.
NOT_FEATURES = {"clip", *CLIP_HEADINGS, "label", "emotion", "class", "category", "target"}
NOT_FEATURES |= {"speaker", "actor", "sex", "gender", "text", "fold", "test_fold", "id", "index"}


def read_folds(content: bytes, finder: ClipFinder[Key]) -> dict[Key, str]:
    """Each clip's test fold. Rows about other clips are ignored."""
    table = read_table(content, CLIP_COLUMN | {"test_fold": ("test fold", "fold")})
    folds: dict[Key, str] = {}
    for key, row in _rows_by_clip(table, finder):
        fold = "" if row["test_fold"].lower() in NO_VALUE else row["test_fold"].lower()[:40]
        if NUMBER.fullmatch(fold) or fold.startswith("#"):  # the latter: a spreadsheet's error
            fold = f"{row.number('test_fold'):g}"
        if folds.setdefault(key, fold) != fold:
            raise row.error(f"“{row['clip']}” is in two test folds")
    return folds


def read_features(
    content: bytes, finder: ClipFinder[Key]
) -> tuple[list[str], dict[Key, list[float]]]:
    """The feature columns' names, and each clip's values."""
    table = read_table(content, CLIP_COLUMN)
    columns = [column for column in table.columns if column not in NOT_FEATURES]
    columns = [column for column in columns if not table.is_remarks(column)]
    if not 0 < len(columns) <= MOST_FEATURES:
        raise InputError(f"The table needs from 1 to {MOST_FEATURES:,} columns of numbers.")
    values: dict[Key, list[float]] = {}
    for key, row in _rows_by_clip(table, finder):
        numbers = [row.number(column) for column in columns]
        if values.setdefault(key, numbers) != numbers:
            raise row.error(f"“{row['clip']}” has a second, different row; give one row per clip")
    return columns, values


def _rows_by_clip(table: Table, finder: ClipFinder[Key]) -> Iterator[tuple[Key, Row]]:
    matched = False
    for row in table.rows:
        if (key := finder.find(row["clip"])) is not None:
            matched = True
            yield key, row
    if not matched:
        raise InputError("No row of the table names one of these clips.")
