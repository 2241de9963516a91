import uuid
from collections.abc import Iterator
from pathlib import Path

from django.core.files import File
from django.core.files.base import ContentFile
from django.core.files.storage import FileSystemStorage, default_storage

from ml.machine import write_atomically

PASSING = ("uploads/", "errands/")  # whose sender still has them


class DurableStorage(FileSystemStorage):
    """A name always means the same content, so a file is replaced whole and never renamed.

    Django's own storage leaves half a file behind when the disk fills or the process dies.
    """

    def get_available_name(self, name: str, max_length: int | None = None) -> str:
        return name

    def _save(self, name: str, content: File) -> str:
        write_atomically(Path(self.path(name)), content.chunks(), sync=not name.startswith(PASSING))
        return name


def store(name: str, content: bytes) -> None:
    default_storage.save(name, ContentFile(content))


def fetch(name: str) -> bytes:
    with default_storage.open(name) as file:
        return file.read()


def chunks_of(name: str) -> Iterator[bytes]:
    with default_storage.open(name) as file:
        yield from file.chunks(1 << 20)


def local_path(name: str, scratch: Path) -> Path:
    """Where a stored file can be read: where it lies, or else a copy in `scratch`."""
    if isinstance(default_storage, FileSystemStorage):
        return Path(default_storage.path(name))
    write_atomically(copy := scratch / uuid.uuid4().hex, chunks_of(name))
    return copy
