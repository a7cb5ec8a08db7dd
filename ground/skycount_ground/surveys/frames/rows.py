"""The rows that hold a frame's record and its windows."""

from dataclasses import asdict, astuple
from typing import Any

from skycount_core.frames import Band, Frame, Window
from skycount_core.geometry import cm_per_px, footprint
from skycount_ground.base.store.ids import derived_id
from skycount_ground.base.store.tables import Flight


def frame_row_id(survey_id: str, content_id: str) -> str:
    return derived_id(survey_id, content_id)


def window_row_id(frame_id: str, window: Window) -> str:
    return derived_id(frame_id, window.kind.value, *window.xyxy_px)


def frame_values(flight: Flight, frame: Frame) -> dict[str, Any]:
    camera = frame.camera
    corners = footprint(frame.pose, camera) if camera else None
    resolution = cm_per_px(frame.pose, camera) if camera else None
    return {
        "id": frame_row_id(flight.survey_id, frame.id),
        "survey_id": flight.survey_id,
        "flight_id": flight.id,
        "content_id": frame.id,
        "name": frame.name,
        "time": frame.time,
        "time_is_utc": frame.time_is_utc,
        "frame_number": frame.frame_number,
        "frame_rate": frame.frame_rate,
        "gap": frame.gap,
        **asdict(frame.pose),
        "width_px": camera and camera.width_px,
        "height_px": camera and camera.height_px,
        "focal_px": camera and camera.focal_px,
        "camera_name": camera.name if camera else "",
        "ortho": asdict(camera.ortho) if camera and camera.ortho else None,
        "distortion": list(astuple(camera.distortion)) if camera and camera.distortion else None,
        "band": (camera.band if camera else Band.VISIBLE).value,
        "footprint": None if corners is None else corners.tolist(),
        "cm_per_px": resolution,
        "height_unchecked": bool(resolution and frame.pose.height_m and not frame.pose.above_ground),
    }


def window_values(survey_id: str, frame_id: str, window: Window) -> dict[str, Any]:
    return {
        "id": window_row_id(frame_id, window),
        "survey_id": survey_id,
        "frame_id": frame_id,
        "kind": window.kind,
        **dict(zip(("x1", "y1", "x2", "y2"), window.xyxy_px, strict=True)),
        **dict(zip(("context_x1", "context_y1", "context_x2", "context_y2"), window.context_xyxy_px, strict=True)),
        "score": window.score,
        "probability": window.probability,
    }
