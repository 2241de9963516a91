"""The one error that is meant for users' eyes."""

from collections.abc import Iterable


class InputError(ValueError):
    """Something that a user supplied cannot be used. The message is a sentence that says why."""


def some(names: Iterable[str], most: int = 5) -> str:
    """A short list for a message: "a, b, c and 4 more"."""
    listed = list(names)
    shown = ", ".join(listed[:most])
    return f"{shown} and {len(listed) - most} more" if len(listed) > most else shown
