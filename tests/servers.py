"""Real PostgreSQL, Redis and S3 servers on free loopback ports, for tests and benchmarks."""

import json
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
import uuid
from contextlib import suppress
from functools import cache
from itertools import cycle, islice
from pathlib import Path

import pytest

START_LIMIT_S = 120
# Below the ports that a system hands out by itself, which any connection could take before a server has bound them.
PORTS, BLOCK_PORTS = range(20_000, 32_000), 500
DEBIAN_POSTGRES_FOLDERS = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)


def lacking(reason):
    """Skip a test that lacks a program or real data. CI has them all, so there the test fails."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def program(name):
    path = shutil.which(name, path=os.pathsep.join([os.environ["PATH"], *map(str, DEBIAN_POSTGRES_FOLDERS)]))
    if os.name != "posix":
        pytest.skip(f"the tests start {name} only on Linux and macOS")
    if path is None:
        lacking(f"{name} is not installed")
    return path


@cache
def _own_ports():
    """A block's ports in turn, and the listener on its first port that keeps other test processes off the block."""
    for first in PORTS[::BLOCK_PORTS]:
        with suppress(OSError):
            return cycle(range(first + 1, first + BLOCK_PORTS)), socket.create_server(("127.0.0.1", first))
    raise OSError(f"every block of ports from {PORTS.start} to {PORTS.stop} is taken")


def _is_free(port):
    with suppress(OSError), socket.create_server(("127.0.0.1", port)):
        return True
    return False


def free_ports(count):
    return list(islice(filter(_is_free, islice(_own_ports()[0], BLOCK_PORTS - 1)), count))


def wait_until(condition, limit_s=START_LIMIT_S):
    """The first true value of `condition()`."""
    deadline = time.monotonic() + limit_s
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still waiting after {limit_s} s"
        time.sleep(0.05)
    return value


class Server:
    """A context manager. `stop` and `start` restart it on the same port and files."""

    stop_signal = getattr(signal, "SIGKILL", None)
    user = None

    def __enter__(self):
        [self.port] = free_ports(1)
        self.folder = Path(tempfile.mkdtemp(prefix="skycount-test-"))
        self.process = None
        try:
            self.prepare()
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder)

    def prepare(self):
        pass

    def is_ready(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def start(self):
        log = self.folder / "server.log"
        with log.open("a") as out:
            self.process = subprocess.Popen(self.command(), stdout=out, stderr=out, cwd=self.folder, user=self.user)
        wait_until(lambda: self.process.poll() is not None or self.is_ready())
        assert self.process.poll() is None, log.read_text()

    def stop(self):
        if self.process:
            self.process.send_signal(self.stop_signal)
            self.process.wait()


class Postgres(Server):
    stop_signal = signal.SIGINT  # a fast shutdown, which ends its child processes too
    user = "nobody" if os.name == "posix" and os.geteuid() == 0 else None  # it refuses to run as root

    def __init__(self, durable=False):
        self.durable = durable

    def prepare(self):
        if self.user:
            shutil.chown(self.folder, self.user)
        command = [program("initdb"), "data", "--username=skycount", "--auth=trust", "--encoding=UTF8", "--no-sync"]
        subprocess.run([*command, "--no-locale"], check=True, capture_output=True, cwd=self.folder, user=self.user)

    def command(self):
        command = [program("postgres"), "-D", "data", "-h", "127.0.0.1", "-p", str(self.port), "-k", ""]
        return command if self.durable else [*command, "-F"]

    def url(self, database="postgres"):
        return f"postgresql://skycount@127.0.0.1:{self.port}/{database}"

    def is_ready(self):
        return subprocess.run([program("pg_isready"), "-q", "-d", self.url()]).returncode == 0

    def new_database(self):
        """The URL of an empty database."""
        import psycopg

        name = f"test_{uuid.uuid4().hex}"
        with psycopg.connect(self.url(), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self.url(name)


class Redis(Server):
    def command(self):
        return [program("redis-server"), "--bind", "127.0.0.1", "--port", str(self.port), "--save", ""]

    @property
    def url(self):
        return f"redis://127.0.0.1:{self.port}/0"

    def empty(self):
        import redis

        with redis.Redis.from_url(self.url) as client:
            client.flushall()


class S3(Server):
    """SeaweedFS, with one bucket. Clients need `variables` in their environment."""

    url = "s3://pictures/station"

    def prepare(self):
        import s3fs

        s3fs.S3FileSystem.clear_instance_cache()  # a client kept from an earlier test has that server's port and keys
        self.keys = {"AWS_ACCESS_KEY_ID": uuid.uuid4().hex, "AWS_SECRET_ACCESS_KEY": uuid.uuid4().hex}
        credentials = dict(zip(("accessKey", "secretKey"), self.keys.values(), strict=True))
        identity = {"name": "test", "credentials": [credentials], "actions": ["Admin", "Read", "Write", "List"]}
        (self.folder / "s3.json").write_text(json.dumps({"identities": [identity]}))

    def command(self):
        names = [f"{part}.port{kind}" for part in ("s3", "master", "volume", "filer") for kind in ("", ".grpc")]
        ports = dict(zip(names, free_ports(len(names)), strict=True))
        self.port = ports["s3.port"]
        return [
            *(program("weed"), "server", "-s3", "-s3.config=s3.json", "-dir=.", "-ip=127.0.0.1", "-ip.bind=127.0.0.1"),
            *("-master.telemetry=false", "-s3.port.iceberg=0", "-master.volumeSizeLimitMB=64", "-volume.max=100"),
            *("-volume.minFreeSpace=0", "-master.raftHashicorp", "-master.electionTimeout=1s"),
            *("-filer.localSocket=filer.sock", "-s3.localSocket=s3.sock"),
            *(f"-{name}={port}" for name, port in ports.items()),
        ]

    @property
    def variables(self):
        endpoint = {"AWS_ENDPOINT_URL": f"http://127.0.0.1:{self.port}", "AWS_DEFAULT_REGION": "us-east-1"}
        return self.keys | endpoint | {"AWS_EC2_METADATA_DISABLED": "true"}

    def is_ready(self):
        import s3fs
        from botocore.exceptions import BotoCoreError

        if not super().is_ready():
            return False
        key, secret = self.keys.values()
        client = {"endpoint_url": self.variables["AWS_ENDPOINT_URL"], "region_name": "us-east-1"}
        files = s3fs.S3FileSystem(key=key, secret=secret, client_kwargs=client, skip_instance_cache=True)
        try:
            files.makedirs("pictures", exist_ok=True)
            files.pipe("pictures/ready", b"ready" * 1000)
        except (OSError, BotoCoreError):
            return False
        return True
