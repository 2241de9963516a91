"""The files in storage that rows refer to."""

from collections.abc import Iterable, Iterator

from django.db.models import QuerySet

from webapp.corpora import audio_store
from webapp.corpora.models import Audio, Recording, Upload
from webapp.experiments.models import Run
from webapp.jobs.models import State
from webapp.stewardship.models import Export


def of_recordings(recordings: QuerySet[Recording]) -> Iterator[str]:
    for name, seconds in recordings.values_list("stored_as", "seconds"):
        yield from [name, f"{name}.flac"] if seconds else [name]


def of_runs(runs: QuerySet[Run]) -> Iterable[str]:
    """Without their encoders, which other runs share."""
    return runs.exclude(model_file="").values_list("model_file", flat=True)


def of_exports(exports: QuerySet[Export]) -> Iterable[str]:
    return [export.stored_as for export in exports]


def of_uploads(uploads: QuerySet[Upload]) -> Iterable[str]:
    return uploads.values_list("stored_as", flat=True)


def everything() -> list[str]:
    return [
        *map(audio_store.name_of, Audio.objects.values_list("pk", flat=True)),
        *of_recordings(Recording.objects.all()),
        *of_runs(Run.objects.all()),
        *set(Run.objects.exclude(encoder_file="").values_list("encoder_file", flat=True)),
        *of_exports(Export.objects.filter(job__state=State.DONE)),
        *of_uploads(Upload.objects.all()),
    ]
