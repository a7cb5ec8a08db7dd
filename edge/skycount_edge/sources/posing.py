"""From what the tags and the telemetry say to the pose and camera that a frame carries."""

import math
from collections.abc import Callable
from dataclasses import replace

from skycount_core.frames import Band, Camera, Pose
from skycount_core.geometry import MIN_HEIGHT_M
from skycount_core.presets import find_preset
from skycount_edge.source_options import SourceOptions
from skycount_edge.sources.cameras import Optics, focal_length_px
from skycount_edge.telemetry.attitude import fixed_camera, to_angles, wrap_deg
from skycount_edge.telemetry.readings import Reading

MAX_HEIGHT_M = 500.0  # a drone's ceiling; above it the barometer was zeroed somewhere else
SAME_PLACE_DEG = 0.001

Note = Callable[[str], None]


def frame_pose(reading: Reading, options: SourceOptions, note: Note, roll_to_upright_deg: float = 0.0) -> Pose:
    pose = reading.pose
    if reading.banked and pose.pitch_deg is not None:
        yaw, pitch, roll = to_angles(fixed_camera((pose.yaw_deg or 0.0, pose.pitch_deg + 90, pose.roll_deg or 0.0)))
        pose = replace(pose, yaw_deg=yaw, pitch_deg=pitch, roll_deg=roll)
    if options.pitch_deg is not None and (pose.pitch_deg is None or options.override_tags):
        pose = replace(pose, pitch_deg=options.pitch_deg, roll_deg=None)
    if roll_to_upright_deg and pose.yaw_deg is not None:
        pose = replace(pose, roll_deg=wrap_deg((pose.roll_deg or 0.0) + roll_to_upright_deg))
    return _with_height(pose, options, note)


def _with_height(pose: Pose, options: SourceOptions, note: Note) -> Pose:
    height_m = pose.height_m
    if height_m is not None and not pose.above_ground:
        height_m += options.takeoff_height_m
    if height_m is not None and height_m > MAX_HEIGHT_M:
        note(f"heights over {MAX_HEIGHT_M:g} m are taken as unknown; --height-m supplies the true one")
        height_m = None
    if height_m is not None and height_m < MIN_HEIGHT_M:
        note("heights at or below the take-off point are taken as unknown; see --takeoff-height-m")
        height_m = None
    if options.height_m is not None and (height_m is None or options.override_tags):
        return replace(pose, height_m=options.height_m, above_ground=True)
    if options.height_m is not None:
        note("--height-m is not used for frames that state a height; add --override-tags to replace theirs")
    return replace(pose, height_m=height_m)


def frame_camera(size_px: tuple[int, int], optics: Optics, options: SourceOptions, name: str = "") -> Camera:
    """A picture that names no camera is taken to be of the band that the user's options speak of."""
    preset_band = find_preset(options.camera).band if options.camera else Band.VISIBLE
    band = optics.band or (options.lens.band if preset_band is Band.VISIBLE else preset_band)
    focal_px = focal_length_px(size_px, optics, options)
    return Camera(*size_px, focal_px, name or options.camera or "", optics.distortion if focal_px else None, band)


def with_telemetry(reading: Reading, logged: Pose) -> Reading:
    """Telemetry that the user chose gives the position and height. A camera knows its own angles and range best."""
    pose = reading.pose
    if logged.lat is not None and not _is_garbled(logged, pose):
        pose = replace(pose, lat=logged.lat, lon=logged.lon)
    if logged.height_m is not None and (logged.above_ground or not pose.above_ground):
        pose = replace(pose, height_m=logged.height_m, above_ground=logged.above_ground)
    if pose.pitch_deg is None:
        pose = replace(pose, pitch_deg=logged.pitch_deg, roll_deg=logged.roll_deg)
        pose = pose if logged.yaw_deg is None else replace(pose, yaw_deg=logged.yaw_deg)
    return replace(reading, pose=pose)


def _is_garbled(logged: Pose, tagged: Pose) -> bool:
    """Whether a table holds the tags' own position with its signs lost, or with its columns exchanged."""
    if logged.lat is None or logged.lon is None or tagged.lat is None or tagged.lon is None:
        return False
    given = logged.lat, logged.lon
    garbled = (abs(tagged.lat), abs(tagged.lon)), (tagged.lon, tagged.lat)
    return math.dist(given, (tagged.lat, tagged.lon)) > SAME_PLACE_DEG > min(math.dist(given, one) for one in garbled)
