"""Labelling a new corpus with a run's model, and asking listeners first where it is least sure."""

from collections import Counter

from django.db import transaction

from ml import audio
from ml.errors import InputError
from ml.machine import single_threaded
from ml.tables import write_csv
from webapp.common.budget import expect
from webapp.corpora import audio_store
from webapp.corpora.clips import lock
from webapp.corpora.models import Corpus
from webapp.experiments import predicting
from webapp.experiments.models import Run
from webapp.jobs import services as jobs
from webapp.jobs.models import Queue
from webapp.jobs.running import Claim
from webapp.listening import reviews
from webapp.listening.models import ModelLabel
from webapp.review.models import Labelling


@transaction.atomic
def start(run: Run, corpus: Corpus, *, wake: bool = True) -> Labelling:
    if not run.can_predict:
        raise InputError(f"{run} has no model that can label sound alone.")
    if corpus.pk == run.dataset.corpus_id:
        raise InputError(
            "Its labels would carry this corpus's test folds into training. Choose another."
        )
    if not corpus.clips.exclude(audio=None).exists():
        raise InputError(f"“{corpus}” has no audio.")
    labelling = run.labellings.create(corpus=corpus)
    labelling.job = jobs.new_job(run_labelling, queue=Queue.CPU, labelling_id=labelling.pk)
    labelling.save()
    jobs.wake([labelling.job] if wake else [])
    return labelling


def run_labelling(claim: Claim, *, labelling_id: int) -> None:
    labelling = Labelling.objects.get(pk=labelling_id)
    model, corpus, guesses = predicting.model_of(labelling.run), labelling.corpus, {}
    clips = dict(corpus.clips.exclude(audio=None).values_list("pk", "audio"))
    for done, (pk, sha256) in enumerate(clips.items()):
        claim.report(done / len(clips), "Labelling")
        samples = audio.decode(audio_store.read_original(sha256)).samples
        if audio.has_speech(samples):
            with single_threaded():
                found = model.predict(samples)
            label = model.labels[found.argmax()]
            guesses[pk] = ModelLabel(clip_id=pk, label=label, confidence=float(found.max()))
    with claim.finishing():
        lock(corpus)
        still_there = corpus.clips.exclude(audio=None).values_list("pk", flat=True)
        present = [pk for pk in still_there if pk in clips]
        kept = [guesses[pk] for pk in present if pk in guesses]
        ModelLabel.objects.filter(clip__corpus=corpus).delete()
        ModelLabel.objects.bulk_create(kept, batch_size=2000)
        # A clip in which the model heard no speech comes last.
        confidence = {pk: guesses[pk].confidence if pk in guesses else 2.0 for pk in present}
        labelling.study = reviews.open_least_certain_first(corpus, model.labels, confidence)
        labelling.labels = dict(sorted(Counter(guess.label for guess in kept).items()))
        labelling.save()


def as_csv(corpus: Corpus) -> str:
    """The least certain first."""
    labels = ModelLabel.objects.filter(clip__corpus=corpus).order_by("confidence", "pk")
    expect("Writing the labels", reads=2 * labels.count())
    rows = labels.values_list("clip__path", "label", "confidence")
    return write_csv(["file", "model_label", "confidence"], rows)
