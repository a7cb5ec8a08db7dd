"""What a person may say about an upload's camera and heights, and messages that name those fields."""

import os
import re
from pathlib import Path
from typing import Any, Literal

from pydantic import Field

from skycount_core.option_ranges import RANGES
from skycount_core.presets import find_preset
from skycount_ground.base.rest.fields import Body, Name
from skycount_ground.base.station import Station
from skycount_ground.intake.uploads.files import plain_name
from skycount_ground.intake.uploads.tables import Upload


def _number(name: str, title: str) -> Any:
    return Field(default=None, title=title, ge=RANGES[name][0], le=RANGES[name][1])


class Corrections(Body):
    """Each is the option of `skycount count` with the same name. The titles are the console's labels."""

    height_m: float | None = _number("height_m", "Height above the ground")
    takeoff_height_m: float | None = _number("takeoff_height_m", "Take-off point above the ground")
    pitch_deg: float | None = _number("pitch_deg", "Camera pitch")
    camera: Name | None = Field(default=None, title="Camera")
    focal_px: float | None = _number("focal_px", "Focal length")
    hfov_deg: float | None = _number("hfov_deg", "Field of view")
    sensor_width_mm: float | None = _number("sensor_width_mm", "Sensor width")
    override_tags: bool | None = Field(default=None, title="Replace what the pictures say")
    lens: Literal["visible", "zoom", "thermal", "multispectral"] | None = Field(default=None, title="Lens")
    telemetry: Name | None = Field(default=None, title="Flight log", description="The name of a file of the upload")
    clock_offset_s: float | None = _number("clock_offset_s", "Clock offset")
    mount_yaw_deg: float | None = _number("mount_yaw_deg", "Camera's turn from the nose")
    overlap: float | None = _number("overlap", "Overlap of video frames")


def correct(upload: Upload, corrections: Corrections) -> None:
    """A card keeps the log that it was counted with, which may lie anywhere."""
    if corrections.camera:
        find_preset(corrections.camera)
    if corrections.telemetry:
        plain_name(corrections.telemetry)
    of_card = {"telemetry": (upload.options or {}).get("telemetry")} if upload.path else {}
    upload.options = {name: value for name, value in (corrections.model_dump() | of_card).items() if value is not None}


def shown(upload: Upload) -> Corrections:
    offered = Corrections.model_fields.keys() - ({"telemetry"} if upload.path else set())
    return Corrections(**{name: value for name, value in (upload.options or {}).items() if name in offered})


def for_the_console(message: str, station: Station, upload: Upload, folder: Path) -> str:
    """With the console's labels for command-line options, and with none of this machine's paths."""
    log = Path((upload.options or {}).get("telemetry") or "")
    names = {
        f"{folder}{os.sep}": "",
        str(folder): upload.name,
        **({str(log): log.name} if log.is_absolute() else {}),
        str(station.settings.data_dir.absolute()): "the station's folder",
    }
    for path, name in names.items():
        message = message.replace(path, name)

    def label(option: re.Match[str]) -> str:
        field = Corrections.model_fields.get(option[1].replace("-", "_"))
        return f'the correction "{field.title}"' if field else option[0]

    return re.sub(r"(?<!\S)--([a-z]+(?:-[a-z]+)*)", label, message)
