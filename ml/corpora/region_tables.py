"""Tables of times in a long recording, with what is said there."""

import re
from dataclasses import dataclass

from ml.corpora.label_tables import ABOUT_A_CLIP, metadata_of, unused_columns, with_one_spelling
from ml.corpora.layouts import Metadata
from ml.corpora.naming import base_name, tidy_path, without_suffix
from ml.errors import InputError, some
from ml.tables import CLIP_HEADINGS, Row, read_table


def _with_units(*headings: str) -> tuple[str, ...]:
    units = ("", " s", " sec", " seconds", " time", " time s", " time ss msec", " mm ss")
    return tuple(heading + unit for heading in headings for unit in units)


TIMES = {
    "start": _with_units("start", "begin", "onset", "from", "tmin", "beginn", "anfang", "von"),
    "end": _with_units("end", "stop", "offset", "to", "tmax", "ende", "bis"),
}
OTHERS = ABOUT_A_CLIP | {"file": (*CLIP_HEADINGS, "recording")}
CLOCK = re.compile(r"(?:(\d{1,2}):)?(\d{1,3}):([0-5]\d(?:[.,]\d+)?)")
WHOLE_MINUTE = re.compile(r"\d+:\d\d:00")


@dataclass(frozen=True)
class Region:
    start: float  # seconds
    end: float
    metadata: Metadata


def read_regions(content: bytes, recording: str, seconds: float) -> tuple[list[Region], list[str]]:
    """The rows about the recording of that name and length, and the columns that were not used."""
    table = read_table(content, TIMES, OTHERS)
    rows = _rows_about(recording, table.rows)
    if all(WHOLE_MINUTE.fullmatch(row[column]) for row in rows for column in TIMES):
        raise rows[0].error(
            f"“{rows[0]['end']}” and all the other times are whole minutes. A spreadsheet takes "
            "1:23 for hours and minutes, so write 0:01:23, or seconds"
        )
    known = with_one_spelling([metadata_of(row) for row in rows])
    regions = []
    for row, metadata in zip(rows, known, strict=True):
        start, end = round(_seconds(row, "start"), 2), round(_seconds(row, "end"), 2)
        if not 0 <= start < end:
            raise row.error("the end is not after the start")
        if start >= seconds or end > seconds + 1:
            raise row.error(
                f"“{row['end']}” is past the recording's end, at {seconds:.0f} s. "
                "Times are seconds, m:ss or h:mm:ss"
            )
        regions.append(Region(start, min(end, seconds), metadata))
    return regions, unused_columns(table, TIMES | OTHERS)


def _rows_about(recording: str, rows: list[Row]) -> list[Row]:
    """One table may serve several recordings, if it names them."""

    def stem(name: str) -> str:
        return without_suffix(base_name(tidy_path(name))).casefold()

    if not rows:
        raise InputError("The table has no rows.")
    names = [stem(row["file"]) for row in rows]
    if stem(recording) in names and all(names):
        return [row for row, name in zip(rows, names, strict=True) if name == stem(recording)]
    if others := set(names) - {"", stem(recording)}:
        raise InputError(
            f"The table names other files ({some(sorted(others))}). Have each row name its file, "
            f"some of them “{recording}”, or take that column out."
        )
    return rows


def _seconds(row: Row, column: str) -> float:
    if not (clock := CLOCK.fullmatch(row[column])):
        return row.number(column)
    hours, minutes, seconds = clock.groups("0")
    return 3600 * int(hours) + 60 * int(minutes) + float(seconds.replace(",", "."))
