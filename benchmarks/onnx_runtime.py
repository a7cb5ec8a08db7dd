"""`screen` beside the peer, both on ONNX Runtime's CPU provider, which Arm boards use."""

import json
from collections.abc import Iterator

from benchmarks.harness import ROOT, Figure, flight, scratch, skycount
from benchmarks.peers import exports_folder, peer_weights, run_peer
from benchmarks.real_data import real_data
from benchmarks.scorers import ms_per_still, score_windows


def measure(seed: int) -> Iterator[Figure]:
    folder = flight("sparse", seed)
    inputs = peer_weights(), real_data("tiles/images/val"), folder, exports_folder()
    peer_ms = json.loads(run_peer(ROOT / "benchmarks/peers/on_onnx_runtime.py", *inputs).stdout.splitlines()[-1])
    with scratch() as work:
        peak_mb = skycount("screen", folder, "--out", work / "ours.json", "--runtime", "onnxruntime").peak_mb
        ours, our_ms = score_windows(work / "ours.json", folder), ms_per_still(work / "ours.json")
    peers = ", ".join(f"{ms:.0f} in {precision}" for precision, ms in peer_ms.items())
    note = f"{our_ms:.1f} ms a still against {peers}; {peak_mb:.0f} MB"
    yield Figure("sparse: speed over the peer's", min(peer_ms.values()) / our_ms, "times", 3, note=note)
    yield Figure("sparse: recall", ours.recall, note=f"area {ours.area:.3f}")
