"""The floors that the methods must keep on real speech."""

import random

import pytest

from ml.corpora.layouts import read_names
from ml.papers import PAPERS
from ml.tables import write_csv
from tests.site import Site

pytestmark = pytest.mark.full


@pytest.fixture(scope="module")
def site(data, tmp_path_factory):
    site, emodb = Site(tmp_path_factory.mktemp("home")), data / "corpora/emodb"
    report = site.json("import_corpus", emodb, "--name", "emodb")
    assert (report["imported"], len(report["labels"]), report["speakers"]) == (535, 7, 10)
    names = sorted(path.name for path in emodb.glob("wav/*"))
    labels = random.Random(1).sample([known.label for known in read_names(names)], len(names))
    (site.home / "labels.csv").write_text(
        write_csv(["file", "label"], zip(names, labels, strict=True))
    )
    site.json("import_corpus", emodb, "--name", "shuffled", "--labels", site.home / "labels.csv")
    return site


@pytest.mark.parametrize("method", PAPERS)
def test_speakers_held_out_and_the_same_clip_saved_six_ways(site, data, method):
    result = site.json("train", "emodb", "--method", method)
    assert result["uar"] >= 0.55
    names = ["stereo-44k-24bit.WAV", "float-24414hz.wav", "telephone-mulaw.wav", "export.mp3"]
    names += ["phone-memo.m4a", "browser-recording.wav", "silence.wav"]
    answers = site.json("predict", result["run"], *(data / "inputs/audio" / name for name in names))
    assert [answer["label"] for answer in answers] == ["anger"] * 6 + [None]


@pytest.mark.parametrize("method", PAPERS)
def test_shuffled_labels_fall_to_chance(site, method):
    assert site.json("train", "shuffled", "--method", method, "--protocol", "random")["uar"] < 0.2
