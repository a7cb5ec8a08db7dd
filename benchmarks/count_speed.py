"""All of `count` on the colony, start-up included, beside detection alone by YOLO11n with SAHI."""

from collections.abc import Iterator

from benchmarks.harness import ROOT, Figure, flight, scratch, skycount
from benchmarks.peers import peer_weights, run_peer


def measure(seed: int) -> Iterator[Figure]:
    stills = flight("colony", seed)
    with scratch() as data_dir:
        ours = skycount("count", stills, "--data-dir", data_dir)
    peer = run_peer(ROOT / "benchmarks/peers/sliced.py", peer_weights(), stills)
    peer_s = float(peer.stdout.split()[-1])
    note = f"{ours.seconds:.1f} s and {ours.peak_mb:.0f} MB against {peer_s:.1f} s and {peer.peak_mb:.0f} MB"
    yield Figure("colony: speed over the peer's", peer_s / ours.seconds, "times", at_least=3, note=note)
