"""How much work a request may do in the web process. More goes to a worker, as an errand."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

ALLOWANCE = 0.08  # seconds
READ_SECONDS, WRITE_SECONDS = 4e-6, 40e-6  # for one row, roughly
_applies: ContextVar[bool] = ContextVar("applies", default=False)


class OverBudgetError(Exception):
    def __init__(self, title: str, seconds: float) -> None:
        super().__init__(title)
        self.title, self.seconds = title, seconds


@contextmanager
def applied(applies: bool = True) -> Iterator[None]:
    token = _applies.set(applies)
    try:
        yield
    finally:
        _applies.reset(token)


def expect(title: str, *, reads: int = 0, writes: int = 0, seconds: float = 0) -> None:
    """Say what is about to be done, and to how many rows. In a command or a job it does nothing.

    A request that cannot afford it ends here, and starts again on a worker. So nothing may have
    been committed yet.
    """
    seconds += reads * READ_SECONDS + writes * WRITE_SECONDS
    if seconds > ALLOWANCE and _applies.get():
        raise OverBudgetError(title, seconds)
