"""Validation flights with known animals, counted by a verifier."""

import runpy
import sys
from pathlib import Path

import cv2
import numpy as np
from sites import Tile, other_camera, other_ground, read_ground, read_split, read_tile, transplanted

# Each flight's lines, stills a line, metres between stills and between lines, share of ground that is occupied,
# and whether its site is new to the verifier.
FLIGHTS = {
    "colony": (3, 8, 18, 48, 0.3, False),
    "new-colony": (3, 8, 18, 48, 0.2, True),
    "line": (1, 24, 48, 0, 0.08, False),
    "new-line": (1, 24, 48, 0, 0.08, True),
    "sparse": (1, 40, 48, 0, 0.01, False),
    "new-sparse": (1, 40, 48, 0, 0.01, True),
}
MADE_EMPTY_TILES = 800


def lay_out(shared: Path, name: str, work: Path, seed: int) -> Path:
    """The folder of the flight's stills and truth.json, made by shared/tools/make_flight.py unless it is there."""
    *plan, is_new = FLIGHTS[name]
    stills, seed = work / name / "stills", seed * len(FLIGHTS) + list(FLIGHTS).index(name)
    if not (stills / "truth.json").exists():
        _write_tiles(_tiles(shared / "data", is_new, np.random.default_rng(seed)), work / name)
        tool = runpy.run_path(str(shared / "tools/make_flight.py"))
        tool["PLANS"][name] = tool["Plan"](*plan, None)
        sys.argv[1:] = [name, str(stills), "--tiles", str(work / name / "images/val"), "--seed", str(seed)]
        tool["main"]()
    return stills


def _tiles(data: Path, is_new: bool, rng: np.random.Generator) -> list[Tile]:
    (occupied, empty), (_, ground) = read_split(data, "val"), read_ground(data)
    herds = [read_tile(path) for path in occupied]

    def other() -> Tile:
        return other_ground(ground if rng.random() < 0.5 else empty, rng)

    if is_new:
        herds = [other_camera(transplanted(herd, other(), rng), rng) for herd in herds]
    return [*herds, *map(read_tile, empty + ground), *(other_camera(other(), rng) for _ in range(MADE_EMPTY_TILES))]


def _write_tiles(tiles: list[Tile], folder: Path) -> None:
    for part in ("images", "labels"):
        (folder / part / "val").mkdir(parents=True, exist_ok=True)
    for number, tile in enumerate(tiles):
        cv2.imwrite(str(folder / f"images/val/{number}.jpg"), tile.pixels)
        np.savetxt(folder / f"labels/val/{number}.txt", tile.labels)
