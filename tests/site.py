"""A real Undertone in processes of its own: the server, Celery workers and commands."""

import json
import os
import re
import subprocess
import sys
import time
import uuid
from contextlib import suppress

import psutil
import psycopg


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.1)
    return result


class Site:
    def __init__(self, home):
        self.home, self.process = home, None
        self.environment = os.environ | {"UNDERTONE_HOME": str(home)}
        if url := os.environ.get("DATABASE_URL"):
            name = f"site_{uuid.uuid4().hex}"
            with psycopg.connect(url, autocommit=True) as connection:
                connection.execute(f"CREATE DATABASE {name}")
            self.environment["DATABASE_URL"] = f"{url.rpartition('/')[0]}/{name}"

    def command(self, *arguments):
        return [sys.executable, "-m", "webapp.cli", *map(str, arguments)]

    def run(self, *arguments):
        return subprocess.run(
            self.command(*arguments), env=self.environment, capture_output=True, text=True
        )

    def json(self, *arguments):
        done = self.run(*arguments, "--json")
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    def python(self, code):
        """Run `code` against the site's database, and return the JSON that it prints."""
        done = self.run("shell", "--verbosity=0", "--command", f"import json\n{code}")
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout or "null")

    def start(self, *arguments, port=0):
        command = self.command("up", "--port", port, *arguments)
        self.process = psutil.Popen(
            command, env=self.environment, stdout=subprocess.PIPE, text=True
        )
        self.link, self.url = re.search(
            r"((http://[\d.:]+)\S*)", self.process.stdout.readline()
        ).groups()
        return self

    def stop(self):
        if self.process:
            with suppress(psutil.NoSuchProcess):
                self.process.terminate()
            self.process.wait(20)
            self.process.stdout.close()

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.stop()
