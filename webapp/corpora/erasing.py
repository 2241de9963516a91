"""Erasing stored files, and what every host has cached of them."""

import shutil
from collections.abc import Sequence
from contextlib import suppress

from django.conf import settings
from django.core.files.storage import default_storage
from django.db import IntegrityError, connection, transaction
from django.db.models import Exists, OuterRef
from django.db.models.deletion import ProtectedError

from ml.errors import InputError
from ml.features.cache import folder_for
from ml.machine import write_atomically
from webapp.corpora import audio_store
from webapp.corpora.models import Audio, Erasure


def erase_files(names: Sequence[str]) -> None:
    Erasure.objects.bulk_create(Erasure(name=name) for name in names)
    for name in names:
        default_storage.delete(name)


def erase_unused_audio() -> None:
    unused = Audio.objects.all()
    for relation in Audio._meta.get_fields(include_hidden=True):
        if relation.one_to_many and isinstance(model := relation.related_model, type):
            unused = unused.filter(~Exists(model._default_manager.filter(audio=OuterRef("pk"))))
    for sha256 in list(unused.values_list("pk", flat=True)):
        # An import may take the same bytes up meanwhile. The row goes first, which holds it off.
        with suppress(IntegrityError, ProtectedError), transaction.atomic():
            Audio.objects.filter(pk=sha256).delete()
            if connection.vendor == "postgresql":
                connection.check_constraints()
            erase_files([audio_store.name_of(sha256)])


def check_still_stored(hashes: Sequence[str]) -> None:
    """For an import, which does not store again the bytes that it finds there."""
    erased = set(Erasure.objects.values_list("name", flat=True))
    names = erased.intersection(map(audio_store.name_of, hashes))
    if not all(map(default_storage.exists, names)):
        raise InputError("Some of the same audio was being erased meanwhile. Try again.")


def purge_cache() -> None:
    """Of this host. Each supervisor calls it as it sweeps."""
    marker = settings.CACHE_ROOT / "erased"
    count = str(Erasure.objects.count())
    if count == (marker.read_text() if marker.exists() else "0"):
        return
    names = set(Erasure.objects.values_list("name", flat=True))
    imported_again = map(audio_store.name_of, Audio.objects.values_list("pk", flat=True))
    for name in names.difference(imported_again):
        if name.startswith("audio/"):
            shutil.rmtree(folder_for(settings.CACHE_ROOT, name.rpartition("/")[2]), True)
        else:
            (settings.CACHE_ROOT / name).unlink(missing_ok=True)
    write_atomically(marker, count.encode())
