"""`skycount serve` as a process of its own, on either database."""

import os
import signal
import subprocess
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx

from benchmarks.harness import SKYCOUNT, scratch
from skycount_ground.base.accounts.service import issue_token
from skycount_ground.base.accounts.tables import Role
from skycount_ground.base.rest.fields import PREFIX
from skycount_ground.base.settings import Settings
from skycount_ground.base.station import Station
from skycount_ground.operations.opening import open_station
from tests import toy_models
from tests.servers import Postgres, Redis, free_ports

DATABASES = ("SQLite", "PostgreSQL")


@dataclass(frozen=True)
class Served:
    client: httpx.Client  # an admin's
    pid: int

    @property
    def memory_mb(self) -> float:
        return int(Path(f"/proc/{self.pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 1e6

    @property
    def cpu_seconds(self) -> float:
        return sum(map(int, Path(f"/proc/{self.pid}/stat").read_text().split()[13:15])) / os.sysconf("SC_CLK_TCK")


@contextmanager
def empty_station(database: str) -> Iterator[Station]:
    with scratch() as folder, ExitStack() as stack:
        url = stack.enter_context(Postgres(durable=True)).new_database() if database == "PostgreSQL" else None
        model = str(toy_models.write_detector(folder / "toy.onnx"))
        yield stack.enter_context(open_station(Settings(data_dir=folder, database_url=url, model=model)))


@contextmanager
def served(station: Station) -> Iterator[Served]:
    """With Redis and no worker, so that nothing is verified or linked."""
    with station.write() as session:
        headers = {"Authorization": f"Bearer {issue_token(session, 'benchmark', Role.ADMIN)}"}
    [port], settings = free_ports(1), station.settings
    with (
        Redis() as redis,
        httpx.Client(
            base_url=f"http://127.0.0.1:{port}{PREFIX}", headers=headers, timeout=120, trust_env=False
        ) as client,
    ):
        options = ["--data-dir", settings.data_dir, "--model", settings.model, "--redis-url", redis.url]
        options += ["--database-url", settings.database_url] if settings.database_url else []
        command = [*SKYCOUNT, "serve", "--port", port, "--link-port", 0, *options]
        with subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
            try:
                assert process.stdout.readline(), "the station did not start"
                yield Served(client, process.pid)
            finally:
                process.send_signal(signal.SIGTERM)
                process.communicate()
