import io

import numpy as np
import pytest
from django.core.files.base import ContentFile

from ml.audio import encode_wav
from tests import synth
from tests.webapp.conftest import work
from webapp.corpora import members, recordings, regions


@pytest.fixture
def recording(owner):
    """Three voices of 2 s, from 1, 4 and 7 s."""
    parts = [p for n in range(3) for p in (np.zeros(16000, "f4"), synth.voice(seconds=2, seed=n))]
    file = ContentFile(encode_wav(np.concatenate(parts)), "play.wav")
    corpus = members.create_corpus(name="plays", owner=owner.user)
    made = recordings.add_recording(corpus=corpus, file=file, longest_clip=3)
    work()
    made.refresh_from_db()
    return made


def cut(recording):
    recordings.start_cutting(recording)
    work()
    recording.refresh_from_db()
    return recording.corpus.clips.order_by("path")


def test_a_table_takes_the_place_of_the_suggestions_and_may_have_longer_rows(owner, recording):
    table = io.BytesIO(b"start,end,label,sex,text,mood\n1,6,sad,f,Go away,\n7,9.4,joy,m,,")
    table.name = "times.csv"
    done = owner.post(f"/api/recordings/{recording.pk}/table/", {"file": table}).json()
    assert done == {"clips": 0, "regions": 2, "unused_columns": ["mood"]}
    recording.refresh_from_db()
    assert list(cut(recording).values_list("label", "sex", "text", "audio__seconds")) == [
        ("sadness", "female", "Go away", 5.0),
        ("happiness", "male", "", 2.0),
    ]


def test_a_table_describes_the_cuts_that_it_covers_and_cuts_nothing_twice(recording):
    del recording.regions[2]
    cut(recording).update(source="act one")
    table = b"start,end,label\n0.5,3.5,anger\n3.6,4.2,fear\n7,9,joy"
    done = regions.apply_table(recording=recording, content=table)
    assert (done["clips"], done["regions"]) == (1, 1)
    assert [clip.label for clip in cut(recording)] == ["anger", "", "happiness"]


def test_the_table_of_clips_can_be_filled_in_and_applied(owner, recording):
    clips, url = cut(recording), f"/corpora/{recording.corpus_id}/"
    table = io.BytesIO(owner.get(f"{url}clips.csv").content.replace(b".wav,,", b".wav,Sad,"))
    table.name = "clips.csv"
    owner.post(f"{url}table/", {"table": table})
    assert set(clips.values_list("label", "source")) == {("sadness", recording.source_name)}
