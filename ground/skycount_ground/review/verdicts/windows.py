"""The windows that show a survey's reviewed animals, to train on."""

from collections.abc import Iterator, Sequence
from typing import Literal

import numpy as np
from sqlalchemy import select

from skycount_core import pictures
from skycount_core.detections import areas, shared_areas
from skycount_core.model_file import ModelInfo
from skycount_core.reviewed import Box, ReviewedSighting, ReviewedWindow
from skycount_ground.base.station import Station
from skycount_ground.base.store.database import fetch
from skycount_ground.base.store.tables import Animal, FrameRow, Sighting, Status, WindowRow, WindowState
from skycount_ground.detection.verification.verifier import model_factor
from skycount_ground.surveys.frames.cutting import crop_area

MIN_SHOWN_SHARE = 0.9
VERDICTS: dict[Status, Literal["confirmed", "rejected"]] = {Status.CONFIRMED: "confirmed", Status.REJECTED: "rejected"}


def reviewed_windows(station: Station, survey_id: str, info: ModelInfo) -> Iterator[ReviewedWindow]:
    """A verdict on an animal holds for every view of it. A sighting that only an overview shows is left out."""
    decided = select(Sighting.frame_id).join(Animal, Animal.id == Sighting.animal_id)
    decided = decided.where(Animal.survey_id == survey_id, Animal.status.in_(VERDICTS))
    with station.read() as session:
        frame_ids = sorted(set(session.scalars(decided)))
    for frame_id in frame_ids:
        seen = select(Sighting, Animal).outerjoin(Animal, Animal.id == Sighting.animal_id)
        seen = seen.where(Sighting.frame_id == frame_id)
        sent = select(WindowRow).where(WindowRow.frame_id == frame_id, WindowRow.state == WindowState.VERIFIED)
        with station.read() as session:
            frame = fetch(session, FrameRow, frame_id)
            rows = [(sighting, animal) for sighting, animal in session.execute(seen.order_by(Sighting.id))]
            windows = session.scalars(sent.order_by(WindowRow.id)).all()
        if rows and windows:
            factor = model_factor(frame.record, frame.screened_cm_per_px, info)
            yield from _of_frame(station, windows, rows, factor)


def _of_frame(
    station: Station, windows: Sequence[WindowRow], rows: Sequence[tuple[Sighting, Animal | None]], factor: float
) -> Iterator[ReviewedWindow]:
    rects = np.array([window.context_xyxy_px for window in windows])
    boxes, crops = np.array([row.xyxy_px for row, _ in rows]), np.array([crop_area(row) for row, _ in rows])
    shown = shared_areas(rects[:, None], boxes) / areas(boxes)
    best = (shared_areas(rects[:, None], crops) * (shown >= MIN_SHOWN_SHARE)).argmax(0)
    verdicts = [VERDICTS.get(animal.status) if animal else None for _, animal in rows]
    for index, (window, rect) in enumerate(zip(windows, rects, strict=True)):
        own = (best == index) & (shown[index] >= MIN_SHOWN_SHARE) & np.array([bool(one) for one in verdicts])
        if not own.any():
            continue
        size_px = ((rect[2:] - rect[:2]) * factor).round().clip(1).astype(int)
        picture = pictures.resize_to(pictures.decode(station.pictures.get(str(window.picture))), *size_px.tolist())
        sightings = []
        for n in np.flatnonzero(shown[index]).tolist():
            sighting, animal = rows[n]
            known, crop = animal or sighting, _in_picture(crops[n], rect, size_px) if own[n] else None
            box = _in_picture(boxes[n], rect, size_px)
            sightings.append(ReviewedSighting(known.id, box, known.species, sighting.score, verdicts[n], crop))
        yield ReviewedWindow(picture, sightings)


def _in_picture(xyxy_px: np.ndarray, shown_px: np.ndarray, size_px: np.ndarray) -> Box:
    corners = (xyxy_px.reshape(2, 2) - shown_px[:2]) * size_px / (shown_px[2:] - shown_px[:2])
    x1, y1, x2, y2 = corners.flatten().tolist()
    return x1, y1, x2, y2
