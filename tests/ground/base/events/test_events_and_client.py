"""The event stream and the Python client, against a real server."""

import json
import threading

import httpx
import pytest

from skycount.client import ApiError, Client
from skycount_ground.base.accounts.service import issue_token
from skycount_ground.base.accounts.tables import Role
from skycount_ground.base.events import routes
from skycount_ground.base.settings import Settings
from skycount_ground.operations.http_server import http_server
from skycount_ground.operations.opening import open_station
from tests.servers import free_ports


@pytest.fixture(scope="module")
def station(tmp_path_factory):
    with open_station(Settings(data_dir=tmp_path_factory.mktemp("station"), port=0)) as made:
        yield made


@pytest.fixture(scope="module")
def url(station):
    with http_server(station) as served:
        yield served


@pytest.fixture
def token(station):
    with station.write() as session:
        return issue_token(session, "script", Role.OPERATOR)


@pytest.fixture
def api(url, token):
    with Client(url, token) as client:
        yield client


def test_a_stream_tells_of_its_survey_until_its_token_is_revoked(station, url, token, api, monkeypatch):
    monkeypatch.setattr(routes, "TICKS_PER_CHECK", 1)
    headers = {"Authorization": f"Bearer {token}"}
    with httpx.stream(
        "GET", f"{url}/api/v1/events?survey_id=aa", headers=headers, trust_env=False, timeout=60
    ) as stream:
        lines = stream.iter_lines()
        assert next(lines).startswith(":")
        station.changes.publish("bb", "animals")
        station.changes.publish("aa", "reviews")
        data = next(line for line in lines if line.startswith("data: "))
        api.call("DELETE", f"/tokens/{list(api.items('/tokens'))[-1]['id']}")

        assert json.loads(data[6:]) == {"survey_id": "aa", "topic": "reviews"}
        assert not [line for line in lines if line.startswith("data")]


def test_the_client_follows_events(station, api):
    heard = threading.Event()

    def keep_changing():
        while not heard.wait(0.05):
            station.changes.publish("aa", "frames")

    threading.Thread(target=keep_changing, daemon=True).start()
    try:
        assert next(api.events("aa")) == {"survey_id": "aa", "topic": "frames"}
    finally:
        heard.set()


def test_the_client_pages_reviews_and_downloads(api, make, tmp_path):
    survey = make.survey()
    frame = make.frame(make.flight(survey))
    made = sorted(make.animal(frame).id for _ in range(5))
    assert [animal["id"] for animal in api.animals(survey.id, limit=2)] == made

    first, again = (api.review(survey.id, [{"animal_id": made[0], "verdict": "reject"}], key="once") for _ in range(2))
    assert first == again
    assert (api.counts(survey.id, species="seal")["total"], api.estimate(survey.id)["total"]["count"]) == (4, 4)
    assert survey.id in [one["id"] for one in api.surveys()]
    api.download(f"/surveys/{survey.id}/export/geojson", tmp_path / "animals.geojson")
    assert json.loads((tmp_path / "animals.geojson").read_text())["type"] == "FeatureCollection"


def test_the_client_keeps_a_query_that_is_written_in_the_path(api, make):
    survey = make.survey()
    frame, path = make.frame(make.flight(survey)), f"/surveys/{survey.id}/animals?counted=false"
    counted, faint = make.animal(frame).id, sorted(make.animal(frame, score=0.2).id for _ in range(3))
    for found in (api.items(path), api.items(path, limit=2), api.items(path + "&limit=2")):
        assert [animal["id"] for animal in found] == faint
    assert len(api.call("GET", path + "&limit=2", species="seal")["items"]) == 2
    assert [animal["id"] for animal in api.items(path, counted=True)] == [counted]


def test_the_client_names_what_went_wrong(api, token, tmp_path):
    with pytest.raises(ApiError, match="no survey has the id 00") as refused:
        api.download("/surveys/00/report", tmp_path / "report.html")
    assert (refused.value.status, list(tmp_path.iterdir())) == (404, [])
    with pytest.raises(ApiError, match="https://"):
        Client("http://station.invalid", token)
    with Client(f"http://127.0.0.1:{free_ports(1)[0]}", token) as away, pytest.raises(ApiError, match="not reached"):
        away.surveys()
