"""A camera's pose from what an autopilot knows: the airframe, its gimbals, a rangefinder and the shutter."""

import math
from bisect import insort
from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass, field, replace

import numpy as np

from skycount_core.frames import Pose
from skycount_core.geometry import MIN_HEIGHT_M
from skycount_edge.source_options import SourceOptions
from skycount_edge.telemetry.attitude import from_angles
from skycount_edge.telemetry.readings import Reading, position
from skycount_edge.telemetry.track import Rotations, Series, Track

SAME_SHUTTER_S = 0.2  # the camera and the autopilot may both report one press


@dataclass
class _Gimbal:
    from_north: Rotations = field(default_factory=Rotations)
    from_nose: Rotations = field(default_factory=Rotations)
    reports: int = 0
    off_pitch_deg: float = 0.0  # summed over its reports


class VehicleTrack(Track):
    """Without a gimbal's reports, the camera is fixed to the airframe and looks down.

    Of several gimbals, the camera's is the one that keeps nearest to straight down, or to the pitch that the user gave.
    """

    def __init__(self, options: SourceOptions) -> None:
        super().__init__()
        self._pitch_deg = -90.0 if options.pitch_deg is None else options.pitch_deg
        self._mount = from_angles(options.mount_yaw_deg, self._pitch_deg, 0)
        self.airframe, self.range_m = Rotations(), Series()
        self._gimbals: dict[Hashable, _Gimbal] = defaultdict(_Gimbal)

    def add_airframe(self, time_s: float, yaw_deg: float, pitch_deg: float, roll_deg: float) -> None:
        if math.isfinite(yaw_deg + pitch_deg + roll_deg):
            self.yaw.add_deg(time_s, yaw_deg)
            self.airframe.add(time_s, from_angles(yaw_deg, pitch_deg, roll_deg))

    def add_gimbal(self, time_s: float, which: Hashable, rotation: np.ndarray, from_north: bool) -> None:
        if np.isfinite(rotation).all():
            gimbal = self._gimbals[which]
            (gimbal.from_north if from_north else gimbal.from_nose).add(time_s, rotation)
            gimbal.reports += 1
            gimbal.off_pitch_deg += abs(math.degrees(math.asin(max(-1, min(1, -rotation[2, 0])))) - self._pitch_deg)

    def add_trigger(self, time_s: float, lat: float, lon: float, height_m: float) -> None:
        """A sender that does not know the height writes 0 or -1, and the track's own then stands."""
        if (place := position(lat, lon))[0] is not None:
            self.add(time_s, Pose(*place, height_m if height_m >= MIN_HEIGHT_M else None))
        if not self.triggers_s or abs(time_s - self.triggers_s[-1]) > SAME_SHUTTER_S:
            insort(self.triggers_s, time_s)

    def with_camera_angles(self, readings: list[Reading]) -> list[Reading]:
        """The readings with the camera's angles in place of the heading, if the camera's were reported."""
        if not (self.camera.times_s or self._gimbals):
            return readings
        seen = (self.pose_at(reading.time.timestamp()) if reading.time else Pose() for reading in readings)
        return [
            replace(one, pose=replace(one.pose, yaw_deg=pose.yaw_deg, pitch_deg=pose.pitch_deg, roll_deg=pose.roll_deg))
            for one, pose in zip(readings, seen, strict=True)
        ]

    def forget_before(self, time_s: float) -> None:
        super().forget_before(time_s)
        for gimbal in self._gimbals.values():
            gimbal.from_north.forget_before(time_s)
            gimbal.from_nose.forget_before(time_s)

    def _over_ground_m(self, time_s: float) -> np.ndarray | None:
        if (range_m := self.range_m.at(time_s)) is None:
            return self.ground_height_m.at(time_s)
        airframe = self.airframe.at(time_s)
        return range_m if airframe is None else range_m * airframe[2, 2]

    def _rotation(self, time_s: float) -> np.ndarray | None:
        if (rotation := self.camera.at(time_s)) is not None:
            return rotation
        heading = from_angles(self.yaw.deg_at(time_s) or 0.0, 0, 0)
        if self._gimbals:
            gimbal = min(self._gimbals.values(), key=lambda one: round(one.off_pitch_deg / one.reports))
            if (rotation := gimbal.from_north.at(time_s)) is not None:
                return rotation
            return None if (rotation := gimbal.from_nose.at(time_s)) is None else heading @ rotation
        if (airframe := self.airframe.at(time_s)) is None:
            return None if self.yaw.at(time_s) is None else heading @ self._mount
        return airframe @ self._mount
