"""How long a page of verdicts takes when it scores the whole survey again, on SQLite."""

import time
from collections.abc import Iterator

import numpy as np
from scipy.special import expit

from benchmarks.harness import Figure, scratch
from skycount_ground.animals.counts.service import count_survey
from skycount_ground.animals.scoring.features import LOG_ODDS, WIDTH
from skycount_ground.base.settings import Settings
from skycount_ground.base.store.database import in_chunks, insert_new
from skycount_ground.base.store.tables import Animal, Sighting, Verdict
from skycount_ground.operations.opening import open_station
from skycount_ground.review.verdicts.service import Opinion, record_reviews
from tests.ground.making import Maker

SIZES = (1_000, 10_000, 100_000)
PAGE, PAGES = 48, 10
SCORES_TOO_LOW_BY = 1.5  # logits


def measure(seed: int) -> Iterator[Figure]:
    slowest_s = {}
    for animals in SIZES:
        pages_s, totals = review(animals, np.random.default_rng(seed))
        slowest_s[animals] = max(pages_s)
        note = f"median {np.median(pages_s):.2f} s; the count went from {totals[0]:,} to {totals[1]:,} of {totals[2]:,}"
        yield Figure(f"{animals:,} animals: CPU time of the slowest page", max(pages_s), "s", note=note)
    yield Figure("ten times the animals: ratio of those times", slowest_s[SIZES[-1]] / slowest_s[SIZES[-2]], at_most=10)


def review(animals: int, rng: np.random.Generator) -> tuple[list[float], tuple[int, int, int]]:
    features = rng.normal(0, 0.15, (animals, WIDTH)).astype("<f2")
    features[:, LOG_ODDS] = log_odds = rng.normal(2, 3, animals)
    is_real = rng.random(animals) < expit(log_odds + SCORES_TOO_LOW_BY)
    with scratch() as data_dir, open_station(Settings(data_dir=data_dir, database_url=None)) as station:
        make = Maker(station)
        frame = make.frame(make.flight(make.survey()))
        ids, pages_s = [f"{frame.id}{number:012x}" for number in range(animals)], []
        place = {"survey_id": frame.survey_id, "frame_id": frame.id, "species": "seal"}
        with station.write() as session:
            for numbers in in_chunks(range(animals)):
                rows = [{**place, "id": ids[k], "score": round(expit(log_odds[k]), 4) or 0.0001} for k in numbers]
                box = {"x1": 0, "y1": 0, "x2": 70, "y2": 40}
                insert_new(session, Sighting, [{**row, **box, "animal_id": row["id"]} for row in rows])
                for k, row in zip(numbers, rows, strict=True):
                    row |= dict.fromkeys(("counted", "machine_counted"), bool(log_odds[k] >= 0))
                    row |= {"sighting_id": ids[k], "flight_id": frame.flight_id, "machine_species": "seal"}
                    row["features"] = features[k].tobytes()
                insert_new(session, Animal, rows)
        for page in np.argsort(np.abs(log_odds))[: PAGE * PAGES].reshape(PAGES, PAGE):
            opinions = [Opinion(Verdict.CONFIRM if is_real[k] else Verdict.REJECT, ids[k]) for k in page]
            started_s = time.process_time()
            with station.write() as session:
                record_reviews(session, frame.survey_id, "benchmark", opinions)
            pages_s.append(time.process_time() - started_s)
        with station.read() as session:
            return pages_s, (
                int((log_odds >= 0).sum()),
                count_survey(session, frame.survey_id).total,
                int(is_real.sum()),
            )
