"""A still's position, height and angles, from each maker's tags."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from PIL.ExifTags import GPS

from skycount_core.frames import Pose
from skycount_edge.telemetry.attitude import wrap_deg
from skycount_edge.telemetry.readings import Reading, finite, position

Fields = Mapping[int, Any]
Properties = Mapping[str, str]

NO_HEMISPHERE = "some stills do not say which hemisphere they were taken in, so have no position; see --telemetry"
# Further from straight down than this, a rangefinder may see a wall, and a degree of pitch is 2% of the height.
MAX_RANGING_TILT_DEG = 45.0
_AXES = ("Yaw", "Pitch", "Roll")


def read_pose(gps: Fields, xmp: Properties, camera_name: str) -> Reading:
    lat, lon = position(
        _coordinate(gps.get(GPS.GPSLatitude), gps.get(GPS.GPSLatitudeRef), xmp, "GpsLatitude", "Latitude"),
        _coordinate(
            gps.get(GPS.GPSLongitude), gps.get(GPS.GPSLongitudeRef), xmp, "GpsLongitude", "GpsLongtitude", "Longitude"
        ),
    )
    reading = _angles(gps, xmp, camera_name)
    ranged_m = _ranged_height_m(xmp, reading.pose.pitch_deg)
    height_m = ranged_m or _number(xmp, "RelativeAltitude", "sensefly:Height", "AboveGroundAltitude")
    return replace(
        reading, pose=replace(reading.pose, lat=lat, lon=lon, height_m=height_m, above_ground=bool(ranged_m))
    )


def lacks_hemisphere(gps: Fields, pose: Pose) -> bool:
    stated = _sexagesimal(gps.get(GPS.GPSLatitude))
    return (
        pose.lat is None
        and bool(stated and stated[0])
        and not all(_sign(gps.get(tag)) for tag in (GPS.GPSLatitudeRef, GPS.GPSLongitudeRef))
    )


def _number(xmp: Properties, *names: str) -> float | None:
    return next((number for name in names if (number := finite(xmp.get(name))) is not None), None)


def _coordinate(value: object, reference: object, xmp: Properties, *names: str) -> float | None:
    """Where EXIF and XMP agree the finer one stands, and else EXIF, which geotaggers rewrite."""
    written = next((xmp[name] for name in names if finite(xmp.get(name))), "")
    in_xmp, in_exif = finite(written), _sexagesimal(value)
    if in_exif is None or not in_exif[0]:
        return in_xmp or (in_exif and 0.0)
    degrees, step_deg = in_exif
    sign = -1.0 if degrees < 0 else _sign(reference) or (in_xmp and math.copysign(1, in_xmp))
    if not sign:
        return None
    is_finer = 10.0 ** -len(written.partition(".")[2]) < step_deg
    degrees = sign * abs(degrees)
    return in_xmp if in_xmp and is_finer and abs(in_xmp - degrees) <= step_deg else degrees


def _sexagesimal(value: object) -> tuple[float, float] | None:
    """Degrees, and the step to which they are given."""
    parts = (value if isinstance(value, tuple) else (value,))[:3]
    if not parts or finite(parts[0]) is None:
        return None
    degrees = sum(abs(finite(part) or 0.0) / 60**index for index, part in enumerate(parts))
    step_deg = min(1 / (getattr(part, "denominator", 1) or 1) / 60**index for index, part in enumerate(parts))
    return math.copysign(degrees, finite(parts[0]) or 1.0), step_deg


def _sign(reference: object) -> float | None:
    letter = reference.decode("latin-1") if isinstance(reference, bytes) else str(reference or "")
    return {"N": 1.0, "E": 1.0, "S": -1.0, "W": -1.0}.get(letter.strip()[:1].upper())


def _ranged_height_m(xmp: Properties, pitch_deg: float | None) -> float | None:
    """Over the ground at the middle of the picture."""
    distance_m, tilt_deg = _number(xmp, "LRFTargetDistance"), 0.0 if pitch_deg is None else abs(pitch_deg + 90)
    if not distance_m or distance_m < 0 or xmp.get("LRFStatus", "Normal") != "Normal":
        return None
    return distance_m * math.cos(math.radians(tilt_deg)) if tilt_deg <= MAX_RANGING_TILT_DEG else None


def _angles(gps: Fields, xmp: Properties, camera_name: str) -> Reading:
    heading_deg = _number(xmp, "FlightYawDegree", "sensefly:Heading", "VehicleOrientationNED.Yaw")
    if heading_deg is None:
        heading_deg = finite(gps.get(GPS.GPSImgDirection))
    yaw, pitch, roll = (
        _number(xmp, f"Gimbal{axis}Degree", f"Camera{axis}Degree", f"CameraOrientationNED.{axis}") for axis in _AXES
    )
    if pitch == 0 and not yaw and not roll:  # what a camera writes when its gimbal has told it nothing
        yaw = pitch = roll = None
    elif yaw == 0 and heading_deg and abs(wrap_deg(heading_deg)) > 30:  # a gimbal yaw that ignores the heading
        yaw = None
    banked = False
    if pitch is None and (pitch := _number(xmp, "pix4d:Pitch", "sensefly:PitchAngle")) is not None:
        yaw, roll = _number(xmp, "pix4d:Yaw"), _number(xmp, "pix4d:Roll", "sensefly:RollAngle")
        # These tags count from straight down, but Autel's gimbals count from the horizon. Nobody surveys backwards.
        banked = pitch > (-10 if camera_name.startswith(("Autel", "Camera X")) else -45)
        pitch -= 90 * banked
    yaw = heading_deg if yaw is None else yaw
    if not banked and pitch is not None and pitch < -80 and roll is not None and abs(wrap_deg(roll)) > 135:
        yaw, pitch, roll = wrap_deg((yaw or 0.0) + 180), -180 - pitch, wrap_deg(roll + 180)
    return Reading(Pose(yaw_deg=yaw, pitch_deg=pitch, roll_deg=roll), banked=banked)
