"""Real servers on loopback. `python -m tests.services COMMAND` runs it with two of them."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import boto3
import botocore.config
import psycopg
import pytest

from tests.site import wait_for

FOLDERS = [Path(sys.prefix, "tools/bin"), *sorted(Path("/usr/lib/postgresql").glob("*/bin"))[::-1]]
PATH = os.pathsep.join([str(Path(sys.executable).parent), *map(str, FOLDERS), os.environ["PATH"]])


def program(name):
    return shutil.which(name, path=PATH) or pytest.skip(f"run scripts/install-services for {name}")


def free_ports(count):
    probes = [socket.create_server(("127.0.0.1", 0)) for _ in range(count)]
    ports = [probe.getsockname()[1] for probe in probes]
    for probe in probes:
        probe.close()
    return ports


class Server:
    user, fatal_signal = None, signal.SIGKILL

    def __init__(self):
        self.folder, (self.port,) = Path(tempfile.mkdtemp()), free_ports(1)

    def start(self):
        quiet = subprocess.DEVNULL
        self.process = subprocess.Popen(
            self.command, cwd=self.folder, user=self.user, stdout=quiet, stderr=quiet
        )
        wait_for(self._answers)
        return self

    def _answers(self):
        with suppress(Exception):
            self.ask()
            return True

    def ask(self):
        socket.create_connection(("127.0.0.1", self.port)).close()

    def kill(self):
        self.process.send_signal(self.fatal_signal)
        self.process.wait()

    __enter__ = start

    def __exit__(self, *exception):
        self.kill()
        shutil.rmtree(self.folder, ignore_errors=True)


class Postgres(Server):
    fatal_signal = signal.SIGQUIT  # it stops its own children, and recovers as from a crash
    user = "postgres" if os.geteuid() == 0 else None  # it refuses to run as root

    def __init__(self, name="undertone", password="test"):
        initdb, postgres = program("initdb"), program("postgres")
        super().__init__()
        (self.folder / "password").write_text(password)
        if self.user:
            shutil.chown(self.folder, self.user)
        options = ["--auth=scram-sha-256", "--pwfile=password", "--no-sync", "--locale=C.UTF-8"]
        subprocess.check_output(
            [initdb, "-D", "data", "-U", name, *options], cwd=self.folder, user=self.user
        )
        self.command = [postgres, "-D", "data", "-h", "127.0.0.1", "-p", str(self.port), "-k", ""]
        self.url = f"postgres://{name}:{password}@127.0.0.1:{self.port}/postgres"

    def ask(self):
        psycopg.connect(self.url).close()


class Redis(Server):
    def __init__(self):
        server = program("redis-server")
        super().__init__()
        self.command = [server, "--bind", "127.0.0.1", "--port", str(self.port), "--save", ""]
        self.url = f"redis://127.0.0.1:{self.port}/0"


class S3(Server):
    def __init__(self):
        weed = program("weed")
        super().__init__()
        keys = {"accessKey": "undertone", "secretKey": "only-for-tests"}
        identity = {
            "name": "test",
            "credentials": [keys],
            "actions": ["Admin", "Read", "Write", "List"],
        }
        (self.folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
        names = [
            f"{part}.port{kind}"
            for part in ("master", "volume", "filer", "s3")
            for kind in ("", ".grpc")
        ]
        ports = dict(zip(names, free_ports(len(names)), strict=True))
        self.command = [weed, "server", "-dir=.", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-s3"]
        self.command += ["-s3.config=s3.json", "-s3.port.iceberg=0", "-master.telemetry=false"]
        self.command += ["-master.volumeSizeLimitMB=64", "-volume.max=20", "-volume.minFreeSpace=0"]
        self.command += [f"-{name}={port}" for name, port in ports.items()]
        url = f"http://127.0.0.1:{ports['s3.port']}"
        self.environment = {
            "UNDERTONE_S3_BUCKET": "undertone",
            "AWS_ENDPOINT_URL": url,
            "AWS_ACCESS_KEY_ID": keys["accessKey"],
            "AWS_SECRET_ACCESS_KEY": keys["secretKey"],
            "AWS_DEFAULT_REGION": "us-east-1",
        }
        session = boto3.Session(*keys.values(), region_name="us-east-1")
        once = botocore.config.Config(retries={"max_attempts": 0})
        self.bucket = session.resource("s3", endpoint_url=url, config=once).Bucket("undertone")

    def ask(self):
        with suppress(self.bucket.meta.client.exceptions.ClientError):
            self.bucket.create()
        self.bucket.put_object(Key="ready", Body=b"yes").delete()


if __name__ == "__main__":
    with Postgres() as database, Redis() as broker:
        addresses = {"DATABASE_URL": database.url, "REDIS_URL": broker.url}
        sys.exit(subprocess.call(sys.argv[1:], env=os.environ | addresses))
