"""Frames, windows and sightings as REST gives them."""

from datetime import datetime

from pydantic import Field

from skycount_core.frames import WindowKind
from skycount_ground.base.rest.fields import View
from skycount_ground.base.store.tables import FrameRow, WindowState
from skycount_ground.surveys.blur import Blur


class FrameView(View):
    id: str
    survey_id: str
    flight_id: str
    content_id: str
    name: str
    time: datetime | None
    gap: str | None = Field(description="Why the frame was not searched")
    lat: float | None
    lon: float | None
    height_m: float | None
    yaw_deg: float | None
    pitch_deg: float | None
    roll_deg: float | None
    width_px: int | None
    height_px: int | None
    focal_px: float | None
    cm_per_px: float | None
    footprint: list[tuple[float, float]] | None = Field(
        description="[lat, lon] of the corners, clockwise from the top left. Null if unplaced, and for viewers"
    )
    has_overview: bool = False
    widening: int
    whole_wanted: bool

    @classmethod
    def of(cls, frame: FrameRow, blur: Blur) -> "FrameView":
        view = cls.model_validate(frame)
        view.has_overview = frame.overview is not None
        view.lat, view.lon = blur(view.lat, view.lon)
        view.footprint = None if blur.blurred else view.footprint
        return view


class WindowView(View):
    id: str
    frame_id: str
    kind: WindowKind
    xyxy_px: tuple[int, int, int, int] = Field(description="It answers for the animals centred here")
    context_xyxy_px: tuple[int, int, int, int] = Field(description="What its picture shows")
    score: float
    probability: float
    state: WindowState
    error: str | None


class SightingView(View):
    id: str
    frame_id: str
    animal_id: str | None
    xyxy_px: tuple[float, float, float, float]
    species: str
    score: float
    by_operator: bool
