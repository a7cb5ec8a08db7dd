"""What a user may tell a source. Kept apart from `sources`, so that the command line starts without numpy."""

from dataclasses import dataclass, replace
from enum import Enum
from pathlib import Path

from skycount_core.errors import SkycountError
from skycount_core.frames import Band
from skycount_core.option_ranges import RANGES


class Lens(str, Enum):
    """Which of a payload's cameras took a still."""

    VISIBLE = "visible"
    ZOOM = "zoom"
    THERMAL = "thermal"
    MULTISPECTRAL = "multispectral"

    @property
    def band(self) -> Band:
        return Band.VISIBLE if self is Lens.ZOOM else Band(self.value)


@dataclass(frozen=True)
class SourceOptions:
    """The camera, height and pitch given here supply what the tags lack, unless `override_tags` is set."""

    camera: str | None = None  # a preset's name
    focal_px: float | None = None
    hfov_deg: float | None = None
    sensor_width_mm: float | None = None
    height_m: float | None = None
    pitch_deg: float | None = None
    override_tags: bool = False
    takeoff_height_m: float = 0.0  # of the take-off point over the surveyed ground
    lens: Lens = Lens.VISIBLE
    telemetry: str | None = None  # an .srt, .tlog or .csv file, udp:HOST:PORT or a serial device
    mount_yaw_deg: float = 0.0  # of the top of a fixed camera's picture, clockwise from the nose
    clock_offset_s: float | None = None  # added to the camera's clock to give the telemetry's
    overlap: float = 0.7  # between sampled video frames
    watch: bool = False  # the camera is still writing to the folder
    idle_s: float | None = None  # a live source ends after this long without a picture

    def __post_init__(self) -> None:
        for name, (low, high) in RANGES.items():
            value = getattr(self, name)
            if value is not None and not low <= value <= high:
                raise SkycountError(f"--{name.replace('_', '-')} must be from {low:g} to {high:g}, not {value:g}")
        if isinstance(self.telemetry, Path):
            object.__setattr__(self, "telemetry", str(self.telemetry))
        object.__setattr__(self, "lens", Lens(self.lens))

    def for_band(self, band: Band) -> "SourceOptions":
        """With the twin that a model of this band can search, unless the user chose one."""
        return replace(self, lens=Lens(band.value)) if self.lens is Lens.VISIBLE else self

    @property
    def states_geometry(self) -> bool:
        """Whether any option speaks of the pose or the camera."""
        usual = SourceOptions()
        return replace(self, lens=usual.lens, overlap=usual.overlap, watch=usual.watch, idle_s=usual.idle_s) != usual
