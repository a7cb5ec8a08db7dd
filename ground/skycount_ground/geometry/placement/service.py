"""Registration that keeps its ties in the store."""

import logging
from collections.abc import Sequence
from functools import partial

import cv2
import numpy as np
from sqlalchemy import select
from sqlalchemy.orm import Session

from skycount_core.pictures import PictureError, decode
from skycount_ground.base.station import Station
from skycount_ground.base.store.database import fetch, in_chunks, insert_new, lock
from skycount_ground.base.store.ids import derived_id
from skycount_ground.base.store.tables import Survey
from skycount_ground.geometry.frames import StoredFrames
from skycount_ground.geometry.placement.pipeline import OverviewRegistrar
from skycount_ground.geometry.placement.placement import Pair
from skycount_ground.geometry.placement.retrieval import Descriptors
from skycount_ground.geometry.registration.features import Grey
from skycount_ground.geometry.registration.tables import Registration
from skycount_ground.geometry.registration.ties import Ties

log = logging.getLogger(__name__)
PAIRS_PER_COMMIT = 500
MAX_OVERVIEW_PIXELS = 16_000_000
DESCRIBED_FRAMES = 12_000  # kept in memory, at 10 kB each


class StoredRegistrar:
    """Registers each pair once, and keeps its ties in the store."""

    def __init__(self, station: Station, session: Session, survey_id: str, frames: StoredFrames) -> None:
        self._station, self._survey_id, self._frames = station, survey_id, frames
        self.frames = np.flatnonzero([row.overview is not None and not row.ortho for row in frames.rows])
        self._fresh = OverviewRegistrar(frames.tags, self.frames, self._overview)
        query = select(Registration.first_id, Registration.second_id, Registration.inputs, Registration.ties)
        rows = session.execute(query.where(Registration.survey_id == survey_id))
        self._known = {(first_id, second_id, inputs): ties for first_id, second_id, inputs, ties in rows}

    def ties(self, wanted: Sequence[Pair]) -> dict[Pair, Ties]:
        keys = {pair: self._key(pair) for pair in wanted}
        for batch in in_chunks([pair for pair in wanted if keys[pair] not in self._known], PAIRS_PER_COMMIT):
            found = {keys[pair]: ties.astype("<f4").tobytes() for pair, ties in self._fresh.ties(batch).items()}
            rows = [
                {"first_id": first, "second_id": second, "inputs": inputs, "survey_id": self._survey_id, "ties": ties}
                for (first, second, inputs), ties in found.items()
            ]
            with self._station.write() as session:
                lock(session, self._survey_id)
                fetch(session, Survey, self._survey_id)  # it may have been deleted meanwhile
                insert_new(session, Registration, rows)
            self._known |= found
        return {pair: np.frombuffer(self._known[key], "<f4").reshape(-1, 4) for pair, key in keys.items()}

    def descriptors(self, frame: int) -> Descriptors:
        """Kept between runs, since frames without positions are searched again whenever they are registered."""
        describe = partial(self._fresh.descriptors, frame)
        return self._station.database.cache.get("descriptors", self._inputs(frame), None, describe, DESCRIBED_FRAMES)

    def _key(self, pair: Pair) -> tuple[str, str, str]:
        first, second = (self._frames.rows[frame].id for frame in pair)
        return first, second, derived_id("", *map(self._inputs, pair))

    def _inputs(self, frame: int) -> tuple[object, ...]:
        row = self._frames.rows[frame]
        return row.overview, row.pitch_deg, row.roll_deg, row.focal_px, *(row.distortion or ())

    def _overview(self, frame: int) -> Grey | None:
        row = self._frames.rows[frame]
        try:
            pixels = decode(self._station.pictures.get(str(row.overview)), max_pixels=MAX_OVERVIEW_PIXELS)
        except (FileNotFoundError, PictureError) as error:
            log.warning("%s cannot be registered by its overview: %s", row.name, error)
            return None
        return np.asarray(cv2.cvtColor(pixels, cv2.COLOR_BGR2GRAY), np.uint8)
