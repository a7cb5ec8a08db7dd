"""A survey's tracks, frames and animals within a view."""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, TypeVar

import numpy as np
from pydantic import BaseModel, Field
from sqlalchemy import ColumnElement, func, select
from sqlalchemy.orm import Session

from skycount_core.frames import piece_rect
from skycount_ground.base.store.columns import read_columns
from skycount_ground.base.store.tables import Animal, FrameRow, Review, Status, Survey
from skycount_ground.geometry.effort.service import Ground
from skycount_ground.surveys.blur import survey_blur

MAX_ANIMALS, MAX_FRAMES, MAX_TRACK_POINTS = 2000, 400, 5000
CLUSTERS_ACROSS = 14

LatLon = tuple[float, float]
Bbox = tuple[float, float, float, float]
Item = TypeVar("Item")


class MapAnimal(BaseModel):
    id: str
    at: LatLon
    species: str
    status: Status


class Cluster(BaseModel):
    at: LatLon
    animals: int


class MapPiece(BaseModel):
    size_px: tuple[int, int]
    searched_px: list[list[int]] = Field(description="Rings of x, y, x, y round its data; none if it is all data")


class MapFrame(BaseModel):
    id: str
    footprint: list[LatLon]
    has_overview: bool
    piece: MapPiece | None = Field(None, description="If it is a piece of an orthomosaic")


class MapGap(BaseModel):
    at: LatLon
    name: str
    reason: str


class SurveyMap(BaseModel):
    """Positions are [lat, lon]. A viewer gets one cluster alone, at the blurred position."""

    animals: list[MapAnimal] = Field([], description=f"Those counted, if the view holds at most {MAX_ANIMALS}")
    clusters: list[Cluster] = Field([], description="Otherwise these")
    frames: list[MapFrame] = Field([], description=f"Evenly thinned to {MAX_FRAMES}")
    gaps: list[MapGap] = Field([], description="Frames that were not searched, where their position is known")
    tracks: list[list[LatLon]] = Field([], description="One for each flight, whatever the view")


def blurred_map(session: Session, survey_id: str, conditions: Sequence[ColumnElement[bool]]) -> SurveyMap:
    animals = session.scalar(select(func.count()).where(*_placed(survey_id), *conditions))
    at = survey_blur(session, survey_id).cell
    return SurveyMap.model_validate({"clusters": [{"at": at, "animals": animals}] if animals and at else []})


def exact_map(
    session: Session, survey_id: str, conditions: Sequence[ColumnElement[bool]], bbox: Bbox | None
) -> SurveyMap:
    shown, connection = [*_placed(survey_id), *conditions], session.connection()
    positions = np.array(list(map(tuple, connection.execute(select(Animal.lat, Animal.lon).where(*shown)))))
    layers = _frame_layers(session, survey_id, bbox)
    if len(positions) > MAX_ANIMALS:
        layers["clusters"] = clusters_of(positions)
    else:
        rows = connection.execute(
            select(Animal.id, Animal.lat, Animal.lon, Animal.species, Animal.status).where(*shown)
        )
        layers["animals"] = [{**row._asdict(), "at": (row.lat, row.lon)} for row in rows]
    return SurveyMap.model_validate(layers)


def counted_positions_m(session: Session, survey: Survey, ground: Ground, species: str | None) -> np.ndarray:
    """Of each counted animal that has one. `species` may be in any letter case."""

    def read() -> np.ndarray:
        query = select(Animal.lat, Animal.lon).where(*_placed(survey.id))
        if species:
            names = session.scalars(select(Animal.species).where(Animal.survey_id == survey.id).distinct())
            query = query.where(Animal.species.in_([name for name in names if name.casefold() == species.casefold()]))
        return ground.frames.plane.to_metres(np.column_stack(read_columns(session, query, float, float)))

    latest_review = session.scalar(select(func.max(Review.id)).where(Review.survey_id == survey.id))
    return ground.keeps("counted", (species, latest_review, survey.model_id, *survey.species), read)


def clusters_of(lat_lon: np.ndarray) -> list[Cluster]:
    """The animals in each square of a grid, at their mean position."""
    lat, first_lon = lat_lon[:, 0], lat_lon[0, 1]
    east_deg = _wrapped(lat_lon[:, 1] - first_lon)
    flat = np.column_stack([lat, east_deg * math.cos(math.radians(lat.mean()))])
    side = max(np.ptp(flat, axis=0).max() / CLUSTERS_ACROSS, 1e-7)
    cell = ((flat - flat.min(0)) / side).astype(int).clip(max=CLUSTERS_ACROSS - 1) @ [CLUSTERS_ACROSS, 1]
    animals, lat_sums, east_sums = (np.bincount(cell, weights) for weights in (None, lat, east_deg))
    return [
        Cluster(at=(lat_sums[n] / animals[n], _wrapped(first_lon + east_sums[n] / animals[n])), animals=animals[n])
        for n in np.flatnonzero(animals)
    ]


def _placed(survey_id: str) -> list[ColumnElement[bool]]:
    return [Animal.survey_id == survey_id, Animal.counted.expression, Animal.lat.is_not(None), Animal.lon.is_not(None)]


def _frame_layers(session: Session, survey_id: str, bbox: Bbox | None) -> dict[str, list[Any]]:
    columns = FrameRow.id, FrameRow.flight_id, FrameRow.name, FrameRow.gap, FrameRow.lat, FrameRow.lon
    shown = FrameRow.footprint, FrameRow.overview, FrameRow.ortho, FrameRow.width_px, FrameRow.height_px
    query = select(*columns, *shown).where(FrameRow.survey_id == survey_id)
    rows = session.connection().execute(query.order_by(FrameRow.time, FrameRow.name)).all()
    fixed = [row for row in rows if row.lat is not None and row.lon is not None]
    tracks = defaultdict(list)
    for row in _thinned([row for row in fixed if not piece_rect(row.name)], MAX_TRACK_POINTS):
        tracks[row.flight_id].append((row.lat, row.lon))
    frames = _in_view([row for row in rows if row.footprint and row.gap is None], bbox)
    gaps = [{"at": (row.lat, row.lon), "name": row.name, "reason": row.gap} for row in fixed if row.gap is not None]
    return {
        "tracks": list(tracks.values()),
        "gaps": list(_thinned(gaps, MAX_ANIMALS)),
        "frames": [
            {"id": row.id, "footprint": row.footprint, "has_overview": row.overview is not None}
            | {"piece": row.ortho and {**row.ortho, "size_px": (row.width_px, row.height_px)}}
            for row in _thinned(frames, MAX_FRAMES)
        ],
    }


def _in_view(frames: list[Any], bbox: Bbox | None) -> list[Any]:
    if bbox is None or not frames:
        return frames
    west, south, east, north = bbox
    half_deg = (east - west if west <= east else east - west + 360) / 2
    lat, lon = np.array([frame.footprint for frame in frames]).T
    off_deg = _wrapped(lon - west - half_deg)
    meets = (lat.max(0) >= south) & (lat.min(0) <= north) & (off_deg.max(0) >= -half_deg) & (off_deg.min(0) <= half_deg)
    return [frames[n] for n in np.flatnonzero(meets)]


def _thinned(items: Sequence[Item], most: int) -> Sequence[Item]:
    """The last is always kept, since in a flight it is the newest."""
    return items[::-1][:: max(1, math.ceil(len(items) / most))][::-1]


def _wrapped(lon_deg: Any) -> Any:
    return (lon_deg + 180) % 360 - 180
