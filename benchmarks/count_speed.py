"""All of `count`, start-up included, beside detection alone by YOLO11n with SAHI."""

import statistics
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import ROOT, SKYCOUNT, Figure, Run, flight, run, scratch
from benchmarks.peers import peer_weights, run_peer

TARGETS = {"sparse": 9, "colony": 6}
ROUNDS = 3


def measure(seed: int) -> Iterator[Figure]:
    for plan, target in TARGETS.items():
        stills = flight(plan, seed)
        with scratch() as cache:
            first, *later = (_count(stills, cache) for _ in range(1 + ROUNDS))
        peer = run_peer(ROOT / "benchmarks/peers/sliced.py", peer_weights(), stills)
        peer_s, our_s = float(peer.stdout.split()[-1]), statistics.median(one.seconds for one in later)
        note = f"{our_s:.1f} s against {peer_s:.1f} s"
        yield Figure(f"{plan}: speed over the peer's", peer_s / our_s, "times", at_least=target, note=note)
        note = f"{first.seconds:.1f} s"
        yield Figure(f"{plan}: the same on a machine's first count", peer_s / first.seconds, "times", note=note)
        peak_mb = max(one.peak_mb for one in (first, *later))
        yield Figure(f"{plan}: peak memory", peak_mb, "MB", at_most=1000, note=f"peer {peer.peak_mb:.0f} MB")


def _count(stills: Path, cache: Path) -> Run:
    """Into a new station. The first run with a cache compiles the networks."""
    with scratch() as data_dir:
        return run(*SKYCOUNT, "count", stills, "--data-dir", data_dir, env={"SKYCOUNT_CACHE_DIR": str(cache)})
