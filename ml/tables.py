"""Tables as people save them: CSV with any usual separator and encoding, or a spreadsheet."""

import csv
import io
import itertools
import math
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from ml.errors import InputError, some
from ml.spreadsheets import read_sheets
from ml.text import decode_text

MAX_TABLE_BYTES = 256 << 20
MAX_CELLS = 20_000_000
HEADER_WITHIN = 30  # rows: a title and notes may stand above it
SEPARATORS = ",;\t|"
GUARDED = {f"'{start}" for start in "=+-@"}  # how `write_csv` keeps text from being a formula

NO_VALUE = {"", "-", "–", "?", "n/a", "na", "#n/a", "nan", "null", "unknown"}
NUMBER = re.compile(r"[-−+]?[\d.,]*\d(e[-+]?\d+)?", re.IGNORECASE)

CLIP_HEADINGS = ("clip", "file", "filename", "file name", "path", "file path", "audio", "wav")
LABEL_HEADINGS = ("label", "emotion", "class", "category")

Columns = Mapping[str, Sequence[str]]  # our name for a column, and the headings that mean it


@dataclass(frozen=True)
class Row:
    line: int
    cells: dict[str, str]

    def __getitem__(self, column: str) -> str:
        return self.cells.get(column, "")

    def number(self, column: str) -> float:
        """With a decimal point or a decimal comma."""
        text = unicodedata.normalize("NFKC", self[column]).replace("−", "-").removesuffix("%")
        try:
            value = float(text.replace(",", "."))
        except ValueError:
            value = math.nan
        if not math.isfinite(value):
            raise self.error(f"“{self[column]}” under {column} is not a number")
        return value

    def error(self, problem: str) -> InputError:
        return InputError(f"Line {self.line}: {problem}.")


@dataclass(frozen=True)
class Table:
    columns: list[str]  # by our names where they are known, and otherwise in lower case
    rows: list[Row]

    def is_remarks(self, column: str) -> bool:
        """Whether the column holds words and never a number."""
        filled = [row[column] for row in self.rows if row[column].lower() not in NO_VALUE]
        return bool(filled) and not any(NUMBER.fullmatch(cell) for cell in filled)


def read_table(content: bytes, required: Columns, optional: Columns | None = None) -> Table:
    """The table under the first row that has a heading for every `required` column."""
    if len(content) > MAX_TABLE_BYTES:
        raise InputError(f"The table is over the limit of {MAX_TABLE_BYTES >> 20} MiB.")
    readings = _sheets(content) if content.startswith((b"PK\3\4", b"\xd0\xcf")) else _texts(content)
    found, seen = [], []
    for rows in readings:
        try:
            for line, cells in itertools.islice(rows, HEADER_WITHIN):
                columns = _name_columns(cells, {**required, **(optional or {})})
                if set(required) <= set(columns):
                    found.append((sum(map(bool, columns)), line, columns, cells, rows))
                    break
                seen.append(list(filter(None, cells)))
        except InputError:
            continue  # read with the wrong separator
    if not found:
        widest = max(seen, key=len, default=[])
        has = f"Its headings seem to be {some(cell[:30] for cell in widest)}." if widest else ""
        wanted = " and ".join(f"“{name}”" for name in required)
        raise InputError(f"The table needs a header with {wanted}. {has or 'It is empty.'}")
    _, _, columns, header, rows = max(found, key=lambda reading: (reading[0], -reading[1]))
    if twice := [name for name in dict.fromkeys(columns) if name and columns.count(name) > 1]:
        raise InputError(f"The table has two columns named “{twice[0]}”.")
    return Table(list(filter(None, columns)), list(_body(rows, columns, header)))


Rows = Iterator[tuple[int, list[str]]]


def _body(rows: Rows, columns: list[str], header: list[str]) -> Iterator[Row]:
    for line, cells in rows:
        if line * len(columns) > MAX_CELLS:
            raise InputError(f"The table is over the limit of {MAX_CELLS:,} cells.")
        if any(cells[len(columns) :]):
            raise InputError(f"Line {line} has more cells than the header. Is a quote missing?")
        if cells != header:  # joined files repeat it
            unguarded = [cell[1:] if cell[:2] in GUARDED else cell for cell in cells]
            yield Row(line, dict(zip(columns, unguarded, strict=False)))


def _name_columns(cells: Sequence[str], known: Columns) -> list[str]:
    def plain(heading: str) -> str:
        return re.sub(r"[\W_]+", "", heading.lower())

    columns, headings = [cell.lower() for cell in cells], [plain(cell) for cell in cells]
    for name, synonyms in known.items():
        # The first synonym present wins, so "emotion" beside "label" is just another column.
        if present := next((plain(word) for word in synonyms if plain(word) in headings), None):
            columns = [name if a == present else b for a, b in zip(headings, columns, strict=True)]
    return columns


def _tidy(numbered: Iterable[tuple[int, Iterable[str]]]) -> Rows:
    for line, cells in numbered:
        if any(
            stripped := [cell.replace("\xa0", " ").strip().strip("\ufeff\u200b") for cell in cells]
        ):
            yield line, stripped


def _texts(content: bytes) -> Iterator[Rows]:
    text = decode_text(content)
    if "\0" in text:
        raise InputError("The file is neither a CSV table nor a spreadsheet.")
    text = unicodedata.normalize("NFC", text)

    def rows(separator: str) -> Iterator[tuple[int, list[str]]]:
        lines = io.StringIO(text, newline=None)
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
        try:
            for cells in reader:
                yield reader.line_num, cells
        except csv.Error as error:
            raise InputError(f"Line {reader.line_num} is not valid CSV: {error}.") from error

    return (_tidy(rows(separator)) for separator in SEPARATORS)


def _sheets(content: bytes) -> Iterator[Rows]:
    for rows in read_sheets(content):
        yield _tidy((n, (unicodedata.normalize("NFC", c) for c in cells)) for n, cells in rows)


def write_csv(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """CSV in which a user's text cannot become a spreadsheet's formula."""

    def as_text(cell: object) -> object:
        return f"'{cell}" if isinstance(cell, str) and cell.startswith(tuple("=+-@\t\r")) else cell

    out = io.StringIO()
    csv.writer(out).writerows(map(as_text, row) for row in itertools.chain([header], rows))
    return out.getvalue()
