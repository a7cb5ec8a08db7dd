"""`learn` on one flight's reviews, scored by the false and missed animals of later flights."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

from sqlalchemy import select

from benchmarks.harness import Figure, flight, scratch, skycount
from benchmarks.truth import _shown, match
from skycount_ground.base.settings import Settings
from skycount_ground.base.store.tables import Animal, FrameRow, Sighting, Verdict
from skycount_ground.operations.opening import open_station
from skycount_ground.review.verdicts.service import Opinion, record_reviews

DOUBTFUL_SCORE = 0.2
LATER = 5  # the second flight's seed, after the first's


def measure(seed: int) -> Iterator[Figure]:
    # Every seed lays the same empty tiles anew, and draws other tiles of animals.
    first, later = (flight("sparse", number, "val") for number in (seed, seed + LATER))
    with scratch() as data_dir:
        survey_id = skycount("count", first, "--data-dir", data_dir, "--json").json()["survey_id"]
        review_by_truth(first, data_dir, survey_id)
        model = data_dir / "learnt.onnx"
        run = skycount("learn", survey_id, "--data-dir", data_dir, "--out", model, "--json")
        learnt = run.json()
        f1s = " became ".join(str(learnt[name]["f1"]) for name in ("kept_before", "kept_after"))
        note = f"on {learnt['marks']} and {learnt['rejected']} rejected; the held-out F1 {f1s}"
        yield Figure("learning and verifying again", run.cpu_seconds, "CPU-s", note=note)
        yield from _compare("like ground", later, data_dir, model, targets=(50, 2))
        yield from _compare("other ground", flight("sparse", seed), data_dir, model, targets=(None, None))


def _compare(
    name: str, stills: Path, data_dir: Path, model: Path, targets: tuple[float | None, float | None]
) -> Iterator[Figure]:
    runs = [skycount("count", stills, "--data-dir", data_dir, *how, "--json") for how in ([], ["--model", model])]
    old, new = (match(stills, data_dir, run.json()["survey_id"]) for run in runs)
    left = 100 * new.false / max(old.false, 1)
    yield Figure(f"{name}: false animals left", left, "%", at_most=targets[0], note=f"{old.false}, then {new.false}")
    note = f"of {old.on_empty_ground}; the others are among animals, where labels lack some real ones"
    yield Figure(f"{name}: those on empty ground", new.on_empty_ground, note=note)
    lost, gained = len(old.found - new.found), len(new.found - old.found)
    note = f"{lost} lost and {gained} gained, of {len(old.found)}"
    yield Figure(f"{name}: true animals lost", 100 * lost / len(old.found), "%", at_most=targets[1], note=note)


def review_by_truth(stills: Path, data_dir: Path, survey_id: str) -> None:
    """Review each counted or doubtful animal as the flight's labels would."""
    truth = json.loads((stills / "truth.json").read_text())
    query = (
        select(Sighting, FrameRow.name)
        .join(FrameRow, FrameRow.id == Sighting.frame_id)
        .join(Animal, Animal.id == Sighting.animal_id)
        .where(Animal.survey_id == survey_id, Animal.counted | (Animal.score >= DOUBTFUL_SCORE))
    )
    with open_station(Settings(data_dir=data_dir, database_url=None)) as station, station.write() as session:
        votes: dict[str | None, Counter[str]] = defaultdict(Counter)
        for sighting, still in session.execute(query):
            shown = _shown(sighting.xyxy_px, truth["stills"][still])
            votes[sighting.animal_id].update(truth["animals"][str(number)]["species"] for number in shown)
        opinions = [
            Opinion(Verdict.CONFIRM, animal, species=named.most_common()[0][0])
            if named
            else Opinion(Verdict.REJECT, animal)
            for animal, named in votes.items()
        ]
        record_reviews(session, survey_id, "truth", opinions)
