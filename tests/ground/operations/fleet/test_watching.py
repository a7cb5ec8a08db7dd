"""Readiness, metrics and logs."""

import json
import logging
import sys
from datetime import timedelta

import pytest
import sqlalchemy as sa
from prometheus_client.parser import text_string_to_metric_families

from skycount_core.errors import SkycountError
from skycount_ground.base.store.base import now
from skycount_ground.base.store.database import Database
from skycount_ground.base.store.tables import WindowState
from skycount_ground.operations.monitoring.logs import LogFormatter
from tests.servers import free_ports

ROOT = "http://testserver"


def test_metrics_need_a_token_and_show_the_backlog(client_as, make):
    frame = make.frame(make.flight(make.survey(), closed_at=None, link_bytes=1234))
    make.window(frame, (0, 0, 9, 9), state=WindowState.QUEUED, queued_at=now() - timedelta(minutes=10))
    make.window(frame, (0, 0, 8, 8), state=WindowState.QUEUED, queued_at=now() - timedelta(days=1), bulk=True)
    make.window(frame, (0, 0, 7, 7), state=WindowState.SET_ASIDE)
    assert client_as(None).get(f"{ROOT}/metrics").status_code == 401
    families = text_string_to_metric_families(client_as("viewer").get(f"{ROOT}/metrics").text)
    values = {sample.name.removeprefix("skycount_"): sample.value for family in families for sample in family.samples}
    names = ("backlog_windows", "set_aside_windows", "open_flights", "link_bytes")
    assert [values[name] for name in names] == [2, 1, 1, 1234]
    assert 600 <= values["backlog_seconds"] < 3600
    assert values["request_seconds_count"] >= 1


@pytest.mark.parametrize("database_url", [None])
def test_readiness_follows_the_database(client_as, station, monkeypatch):
    client = client_as(None)
    assert client.get(f"{ROOT}/readyz").json() == {"status": "ready"}
    monkeypatch.setattr(station, "read", Database(f"postgresql://nobody@127.0.0.1:{free_ports(1)[0]}/gone").read)
    assert client.get(f"{ROOT}/readyz").status_code == 503
    assert client.get(f"{ROOT}/healthz").status_code == 200


@pytest.mark.parametrize("database_url", [None])
def test_a_request_is_logged_without_its_path_query_or_token(client, make, caplog):
    survey = make.survey()
    with caplog.at_level(logging.INFO, "skycount_ground"):
        client.get(f"/surveys/{survey.id}/animals?bbox=8.125,53.5,8.25,53.75")
    [line] = [json.loads(LogFormatter(as_json=True).format(record)) for record in caplog.records]
    assert line.pop("time") and line.pop("s")
    assert line == {
        "level": "info",
        "logger": "skycount_ground.operations.monitoring.metrics",
        "message": "request",
        "method": "GET",
        "route": "list_animals",
        "status": 200,
    }


@pytest.mark.parametrize("as_json", [True, False])
@pytest.mark.parametrize(
    ("error", "shown"),
    [
        (ValueError("bad latitude 53.5 hush"), "ValueError"),
        (sa.exc.IntegrityError("INSERT", {}, Exception("Failing row contains (53.5, hush)")), "IntegrityError"),
        (sa.exc.OperationalError("SELECT", {}, Exception("server closed\nhush")), "OperationalError: server closed"),
        (SkycountError("cannot use redis://:hush@host/0"), "cannot use redis://***@host/0"),
    ],
)
def test_an_error_is_logged_without_the_data_that_it_quotes(error, shown, as_json):
    try:
        raise error
    except Exception:
        record = logging.makeLogRecord({"msg": "failed", "levelname": "ERROR", "exc_info": sys.exc_info()})
    text = LogFormatter(as_json).format(record)
    assert shown in text and "test_watching.py" in text and "hush" not in text
