"""A test that takes `station`, or anything made from it, runs on SQLite and on PostgreSQL."""

import pytest
from fastapi.testclient import TestClient

from skycount_ground.animals.counts.service import count_survey
from skycount_ground.base.accounts.service import issue_token
from skycount_ground.base.accounts.tables import Role
from skycount_ground.base.rest.fields import PREFIX
from skycount_ground.base.settings import Settings
from skycount_ground.detection.verification.batches import verify_batch
from skycount_ground.detection.verification.models import add_model
from skycount_ground.detection.verification.verifier import Verifier
from skycount_ground.operations.app import create_app
from skycount_ground.operations.opening import open_station
from skycount_ground.operations.schema.tables import all_tables
from skycount_ground.operations.serving import counting
from skycount_ground.operations.tasks.associating import associate_due
from tests import toy_models
from tests.ground.flying import Aircraft
from tests.ground.making import Maker
from tests.servers import Postgres, Redis


@pytest.fixture(scope="session")
def postgres():
    with Postgres() as server:
        yield server


@pytest.fixture(scope="session")
def redis_server():
    with Redis() as server:
        yield server


@pytest.fixture(scope="session")
def shared_postgres_url(postgres):
    """Emptying one database after each test is many times quicker than making a new one."""
    return postgres.new_database()


@pytest.fixture(params=["sqlite", "postgresql"])
def database_url(request):
    return request.getfixturevalue("shared_postgres_url") if request.param == "postgresql" else None


@pytest.fixture
def settings(tmp_path, database_url, toy_verifier):
    places = {"data_dir": tmp_path / "station", "database_url": database_url, "port": 0, "link_port": 0}
    return Settings(**places, model=str(toy_verifier), runtime="onnxruntime")


@pytest.fixture
def station(settings):
    with open_station(settings) as station:
        yield station
        if not station.database.is_sqlite:
            with station.write() as session:
                for table in reversed(all_tables().sorted_tables):
                    session.execute(table.delete())


@pytest.fixture
def make(station):
    return Maker(station)


@pytest.fixture(scope="session")
def apps():
    """Building the app is slow, so the tests share one."""
    return []


@pytest.fixture
def app(station, apps):
    if not apps:
        apps.append(create_app(station))
    apps[0].state.station = station
    return apps[0]


@pytest.fixture
def client_as(station, app):
    """`client_as("viewer")` is a client whose paths are relative to /api/v1. With None it has no token."""

    def client(role, name=None):
        headers = {}
        if role:
            with station.write() as session:
                headers["Authorization"] = f"Bearer {issue_token(session, name or role, Role(role))}"
        return TestClient(app, base_url=f"http://testserver{PREFIX}", headers=headers)

    return client


@pytest.fixture
def client(client_as):
    return client_as("admin")


@pytest.fixture(scope="session")
def toy_verifier(tmp_path_factory):
    return toy_models.write_detector(tmp_path_factory.mktemp("models") / "toy.onnx")


@pytest.fixture
def survey(station, toy_verifier):
    """An empty survey with the toy verifier."""
    return Maker(station).survey(model_id=add_model(station, toy_verifier))


@pytest.fixture
def link(station):
    """A link to the station. Nothing is verified or linked until the test calls `work`."""
    with counting(station, verify=False) as run:
        yield run


@pytest.fixture
def aircraft(link):
    aircraft = Aircraft(link.enrolment)
    with aircraft.channel:
        yield aircraft


@pytest.fixture
def verifier(station):
    return Verifier(station)


@pytest.fixture
def work(station, verifier):
    """`work(survey)` verifies and links all that waits, and gives the survey's count."""

    def work(survey):
        while verify_batch(verifier):
            pass
        associate_due(station, survey.id)
        with station.read() as session:
            return count_survey(session, survey.id)

    return work
