"""Stills of a patchwork at 2 cm a pixel, with the tags of a drone without RTK, and the truth about them."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from benchmarks.patchwork.ground import CELL_M, M_PER_PX, Patchwork
from skycount.simulator.card import TRUTH_NAME, XMP, _exif
from skycount_core.frames import Camera, Pose
from skycount_core.geometry import LocalPlane, pixel_to_ground, transform_points
from skycount_training.datasets import Tile

CAMERA = Camera(4000, 3000, 2773.0, "Simulated")  # a 24 mm lens
SIZE_PX = CAMERA.width_px, CAMERA.height_px
ENLARGEMENT = 2  # of a tile, in a still
HEIGHT_M = CAMERA.focal_px * M_PER_PX / ENLARGEMENT
PLANE = LocalPlane(53.0, 0.9)  # about the ground's north-west corner
TO_METRES = np.diag([M_PER_PX, -M_PER_PX, 1])  # east and north
MARGIN_M = 60.0
STILL_S, TURN_S = 3, 10

# Standard deviations. The aircraft wanders from its plan and its tags do not say so; the sensors also err.
WANDER_M, WANDER_DEG = 0.7, (2.0, 1.0, 1.0)  # yaw, pitch and roll
GPS_M, COMPASS_DEG, ALTIMETER_SHARE, GRAIN_LEVELS = 1.5, 4.0, 0.02, 2.0
GPS_CORRELATION = 0.95  # between one still's error and the next's
EXPOSURES = 0.92, 1.08


@dataclass(frozen=True)
class Plan:
    """The first line is flown south, and the next lies east of it. A still shows 80 m across and 60 m along."""

    lines: int
    stills_per_line: int
    step_m: float
    spacing_m: float
    occupied_share: float  # of the cells
    reversed_line: int | None = None  # its headings are tagged 180 degrees off, as some drones' are


PLANS = {"colony": Plan(4, 10, 18, 48, 0.15, reversed_line=1), "sparse": Plan(1, 60, 48, 0, 0.006)}


def write_flight(plan: Plan, species: Sequence[str], tiles: Sequence[Tile], folder: Path, seed: int) -> None:
    """truth.json is written last: `counts`, the `animals` that some still shows, and each of the `stills`' boxes."""
    rng = np.random.default_rng(seed)
    flown_m = np.array([(plan.stills_per_line - 1) * plan.step_m, (plan.lines - 1) * plan.spacing_m])
    rows, columns = np.ceil((flown_m + 2 * MARGIN_M) / CELL_M).astype(int)
    occupied = rng.permutation(rows * columns) < round(plan.occupied_share * rows * columns)
    ground = Patchwork(tiles, occupied.reshape(rows, columns), rng)
    folder.mkdir(parents=True, exist_ok=True)
    stills = {}
    for number, (time_s, to_still, tagged) in enumerate(list(_exposures(plan, rng)), 1):
        name, xmp = f"SIM_{number:04}.JPG", XMP.format(tagged, CAMERA.focal_px).encode()
        picture = Image.fromarray(cv2.cvtColor(_photograph(ground, to_still, rng), cv2.COLOR_BGR2RGB))
        picture.save(folder / name, quality=92, subsampling="4:2:2", exif=_exif(tagged, time_s), xmp=xmp)
        stills[name] = _sightings(ground, to_still)
    seen = sorted({sighting["animal"] for sightings in stills.values() for sighting in sightings})
    lat_lon = PLANE.to_lat_lon(transform_points(TO_METRES, ground.centres_px)).tolist()
    truth = {
        "counts": dict(zip(species, np.bincount(ground.species[seen], minlength=len(species)).tolist(), strict=True)),
        "animals": {one: {"species": species[ground.species[one]], "lat_lon": lat_lon[one]} for one in seen},
        "stills": stills,
    }
    (folder / TRUTH_NAME).write_text(json.dumps(truth))


def _exposures(plan: Plan, rng: np.random.Generator) -> Iterator[tuple[float, np.ndarray, Pose]]:
    """Each still's time, the true homography from the ground's pixels to its own, and the pose in its tags."""
    gps_error_m, compass_error_deg = rng.normal(0, GPS_M, 2), rng.normal(0, COMPASS_DEG)
    tagged_height_m = HEIGHT_M * rng.normal(1, ALTIMETER_SHARE)
    for line in range(plan.lines):
        heading_deg, direction = (0, -1) if line % 2 else (180, 1)
        tagged_yaw_deg = (heading_deg + compass_error_deg + 180 * (line == plan.reversed_line) + 180) % 360 - 180
        for taken, step in enumerate(range(plan.stills_per_line)[::direction], line * plan.stills_per_line):
            place_m = rng.normal([MARGIN_M + line * plan.spacing_m, -MARGIN_M - step * plan.step_m], WANDER_M)
            true = Pose(None, None, HEIGHT_M, *rng.normal([heading_deg, -90, 0], WANDER_DEG))
            to_still = np.linalg.inv(_shift(place_m) @ pixel_to_ground(true, CAMERA)) @ TO_METRES
            gps_error_m = rng.normal(GPS_CORRELATION * gps_error_m, GPS_M * np.sqrt(1 - GPS_CORRELATION**2))
            tagged = Pose(*PLANE.to_lat_lon(place_m + gps_error_m).tolist(), tagged_height_m, tagged_yaw_deg, -90, 0)
            yield STILL_S * taken + TURN_S * line, to_still, tagged


def _shift(offset: np.ndarray | Sequence[float]) -> np.ndarray:
    return np.array([[1, 0, offset[0]], [0, 1, offset[1]], [0, 0, 1]])


def _photograph(ground: Patchwork, to_still: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    corners_px = np.array([[0, 0], [1, 0], [1, 1], [0, 1]]) * SIZE_PX
    block, origin_px = ground.around(transform_points(np.linalg.inv(to_still), corners_px))
    between_centres = _shift([-0.5, -0.5]) @ to_still @ _shift(origin_px + 0.5)  # OpenCV's coordinates
    still = cv2.warpPerspective(block, between_centres, SIZE_PX, flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT)
    grain = cv2.merge([rng.standard_normal(still.shape[:2], np.float32)] * 3)
    return cv2.addWeighted(still, rng.uniform(*EXPOSURES), grain, GRAIN_LEVELS, 0, dtype=cv2.CV_8U)


def _sightings(ground: Patchwork, to_still: np.ndarray) -> list[dict]:
    """The box of each animal whose centre the still shows."""
    centres_px = transform_points(to_still, ground.centres_px)
    reach_px = ENLARGEMENT * (ground.xyxy_px[:, 2:] - ground.centres_px)
    xyxy_px = np.hstack([centres_px - reach_px, centres_px + reach_px]).round(1)
    shown = np.flatnonzero((centres_px >= 0).all(1) & (centres_px < SIZE_PX).all(1))
    return [{"animal": animal, "xyxy": xyxy_px[animal].tolist()} for animal in shown.tolist()]
