import atexit
import os
import shutil
import tempfile

os.environ["UNDERTONE_HOME"] = tempfile.mkdtemp(prefix="undertone-tests-")
atexit.register(shutil.rmtree, os.environ["UNDERTONE_HOME"], ignore_errors=True)
# Playwright runs an event loop in the tests' thread, which Django would take for async code.
os.environ["DJANGO_ALLOW_ASYNC_UNSAFE"] = "1"

from webapp.settings import *  # noqa: E402, F403
from webapp.settings import DATABASES, HOME  # noqa: E402

PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
if "sqlite" in DATABASES["default"]["ENGINE"]:
    DATABASES["default"]["TEST"] = {"NAME": str(HOME / "test.sqlite3")}  # threads need a file
