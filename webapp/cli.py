"""The `undertone` command."""

import atexit
import gc
import os
import sys

from django.core.management import execute_from_command_line


def main() -> None:
    os.environ["DJANGO_SETTINGS_MODULE"] = "webapp.settings"
    # Cores are filled with whole folds and clips, so idle BLAS threads would only spin.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Searching torch's and Django's million objects for cycles is a fifth of a short command.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    execute_from_command_line(["undertone", *sys.argv[1:]])


if __name__ == "__main__":
    main()
