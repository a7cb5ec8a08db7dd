"""Flights for the toy models, and what a station holds of them. No two frames show the same ground."""

from collections import Counter
from datetime import datetime, timedelta, timezone
from queue import Empty, SimpleQueue

import cv2
import numpy as np
from sqlalchemy import select

from skycount_core import pictures
from skycount_core.frames import Camera, Frame, Pose
from skycount_core.originals import content_id
from skycount_edge.sources import Shot, Source, SourceOptions
from skycount_ground.animals.counts.service import count_survey
from skycount_ground.base.store.tables import Survey
from tests import toy_models

TAKE_OFF = datetime(2026, 4, 12, 9, 30, tzinfo=timezone.utc)
INTERVAL_S = 3
CELL_PX = 96


def toy_pixels(index, animals=("seal", "gull"), size_px=(480, 384)):
    rng = np.random.default_rng(index)
    width, height = size_px
    ground = cv2.resize(rng.integers(60, 160, (height // 6, width // 6), np.uint8), size_px)
    pixels = cv2.cvtColor(ground, cv2.COLOR_GRAY2BGR)
    cells = rng.permutation((width // CELL_PX) * (height // CELL_PX))
    for species, cell in zip(animals, cells, strict=False):
        y, x = np.array(divmod(cell, width // CELL_PX)) * CELL_PX + rng.integers(24, 48, 2)
        toy_models.paint(pixels, species, (x, y, x + 24, y + 24))
    return pixels


def toy_shot(index, animals=("seal", "gull"), time_s=None):
    """A video frame at 4 cm a pixel."""
    pixels = toy_pixels(index, animals)
    time = TAKE_OFF + timedelta(seconds=index * INTERVAL_S if time_s is None else time_s)
    pose = Pose(54 + index / 1000, 8.0, 40.0, 0.0, -90.0, 0.0)
    return Shot(
        Frame(content_id(pixels.tobytes()), f"frame {index}", time, pose, Camera(480, 384, 1000.0)), None, pixels
    )


def write_card(folder, indices, animals=("seal", "gull")):
    """Stills without tags. Gives how many animals they show."""
    folder.mkdir(exist_ok=True)
    for index in indices:
        (folder / f"{index:05}.jpg").write_bytes(pictures.encode(toy_pixels(index, animals), 95))
    return dict(Counter(animals * len(indices)))


class Recording(Source):
    def __init__(self, shots):
        super().__init__(SourceOptions())
        self._recorded = shots

    def _shots(self):
        yield from self._recorded


class LiveCamera(Source):
    """Gives the shots that are put in `taken`, until it is stopped."""

    live = True

    def __init__(self, shots=()):
        super().__init__(SourceOptions())
        self.taken = SimpleQueue()
        for shot in shots:
            self.taken.put(shot)

    def _shots(self):
        while not (self.stopping.is_set() and self.taken.empty()):
            try:
                yield self.taken.get(timeout=0.02)
            except Empty:
                continue


def rows(station, table, *conditions):
    with station.read() as session:
        return list(session.scalars(select(table).where(*conditions).order_by(table.id)))


def current_count(station):
    """The count of the station's only survey, or None while there is work to do on it."""
    with station.read() as session:
        count = count_survey(session, session.scalars(select(Survey.id)).one())
    return None if count.linking or count.windows_unverified else count
