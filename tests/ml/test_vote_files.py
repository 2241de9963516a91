import json
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ml.consensus import label_studio
from ml.consensus.vote_files import read_votes
from ml.consensus.votes import Ballot
from ml.errors import InputError


def test_rows():
    found = read_votes(
        b"Clip;Rater;Emotion;Natural\na;Bo;Angry;yes\na;Cy;None of these;\nb;Bo;;\nb;Cy;skip;\n"
    )
    assert found.votes == [("a", Ballot("Bo", "anger", True)), ("a", Ballot("Cy", "none"))]
    assert (found.rejected, found.skipped) == ([("b", "Line 4: there is no label.")], 1)


def test_counts():
    found = read_votes(
        b"clip,ANG,smug,total,remarks\na,2,1,3,heard twice\n"
        b"b,,4,4\nc,1.5,0,1\nd,-1,0,0\ne,1.000,0,0\nTotal,3,5,8\n"
    )
    assert Counter((clip, ballot.label) for clip, ballot in found.votes) == {
        ("a", "anger"): 2,
        ("a", "smug"): 1,
        ("b", "smug"): 4,
    }
    assert [clip for clip, _ in found.rejected] == ["c", "d", "e", "Total"]


def test_rates_find_the_panels_size():
    found = read_votes(
        "Satz\terkannt\tnatuerlich\n03a01Wa.wav\t95,24\xa0\t61,90\n".encode("latin-1")
    )
    ballots = [ballot for _, ballot in found.votes]
    assert Counter(ballot.label for ballot in ballots) == {"anger": 20, "none": 1}
    assert sum(ballot.natural for ballot in ballots) == 13


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"clip,anger,fear\na,1e12,0", "limit"),
        (b"clip,listener\na,Bo", "no “label”"),
        (b"clip\na", "count for each label"),
        (b'[{"data": ', "not valid JSON"),
        (b'[{"audio": "a.wav", "emotion": "sad"}]', "full JSON export"),
    ],
)
def test_an_unusable_file_names_its_cause(content, message):
    with pytest.raises(InputError, match=message):
        read_votes(content)


@pytest.mark.parametrize(
    ("address", "name"),
    [
        ("/data/upload/1/46970b85-03a01Fa.wav", "03a01Fa.wav"),
        ("/data/local-files/?d=voices/a%20b.wav", "voices/a b.wav"),
        ("s3://bucket/20240101-a.wav", "/20240101-a.wav"),
    ],
)
def test_label_studios_names(address, name):
    result = [{"from_name": "mood", "value": {"choices": ["Sad"]}}]
    annotations = [
        {"completed_by": {"id": 3}, "result": result},
        {"was_cancelled": True, "result": []},
    ]
    found = read_votes(
        json.dumps([{"data": {"audio": address}, "annotations": annotations}]).encode()
    )
    assert (found.votes, found.skipped) == ([(name, Ballot("3", "sadness"))], 1)


RATINGS = st.dictionaries(st.sampled_from(["pleasure", "quality"]), st.floats(-4, 4))
BALLOTS = st.builds(
    Ballot,
    st.just("1"),
    st.sampled_from(["anger", "none", "敬畏"]),
    st.none() | st.booleans(),
    st.booleans(),
    RATINGS,
)


@given(st.lists(BALLOTS, max_size=4))
def test_label_studios_json_reads_back(ballots):
    written = label_studio.write([("a b/c#1.wav", ballots)]).encode()
    assert read_votes(written).votes == [("a b/c#1.wav", ballot) for ballot in ballots]


KEYS = st.sampled_from(
    ["data", "audio", "annotations", "result", "value", "choices", "from_name", "number"]
)
JSON = st.recursive(
    st.none() | st.integers() | KEYS,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner),
)


@given(JSON)
def test_any_annotation_gives_votes_or_a_sentence(annotation):
    try:
        found = read_votes(
            json.dumps([{"data": {"audio": "a"}, "annotations": [annotation]}]).encode()
        )
    except InputError as error:
        assert "Label Studio" in str(error)
    else:
        assert len(found.votes) + len(found.rejected) == 1
