"""A flight through 100 kills, cuts and stalls, and one through 102 faults with a full disk among them."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

from benchmarks.harness import Figure, scratch
from tests.fault_drill import DISK_FAULTS, LINK_FAULTS, deal, drill, prepare

LINES, STILLS_PER_LINE = 6, 36


def measure(seed: int) -> Iterator[Figure]:
    drills = {"no disk faults": deal(LINK_FAULTS, 100), "disk faults too": deal(LINK_FAULTS + DISK_FAULTS, 102)}
    with scratch() as folder, ThreadPoolExecutor(len(drills)) as threads:
        prepare(folder, seed, LINES, STILLS_PER_LINE)
        outcomes = threads.map(lambda faults: drill(folder, faults, seed), drills.values())
        clean = drill(folder, [])
        yield Figure("clean run: animals", sum(clean.counts.values()), note=f"in {len(clean.frames)} frames")
        for (name, faults), outcome in zip(drills.items(), outcomes, strict=True):
            label = f"{len(faults)} faults, {name}"
            names, gaps = [name for name, _ in outcome.frames], sum(gap is not None for _, gap in outcome.frames)
            amiss = sum(names.count(name) != 1 for name, _ in clean.frames)
            yield Figure(f"{label}: frames lost or doubled", amiss, at_most=0, note=f"{gaps} reported gaps")
            yield Figure(f"{label}: listed windows that never came", outcome.unsent_windows, at_most=0)
            note = f"{outcome.windows} windows, {outcome.sightings} sightings, {outcome.counts}"
            yield Figure(f"{label}: differs from the clean run", outcome != clean, at_most=0, note=note)
