"""Every route, as each kind of visitor. A route that is not in the table fails."""

import re

from django.core.files.base import ContentFile
from django.test import Client
from django.urls import get_resolver, reverse

from tests import synth
from tests.webapp.conftest import command, signed_in, work
from tests.webapp.listener import Listener
from webapp.accounts.models import User
from webapp.corpora import members, recordings
from webapp.experiments import suites
from webapp.stewardship import dataset_exports

PUBLIC = {"health", "setup", "sign_in", "sign_out", "join_corpus", "join_study"}
SIGNED_IN = {"home", "change_password", "live", "animate", "face_finder"}
ANY_RESEARCHER = {"new_corpus", "download_corpus"}
LISTENER = {"listen", "turn", "assignment_audio"}
# By the kind of object that the route's `pk` is.
MEMBERS = {
    "corpus": "corpus bulk_edit remove_clips attach_table add_clips add_recording "
    "corpus_settings invite_member set_role studies new_study import_votes datasets runs first_run "
    "poses",
    "import": "import upload import_report",
    "clip": "clip clip_audio clip_picture",
    "recording": "recording recording_regions recording_audio",
    "study": "study edit_study agreement study_action add_checks remove_check export_votes",
    "participant": "exclude",
    "dataset": "dataset compare_datasets launch reproduce export_dataset repeat leaderboard "
    "leaderboard_action board_table",
    "row": "row_audio",
    "run": "run cell run_action predict model_file compare_runs breakdowns analysis held_out_clip "
    "doubts send_back label_corpus take_away run_table settings_file model_card",
    "suite": "suite",
    "export": "export export_file",
}
KIND_OF = {name: kind for kind, names in MEMBERS.items() for name in names.split()}


def routes():
    found = {
        key: value for key, value in get_resolver().reverse_dict.items() if isinstance(key, str)
    }
    return {name: entry[0][0][1] for name, entry in found.items()}


def test_every_route_is_in_the_table():
    assert set(routes()) == PUBLIC | SIGNED_IN | ANY_RESEARCHER | LISTENER | set(KIND_OF)


def test_who_may_do_what(owner, corpus, make_study):
    hostile = '<img src=x onerror="alert(1)">'
    corpus.clips.filter(label="anger").update(label=hostile, text=hostile)
    corpus.clips.filter(speaker="03").update(speaker=hostile)
    study = make_study(title=hostile, consent=hostile)
    listener = Listener(study, hostile)
    listener.work_through(most=3)
    run = command("train", "voices", "--method", "efcm")["run"]
    dataset = corpus.datasets.get()
    objects = {
        "corpus": corpus.pk,
        "import": corpus.imports.get().pk,
        "clip": corpus.clips.filter(label=hostile).first().pk,
        "recording": recordings.add_recording(
            corpus=corpus, file=ContentFile(synth.wav(), hostile), longest_clip=7
        ).pk,
        "study": study.pk,
        "participant": listener.seat.pk,
        "dataset": dataset.pk,
        "run": run,
        "row": dataset.rows.filter(label=hostile).first().pk,
        "export": dataset_exports.start_export(dataset, "audformat").pk,
    }
    work()
    objects["suite"] = suites.launch(suites.Choice(dataset, "efcm", 1), queue="cpu").pk
    other = signed_in(User.objects.create_user("Eve", may_create_corpora=True))
    members.create_corpus(name="theirs", owner=other.user)

    for name, parameters in routes().items():
        if name in PUBLIC:
            continue
        values = {
            "pk": objects[KIND_OF.get(name, "study")],
            "user_id": owner.user.pk,
            "item_id": study.items.first().pk,
            "preset": "emodb",
            "key": "none",
            "format": "labels" if name == "export_dataset" else "csv",
            "other_id": run,
            "row_id": objects["row"],
            "kind": "map",
            "name": "speaker",
            "token": listener.state["hand"][0]["token"],
        }
        url = (
            reverse(name, kwargs={key: values[key] for key in parameters})
            + "?row=0&column=0&with=1"
        )
        allowed = {
            listener.client: name in SIGNED_IN | LISTENER,
            other: name in SIGNED_IN | ANY_RESEARCHER,
            owner: name not in LISTENER,
        }
        assert Client().get(url).url.startswith("/sign-in/"), name
        for client, may in allowed.items():
            response = client.get(url)
            if response.status_code == 405:
                response = client.post(url, "null", "application/json")
            elif not may:
                assert client.post(url).status_code in (403, 404), name
            assert response.status_code in ((200, 302, 400) if may else (403, 404)), (
                name,
                client.user,
            )
            if "html" in response["Content-Type"]:
                assert not re.search(rb"<img src=x", response.content), name
