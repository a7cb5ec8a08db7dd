"""No Docker engine is needed: the file is read by Compose, and its commands run as plain processes."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from sqlalchemy import select

from skycount_ground.base.store.tables import Survey
from skycount_ground.intake.enrolment.identity import station_identity
from tests.fleet import Fleet, tally
from tests.servers import program, wait_until

COMPOSE_FILE = Path(__file__).parents[4] / "docker-compose.yml"
PASSWORDS = {"POSTGRES_PASSWORD": "first", "REDIS_PASSWORD": "second"}


def compose_config(**variables):
    command = [program("docker-compose"), "--file", COMPOSE_FILE, "--env-file", os.devnull, "--profile", "*"]
    return subprocess.run([*command, "config", "--format", "json"], env=variables, capture_output=True, text=True)


@pytest.fixture(scope="module")
def services():
    return json.loads(compose_config(**PASSWORDS).stdout.replace("$$", "$"))["services"]


@pytest.mark.parametrize("missing", PASSWORDS)
def test_no_password_has_a_default(missing):
    refused = compose_config(**PASSWORDS | {missing: ""})
    assert refused.returncode != 0 and missing in refused.stderr


def test_only_the_station_is_published_and_nothing_runs_as_root(services):
    assert [name for name, service in services.items() if "ports" in service] == ["station"]
    assert all(service["user"] == name for name, service in services.items() if "build" not in service)
    stages = (COMPOSE_FILE.parent / services["station"]["build"]["dockerfile"]).read_text().split("\nFROM ")[1:]
    assert [stage.rpartition("\nUSER ")[2].split()[0] for stage in stages] == ["10001", "10001"]
    assert [name for name, service in services.items() if "healthcheck" not in service] == ["aircraft"]


def test_its_commands_fly_and_verify_the_demo_flight(services, tmp_path, postgres, redis_server, toys):
    with Fleet(tmp_path, postgres.new_database(), redis_server.url) as fleet:
        # Addresses are all that differ. The certificate stands in for the one that a station off loopback makes.
        here = {"SKYCOUNT_HOST": "127.0.0.1", "SKYCOUNT_LINK_ADDRESS": "127.0.0.1", **fleet.variables}
        here |= {"SKYCOUNT_ADDRESS": f"127.0.0.1:{fleet.given['link_port']}"}
        here |= {"SKYCOUNT_TLS_CERTIFICATE": str(write_certificate(fleet))}
        here |= {f"SKYCOUNT_{name.upper()}": value for name, value in toys.items()}
        here |= {"PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])}

        def run(name, command=None):
            return fleet.start(*command or services[name]["command"], **services[name]["environment"] | here)

        for name in ("station", "worker"):
            process = run(name)
            check = services[name]["healthcheck"]["test"][1:]
            wait_until(lambda name=name, process=process, check=check: process.poll() or run(name, check).wait() == 0)
            assert process.poll() is None, fleet.log.read_text()
        assert run("aircraft").wait() == 0, fleet.log.read_text()
        with fleet.station.read() as session:
            survey_id = session.scalars(select(Survey.id).where(Survey.name == "Simulated shore")).one()
        count = fleet.settled_count(survey_id)
        assert (count.frames, count.gaps, count.unplaced_frames) == (len(list(tmp_path.glob("card/*.JPG"))), 0, 0)
        assert tally(fleet.station, survey_id)["windows"] > count.windows_set_aside == 0


def write_certificate(fleet):
    with fleet.station.write() as session:
        identity = station_identity(session)
    path = fleet.folder / "station.pem"
    path.write_text(identity.key_pem + identity.certificate_pem)
    return path
