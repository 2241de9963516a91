import io
import json
import zipfile

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client
from rest_framework.throttling import UserRateThrottle

from tests import synth
from tests.webapp.conftest import work
from webapp.accounts import tokens
from webapp.accounts.models import Token, User


def client_for(user):
    client = Client(
        headers={"Authorization": f"Bearer {tokens.issue(user, 'test')}"}, enforce_csrf_checks=True
    )

    def call(method, path, body=None, status=range(200, 300), **form):
        url = path if path.startswith("/") else f"/api/{path}"
        arguments = (form,) if form else (body, "application/json") if body is not None else ()
        response = getattr(client, method)(url, *arguments)
        assert response.status_code in status, response.content
        return response.json() if response.get("Content-Type") == "application/json" else response

    return call


@pytest.fixture
def api(owner):
    return client_for(owner.user)


def file_of(content, name="a.wav"):
    return SimpleUploadedFile(name, content)


def test_a_token_is_stored_hashed_and_can_be_revoked(owner):
    key = owner.post("/account/", {"name": "notebook"}).context["key"]
    assert key not in repr(list(Token.objects.values())) + owner.get("/account/").text
    bearer = Client(headers={"Authorization": f"Bearer {key}"})
    assert bearer.get("/api/corpora/").status_code == 200
    assert bearer.get("/account/").status_code == 302
    owner.post("/account/", {"revoke": Token.objects.get().pk})
    assert "revoked" in bearer.get("/api/corpora/").json()["error"]


def test_pages_filters_and_throttles(api, corpus, monkeypatch):
    page = api("get", "clips/?page_size=5&label=anger&path=A0")
    assert (page["count"], len(page["results"])) == (12, 5)
    assert "page=2" in page["next"]
    assert "corpus:" in api("get", f"clips/?corpus={10**30}", status=[400])["error"]
    monkeypatch.setitem(UserRateThrottle.THROTTLE_RATES, "user", "2/minute")
    assert "throttled" in api("get", "clips/", status=[429])["error"]


def test_a_study_from_its_preset_to_a_dataset(api, corpus):
    wanted = {
        "corpus": corpus.pk,
        "votes_per_clip": 1,
        "scales": ["arousal | Calm | Wild | 1 to 3"],
    }
    study = api("post", "studies/", wanted | {"labels": ["Angry", "sad", "happy"]})
    assert (study["labels"], study["gold_share"]) == (["anger", "sadness", "happiness"], 0.1)
    path = f"studies/{study['id']}/"
    assert "Gold" in api("patch", path, {"gold_share": 0.9}, [400])["error"]
    assert api("patch", path, {"title": "Second"})["scales"] == wanted["scales"]
    listener, seat = client_for(User.objects.create_user("Bo")), f"listening/{study['id']}/"
    listener("post", "listening/", {"invitation": api("post", f"{path}invitations/", {})["token"]})
    assert "consent" in listener("post", f"{seat}turn/", {}, [400])["error"]
    listener("post", f"{seat}consent/")
    (card, _) = listener("post", f"{seat}turn/", {})["hand"]
    assert ".wav" not in repr(card)
    answer = {
        "token": card["token"],
        "revision": 0,
        "outcome": "vote",
        "label": "anger",
        "ratings": [2],
    }
    assert "Listen" in listener("post", f"{seat}turn/", {"answer": answer}, [400])["error"]
    listener("get", card["audio"])
    for _ in range(2):
        assert listener("post", f"{seat}turn/", {"answer": answer})["answered"] == 1
    assert [vote["ratings"] for vote in api("get", "votes/")["results"]] == [{"arousal": 2}]
    assert api("get", f"{path}agreement/")["votes"] == 1
    recipe = {"corpus": corpus.pk, "rule": {"name": "majority"}}
    assert api("post", "datasets/preview/", recipe)["labels"] == {"anger": 1}
    dataset = api("post", "datasets/", recipe)["id"]
    export = api("post", "exports/", {"dataset": dataset, "format": "huggingface"})["id"]
    work()
    content = api("get", f"exports/{export}/file/").getvalue()
    assert "votes.csv" in zipfile.ZipFile(io.BytesIO(content)).namelist()


def test_a_run_and_all_that_follows_from_it(api, corpus, corpus_files):
    dataset = api("post", "datasets/", {"corpus": corpus.pk, "rule": {"name": "intended"}})["id"]
    wanted = {"dataset": dataset, "method": "efcm", "folds": {n: n[:2] for n in corpus_files}}
    assert "no option" in api("post", "runs/", wanted | {"options": {"x": 1}}, [400])["error"]
    run = api("post", "runs/", wanted | {"sweep": ["normalise_level=yes,no"]})["id"]
    assert api("get", f"runs/{run}/results/")["confusion"] is None
    work()
    settings = file_of(json.dumps(api("get", f"runs/{run}/settings/")).encode())
    again = api("post", "runs/repeat/", dataset=dataset, file=settings)["id"]
    work()
    assert api("get", f"runs/{run}/against/{again}/")["difference"] == 0
    assert (
        api("post", "runs/combine/", {"runs": [run, again], "how": "ensemble"})["state"] == "done"
    )
    cell = api("get", f"predictions/?run={run}&truth=anger&label=anger")
    assert cell["count"] == api("get", f"runs/{run}/results/")["confusion"][0][0]
    assert "tabular" in api("get", f"runs/{run}/tables/confusion/tex/").text
    assert api("post", "reviews/", {"run": run, "count": 2})["reviews"] == dataset
    sound = corpus_files["03a01Wa.wav"]
    assert api("post", f"runs/{run}/predict/", file=file_of(sound))["label"] == "anger"
    assert (
        "damaged" in api("post", f"runs/{run}/predict/", status=[400], file=file_of(b"x"))["error"]
    )
    assert len(api("post", "animation/", run=run, file=file_of(sound))["faps"]) == 30
    assert api("post", "animation/", file=file_of(sound), format="fap").text.startswith("2.1 ")


def test_a_long_recording_is_cut(api, corpus):
    made = api("post", "recordings/", corpus=corpus.pk, file=file_of(synth.wav(seconds=2)))["id"]
    work()
    api("post", f"recordings/{made}/cut/", {"regions": [{"start": 0, "end": 1, "label": "Sad"}]})
    work()
    assert api("get", "clips/?label=sadness")["count"] == 13


def test_another_teams_ids_in_a_body_name_nothing(api, corpus):
    dataset = api("post", "datasets/", {"corpus": corpus.pk, "rule": {"name": "intended"}})["id"]
    stranger = client_for(User.objects.create_user("Eve", may_create_corpora=True))
    for path, body in {
        "studies/": {"corpus": corpus.pk},
        "datasets/": {"corpus": corpus.pk, "rule": {"name": "intended"}},
        "runs/": {"dataset": dataset, "method": "efcm"},
        "exports/": {"dataset": dataset, "format": "audformat"},
        "reproductions/": {"dataset": dataset, "paper": "efcm"},
    }.items():
        assert "does not exist" in stranger("post", path, body, [400])["error"]
