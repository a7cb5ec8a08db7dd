import mimetypes
import socket
import ssl

import httpx
import pytest

from skycount_core.errors import SkycountError
from skycount_ground.animals.counts.service import count_survey
from skycount_ground.base.store.tables import Device
from skycount_ground.intake.enrolment.devices import enrol
from skycount_ground.operations.serving import counting, serving
from tests.ground.flying import Aircraft, Still, over_tls
from tests.servers import wait_until


def test_a_served_station_counts_a_flight_by_itself(station, survey, client):
    with serving(station) as served, httpx.Client(base_url=served.url, headers=client.headers, trust_env=False) as http:
        over_tls(enrol(station, "Heron")[1]).fly(survey, [Still(1, [(60, 60), (400, 100)])])

        assert wait_until(lambda: http.get(f"/api/v1/surveys/{survey.id}/counts").json()["total"] == 2)
        assert httpx.get(f"{served.url}/healthz", trust_env=False).json() == {"status": "ok"}


@pytest.mark.parametrize("database_url", [None])
def test_the_consoles_script_is_served_as_one_though_the_system_calls_it_plain_text(station):
    mimetypes.add_type("text/plain", ".js")  # as Windows' registry often has it
    with serving(station) as served:
        script = httpx.get(f"{served.url}/static/console.js", trust_env=False)
    assert (script.status_code, script.headers["content-type"].partition(";")[0]) == (200, "text/javascript")


def test_counting_finishes_the_work_and_leaves_no_token_behind(station, survey, make):
    with counting(station) as run:
        Aircraft(run.enrolment).fly(survey, [Still(1, [(60, 60)])])
        run.finish(survey.id)

    with station.read() as session:
        assert count_survey(session, survey.id).caveats == [
            "1 counted animal not confirmed by a person",
            "1 frame scaled by a height above take-off that no overlap could check",
        ]
    assert make.rows(Device) == []


@pytest.mark.parametrize("database_url", [None])
def test_counting_raises_what_stops_the_verifier(station, survey):
    station.settings = station.settings.model_copy(update={"runtime": "abacus"})
    with counting(station) as run, pytest.raises(SkycountError, match="abacus"):
        Aircraft(run.enrolment).fly(survey, [Still(1)])
        run.finish(survey.id)


@pytest.mark.parametrize("database_url", [None])
def test_off_loopback_the_console_speaks_only_tls(station):
    station.settings = station.settings.model_copy(update={"host": "0.0.0.0", "link_host": "127.0.0.1"})
    with serving(station) as served:
        port = int(served.url.removeprefix("https://localhost:"))
        pinned = ssl.create_default_context(cadata=ssl.get_server_certificate(("127.0.0.1", port)))
        pinned.check_hostname = False

        assert httpx.get(f"https://127.0.0.1:{port}/healthz", verify=pinned, trust_env=False).status_code == 200
        with pytest.raises(httpx.TransportError):
            httpx.get(f"http://127.0.0.1:{port}/healthz", trust_env=False)


@pytest.mark.parametrize("database_url", [None])
def test_a_taken_port_is_named(station):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        station.settings = station.settings.model_copy(update={"port": taken.getsockname()[1]})
        with pytest.raises(SkycountError, match=r"already in use.*--port"), serving(station):
            pass
