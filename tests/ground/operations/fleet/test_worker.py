import json
import os
import signal
from pathlib import Path

import pytest

import skycount
from skycount.simulator.card import write_stills
from skycount_core.errors import SkycountError
from skycount_ground.base.settings import Settings
from skycount_ground.base.store.base import now
from skycount_ground.base.store.tables import WindowState
from skycount_ground.operations.fleet.broker import ASSOCIATE, VERIFY, Broker
from skycount_ground.operations.fleet.dispatch import Dispatcher
from skycount_ground.operations.opening import open_station
from tests.fleet import Fleet, tally
from tests.servers import S3, Redis, free_ports, wait_until
from tests.toy_shore import toy_shore


@pytest.fixture
def broker(redis_server):
    redis_server.empty()
    broker = Broker(redis_server.url)
    yield broker
    broker.close()


def test_calls_are_made_only_for_work_never_pile_up_and_are_made_again_if_lost(station, make, broker, redis_server):
    def calls():
        Dispatcher(station, broker).call_workers()
        return broker.queued(VERIFY), broker.queued(ASSOCIATE)

    assert calls() == (0, 0)
    make.window(make.frame(make.flight(make.survey(revision=1))), state=WindowState.QUEUED, queued_at=now())
    assert calls() == calls() == (3, 1)
    redis_server.empty()
    assert calls() == (3, 1)


@pytest.mark.parametrize(
    ("url", "cause"),
    [(None, "should look like"), ("localhost", "should look like"), ("redis://:se/cret@127.0.0.1", "escape any")],
)
def test_a_bad_redis_url_is_refused_without_being_shown(url, cause):
    with pytest.raises(SkycountError, match=cause) as refusal:
        Broker(url)
    assert "cret" not in str(refusal.value)


def test_a_redis_that_is_away_and_a_missing_worker_are_named(broker):
    with pytest.raises(SkycountError, match="cannot use Redis"):
        Broker(f"redis://127.0.0.1:{free_ports(1)[0]}").check()
    broker.report_alive()
    broker.check_local_worker()
    broker.report_stopped()
    with pytest.raises(SkycountError, match="no worker on this machine"):
        broker.check_local_worker()


@pytest.mark.linux
def test_a_cluster_with_a_bucket_counts_as_a_laptop_does_through_lost_queues_and_a_crash(
    tmp_path, postgres, toys, monkeypatch
):
    flight, truth = toy_shore()
    card = tmp_path / "card"
    write_stills(flight, card)
    embedded = skycount.count(card, data_dir=tmp_path / "laptop", audit_share=0.02, **toys)
    with open_station(Settings(data_dir=tmp_path / "laptop")) as laptop:
        expected = tally(laptop, embedded.survey_id)

    with Redis() as redis, S3() as bucket:
        for name, value in bucket.variables.items():
            monkeypatch.setenv(name, value)
        settings = {"pictures_url": bucket.url, "model": toys["model"], "runtime": toys["runtime"], "lease_s": 5}
        with Fleet(tmp_path, postgres.new_database(), redis.url, **settings) as fleet:
            serve, survey_id = fleet.serve(), fleet.survey("Sandbank")
            aircraft = fleet.fly(card, survey_id, "--screener", toys["screener"])
            wait_until(lambda: fleet.metric("backlog_windows") == expected["windows"])
            assert fleet.metric("workers") == 0 and fleet.metric("backlog_seconds") > 0

            redis.stop()
            assert fleet.is_ready() and fleet.metric("redis_up") == 0
            redis.start()
            worker = fleet.worker()
            wait_until(lambda: fleet.metric("workers") == 1)
            [child] = Path(f"/proc/{worker.pid}/task/{worker.pid}/children").read_text().split()
            os.kill(int(child), signal.SIGKILL)
            redis.empty()

            assert fleet.settled_count(survey_id).counts == truth
            assert tally(fleet.station, survey_id) == expected
            assert aircraft.wait() == 0
            assert not (tmp_path / "station/pictures").exists()

            assert fleet.client.delete(f"/api/v1/surveys/{survey_id}").is_success
            assert [key for key in sorted(fleet.station.pictures.keys()) if key.startswith(survey_id)] == []
            for process in (serve, worker):
                process.terminate()
            assert (serve.wait(), worker.wait()) == (0, 0)
            log = fleet.log.read_text()
            assert fleet.client.headers["Authorization"].split()[1] not in log
            routes = {json.loads(line).get("route") for line in log.splitlines() if line.startswith("{")}
            assert "delete_survey" in routes
