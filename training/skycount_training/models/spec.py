"""What to build: an architecture, its size, and which of its paper's changes are on."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from skycount_core.errors import SkycountError

ANCHORS_PER_LEVEL = 3
MAX_WIDTH = 4.0
CHANNEL_MULTIPLE = 16
DEFAULT_ANCHORS_IN_STRIDES = ((1.5, 1.5), (2.0, 4.0), (4.0, 2.0))


class SpecError(SkycountError):
    pass


@dataclass(frozen=True)
class Architecture:
    title: str
    baseline: str  # what is left with every change off
    changes: tuple[str, ...]
    anchor_based: bool
    strides: tuple[int, ...] = (8, 16, 32)  # with every change on
    settings: tuple[str, ...] = ()  # of training: they can be turned off too, but the baseline shares them

    @property
    def options(self) -> tuple[str, ...]:
        return self.changes + self.settings


ARCHITECTURES = {
    "ff-yolov10": Architecture("FF-YOLOv10", "YOLOv10n", ("c2f-faster", "focal-modulation"), anchor_based=False),
    "pp-yolov7": Architecture(
        "PP-YOLOv7", "YOLOv7", ("stride-4-head", "partial-conv"), anchor_based=True, strides=(4, 8, 16, 32)
    ),
    "ieca-yolov7": Architecture(
        "IECA-YOLOv7", "YOLOv7-tiny", ("ieca", "carafe", "nwd"), anchor_based=True, settings=("kmeans-anchors",)
    ),
    "uav-yolov7": Architecture(
        "UAV-YOLOv7",
        "YOLOv7-tiny",
        ("varifocal", "bifpn", "partial-head", "akconv", "dwr"),
        anchor_based=True,
        settings=("kmeans-anchors",),
    ),
    "rcaf-net": Architecture("RCAF-Net", "YOLO11n", ("pmgha", "rfaconv", "csfcn", "elgh"), anchor_based=False),
}
CHANGES = {change for architecture in ARCHITECTURES.values() for change in architecture.options}


@dataclass(frozen=True)
class NetworkSpec:
    architecture: str
    classes: int
    backbone: str | None = None  # a timm model; None is the paper's own
    width: float = 1.0
    without: tuple[str, ...] = ()
    anchors_px: tuple[tuple[float, float], ...] = ()  # width and height, by area, three for each stride
    last_hidden_units: int | None = None  # in each block of a ConvNeXt's last stage, which small animals need little

    def __post_init__(self) -> None:
        if self.architecture not in ARCHITECTURES:
            raise SpecError(f"no architecture is called {self.architecture!r}; choose from {', '.join(ARCHITECTURES)}")
        changes = self.paper.options
        if unknown := [name for name in self.without if name not in changes]:
            raise SpecError(f"{self.architecture} has no change {unknown[0]!r}; its changes are {', '.join(changes)}")
        if self.classes < 1:
            raise SpecError("a network needs at least one species")
        if not 0 < self.width <= MAX_WIDTH:
            raise SpecError(f"the width must be above 0 and at most {MAX_WIDTH:g}, not {self.width:g}")
        if self.anchors_px and len(self.anchors_px) != self.anchor_count:
            raise SpecError(f"this {self.architecture} takes {self.anchor_count} anchors, not {len(self.anchors_px)}")

    @classmethod
    def from_dict(cls, fields: Mapping[str, Any]) -> "NetworkSpec":
        anchors_px = tuple((float(width), float(height)) for width, height in fields.get("anchors_px", ()))
        return cls(**{**fields, "without": tuple(fields.get("without", ())), "anchors_px": anchors_px})

    @property
    def paper(self) -> Architecture:
        return ARCHITECTURES[self.architecture]

    @property
    def strides(self) -> tuple[int, ...]:
        return tuple(stride for stride in self.paper.strides if stride > 4 or self.has("stride-4-head"))

    @property
    def anchor_count(self) -> int:
        return ANCHORS_PER_LEVEL * len(self.strides) if self.paper.anchor_based else 0

    def has(self, change: str) -> bool:
        """Whether this network's paper makes the change, and it is on."""
        if change not in CHANGES:
            raise ValueError(f"no paper makes a change called {change!r}")
        return change in self.paper.options and change not in self.without

    def baseline(self) -> "NetworkSpec":
        return replace(self, without=self.paper.changes, anchors_px=())

    def channels(self, at_full_width: int) -> int:
        return max(1, round(at_full_width * self.width / CHANNEL_MULTIPLE)) * CHANNEL_MULTIPLE

    def anchors_or_default_px(self) -> tuple[tuple[float, float], ...]:
        default = tuple((w * stride, h * stride) for stride in self.strides for w, h in DEFAULT_ANCHORS_IN_STRIDES)
        return self.anchors_px or default
