"""10,000 frames and 500,000 sightings associated in a station's store, beside a tenth of that.

The frames have no overviews, which is the slower case: each pair is then tied by the pattern of its sightings.
"""

import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import Figure, Run, run, scratch
from skycount_ground.animals.association.service import associate_survey
from skycount_ground.animals.counts.service import count_survey
from skycount_ground.base.settings import Settings
from skycount_ground.base.station import Station
from skycount_ground.operations.opening import open_station

FRAMES_PER_LINE, ANIMALS_PER_LINE = 100, 1030


def measure(seed: int) -> Iterator[Figure]:
    (tenth, _, _), (whole, sightings, animals) = _associated(10, seed), _associated(100, seed)
    note = f"{sightings:,} sightings; {whole.cpu_seconds:.0f} CPU s"
    yield Figure("10,000 frames: time", whole.seconds, "s", at_most=120, note=note)
    yield Figure("10,000 frames: peak memory", whole.peak_mb, "MB", at_most=2000)
    yield Figure("10,000 frames: error of the total", 100 * (int(whole.stdout) / animals - 1), "%", -3, 3)
    note = f"{tenth.cpu_seconds:.1f} CPU s for 1,000"
    yield Figure("ten times the frames take", whole.cpu_seconds / tenth.cpu_seconds, "times", at_most=13, note=note)


def _associated(lines: int, seed: int) -> tuple[Run, int, int]:
    """Each step has its own process, so that making the survey does not count towards the memory."""
    step = (sys.executable, "-m", "benchmarks.association_scale")
    with scratch() as data_dir:
        survey_id, sightings, animals = run(*step, data_dir, "make", lines, seed).stdout.split()
        return run(*step, data_dir, "associate", survey_id), int(sightings), int(animals)


def _make(station: Station, lines: str, seed: str) -> None:
    from tests.ground.geometry.surveys import Made, store
    from tests.ground.making import Maker

    animals = ANIMALS_PER_LINE * int(lines)
    known = Made(
        int(lines), FRAMES_PER_LINE, animals=animals, moved=0.2, box_error=0.04, water=True, seed=int(seed)
    ).fly()
    print(store(Maker(station), known).id, len(known.boxes), known.animals)


def _associate(station: Station, survey_id: str) -> None:
    associate_survey(station, survey_id)
    with station.read() as session:
        print(count_survey(session, survey_id).total)


if __name__ == "__main__":
    with open_station(Settings(data_dir=Path(sys.argv[1]), database_url=None)) as opened:
        (_make if sys.argv[2] == "make" else _associate)(opened, *sys.argv[3:])
