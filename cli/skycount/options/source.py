"""The camera and pose options of every command that opens a source."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import fields
from typing import Annotated, Any

import typer

from skycount_edge.source_options import SourceOptions

__all__ = ["SourceOptions", "with_source_options"]

HELP = {
    "camera": "A camera preset, such as mavic-3e or pi-camera-3, for pictures that state no focal length.",
    "focal_px": "The focal length in pixels, for pictures that state none.",
    "hfov_deg": "The field of view across the picture's longer side, for pictures that state no focal length.",
    "sensor_width_mm": "The sensor's width, for stills that state their focal length only in millimetres.",
    "height_m": "The height above the ground, for frames that state none.",
    "pitch_deg": "The camera's pitch (-90 is down), for frames that state none.",
    "override_tags": "Let the options above replace what the tags and telemetry say.",
    "takeoff_height_m": "How far the take-off point lies above the surveyed ground, as on a cliff or a deck.",
    "lens": "Which picture to search where a payload saves several of each shot. A thermal model takes thermal ones.",
    "telemetry": "Poses from an .srt, .tlog, .bin or .csv file, or live MAVLink: udp:HOST:PORT or DEVICE,BAUD.",
    "mount_yaw_deg": "Where the top of a fixed camera's picture points, clockwise from the aircraft's nose.",
    "clock_offset_s": "Seconds to add to the camera's clock to get the telemetry's.",
    "overlap": "The share of each sampled video frame that the next one shows again.",
    "watch": "Keep taking stills as the camera writes them to the folder.",
    "idle_s": "End a live source after this many seconds without a picture.",
}
LIVE_ONLY = ("watch", "idle_s")

Command = Callable[..., None]


def with_source_options(live: bool = False) -> Callable[[Command], Command]:
    """Replace a command's `source_options: SourceOptions` parameter with an option for each of its fields."""
    offered = [field for field in fields(SourceOptions) if live or field.name not in LIVE_ONLY]

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def wrapper(**arguments: Any) -> None:
            chosen = SourceOptions(**{field.name: arguments.pop(field.name) for field in offered})
            command(**arguments, source_options=chosen)

        parameters = [p for p in inspect.signature(command).parameters.values() if p.name != "source_options"]
        for field in offered:
            flag = "--" + field.name.replace("_", "-")
            option = typer.Option(flag, help=HELP[field.name], rich_help_panel="Camera and pose")
            annotation = Annotated[field.type, option]  # type: ignore[name-defined]
            parameters.append(
                inspect.Parameter(
                    field.name, inspect.Parameter.KEYWORD_ONLY, default=field.default, annotation=annotation
                )
            )
        wrapper.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        wrapper.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return wrapper

    return decorate
