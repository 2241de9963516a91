"""A supervised process ends with its supervisor, even one that was killed outright."""

import os
import threading

VARIABLE = "UNDERTONE_SUPERVISED"


def hold() -> None:
    """The supervisor holds the other end of standard input, and writes nothing."""

    def wait() -> None:
        os.read(0, 1)
        os._exit(1)

    if os.environ.pop(VARIABLE, None):
        threading.Thread(target=wait, daemon=True).start()
