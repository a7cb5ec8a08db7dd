"""A frame's record, and the windows cut from it. Pixels are those of the upright, full-size frame."""

import re
from dataclasses import dataclass, field
from datetime import datetime
from enum import Enum
from typing import Any

FLIGHT_BREAK_S = 1800.0  # frames this far apart belong to different flights
VIDEO_CUT_SHORT = "the video is cut short"  # the gap that stands for all the rest of its file
MAX_OUTLINE_POINTS = 4000
_PIECE = re.compile(r"#xywh=([0-9]{1,9}),([0-9]{1,9}),([0-9]{1,9}),([0-9]{1,9})$")

Rect = tuple[int, int, int, int]
Ring = tuple[int, ...]  # x, y, x, y and so on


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
class Ortho:
    """The exact geometry of a piece of an orthomosaic. Its middle lies at the pose's position."""

    axes_m: tuple[float, ...]  # metres east for a pixel right and a pixel down; then metres north for the same
    searched_px: tuple[Ring, ...] = ()  # round its data, with holes by the even-odd rule; none if it is all data
    crs: str = ""  # the mosaic's own projection, as a code or WKT

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Ortho":
        return cls(tuple(stored["axes_m"]), tuple(map(tuple, stored["searched_px"])), stored["crs"])


@dataclass(frozen=True)
class Camera:
    width_px: int
    height_px: int
    focal_px: float | None = None
    name: str = ""
    distortion: Distortion | None = None  # None if it is unknown, or the camera has removed it
    band: Band = Band.VISIBLE
    ortho: Ortho | None = None


@dataclass(frozen=True)
class Frame:
    """One still, sampled video frame or piece of an orthomosaic. A frame with a `gap` reason was not searched."""

    id: str  # 32 hex digits, from the content
    name: str  # the file, relative to the source; a video frame adds its offset, and a piece its rectangle
    time: datetime | None = None  # aware; a camera clock without a zone is read as UTC
    pose: Pose = field(default_factory=Pose)
    camera: Camera | None = None  # None only for a gap
    gap: str | None = None
    time_is_utc: bool = False  # the zone was stated, or a receiver or computer gave the time
    frame_number: int | None = None  # in its video file, from 0
    frame_rate: float | None = None  # of that file, in frames a second


def video_frame_name(file: str, offset_s: float) -> str:
    return f"{file}@{offset_s:.3f}s"


def piece_name(file: str, rect: Rect) -> str:
    """As a W3C media fragment, in the mosaic's pixels."""
    return f"{file}#xywh={rect[0]},{rect[1]},{rect[2] - rect[0]},{rect[3] - rect[1]}"


def piece_rect(name: str) -> Rect | None:
    if not (found := _PIECE.search(name)):
        return None
    x, y, width, height = map(int, found.groups())
    return x, y, x + width, y + height


def audit_seed(frame: Frame) -> str:
    """What draws a frame's audits. A piece's is its place, so that a mosaic counts the same however it was saved."""
    rect, (lat, lon) = piece_rect(frame.name), (frame.pose.lat or 0, frame.pose.lon or 0)
    return f"{rect} {lat:.5f} {lon:.5f}" if rect else frame.id


def split_name(name: str) -> tuple[str, float | None]:
    """A frame's file, and its offset if that is a video."""
    found = re.fullmatch(r"(.*)@(-?[0-9]{1,9}\.[0-9]{3})s", name)
    return (found[1], float(found[2])) if found else (_PIECE.sub("", name), None)


class WindowKind(str, Enum):
    CANDIDATE = "candidate"
    AUDIT = "audit"


@dataclass(frozen=True)
class Window:
    """A rectangle of a frame. It answers for animals centred in `xyxy_px`; its picture adds a margin of context."""

    kind: WindowKind
    xyxy_px: Rect
    context_xyxy_px: Rect
    score: float = 0.0
    probability: float = 1.0  # the chance that drew an audit window
