"""Every page, API route and socket, as each kind of visitor. One that is not in the table fails."""

import json

import pytest
from asgiref.sync import async_to_sync
from asgiref.testing import ApplicationCommunicator
from django.core.files.base import ContentFile
from django.db import transaction
from django.test import Client
from django.urls import get_resolver, reverse

from tests import synth
from tests.webapp.conftest import command, signed_in, work
from tests.webapp.listener import Listener
from webapp.accounts.models import User
from webapp.corpora import members, recordings
from webapp.experiments import suites
from webapp.experiments.models import Run
from webapp.live.session import Session
from webapp.live.urls import socket_patterns
from webapp.review import analyses, doubts
from webapp.stewardship import dataset_exports

HOSTILE = '<img src=x onerror="alert(1)">'
PUBLIC = {"health", "setup", "sign_in", "sign_out", "join_corpus", "join_study", "reset_password"}
PUBLIC |= {"api:schema", "api:docs"}
SIGNED_IN = {"home", "change_password", "live", "animate", "face_finder"}
SIGNED_IN |= {"account", "delete_account", "api:animation"}
ADMIN = {"people"}
ANY_RESEARCHER = {"new_corpus", "download_corpus", "workers", "api:workers", "api:corpora-download"}
LISTENER = {"listen", "turn", "assignment_audio"}
# By the kind of object that the route's `pk` is.
MEMBERS = {
    "corpus": "corpus bulk_edit remove_clips attach_table add_clips add_recording "
    "corpus_settings invite_member set_role studies new_study import_votes datasets runs first_run "
    "poses withdraw delete model_labels",
    "import": "import upload import_report",
    "clip": "clip clip_audio clip_picture",
    "recording": "recording recording_regions recording_audio",
    "study": "study edit_study agreement study_action add_checks remove_check export_votes",
    "participant": "exclude anonymise",
    "dataset": "dataset compare_datasets launch reproduce export_dataset repeat leaderboard "
    "leaderboard_action board_table",
    "row": "row_audio",
    "run": "run cell run_action predict model_file compare_runs breakdowns analysis held_out_clip "
    "doubts send_back label_corpus take_away run_table settings_file model_card",
    "suite": "suite",
    "export": "export export_file",
}
# The API's resources: the kind of object, and each route beside "list" and "detail".
RESOURCES = {
    "corpora": "corpus label-table feature-table votes invitations withdraw pose model-labels",
    "members": "member",
    "clips": "clip audio",
    "imports": "import cancel retry",
    "recordings": "recording cut",
    "studies": "study progress agreement invitations revoke-invitations checks export",
    "participants": "participant anonymise",
    "votes": "vote",
    "datasets": "dataset leaderboard labels card against",
    "rows": "row audio",
    "exports": "export file",
    "runs": "run results against cancel resume predict table settings-file card model-file",
    "predictions": "prediction",
    "analyses": "analysis",
    "reviews": "review",
    "labellings": "labelling",
    "reproductions": "suite",
}
KIND_OF = {name: kind for kind, names in MEMBERS.items() for name in names.split()}
for resource, words in RESOURCES.items():
    kind, *actions = words.split()
    KIND_OF |= {f"api:{resource}-{action}": kind for action in ["detail", *actions]}
LISTS = {f"api:{resource}-list" for resource in [*RESOURCES, "listening"]}
LISTENER |= {f"api:listening-{action}" for action in ("detail", "consent", "turn", "audio")}
# These take their ids in the body, which test_api.py tries with another team's.
SIGNED_IN |= LISTS | {"api:datasets-preview", "api:datasets-from-review"}
SIGNED_IN |= {"api:runs-repeat", "api:runs-combine"}


def routes(resolver=None, prefix=""):
    """Each name's parameters. A route without a name is "None", which no table holds."""
    found = {}
    for route in (resolver or get_resolver()).url_patterns:
        if hasattr(route, "url_patterns"):
            found |= routes(route, f"{route.namespace}:" if route.namespace else prefix)
        else:
            found[f"{prefix}{route.name}"] = list(route.pattern.regex.groupindex)
    return found


def test_every_route_is_in_the_table():
    assert set(routes()) == PUBLIC | SIGNED_IN | ADMIN | ANY_RESEARCHER | LISTENER | set(KIND_OF)
    assert [route.name for route in socket_patterns] == ["live_stream", None]  # None refuses all


@pytest.fixture
def scene(owner, corpus, make_study):
    """One of everything, with markup wherever a user's text goes."""
    corpus.clips.filter(label="anger").update(label=HOSTILE, text=HOSTILE)
    corpus.clips.filter(speaker="03").update(speaker=HOSTILE)
    study = make_study(title=HOSTILE, consent=HOSTILE)
    listener = Listener(study, HOSTILE)
    listener.work_through(most=3)
    run = Run.objects.get(pk=command("train", "voices", "--method", "efcm")["run"])
    sound = ContentFile(synth.wav(), HOSTILE)
    objects = {
        "corpus": corpus,
        "member": corpus.memberships.get(user=listener.client.user),
        "import": corpus.imports.get(),
        "clip": corpus.clips.filter(label=HOSTILE).first(),
        "recording": recordings.add_recording(corpus=corpus, file=sound, longest_clip=7),
        "study": study,
        "participant": listener.seat,
        "vote": study.votes.first(),
        "dataset": run.dataset,
        "row": run.dataset.rows.filter(label=HOSTILE).first(),
        "export": dataset_exports.start_export(run.dataset, "audformat"),
        "run": run,
        "prediction": run.predictions.first(),
        "analysis": analyses.start(run, "map"),
        "review": doubts.send_most_doubted(run, 1),
        "labelling": run.labellings.create(corpus=corpus),
    }
    work()
    objects["suite"] = suites.launch(suites.Choice(run.dataset, "efcm", 1), queue="cpu")
    other = signed_in(User.objects.create_user("Eve", may_create_corpora=True))
    members.create_corpus(name="theirs", owner=other.user)
    return {kind: each.pk for kind, each in objects.items()}, listener, other


def url_of(name, parameters, ids, listener):
    values = {
        "pk": ids[KIND_OF.get(name, "study")],
        "study": ids["study"],
        "user_id": listener.client.user.pk,
        "item_id": listener.seat.study.items.first().pk,
        "other_id": ids["run"],
        "other": ids["run"],
        "row_id": ids["row"],
        "preset": "emodb",
        "key": "none",
        "format": "labels" if name == "export_dataset" else "csv",
        "suffix": "svg",
        "kind": {"delete": "corpus", "api:studies-export": "csv"}.get(name, "map"),
        "name": "speaker",
        "token": listener.state["hand"][0]["token"],
    }
    return reverse(name, kwargs={key: values[key] for key in parameters}) + "?row=0&column=0&with=1"


def test_who_may_do_what(owner, scene):
    ids, listener, other = scene
    for name, parameters in routes().items():
        if name in PUBLIC:
            continue
        url, is_api = url_of(name, parameters, ids, listener), name.startswith("api:")
        allowed = {
            listener.client: name in SIGNED_IN | LISTENER,
            other: name in SIGNED_IN | ANY_RESEARCHER,
            owner: name not in LISTENER | ADMIN,
        }
        for method in ("get", "post", "put", "patch", "delete") if is_api else ("get", "post"):
            stranger = getattr(Client(), method)(url)
            assert stranger.status_code == 401 if is_api else stranger.url.startswith("/sign-in/")
            for client, may in allowed.items():
                with transaction.atomic():
                    body = (
                        ("null", "application/json") if (name, method) == ("turn", "post") else ()
                    )
                    response = getattr(client, method)(url, *body)
                    transaction.set_rollback(True)
                case = (name, method, client.user, response.status_code)
                assert response.status_code < 500, case
                if response.status_code != 405 and (method == "get" or not may):
                    assert (response.status_code not in (403, 404)) == may, case
                if "html" in response.get("Content-Type", ""):
                    assert b"<img src=x" not in response.content, case
                if name in LISTS and method == "get" and client is not owner:
                    own = {(other, "corpora"), (other, "members"), (listener.client, "listening")}
                    assert response.json()["count"] == ((client, name[4:-5]) in own), case


def test_who_may_hear_a_model_on_the_socket(owner, scene, monkeypatch):
    from webapp.asgi import sockets

    async def be_ready(session):
        await session.send({"type": "ready"})

    monkeypatch.setattr(Session, "recognise", be_ready)  # tests/system has the real process
    monkeypatch.setattr("channels.db.close_old_connections", lambda: None)
    ids, listener, other = scene

    @async_to_sync
    async def close_code(client):
        headers = {
            "host": "site",
            "origin": "http://site",
            "cookie": client.cookies.output([], "", ";"),
        }
        pairs = [(name.encode(), value.encode()) for name, value in headers.items()]
        scope = {"type": "websocket", "path": "/live/stream/", "headers": pairs}
        socket = ApplicationCommunicator(sockets, scope)
        start = json.dumps({"type": "start", "rate": 16000, "runs": [ids["run"]]})
        for message in (
            {"type": "websocket.connect"},
            {"type": "websocket.receive", "text": start},
        ):
            await socket.send_input(message)
        _, answer = await socket.receive_output(10), await socket.receive_output(10)
        await socket.send_input({"type": "websocket.disconnect", "code": 1000})
        await socket.wait(10)
        return answer.get("code")

    visitors = (Client(), listener.client, other, owner)
    assert list(map(close_code, visitors)) == [4401, 4403, 4403, None]
