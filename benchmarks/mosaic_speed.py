"""All of `count` on a gigapixel, beside a tenth of it, and beside detection alone by YOLO11n with SAHI."""

import json
from collections.abc import Iterator
from pathlib import Path

import cv2
import rasterio
from rasterio.windows import Window

from benchmarks.harness import ROOT, Figure, Run, scratch, skycount
from benchmarks.mosaic_counts import mosaic
from benchmarks.peers import peer_weights, run_peer

SIDE_M, TENTH_SIDE_M, M_PER_PX = 640, 205, 0.02
PEER_PIECES, PEER_PIECE_PX = 4, 4224  # eight of its slices across, with none to spare


def measure(seed: int) -> Iterator[Figure]:
    folders = [mosaic(seed, side_m=side_m) for side_m in (TENTH_SIDE_M, SIDE_M)]
    small_m2, large_m2 = (json.loads((folder / "truth.json").read_text())["area_m2"] for folder in folders)
    small, large = map(_count, folders)
    true = len(json.loads((folders[1] / "truth.json").read_text())["animals"])
    note = f"{sum(large.json()['counts'].values()):,} for {true:,} animals"
    yield Figure("a gigapixel: peak memory", large.peak_mb, "MB", at_most=2000, note=note)
    note = (
        f"{large.seconds:.0f} s against {small.seconds:.1f} s; CPU {large.cpu_seconds:.0f} s, {small.cpu_seconds:.1f} s"
    )
    growth = large.seconds / small.seconds * 10 * small_m2 / large_m2
    yield Figure("the time for ten times the area", growth, "times", at_most=11, note=note)

    # The peer is timed on pieces from the middle, and that is scaled up to the pixels that hold data.
    to_whole = large_m2 / M_PER_PX**2 / (PEER_PIECES * PEER_PIECE_PX**2)
    with scratch() as pieces:
        _cut(folders[1] / "mosaic.tif", pieces)
        for name, flags, target in (("the same pixels", ["--full-size"], 5), ("half size", [], None)):
            peer = run_peer(ROOT / "benchmarks/peers/sliced.py", peer_weights(), pieces, *flags)
            cpu_s, seconds = (float(word) * to_whole for word in peer.stdout.split()[-2:])
            note = f"{large.seconds:.0f} s against {seconds:.0f} s; CPU {large.cpu_seconds:.0f} s against {cpu_s:.0f} s"
            yield Figure(f"speed over the peer's on {name}", seconds / large.seconds, "times", target, note=note)


def _count(folder: Path) -> Run:
    with scratch() as data_dir:
        return skycount("count", folder / "mosaic.tif", "--data-dir", data_dir, "--json")


def _cut(path: Path, pieces: Path) -> None:
    with rasterio.open(path) as file:
        for number in range(PEER_PIECES):
            left, top = file.width // 2 + (number - PEER_PIECES // 2) * PEER_PIECE_PX, file.height // 2
            bands = file.read([3, 2, 1], window=Window(left, top, PEER_PIECE_PX, PEER_PIECE_PX))
            cv2.imwrite(str(pieces / f"{number}.JPG"), cv2.merge(list(bands)))
