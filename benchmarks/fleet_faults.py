"""Ten aircraft stream to a cluster whose parts are killed, beside a clean run; and a backup is taken under load."""

import random
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from subprocess import Popen

from sqlalchemy import select

from benchmarks.harness import Figure, scratch
from skycount.simulator.card import write_stills
from skycount_ground.animals.counts.service import count_survey
from skycount_ground.base.settings import Settings
from skycount_ground.base.store.tables import Animal, FrameRow, Review, WindowRow
from skycount_ground.operations.backup.restore import restore
from skycount_ground.operations.opening import open_station
from tests.fleet import SKYCOUNT, Fleet, kill, tally
from tests.radio import Radio
from tests.servers import Postgres, Redis, wait_until
from tests.toy_models import write_detector, write_gate
from tests.toy_shore import toy_shore

AIRCRAFT, ROUNDS = 10, 3
RADIO_KBPS = 30  # slow enough that every aircraft is still sending at the last fault
LIMIT_S = 900


@dataclass
class Cluster:
    fleet: Fleet
    postgres: Postgres
    redis: Redis
    serve: Popen
    workers: list[Popen]
    gate: Path

    def take_off(self, cards: list[Path], survey_id: str, radios: ExitStack | None = None) -> list[Popen]:
        port = self.fleet.given["link_port"]
        return [
            self.fleet.fly(
                card, survey_id, "--screener", self.gate, radio=radios and radios.enter_context(Radio(port, RADIO_KBPS))
            )
            for card in cards
        ]

    def land(self, aircraft: list[Popen], survey_id: str) -> dict:
        if any(process.wait(LIMIT_S) for process in aircraft):
            raise RuntimeError(f"an aircraft failed:\n{self.fleet.log.read_text()[-3000:]}")
        self.fleet.settled_count(survey_id, LIMIT_S)
        return tally(self.fleet.station, survey_id)

    def kill_worker(self) -> None:
        kill(self.workers.pop(0))
        self.workers.append(self.fleet.worker())

    def kill_station(self) -> None:
        kill(self.serve)
        self.serve = self.fleet.serve()

    def restart_postgres(self) -> None:
        self.postgres.stop()
        self.postgres.start()

    def empty_redis(self) -> None:
        self.redis.empty()


@contextmanager
def _cluster(work: Path) -> Iterator[Cluster]:
    settings = {"model": write_detector(work / "toy.onnx"), "runtime": "onnxruntime", "lease_s": 20}
    with (
        Postgres(durable=True) as postgres,
        Redis() as redis,
        Fleet(work, postgres.new_database(), redis.url, **settings) as fleet,
    ):
        workers = [fleet.worker(), fleet.worker()]
        yield Cluster(fleet, postgres, redis, fleet.serve(), workers, write_gate(work / "gate.onnx"))


def measure(seed: int) -> Iterator[Figure]:
    with scratch() as work, _cluster(work) as cluster, ExitStack() as radios:
        fleet, cards, truth = cluster.fleet, [work / f"card{n}" for n in range(AIRCRAFT)], Counter[str]()
        for number, card in enumerate(cards):
            flight, counts = toy_shore(seed + number, stills_per_line=10, lat=53 + number / 100)
            write_stills(flight, card)
            truth.update(counts)
        clean_id, faulty_id = fleet.survey("clean"), fleet.survey("faulty")
        clean = cluster.land(cluster.take_off(cards, clean_id), clean_id)
        yield Figure("clean run: animals off the truth", _distance(clean["counts"], truth), note=str(clean))

        aircraft = cluster.take_off(cards, faulty_id, radios)
        wait_until(lambda: fleet.metric("open_flights") == AIRCRAFT, LIMIT_S)
        yield from _backup_under_load(fleet, clean_id, work)
        rng, fewest_flying = random.Random(seed), AIRCRAFT
        faults = [cluster.kill_worker, cluster.kill_station, cluster.restart_postgres, cluster.empty_redis]
        for _ in range(ROUNDS):
            for fault in rng.sample(faults, len(faults)):
                time.sleep(rng.uniform(1, 5))
                fewest_flying = min(fewest_flying, sum(process.poll() is None for process in aircraft))
                fault()
        faulty = cluster.land(aircraft, faulty_id)
        yield Figure("aircraft still sending at each of 12 faults", fewest_flying, at_least=AIRCRAFT)
        differing = sum(faulty[name] != clean[name] for name in clean)
        yield Figure("tallies that differ from the clean run's", differing, at_most=0, note=str(faulty))


def _distance(counts: dict[str, int], truth: Counter[str]) -> int:
    return sum(abs(counts[name] - truth[name]) for name in truth)


def _backup_under_load(fleet: Fleet, survey_id: str, work: Path) -> Iterator[Figure]:
    """While aircraft send to another survey, an operator rejects this one's animals, one by one."""
    with fleet.station.read() as session:
        animals = list(session.scalars(select(Animal.id).where(Animal.survey_id == survey_id, Animal.counted)))
    backup = fleet.start(*SKYCOUNT, "backup", work / "station.backup")
    for animal_id in animals:
        if backup.poll() is None:
            fleet.client.post(f"/api/v1/animals/{animal_id}/reviews", json={"verdict": "reject"}).raise_for_status()
            time.sleep(0.03)
    backup.wait()

    reviews = select(Review.id, Review.sighting_id, Review.created_at).order_by(Review.id)
    with open_station(Settings(data_dir=work / "restored", database_url=None)) as restored:
        restore(restored, work / "station.backup")
        with restored.read() as copy, fleet.station.read() as original:
            kept, made = copy.execute(reviews).all(), original.execute(reviews).all()
            faults = (kept != made[: len(kept)]) + (count_survey(copy, survey_id).total != len(animals) - len(kept))
            keys = {*copy.scalars(select(WindowRow.picture)), *copy.scalars(select(FrameRow.overview))} - {None}
        faults += sum(restored.pictures.get(key) != fleet.station.pictures.get(key) for key in keys)
    note = f"taken after review {len(kept)} of {len(made)}; {len(keys):,} pictures"
    yield Figure("backup under load: counts, reviews or pictures that differ", faults, at_most=0, note=note)
