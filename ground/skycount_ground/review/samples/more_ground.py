"""Audit windows for the ground that the aircraft did not send, cut from the originals where they are at hand.

A frame is completed as a whole, so all its audits then have the chance 1. Ground that a completed frame shows gets no
second window.
"""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np
import shapely
from sqlalchemy import delete, select, update
from sqlalchemy.orm import Session

from skycount_core import pictures
from skycount_core.frames import Rect, Window, WindowKind
from skycount_core.tiling import AUDIT_CORE_PX, crop, tile_cores, with_margin
from skycount_ground.animals.records.inventory import Inventory, survey_inventory
from skycount_ground.base.station import Station
from skycount_ground.base.store.database import fetch, insert_new
from skycount_ground.base.store.tables import Flight, FrameRow, Model, Survey, WindowRow, WindowState
from skycount_ground.geometry.effort.service import survey_ground
from skycount_ground.intake.uploads.originals import OriginalGoneError, original_pixels
from skycount_ground.review.samples.sufficiency import unaudited_flights
from skycount_ground.surveys.frames.rows import window_values
from skycount_ground.surveys.service import edit_survey

MOST_FRAMES, MOST_WINDOWS = 100, 5000  # in one draw, while a person waits
MARGIN_SHARE = 0.15  # of a window's side, shown round it
MAX_PICTURE_SCALE = 2.0  # over the verifier's: a person sees no more in a larger picture
PROBE_FACTOR = 0.05
CORNERS = [[0, 1], [2, 1], [2, 3], [0, 3]]


def has_more_ground(station: Station, session: Session, survey: Survey) -> bool:
    inventory = survey_inventory(session, survey, survey_ground(session, survey))
    flying = session.scalar(select(Flight.id).where(Flight.survey_id == survey.id, Flight.closed_at.is_(None)).limit(1))
    frames, windows, in_part = inventory.ground.frames, inventory.windows, np.flatnonzero(inventory.ground.chosen)
    if not unaudited_flights(inventory):
        in_part = np.intersect1d(in_part, windows.frame[windows.sent < 1])
    # The card's folder may be there with another flight in it, so only a picture that can be read proves anything.
    for frame in [] if flying or not len(in_part) else [in_part.min(), in_part.max()]:
        with suppress(OriginalGoneError):
            original_pixels(station, fetch(session, FrameRow, frames.ids[frame]), PROBE_FACTOR, quickly=True)
            return True
    return False


def add_ground(station: Station, survey_id: str) -> None:
    with station.read() as session:
        survey = fetch(session, Survey, survey_id)
        inventory = survey_inventory(session, survey, survey_ground(session, survey))
        rows = {row.id: row for row in session.scalars(select(FrameRow).where(FrameRow.survey_id == survey_id))}
        model_cm_per_px = fetch(session, Model, survey.model_id or "").info["training_cm_per_px"]
    frames, shown = inventory.ground.frames, _Shown(inventory)
    completed: dict[str, list[dict]] = {}
    for frame in np.flatnonzero(inventory.ground.chosen & ~shown.complete).tolist():
        row = rows[frames.ids[frame]]
        scale = (row.screened_cm_per_px or row.cm_per_px or model_cm_per_px) / model_cm_per_px
        with suppress(OriginalGoneError):
            completed[row.id] = list(
                _cut(station, row, shown.lacking(frame, _cells(frames.size_px[frame], scale)), scale)
            )
            shown.complete[frame] = True
        if sum(map(bool, completed.values())) >= MOST_FRAMES or sum(map(len, completed.values())) >= MOST_WINDOWS:
            break
    with station.write() as session:
        edit_survey(session, survey_id)
        for frame_id, windows in completed.items():
            audits = WindowRow.frame_id == frame_id, WindowRow.kind == WindowKind.AUDIT
            session.execute(delete(WindowRow).where(*audits, WindowRow.state == WindowState.UNSENT))
            session.execute(update(WindowRow).where(*audits).values(probability=1.0))
            insert_new(session, WindowRow, windows)
        # What is cached must be read again, but association has nothing new to read.
        revisions = {"revision": Survey.revision + 1, "linked_revision": Survey.linked_revision + 1}
        session.execute(update(Survey).where(Survey.id == survey_id).values(revisions))


class _Shown:
    """The ground that windows of the chance 1 show."""

    def __init__(self, inventory: Inventory) -> None:
        self._ground, self._windows = inventory.ground, inventory.windows
        self._footprints = shapely.STRtree(self._ground.frames.footprints)
        self.complete = np.zeros(len(self._ground.frames), bool)
        self.complete[self._windows.frame[self._windows.audit & (self._windows.sent == 1)]] = True

    def lacking(self, frame: int, cells_px: np.ndarray) -> np.ndarray:
        """Those of the frame's cells that hold searched ground of which there is no such window."""
        frames = self._ground.frames
        own = shapely.union_all(shapely.box(*self._windows.xyxy_px[self._windows.frame == frame].T))
        cells_px = cells_px[~shapely.covers(own.buffer(1), shapely.box(*cells_px.T))]
        if not frames.placed[frame]:
            return cells_px if not self._ground.effort.sampled else cells_px[:0]
        near = self._footprints.query(frames.footprints[frame])
        near = near[self.complete[near] & self._ground.chosen[near] & (frames.visit[near] == frames.visit[frame])]
        wanted = frames.footprints[frame] - shapely.union_all(frames.footprints[near])
        wanted &= shapely.clip_by_rect(self._ground.effort.searched, *frames.footprints[frame].bounds).buffer(0)
        if frames.visit.any():
            wanted &= frames.new_ground[frames.visit[frame]]
        cells_m = shapely.polygons(frames.on_ground(np.full((len(cells_px), 4), frame), cells_px[:, CORNERS]))
        return cells_px[shapely.area(shapely.intersection(cells_m, wanted)) > 1e-4 * shapely.area(cells_m)]


def _cells(size_px: np.ndarray, scale: float) -> np.ndarray:
    """The grid that the aircraft drew its audits from."""
    width_px, height_px = (size_px * scale).round().clip(1).astype(int).tolist()
    cores_px = np.array(tile_cores(width_px, height_px, AUDIT_CORE_PX), float)
    return (cores_px * np.tile(size_px / [width_px, height_px], 2)).round().astype(int)


def _cut(station: Station, frame: FrameRow, cells_px: np.ndarray, scale: float) -> Iterator[dict]:
    if not len(cells_px):
        return
    factor, margin_px = min(1.0, MAX_PICTURE_SCALE * scale), round(MARGIN_SHARE * AUDIT_CORE_PX / scale)
    pixels, size_px = original_pixels(station, frame, factor), (frame.width_px or 0, frame.height_px or 0)
    cells: list[Rect] = [(x1, y1, x2, y2) for x1, y1, x2, y2 in cells_px.tolist()]
    windows = [Window(WindowKind.AUDIT, cell, with_margin(cell, margin_px, *size_px)) for cell in cells]
    contexts = (np.array([window.context_xyxy_px for window in windows]) * factor).round().astype(int).tolist()
    keys = station.pictures.put_many(frame.survey_id, [pictures.encode(crop(pixels, box)) for box in contexts])
    for window, key in zip(windows, keys, strict=True):
        yield window_values(frame.survey_id, frame.id, window) | {"picture": key, "state": WindowState.SPARE}
