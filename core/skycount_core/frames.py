"""A frame's record, and the windows cut from it. Pixels are those of the upright, full-size frame."""

import re
from dataclasses import dataclass, field
from datetime import datetime
from enum import Enum

FLIGHT_BREAK_S = 1800.0  # frames this far apart belong to different flights
VIDEO_CUT_SHORT = "the video is cut short"  # the gap that stands for all the rest of its file


@dataclass(frozen=True)
class Pose:
    """Where the camera was and how it pointed. None means unknown.

    Yaw is clockwise from north, pitch is -90 straight down, and roll is clockwise about the line of sight.
    Looking straight down with yaw and roll 0, north is at the top of the picture.
    """

    lat: float | None = None
    lon: float | None = None
    height_m: float | None = None
    yaw_deg: float | None = None
    pitch_deg: float | None = None
    roll_deg: float | None = None
    above_ground: bool = False  # `height_m` is over the terrain below, not over the take-off point


class Band(str, Enum):
    """The light that a picture shows, and that a model knows."""

    VISIBLE = "visible"
    THERMAL = "thermal"
    MULTISPECTRAL = "multispectral"


@dataclass(frozen=True)
class Distortion:
    """The Brown-Conrady model as OpenCV has it, for the upright picture, in units of the focal length.

    `centre_x` and `centre_y` are the principal point's offset from the middle of the picture, right and down.
    """

    k1: float = 0.0
    k2: float = 0.0
    p1: float = 0.0
    p2: float = 0.0
    k3: float = 0.0
    centre_x: float = 0.0
    centre_y: float = 0.0


@dataclass(frozen=True)
class Camera:
    width_px: int
    height_px: int
    focal_px: float | None = None
    name: str = ""
    distortion: Distortion | None = None  # None if it is unknown, or the camera has removed it
    band: Band = Band.VISIBLE


@dataclass(frozen=True)
class Frame:
    """One still or sampled video frame. A frame with a `gap` reason was not searched."""

    id: str  # 32 hex digits, from the content
    name: str  # the file, relative to the source; a video frame adds its offset
    time: datetime | None = None  # aware; a camera clock without a zone is read as UTC
    pose: Pose = field(default_factory=Pose)
    camera: Camera | None = None  # None only for a gap
    gap: str | None = None


def video_frame_name(file: str, offset_s: float) -> str:
    return f"{file}@{offset_s:.3f}s"


def split_name(name: str) -> tuple[str, float | None]:
    """A frame's file, and its offset if that is a video."""
    found = re.fullmatch(r"(.*)@(-?[0-9]{1,9}\.[0-9]{3})s", name)
    return (found[1], float(found[2])) if found else (name, None)


class WindowKind(str, Enum):
    CANDIDATE = "candidate"
    AUDIT = "audit"


Rect = tuple[int, int, int, int]


@dataclass(frozen=True)
class Window:
    """A rectangle of a frame. It answers for animals centred in `xyxy_px`; its picture adds a margin of context."""

    kind: WindowKind
    xyxy_px: Rect
    context_xyxy_px: Rect
    score: float = 0.0
    probability: float = 1.0  # the chance that drew an audit window
