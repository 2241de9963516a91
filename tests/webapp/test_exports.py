import io
import json
import zipfile

import audformat
import pytest
from django.core.management import CommandError

from tests.webapp.conftest import command, work
from tests.webapp.listener import Listener
from webapp.corpora.models import Corpus


@pytest.fixture
def voted(corpus, make_study):
    corpus.clips.filter(path="03a01Wa.wav").update(text='=1+1, "so"')
    study = make_study("quality", asks_naturalness=True)
    Listener(study, "secret-one").work_through(natural=True, ratings=[5, 5, 4, 4])
    Listener(study, "secret-two").work_through(natural=False, ratings=[3, 3, 3, 4])
    command("freeze", "voices", "--rule", "quality")
    return corpus


@pytest.mark.parametrize("format", ["csv", "label-studio"])
def test_votes_go_out_under_pseudonyms_and_come_back(voted, tmp_path, format):
    command("export", "voices", "--format", format, "--out", out := tmp_path / "votes")
    assert "secret" not in out.read_text()
    assert command("import_votes", "again", out)["imported"] == 72
    assert command("agreement", "again") == command("agreement", "voices")
    with pytest.raises(CommandError, match="exists already"):
        command("export", "voices", "--format", format, "--out", out)


@pytest.mark.parametrize("format", ["audformat", "huggingface"])
def test_a_dataset_goes_out_whole_and_comes_back(voted, tmp_path, corpus_files, format):
    command("export", "voices", "--format", format, "--out", out := tmp_path / "out")
    assert (out / "audio/03a01Wa.wav").read_bytes() == corpus_files["03a01Wa.wav"]
    assert "Krippendorff’s alpha, nominal: 1.000" in (out / "README.md").read_text()
    assert not any(b"secret" in path.read_bytes() for path in out.rglob("*.*"))
    if format == "audformat":
        row = audformat.Database.load(str(out))["files"].get().loc["audio/03a01Wa.wav"]
        assert (row.emotion, row.speaker, row.transcription, row.share_anger) == (
            "anger",
            "03",
            '=1+1, "so"',
            1,
        )
    else:
        records = map(json.loads, (out / "audio/metadata.jsonl").read_text().splitlines())
        assert {record["file_name"] for record in records} == set(corpus_files)
    command("import_corpus", out, "--name", "again")
    columns = ("audio", "label", "speaker", "sex", "text")
    assert set(Corpus.objects.get(name="again").clips.values_list(*columns)) == set(
        voted.clips.values_list(*columns)
    )


def test_the_page_makes_a_zip_in_which_no_name_clashes(owner, corpus):
    corpus.clips.filter(speaker="03").update(path="a/Take?.m4a")
    command("freeze", "voices", "--rule", "intended")
    page = owner.post(f"/datasets/{corpus.datasets.get().pk}/export/audformat/").url
    work()
    names = zipfile.ZipFile(
        io.BytesIO(b"".join(owner.get(f"{page}file/").streaming_content))
    ).namelist()
    assert len({name for name in names if name.endswith(".wav")}) == 36
    assert "audio/Take_~9.wav" in names


def test_a_table_for_spreadsheets_holds_no_formula(owner, voted):
    assert "\"'=1+1" in owner.get(f"/datasets/{voted.datasets.get().pk}/export/labels/").text
