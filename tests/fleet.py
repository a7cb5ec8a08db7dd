"""A clustered station as plain processes, for tests and benchmarks."""

import os
import signal
import subprocess
import sys
import time
from contextlib import ExitStack, suppress

import httpx
import sqlalchemy as sa

from skycount_ground.animals.counts.service import count_survey
from skycount_ground.base.accounts.service import issue_token
from skycount_ground.base.accounts.tables import Role
from skycount_ground.base.settings import Settings
from skycount_ground.base.store.tables import Animal, FrameRow, Sighting, WindowRow
from skycount_ground.intake.enrolment.devices import enrol
from skycount_ground.operations.opening import open_station
from skycount_ground.surveys.service import create_survey
from tests.servers import free_ports, wait_until

SKYCOUNT = (sys.executable, "-m", "skycount")


class Fleet:
    """A context manager. `station` is this process's own view of it. Keywords are the station's settings."""

    def __init__(self, folder, database_url, redis_url, **settings):
        self.folder = folder
        port, link_port = free_ports(2)
        self.given = {"data_dir": folder / "station", "database_url": database_url, "redis_url": redis_url}
        self.given |= {"port": port, "link_port": link_port, **{name: str(value) for name, value in settings.items()}}
        self.variables = {f"SKYCOUNT_{name.upper()}": str(value) for name, value in self.given.items() if value}
        self.log = folder / "fleet.log"

    def __enter__(self):
        self._exits = ExitStack()
        self.station = self._exits.enter_context(open_station(Settings(**self.given)))
        with self.station.write() as session:
            headers = {"Authorization": f"Bearer {issue_token(session, 'test', Role.ADMIN)}"}
        base_url = f"http://127.0.0.1:{self.given['port']}"
        self.client = self._exits.enter_context(
            httpx.Client(base_url=base_url, headers=headers, timeout=60, trust_env=False)
        )
        return self

    def __exit__(self, *_):
        self._exits.close()

    def start(self, *command, **variables):
        """A process in a group of its own, which ends with the fleet."""
        with self.log.open("a") as log:
            process = subprocess.Popen(
                [str(word) for word in command],
                env=os.environ | self.variables | variables,
                cwd=self.folder,
                stdout=subprocess.DEVNULL,
                stderr=log,
                start_new_session=True,
            )
        self._exits.callback(kill, process)
        return process

    def serve(self):
        process = self.start(*SKYCOUNT, "serve")
        wait_until(lambda: process.poll() is not None or self.is_ready())
        assert process.poll() is None, self.log.read_text()
        return process

    def is_ready(self, client=None):
        with suppress(httpx.TransportError):
            return (client or self.client).get("/readyz").is_success

    def worker(self, *before):
        return self.start(*before, *SKYCOUNT, "worker")

    def survey(self, name):
        with self.station.write() as session:
            return create_survey(session, name).id

    def enrolment(self, name, survey_id):
        return enrol(self.station, name, survey_id, f"127.0.0.1:{self.given['link_port']}")[1]

    def fly(self, card, survey_id, *options, radio=None):
        enrolment = self.enrolment(card.name, survey_id)
        ground = (radio.reroute(enrolment) if radio else enrolment).to_url()
        outbox = self.folder / f"outbox-{time.monotonic_ns()}"
        return self.start(*SKYCOUNT, "fly", card, "--outbox", outbox, *options, SKYCOUNT_GROUND=ground)

    def metric(self, name):
        lines = self.client.get("/metrics").raise_for_status().text.splitlines()
        return next(float(line.split()[1]) for line in lines if line.startswith(f"skycount_{name} "))

    def settled_count(self, survey_id, limit_s=240):
        def settled():
            with suppress(sa.exc.OperationalError), self.station.read() as session:
                count = count_survey(session, survey_id)
                if count.frames and not (count.open_flights or count.windows_unverified or count.linking):
                    return count
            time.sleep(0.2)
            return None

        return wait_until(settled, limit_s)


def kill(process):
    """kill -9, with its children."""
    if process.poll() is None:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def tally(station, survey_id):
    """What two runs of the same flights must agree on."""
    with station.read() as session:
        rows = {
            table.__tablename__: session.scalar(sa.select(sa.func.count()).where(table.survey_id == survey_id))
            for table in (FrameRow, WindowRow, Sighting, Animal)
        }
        count = count_survey(session, survey_id)
    return rows | {"counts": count.counts, "unsent": count.windows_unsent, "set aside": count.windows_set_aside}
