"""Two `serve` processes on one PostgreSQL and Redis, as on two machines behind a load balancer."""

from contextlib import ExitStack
from itertools import cycle

import httpx
import pytest

from skycount.simulator.card import write_stills
from skycount_ground.base.store.tables import Flight
from tests.fleet import SKYCOUNT, Fleet
from tests.servers import S3, free_ports, wait_until
from tests.toy_shore import toy_shore
from tests.toy_shots import rows


@pytest.mark.parametrize("store", ["folder", "bucket"])
def test_either_station_can_take_any_request(postgres, redis_server, toys, tmp_path, monkeypatch, store):
    flight, truth = toy_shore()
    write_stills(flight, tmp_path / "card")
    redis_server.empty()
    with ExitStack() as stack:
        pictures_url = tmp_path / "shared"
        if store == "bucket":
            bucket = stack.enter_context(S3())
            pictures_url = bucket.url
            for name, value in bucket.variables.items():
                monkeypatch.setenv(name, value)
        settings = {"pictures_url": pictures_url, "model": toys["model"], "runtime": toys["runtime"]}
        fleet = stack.enter_context(Fleet(tmp_path, postgres.new_database(), redis_server.url, **settings))
        port, link_port = free_ports(2)
        own = ("--port", port, "--link-port", link_port, "--data-dir", tmp_path / "second")
        second = fleet.start(*SKYCOUNT, "serve", *own)
        fleet.worker()
        fleet.serve()
        other = stack.enter_context(
            httpx.Client(base_url=f"http://127.0.0.1:{port}", headers=fleet.client.headers, timeout=60, trust_env=False)
        )
        wait_until(lambda: second.poll() is not None or fleet.is_ready(other))
        assert second.poll() is None, fleet.log.read_text()
        turns = cycle([fleet.client, other])

        def ask(method, path, **options):
            return next(turns).request(method, f"/api/v1{path}", **options).raise_for_status().json()

        flown = ask("POST", "/surveys", json={"name": "Flown"})["id"]
        with other.stream("GET", "/api/v1/events", params={"survey_id": flown}) as events:
            assert fleet.fly(tmp_path / "card", flown, "--screener", toys["screener"]).wait() == 0
            assert any('"frames"' in line for line in events.iter_lines())
        assert fleet.settled_count(flown).counts == truth
        animal = ask("GET", f"/surveys/{flown}/animals")["items"][0]
        before = [ask("GET", f"/surveys/{flown}/estimate") for _ in range(2)]
        ask("POST", f"/surveys/{flown}/reviews", json={"reviews": [{"animal_id": animal["id"], "verdict": "reject"}]})
        after = [ask("GET", f"/surveys/{flown}/estimate") for _ in range(2)]
        assert before[0] == before[1] != after[0] == after[1]

        uploaded = ask("POST", "/surveys", json={"name": "Uploaded"})["id"]
        upload = "/uploads/" + ask("POST", f"/surveys/{uploaded}/uploads", json={"name": "Card"})["id"]
        for still in (tmp_path / "card").glob("*.JPG"):
            ask("PUT", f"{upload}/files", params={"name": f"DCIM/{still.name}"}, content=still.read_bytes())
        assert not [key for key in fleet.station.pictures.keys() if "DCIM" in key]  # noqa: SIM118
        ask("POST", f"{upload}/count")
        wait_until(lambda: ask("GET", upload)["state"] != "counting", 240)
        assert (ask("GET", upload)["state"], ask("GET", upload)["notes"]) == ("done", [])
        assert (fleet.settled_count(uploaded).frames, len(rows(fleet.station, Flight))) == (6, 2)
        assert '"error"' not in fleet.log.read_text().lower()
