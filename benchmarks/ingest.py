"""Twenty aircraft stream two frames a second each to one station, over TLS, while nothing is verified."""

import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from benchmarks.harness import Figure
from benchmarks.served import DATABASES, empty_station, served
from skycount_core.enrolment import Enrolment
from skycount_ground.intake.enrolment.devices import enrol
from skycount_proto.v1 import link_pb2 as pb
from tests.ground.flying import Still, opening, over_tls, window
from tests.ground.making import grey, jpeg

AIRCRAFT, FRAMES_PER_S, SECONDS = 20, 2, 45
WINDOW_BYTES, OVERVIEW_BYTES = 6_000, 25_000
WINDOWS = [window((40 * place, 0, 40 * place + 40, 40)) for place in range(12)]
OVERVIEW = jpeg(grey(512, 256))


def fly(number: int, enrolment: Enrolment, start_s: float, seed: int) -> list[float]:
    """How long after its due time each frame was acknowledged, with all its pictures."""
    rng = np.random.default_rng([seed, number])
    due_s = start_s + (np.arange(SECONDS * FRAMES_PER_S) + number / AIRCRAFT) / FRAMES_PER_S
    reports_per_frame = len(WINDOWS) + 3

    def reports() -> Iterator[pb.Report]:
        yield opening(number)
        for index, moment_s in enumerate(due_s):
            time.sleep(max(0, moment_s - time.monotonic()))
            still = Still(number * 100_000 + index, windows=WINDOWS, east_m=20.0 * index)
            yield still.record()
            yield from (still.picture(shown, rng.bytes(WINDOW_BYTES)) for shown in WINDOWS)
            overview = OVERVIEW + rng.bytes(OVERVIEW_BYTES - len(OVERVIEW))
            yield pb.Report(overview=pb.Overview(frame_id=bytes.fromhex(still.frame.id), picture=overview))
            yield pb.Report(heartbeat=pb.Heartbeat(frames_per_s=FRAMES_PER_S))

    delays_s: list[float] = []
    for reply in over_tls(enrolment).stream(reports()):
        delays_s += (time.monotonic() - due_s[len(delays_s) : (reply.committed - 1) // reports_per_frame]).tolist()
    return delays_s


def measure(seed: int) -> Iterator[Figure]:
    for database in DATABASES:
        with empty_station(database) as station, served(station) as process, ThreadPoolExecutor(AIRCRAFT) as threads:
            survey_id = process.client.post("/surveys", json={"name": "Fleet"}).json()["id"]
            enrolments = [enrol(station, f"aircraft {number}", survey_id)[1] for number in range(AIRCRAFT)]
            start_s, start_cpu_s = time.monotonic() + 1, process.cpu_seconds
            flights = [threads.submit(fly, *aircraft, start_s, seed) for aircraft in enumerate(enrolments)]
            time.sleep(SECONDS / 3)
            early_mb = process.memory_mb
            delays_s = np.concatenate([flight.result() for flight in flights])
            late_mb, cores = process.memory_mb, (process.cpu_seconds - start_cpu_s) / SECONDS
            count = process.client.get(f"/surveys/{survey_id}/counts").json()
        sent = AIRCRAFT * FRAMES_PER_S * SECONDS
        note = f"{count['windows_unverified']:,} windows shown as the backlog"
        yield Figure(f"{database}: frames held", count["frames"], at_least=sent, at_most=sent, note=note)
        note = f"`serve` used {cores:.2f} cores"
        yield Figure(
            f"{database}: acknowledged after, 95th percentile", np.quantile(delays_s, 0.95), "s", at_most=2, note=note
        )
        note = f"{early_mb:.0f} MB, then {late_mb:.0f} MB"
        yield Figure(
            f"{database}: memory at the end over a third of the way",
            late_mb / early_mb,
            "times",
            at_most=1.1,
            note=note,
        )
