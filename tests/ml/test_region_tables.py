import datetime
import io

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ml.corpora.layouts import Metadata
from ml.corpora.region_tables import Region, read_regions
from ml.errors import InputError

EXPECTED = [
    Region(1.5, 4.0, Metadata("anger", "P10", "female")),
    Region(83.25, 3601.0, Metadata("awe", "P10")),
    Region(90.0, 91.0, Metadata("", "P10")),
]


def read(text, name="Session 1.wav"):
    return read_regions(text if isinstance(text, bytes) else text.encode(), name, 4000)


def workbook():
    book, file, time = openpyxl.Workbook(), io.BytesIO(), datetime.time
    for row in (
        ["Onset", "Offset", "Emotion", "Participant", "Sex", "Notes"],
        [1.5, time(0, 0, 4), "Angry", "p10", "F"],
        [time(0, 1, 23, 250_000), time(1, 0, 1), "Awe", "P10"],
        [90, "1:31", None, "P10"],
    ):
        book.active.append(row)
    book.save(file)
    return file.getvalue()


@pytest.mark.parametrize(
    "content",
    [
        "start,end,label,speaker,sex,notes\n1.5,4,anger,P10,f,\n83.25,3601,awe,P10,,\n90,91,,P10,,",
        "Coding, März\n\nStart (s);End time;EMOTION;Speaker;Gender;Notes\n1,5;0:04;Angry;p10;w;\n"
        ";;;;;\n1:23,25;1:00:01;Awe ;P10;;hm\n01:30;00:01:31.000;n/a;P10;;\n".encode("cp1252"),
        "file,start,end,label,speaker,sex,notes\nsession 1,1.5,4,anger,P10,f,\nother.wav,1,2,,,,\n"
        "C:\\Session 1.WAV,83.25,3601,awe,P10,,\nSession 1.mp3,90,91,,P10,,",
        workbook(),
    ],
    ids=["clean", "messy", "of several recordings", "xlsx"],
)
def test_however_it_was_saved(content):
    assert read(content) == (EXPECTED, ["notes"])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("start,end\n5,4", "Line 2: the end is not after the start"),
        ("start,end\n1500,4200", "Line 2: “4200” is past the recording's end"),
        ("start,end\n1:75,200", "Line 2: “1:75” under start is not a number"),
        ("start,end\n", "no rows"),
        ("start,label\n1,anger", "needs a header with “start” and “end”"),
        ("file,start,end\na,1,2\na,3,4\nb,1,2", "names other files"),
        ("file,start,end\na,1,2", "names other files"),
        ("start,end\n00:04:00,00:06:00", "whole minutes"),
    ],
)
def test_what_is_unclear_is_refused(text, cause):
    with pytest.raises(InputError, match=cause):
        read(text)


@given(st.integers(0, 399_000), st.integers(1, 1000))
def test_a_clock_says_the_same_as_seconds(start, length):
    def clock(hundredths):
        minutes, rest = divmod(hundredths, 6000)
        return f"{minutes // 60}:{minutes % 60:02}:{rest / 100:05.2f}"

    ((region,), _) = read(f"start,end\n{clock(start)},{clock(start + length)}")
    assert (region.start, region.end) == (start / 100, (start + length) / 100)
