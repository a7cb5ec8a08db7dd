"""Each list and count of the station's REST API, on one survey of a million sightings."""

import time
from collections.abc import Callable, Iterator
from datetime import timedelta

import httpx
import numpy as np
from sqlalchemy import text

from benchmarks.harness import Figure
from benchmarks.served import DATABASES, empty_station, served
from skycount_core.frames import Frame, Window, WindowKind
from skycount_ground.base.station import Station
from skycount_ground.base.store.database import in_chunks, insert_new
from skycount_ground.base.store.ids import derived_id
from skycount_ground.base.store.tables import Animal, FrameRow, Sighting, Verdict, WindowRow, WindowState
from skycount_ground.review.verdicts.service import Opinion, record_reviews
from skycount_ground.surveys.frames.rows import frame_values, window_values
from tests.ground.making import CAMERA, TAKE_OFF, Maker, grey, jpeg, pose_at

FLIGHTS, FRAMES_PER_FLIGHT, ANIMALS_PER_FRAME, VIEWS = 20, 1000, 12.5, 4
REVIEWS = 20_000
REQUESTS = 20
LIMIT_MS = 200


def fill(station: Station, seed: int, flights: int = FLIGHTS) -> tuple[str, str, list[str]]:
    """The ids of the survey, of its last flight, and of its animals."""
    make, rng = Maker(station), np.random.default_rng(seed)
    survey, animal_ids = make.survey(), []
    picture = station.pictures.put(survey.id, jpeg(grey(128, 128)))
    for line in range(flights):
        flight = make.flight(survey)
        frames, windows, sightings, animals = [], [], [], []
        for serial in range(line * FRAMES_PER_FLIGHT, (line + 1) * FRAMES_PER_FLIGHT):
            pose, taken = (
                pose_at(60.0 * line, 20.0 * (serial % FRAMES_PER_FLIGHT)),
                TAKE_OFF + timedelta(seconds=serial),
            )
            frames.append(frame_values(flight, Frame(f"{serial:032x}", f"{serial:06}.jpg", taken, pose, CAMERA)))
            place = {"survey_id": survey.id, "frame_id": frames[-1]["id"]}
            for x in range(0, 200 * (int(ANIMALS_PER_FRAME) + serial % 2), 200):
                rect, score = (x, 0, x + 200, 200), float(rng.uniform(0.1, 1))
                state = WindowState.UNSENT if score < 0.2 else WindowState.VERIFIED
                kind = WindowKind.AUDIT if score > 0.95 else WindowKind.CANDIDATE
                windows.append(
                    {**window_values(*place.values(), Window(kind, rect, rect)), "state": state, "picture": picture}
                )
                ids = [derived_id(place["frame_id"], x, view) for view in range(VIEWS)]
                seen = {**place, "species": "gull" if rng.random() < 0.1 else "seal", "score": score}
                box = {"x1": x + 60, "y1": 80, "x2": x + 135, "y2": 120}
                sightings += [{"id": own_id, "animal_id": ids[0], **seen, **box} for own_id in ids]
                opinion = {"machine_species": seen["species"], "machine_counted": score > 0.3, "counted": score > 0.3}
                where = {"flight_id": flight.id, "time": taken, "lat": pose.lat, "lon": pose.lon}
                animals.append({"id": ids[0], "sighting_id": ids[0], "views": VIEWS, **seen, **opinion, **where})
        with station.write() as session:
            for table, rows in {FrameRow: frames, WindowRow: windows, Sighting: sightings, Animal: animals}.items():
                insert_new(session, table, rows)
        animal_ids += [animal["id"] for animal in animals]
    rng.shuffle(animal_ids)
    for chunk in in_chunks(animal_ids[: REVIEWS * flights // FLIGHTS], 1000):
        with station.write() as session:
            record_reviews(
                session, survey.id, "benchmark", [Opinion(Verdict.CONFIRM, animal_id) for animal_id in chunk]
            )
    if not station.database.is_sqlite:
        with station.database.engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
            connection.execute(text("VACUUM ANALYZE"))  # what autovacuum does within a minute
    return survey.id, flight.id, animal_ids


def p95_ms(request: Callable[[], httpx.Response]) -> float:
    spent_s = []
    for _ in range(REQUESTS):
        started_s = time.perf_counter()
        request().raise_for_status()
        spent_s.append(time.perf_counter() - started_s)
    return 1000 * float(np.quantile(spent_s, 0.95))


def timings(client: httpx.Client, survey_id: str, flight_id: str, animal_ids: list[str]) -> Iterator[tuple[str, float]]:
    filters = [
        "species=gull",
        "species=walrus",
        f"flight_id={flight_id}",
        "since=2026-06-01T12:00:00Z",
        "since=2030-01-01T00:00:00Z",
    ]
    filters += ["bbox=8,53.5,9,53.6", "bbox=8.1,53.5,8.101,53.501"]
    queries = {
        "counts": ["", *filters],
        "animals": [
            "",
            "limit=1000",
            "order=-score",
            "order=score&status=unreviewed",
            "status=rejected",
            "counted=false",
            *filters,
            "order=score&species=walrus",
        ],
        "frames": ["", "limit=1000", "gap=true", "placed=false", f"flight_id={flight_id}"],
        "windows": ["", "state=set_aside", "kind=audit"],
        "flights": [""],
        "reviews": ["", "limit=1000"],
        "verification": [""],
        **{name: [""] for name in ("queues", "density", "estimate", "trend")},
    }
    yield "surveys", p95_ms(lambda: client.get("/surveys"))
    for name, variants in queries.items():
        for query in variants:
            path = f"{name}?{query}".rstrip("?")
            yield path.replace(flight_id, "..."), p95_ms(lambda path=path: client.get(f"/surveys/{survey_id}/{path}"))
    yield "one animal", p95_ms(lambda: client.get(f"/animals/{animal_ids.pop()}"))
    yield "one crop", p95_ms(lambda: client.get(f"/animals/{animal_ids.pop()}/crop"))

    def confirm_page() -> httpx.Response:
        reviews = [{"animal_id": animal_ids.pop(), "verdict": "confirm"} for _ in range(48)]
        return client.post(f"/surveys/{survey_id}/reviews", json={"reviews": reviews})

    yield "48 reviews, with the new count", p95_ms(confirm_page)


def measure(seed: int) -> Iterator[Figure]:
    for database in DATABASES:
        with empty_station(database) as station:
            filled = fill(station, seed)
            with served(station) as process:
                started_s = time.perf_counter()
                process.client.get(f"/surveys/{filled[0]}/density", timeout=120).raise_for_status()
                yield Figure(
                    f"{database}: the first density, which reads the ground", time.perf_counter() - started_s, "s"
                )
                for name, spent_ms in timings(process.client, *filled):
                    yield Figure(f"{database}: {name}", spent_ms, "ms", at_most=LIMIT_MS)
