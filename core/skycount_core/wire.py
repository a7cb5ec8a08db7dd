"""Frames and windows as messages of the link, and the limits that both ends hold them to."""

import math
from collections.abc import Sequence
from dataclasses import asdict, astuple, fields, replace
from datetime import datetime, timedelta, timezone
from typing import Any

from skycount_core.errors import SkycountError
from skycount_core.frames import (
    MAX_OUTLINE_POINTS,
    Band,
    Camera,
    Distortion,
    Frame,
    Ortho,
    Pose,
    Rect,
    Window,
    WindowKind,
)
from skycount_proto.v1 import link_pb2 as pb

MAX_MESSAGE_BYTES = 32 << 20
MAX_WINDOWS_PER_FRAME = 20_000
MAX_TEXT_CHARS = 1024
MAX_CRS_CHARS = 16_384
MAX_SIDE_PX = 65_535
MAX_LOOKUP_FRAMES = 100
MAX_DISTORTION = 100.0
ID_BYTES = 16
KEEPALIVE_MS = 10_000  # the aircraft pings this often, and the station must allow it

_EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)
_MICROSECOND = timedelta(microseconds=1)
_POSE_LIMITS = {"lat": 90, "lon": 180, "height_m": 1e5, "yaw_deg": 720, "pitch_deg": 720, "roll_deg": 720}


class WireError(SkycountError):
    """A message that breaks the protocol's rules."""


def frame_record(
    frame: Frame, windows: Sequence[Window] = (), widening: int = 0, cm_per_px: float | None = None
) -> pb.FrameRecord:
    return pb.FrameRecord(
        id=bytes.fromhex(frame.id),
        name=clean_text(frame.name),
        time_us=None if frame.time is None else (frame.time - _EPOCH) // _MICROSECOND,
        pose=asdict(frame.pose),
        camera=_camera_message(frame.camera) if frame.camera else None,
        gap=None if frame.gap is None else clean_text(frame.gap),
        windows=[window_message(window) for window in windows],
        widening=widening,
        cm_per_px=cm_per_px,
        time_is_utc=frame.time_is_utc,
        frame_number=frame.frame_number,
        frame_rate=frame.frame_rate,
    )


def _camera_message(camera: Camera) -> pb.Camera:
    return pb.Camera(
        width_px=camera.width_px,
        height_px=camera.height_px,
        focal_px=camera.focal_px,
        name=clean_text(camera.name),
        distortion=astuple(camera.distortion) if camera.distortion else (),
        band="" if camera.band is Band.VISIBLE else camera.band.value,
        ortho=_ortho_message(camera.ortho) if camera.ortho else None,
    )


def _ortho_message(ortho: Ortho) -> pb.Ortho:
    return pb.Ortho(axes_m=ortho.axes_m, searched_px=[{"xy_px": ring} for ring in ortho.searched_px], crs=ortho.crs)


def window_message(window: Window) -> pb.Window:
    audit = window.kind is WindowKind.AUDIT
    return pb.Window(
        audit=audit,
        xyxy_px=window.xyxy_px,
        context_xyxy_px=window.context_xyxy_px,
        score=window.score,
        probability=window.probability if audit else None,
    )


def clean_text(text: str) -> str:
    """Text that the link accepts. File names can hold bytes that are not UTF-8."""
    return text.encode(errors="replace").decode().replace("\0", "")[:MAX_TEXT_CHARS]


def read_record(record: pb.FrameRecord) -> tuple[Frame, list[Window]]:
    """Check a whole record, and give its frame and planned windows."""
    gap = read_text(record.gap) if record.HasField("gap") else None
    camera = _read_camera(record.camera) if record.HasField("camera") else None
    _require(camera is not None or gap is not None, "a screened frame needs a camera")
    _require(gap is None or not record.windows, "a gap has no windows")
    _require(len(record.windows) <= MAX_WINDOWS_PER_FRAME, f"a frame has at most {MAX_WINDOWS_PER_FRAME} windows")
    for resolution in ("cm_per_px", "basis_cm_per_px"):
        _require(_is_positive(optional(record, resolution)), "a ground resolution must be positive")
    frame = Frame(read_id(record.id), read_text(record.name), _read_time(record), _read_pose(record.pose), camera, gap)
    number, rate = optional(record, "frame_number"), optional(record, "frame_rate")
    _require(_is_positive(rate) and (number or 0) < 2**31, "a video's frame rate or frame number is out of range")
    frame = replace(frame, time_is_utc=record.time_is_utc, frame_number=number, frame_rate=rate)
    return frame, [read_window(window, camera) for window in record.windows]


def read_window(message: pb.Window, camera: Camera | None = None) -> Window:
    """Check a window, and with `camera` that it lies inside the frame."""
    bounds = (0, 0, camera.width_px, camera.height_px) if camera else (0, 0, MAX_SIDE_PX, MAX_SIDE_PX)
    context = _read_rect(message.context_xyxy_px, bounds)
    rect = _read_rect(message.xyxy_px, context)
    _require(0 <= message.score <= 1, "a window's score must be from 0 to 1")
    if not message.audit:
        return Window(WindowKind.CANDIDATE, rect, context, message.score)
    _require(0 < message.probability <= 1, "an audit's probability must be above 0 and at most 1")
    return Window(WindowKind.AUDIT, rect, context, message.score, message.probability)


def read_id(raw: bytes) -> str:
    _require(len(raw) == ID_BYTES, f"an id must have {ID_BYTES} bytes")
    return raw.hex()


def read_text(text: str) -> str:
    _require(text == clean_text(text), f"text may have at most {MAX_TEXT_CHARS} characters, and no NUL")
    return text


def optional(message: Any, name: str) -> Any:
    """An optional field's value, or None if it was not sent."""
    return getattr(message, name) if message.HasField(name) else None


def _read_time(record: pb.FrameRecord) -> datetime | None:
    try:
        return _EPOCH + record.time_us * _MICROSECOND if record.HasField("time_us") else None
    except OverflowError:
        raise WireError("a frame's time is out of range") from None


def _read_pose(message: pb.Pose) -> Pose:
    values = {name: optional(message, name) for name in _POSE_LIMITS}
    for name, value in values.items():
        _require(value is None or abs(value) <= _POSE_LIMITS[name], f"a pose's {name} is out of range")
    return Pose(**values, above_ground=message.above_ground)


def _read_camera(message: pb.Camera) -> Camera:
    sides_px, focal_px = (message.width_px, message.height_px), optional(message, "focal_px")
    _require(all(0 < side <= MAX_SIDE_PX for side in sides_px), f"a frame's sides must be 1 to {MAX_SIDE_PX} pixels")
    _require(_is_positive(focal_px), "a focal length must be positive")
    _require(len(message.distortion) in (0, len(fields(Distortion))), "a lens's distortion has seven numbers")
    _require(all(abs(value) <= MAX_DISTORTION for value in message.distortion), "a lens's distortion is out of range")
    _require(message.band in ("", *Band), "a band that this station does not know; upgrade the station")
    distortion = Distortion(*message.distortion) if message.distortion else None
    ortho = _read_ortho(message.ortho) if message.HasField("ortho") else None
    return Camera(*sides_px, focal_px, read_text(message.name), distortion, Band(message.band or Band.VISIBLE), ortho)


def _read_ortho(message: pb.Ortho) -> Ortho:
    axes_m, rings = tuple(message.axes_m), tuple(tuple(ring.xy_px) for ring in message.searched_px)
    is_upright = len(axes_m) == 4 and axes_m[1] * axes_m[2] - axes_m[0] * axes_m[3] > 1e-8
    _require(is_upright and max(map(abs, axes_m)) < 100, "a piece's axes must be four short lengths, and not mirrored")
    _require(all(len(ring) >= 6 and len(ring) % 2 == 0 for ring in rings), "a ring has three or more points")
    _require(sum(map(len, rings)) <= 2 * MAX_OUTLINE_POINTS, f"an outline has at most {MAX_OUTLINE_POINTS} points")
    _require(len(message.crs) <= MAX_CRS_CHARS and "\0" not in message.crs, "a projection's text is too long")
    return Ortho(axes_m, rings, message.crs)


def _read_rect(values: Sequence[int], bounds: Rect) -> Rect:
    _require(len(values) == 4, "a rectangle has four numbers")
    x0, y0, x1, y1 = values
    inside = bounds[0] <= x0 < x1 <= bounds[2] and bounds[1] <= y0 < y1 <= bounds[3]
    _require(inside, "a window must have an area, and lie inside its context and its frame")
    return x0, y0, x1, y1


def _is_positive(value: float | None) -> bool:
    return value is None or 0 < value < math.inf


def _require(condition: bool, rule: str) -> None:
    if not condition:
        raise WireError(rule)
