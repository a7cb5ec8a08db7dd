"""A simulated drone over the simulated shore: where it really was, what its tags say, and what its camera saw."""

from dataclasses import dataclass, replace
from datetime import datetime, timezone

import cv2
import numpy as np

from skycount.simulator.scene import paint_scene
from skycount_core.frames import Camera, Pose
from skycount_core.geometry import LocalPlane, pixel_to_ground, transform_points

TAKE_OFF = datetime(2026, 1, 15, 9, 30, tzinfo=timezone.utc)
FOCAL_35MM = 24
SCENE_CM_PER_PX = 4.0
MARGIN_M = 5.0


@dataclass(frozen=True)
class Plan:
    """Lines run north and south, along the shore."""

    lines: int = 3
    stills_per_line: int = 8
    width_px: int = 2400
    height_px: int = 1800
    cm_per_px: float = 2.0
    forward_overlap: float = 0.7
    side_overlap: float = 0.4
    speed_m_per_s: float = 5.0
    seals: int = 120
    lat: float = 53.0  # of the scene's north-west corner
    lon: float = 0.9
    pups: int = 0  # among the seals


class SimulatedFlight:
    """The same plan and seed always give the same flight. Positions are metres east and north of the plan's origin."""

    def __init__(self, plan: Plan, seed: int = 0) -> None:
        self.plan, self.seed = plan, seed
        focal_px = FOCAL_35MM * float(np.hypot(plan.width_px, plan.height_px) / np.hypot(36, 24))
        self.camera = Camera(plan.width_px, plan.height_px, focal_px, "Simulated")
        self.height_m = focal_px * plan.cm_per_px / 100
        self.plane = LocalPlane(plan.lat, plan.lon)

        frame_m = np.array([plan.width_px, plan.height_px]) * plan.cm_per_px / 100
        step_m = frame_m * [1 - plan.side_overlap, 1 - plan.forward_overlap]
        line, along = np.divmod(np.arange(plan.lines * plan.stills_per_line), plan.stills_per_line)
        along = np.where(line % 2, plan.stills_per_line - 1 - along, along)
        east_south_m = MARGIN_M + frame_m / 2 + np.column_stack([line, along]) * step_m
        self.waypoints_m = east_south_m * [1, -1]
        self.waypoint_yaws_deg = np.where(line % 2, 0.0, 180.0)
        legs_m = np.hypot(*np.diff(self.waypoints_m, axis=0, prepend=self.waypoints_m[:1]).T)
        self.waypoint_times_s = np.cumsum(legs_m) / plan.speed_m_per_s

        width_px, height_px = (int(m * 100 / SCENE_CM_PER_PX) for m in east_south_m.max(0) + frame_m / 2 + MARGIN_M)
        self.scene = paint_scene(seed, width_px, height_px, SCENE_CM_PER_PX, seals=plan.seals, pups=plan.pups)
        self._scene_to_metres = np.diag([SCENE_CM_PER_PX / 100, -SCENE_CM_PER_PX / 100, 1])
        self._seal_boxes_px = self.scene.seals_xyxy_px.reshape(-1, 2, 2)
        self.seals_lat_lon = self.plane.to_lat_lon(transform_points(self._scene_to_metres, self._seal_boxes_px.mean(1)))

    def pose(self, east_north_m: np.ndarray, yaw_deg: float) -> Pose:
        lat, lon = self.plane.to_lat_lon(east_north_m).tolist()
        return Pose(lat, lon, self.height_m, (yaw_deg + 180) % 360 - 180, -90.0, 0.0)

    def still_poses(self) -> list[tuple[Pose, Pose]]:
        """Each still's true pose, and the pose in its tags, which has the errors of a drone without RTK."""
        rng = np.random.default_rng(self.seed)
        offset_m, compass_error_deg = rng.normal(0, 1.2, 2), rng.normal(0, 4)
        poses = []
        for waypoint_m, yaw_deg in zip(self.waypoints_m, self.waypoint_yaws_deg, strict=True):
            place_m = waypoint_m + rng.normal(0, 0.4, 2)
            true = self.pose(place_m, yaw_deg + rng.normal(0, 1.5))
            tagged = self.pose(place_m + offset_m + rng.normal(0, 0.4, 2), yaw_deg + compass_error_deg)
            poses.append((replace(true, pitch_deg=rng.normal(-90, 0.5), roll_deg=rng.normal(0, 0.5)), tagged))
        return poses

    def _scene_to_frame(self, pose: Pose) -> np.ndarray:
        frame_to_metres = pixel_to_ground(pose, self.camera)
        assert frame_to_metres is not None, "the simulated camera looks down from a known height"
        from_under_camera = np.eye(3)
        from_under_camera[:2, 2] = -self.plane.to_metres(np.array([pose.lat, pose.lon]))
        return np.linalg.inv(frame_to_metres) @ from_under_camera @ self._scene_to_metres

    def photograph(self, pose: Pose) -> np.ndarray:
        size_px = (self.camera.width_px, self.camera.height_px)
        return cv2.warpPerspective(
            self.scene.pixels_bgr, self._scene_to_frame(pose), size_px, borderMode=cv2.BORDER_REFLECT
        )

    def sightings(self, pose: Pose) -> dict[int, list[float]]:
        """The xyxy box of each seal whose centre the picture shows, by the seal's number."""
        corners_px = transform_points(self._scene_to_frame(pose), self._seal_boxes_px)
        centres_px = corners_px.mean(1)
        shown = ((centres_px >= 0) & (centres_px < [self.camera.width_px, self.camera.height_px])).all(1)
        boxes_px = np.hstack([corners_px.min(1), corners_px.max(1)]).round(1)
        return {int(seal): boxes_px[seal].tolist() for seal in np.flatnonzero(shown)}
