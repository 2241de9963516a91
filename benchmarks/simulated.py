"""Fills UNDERTONE_HOME's first corpus with a study, and prints the path that leads into it.

`large` first grows the corpus to 50,000 clips, and gives each ten simulated votes.
"""

import os
import random
import sys

import django

CLIPS, LISTENERS, VOTES_EACH = 50_000, 200, 10


def main(what: str) -> str:
    from webapp.accounts import tokens
    from webapp.accounts.models import User
    from webapp.accounts.services import setup_path
    from webapp.corpora.models import Clip, Corpus
    from webapp.listening import studies
    from webapp.listening.models import Participant, Study, Vote
    from webapp.listening.presets import PRESETS

    if what == "setup":
        return setup_path()
    if what == "token":
        return tokens.issue(User.objects.get_or_create(username="bot", is_superuser=True)[0], what)
    corpus = Corpus.objects.earliest("pk")
    study = Study(corpus=corpus, **PRESETS["majority"].fields(corpus))
    if what == "large":
        real = list(corpus.clips.values("audio_id", "label", "speaker", "sex"))
        copies = (
            Clip(corpus=corpus, path=f"{n}.wav", **real[n % len(real)])
            for n in range(len(real), CLIPS)
        )
        Clip.objects.bulk_create(copies, batch_size=5000)
        study.votes_per_clip = VOTES_EACH + 3
        study.save()
        seats = Participant.objects.bulk_create(
            Participant(study=study, name=f"simulated {n}") for n in range(LISTENERS)
        )
        rng = random.Random(0)
        votes = (
            Vote(
                study_id=study.pk,
                clip_id=clip,
                participant_id=seat.pk,
                label=label if rng.random() < 0.7 else rng.choice(study.labels),
            )
            for clip, label in corpus.clips.values_list("pk", "label")
            for seat in rng.sample(seats, VOTES_EACH)
        )
        Vote.objects.bulk_create(votes, batch_size=5000)
    return f"/join/{studies.invite(study=studies.save_study(study), days=1).token}/"


if __name__ == "__main__":
    os.environ["DJANGO_SETTINGS_MODULE"] = "webapp.settings"
    django.setup()
    print(main(sys.argv[1]))
