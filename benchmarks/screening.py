"""`screen` beside the tuned peer and the decoding floor: speed, recall, area and memory."""

import statistics
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2

from benchmarks.harness import Figure, flight, scratch, skycount
from benchmarks.peers import screen_with_peer
from benchmarks.real_data import real_data
from benchmarks.scorers import ms_per_still, score_windows
from skycount_core.runtimes.session import cpu_count

ROUNDS = 3


def decoding_floor_ms(folder: Path) -> float:
    """Reading and decoding at quarter size on every core, and nothing else."""
    stills, started = sorted(folder.glob("*.JPG")), time.perf_counter()
    with ThreadPoolExecutor(cpu_count()) as pool:
        list(pool.map(lambda still: cv2.imread(str(still), cv2.IMREAD_REDUCED_COLOR_4) is None, stills))
    return 1000 * (time.perf_counter() - started) / len(stills)


def compare(name: str, folder: Path, speed_target: float | None, area_target: float | None) -> Iterator[Figure]:
    with scratch() as work:
        ours, theirs, rounds = work / "ours.json", work / "theirs.json", []
        for _ in range(ROUNDS):
            peak_mb = skycount("screen", folder, "--out", ours).peak_mb
            screen_with_peer(folder, theirs)
            rounds.append((ms_per_still(ours), ms_per_still(theirs), decoding_floor_ms(folder)))
        our_ms, peer_ms, floor_ms = map(statistics.median, zip(*rounds, strict=True))
        times = f"{our_ms:.1f} ms a still against {peer_ms:.0f}"
        yield Figure(f"{name}: speed over the peer's", peer_ms / our_ms, "times", speed_target, note=times)
        yield Figure(f"{name}: time over the decoding floor", our_ms / floor_ms, "times", note=f"{floor_ms:.1f} ms")
        yield Figure(f"{name}: peak memory", peak_mb, "MB", at_most=500)
        if (folder / "truth.json").exists():
            our, peer = (score_windows(report, folder) for report in (ours, theirs))
            yield Figure(f"{name}: recall", our.recall, at_least=peer.recall, note="the target is the peer's")
            yield Figure(f"{name}: area in windows", our.area, at_most=area_target, note=f"peer {peer.area:.3f}")


def measure(seed: int) -> Iterator[Figure]:
    yield from compare("sparse", flight("sparse", seed), 6, 0.08)
    yield from compare("colony", flight("colony", seed), 4, None)
    yield from compare("real flight", real_data("flight"), None, None)
