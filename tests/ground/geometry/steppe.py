"""A herd that walks over bare ground, filmed without tags by a camera that swings about."""

from dataclasses import dataclass, replace
from datetime import timedelta

import cv2
import numpy as np
import shapely
from scipy.spatial import KDTree

from skycount_core.frames import Camera, Frame, Pose
from skycount_core.geometry import UNIT_CORNERS, pixel_to_ray, transform_points
from skycount_edge.screening.cutting import overview_picture
from tests.ground.geometry.known import Known
from tests.ground.geometry.surveys import mottled
from tests.ground.making import ORIGIN, TAKE_OFF

SIZE_PX, FOCAL_PX, HEIGHT_M, LENGTH_M = np.array([3840, 2160]), 2900.0, 45.0, 1.3
CAMERA, SHRINK = Camera(*SIZE_PX.tolist()), 1024 / 3840
OUTLINE = np.exp(2j * np.pi * np.arange(12) / 12)


@dataclass(frozen=True)
class Steppe:
    frames: int = 12
    overlap: float = 0.5  # of the smaller of two consecutive footprints
    tilt_change_deg: float = 25.0
    tilts_deg: tuple[float, float] = (0.0, 30.0)  # from straight down
    yaw_change_deg: float = 8.0
    animals_per_frame: int = 40
    spacing: float = 2.2  # in lengths, within a group
    walk: float = 1.0  # lengths between frames
    stray: float = 0.2  # each animal's own step, as a share of the herd's
    standing: float = 0.05
    opposed: bool = False  # every other group walks the other way
    contrast: float = 0.03  # of the ground, where 1 is well mottled
    missed: float = 0.0
    box_error: float = 0.0  # of a length
    pictured: bool = True
    tagged: bool = False  # with the true position, height and angles
    seed: int = 0

    def fly(self):
        rng = np.random.default_rng(self.seed)
        views, poses = self._views(rng)
        places, group = self._herd(rng, transform_points(views, SIZE_PX / 2) @ [1, 1j])
        heading = rng.uniform(0, 2 * np.pi) + rng.normal(0, 0.2, group.max() + 1)[group] + np.pi * self.opposed * group
        lengths_m = LENGTH_M * rng.choice([1, 0.7], len(places), p=[0.8, 0.2]) * rng.normal(1, 0.06, len(places))
        pace = self.walk * LENGTH_M * (rng.random(len(places)) >= self.standing)
        frames, overviews, boxes = [], [], []
        for index, to_ground in enumerate(views):
            facing = np.exp(1j * (heading + rng.normal(0, self.stray, len(places))))
            places = places + facing * pace * rng.normal(1, self.stray, len(places))
            bodies = places[:, None] + (facing * lengths_m / 2)[:, None] * (OUTLINE.real + 0.38j * OUTLINE.imag)
            near = np.flatnonzero(shapely.contains_xy(_footprint(to_ground).buffer(2), places.real, places.imag))
            bodies_px = transform_points(np.linalg.inv(to_ground), bodies[near, :, None].view(float))
            xyxy_px = np.hstack([bodies_px.min(1), bodies_px.max(1)])
            xyxy_px += rng.normal(0, self.box_error, xyxy_px.shape) * np.ptp(bodies_px, axis=1).max(1, keepdims=True)
            shown = ((bodies_px.mean(1) > 0) & (bodies_px.mean(1) < SIZE_PX)).all(1)
            shown &= rng.random(len(near)) >= self.missed
            boxes.append(
                np.column_stack([np.full(len(near), index), near, xyxy_px.clip(0, np.tile(SIZE_PX, 2))])[shown]
            )
            tags = (poses[index], replace(CAMERA, focal_px=FOCAL_PX)) if self.tagged else (Pose(), CAMERA)
            frames.append(Frame(f"{index:032x}", f"{index:05}.jpg", TAKE_OFF + timedelta(seconds=index), *tags))
            overviews.append(self._overview(rng, to_ground, bodies_px) if self.pictured else None)
        return Known(frames, overviews, np.concatenate(boxes))

    def _views(self, rng):
        """Each frame's homography and pose. The camera moves on until the overlap is down to the planned one."""
        views, poses, tilt_deg, yaw_deg, north_m = [], [], rng.uniform(*self.tilts_deg), 0.0, 0.0
        for _ in range(self.frames):
            change_deg = self.tilt_change_deg
            tilt_deg = rng.uniform(*np.clip([tilt_deg - change_deg, tilt_deg + change_deg], *self.tilts_deg))
            yaw_deg = yaw_deg / 2 + rng.uniform(-1, 1) * self.yaw_change_deg
            pose = Pose(None, None, HEIGHT_M, yaw_deg, tilt_deg - 90, rng.normal(0, 2))
            rays = pixel_to_ray(pose, CAMERA, FOCAL_PX)
            tries = [
                np.array([[HEIGHT_M, 0, 0], [0, HEIGHT_M, north_m + on], [0, 0, 1]]) @ rays
                for on in range(120, -60, -1)
            ]
            if views:
                before = _footprint(views[-1])
                shares = [(before & one).area / min(before.area, one.area) for one in map(_footprint, tries)]
                tries = tries[int(np.argmax(np.array(shares) >= min(self.overlap, max(shares)))) :]
            views.append(tries[0])
            north_m = (views[-1] @ np.linalg.inv(rays))[1, 2]
            lat, lon = ORIGIN.to_lat_lon([0, north_m]).tolist()
            poses.append(replace(pose, lat=lat, lon=lon))
        return np.array(views), poses

    def _herd(self, rng, middles):
        """Groups of all sizes along the camera's path, with no two animals on one spot."""
        wanted = int(self.animals_per_frame * (1 + self.frames * (1 - self.overlap)))
        sizes = rng.geometric(1 / 20, wanted)
        sizes = sizes[: np.searchsorted(sizes.cumsum(), wanted) + 1]
        along = (np.arange(len(sizes)) + rng.random(len(sizes))) / len(sizes) * (len(middles) + 1) - 1
        centres = np.interp(along, np.arange(-1, len(middles) + 1), [middles[0] - 15j, *middles, middles[-1] + 15j])
        centres += rng.normal(0, 10, len(sizes))
        group = np.repeat(np.arange(len(sizes)), sizes)
        spread_m = 0.3 * self.spacing * LENGTH_M * np.sqrt(sizes)[group]
        places = centres[group] + rng.normal(0, 1, (len(group), 2)) @ [1, 1j] * spread_m
        crowded = KDTree(places[:, None].view(float)).query_pairs(0.7 * LENGTH_M, output_type="ndarray")[:, 1]
        return np.delete(places, crowded), np.delete(group, crowded)

    def _overview(self, rng, to_ground, bodies_px):
        shrink = np.diag([SHRINK, SHRINK, 1])
        from_texture = np.array([[0.15, 0, -150], [0, 0.15, -30], [0, 0, 1]])
        size = tuple((SIZE_PX * SHRINK).round().astype(int))
        warp = shrink @ np.linalg.inv(to_ground) @ from_texture
        ground = cv2.warpPerspective(mottled(self.seed % 4), warp, size, borderMode=cv2.BORDER_REFLECT)
        grey = (150 + self.contrast * (ground - 128.0) + rng.normal(0, 2, ground.shape)).astype(np.uint8)
        for body_px in bodies_px:
            cv2.fillConvexPoly(grey, (16 * SHRINK * body_px).astype(np.int32), 80, cv2.LINE_AA, 4)
        return overview_picture(cv2.cvtColor(grey, cv2.COLOR_GRAY2BGR))


def _footprint(to_ground):
    return shapely.Polygon(transform_points(to_ground, UNIT_CORNERS * SIZE_PX))
