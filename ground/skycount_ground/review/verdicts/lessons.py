"""A survey's reviews and searched windows, as lessons for its verifier."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import select

from skycount_core import pictures
from skycount_core.detections import areas, shared_areas
from skycount_core.frames import Rect
from skycount_core.model_file import ModelInfo
from skycount_core.pictures import Pixels
from skycount_core.tiling import crop
from skycount_ground.base.station import Station
from skycount_ground.base.store.database import fetch
from skycount_ground.base.store.tables import (
    Animal,
    FrameRow,
    Review,
    Sighting,
    Status,
    WindowRow,
    WindowSearch,
    WindowState,
)
from skycount_ground.detection.learning import Lesson, Mark
from skycount_ground.detection.verification.verifier import model_factor

CONTEXT_PX = 64  # round a sighting, at the model's scale
MIN_SHOWN_SHARE = 0.9
DOUBLE_SHARE = 0.5  # a rejected box that shares this much with an animal's was rejected as a double, not as ground


def review_lessons(station: Station, survey_id: str, info: ModelInfo) -> Iterator[Lesson]:
    """At the model's training scale. A verdict on an animal holds for every view of it.

    Left out are verdicts given in bulk without looking, and sightings that only an overview shows.
    """
    looked_at = select(Sighting.animal_id).join(Review, Review.sighting_id == Sighting.id)
    looked_at = looked_at.where(Review.survey_id == survey_id, Review.seen)
    decided = select(Animal.id).where(Animal.id.in_(looked_at), Animal.status.in_((Status.CONFIRMED, Status.REJECTED)))
    searches = select(WindowSearch.window_id).where(
        WindowSearch.survey_id == survey_id, WindowSearch.undone_at.is_(None)
    )
    with station.read() as session:
        decided_ids, searched_ids = set(session.scalars(decided)), set(session.scalars(searches))
        frame_ids = set(session.scalars(select(Sighting.frame_id).where(Sighting.animal_id.in_(decided))))
        frame_ids.update(session.scalars(select(WindowRow.frame_id).where(WindowRow.id.in_(searches))))
    for frame_id in sorted(frame_ids):
        seen = select(Sighting, Animal).join(Animal, Animal.id == Sighting.animal_id)
        sent = select(WindowRow).where(WindowRow.frame_id == frame_id, WindowRow.state == WindowState.VERIFIED)
        with station.read() as session:
            frame = fetch(session, FrameRow, frame_id)
            rows = session.execute(seen.where(Sighting.frame_id == frame_id).order_by(Sighting.id)).all()
            windows = session.scalars(sent.order_by(WindowRow.id)).all()
        if windows:
            factor = model_factor(frame.record, frame.screened_cm_per_px, info)
            read = cache(lambda key: pictures.decode(station.pictures.get(key)))
            yield from _FrameLessons(rows, decided_ids, info, factor, read).of(windows, searched_ids)


class _FrameLessons:
    """`factor` is from the frame's pixels to the model's."""

    def __init__(
        self,
        rows: Sequence[tuple[Sighting, Animal]],
        decided_ids: set[str],
        info: ModelInfo,
        factor: float,
        read: Callable[[str], Pixels],
    ) -> None:
        self._rows, self._info, self._factor, self._read = rows, info, factor, read
        self._boxes = np.array([sighting.xyxy_px for sighting, _ in rows]).reshape(-1, 4)
        self._centres = (self._boxes[:, :2] + self._boxes[:, 2:]) / 2
        statuses = [animal.status if animal.id in decided_ids else None for _, animal in rows]
        self._confirmed = np.array([status is Status.CONFIRMED for status in statuses], bool)
        self._rejected = np.array([status is Status.REJECTED for status in statuses], bool)
        in_doubt = np.array([animal.machine_counted or animal.status is Status.UNSURE for _, animal in rows], bool)
        self._in_doubt = in_doubt & ~self._confirmed & ~self._rejected
        animals = self._boxes[self._confirmed | self._in_doubt]
        for row in np.flatnonzero(self._rejected):
            smaller = np.minimum(areas(animals), areas(self._boxes[row]))
            self._rejected[row] = not np.any(shared_areas(animals, self._boxes[row]) > DOUBLE_SHARE * smaller)

    def of(self, windows: Sequence[WindowRow], searched_ids: set[str]) -> Iterator[Lesson]:
        """A searched window is one lesson, unless it holds an animal in doubt. Any other verdict is one by itself."""
        left = self._confirmed | self._rejected
        for window in windows:
            inside = np.all((self._centres >= window.xyxy_px[:2]) & (self._centres < window.xyxy_px[2:]), 1)
            if window.id in searched_ids and not np.any(inside & self._in_doubt):
                yield self._lesson(window, window.context_xyxy_px, np.flatnonzero(inside), window.id, window.xyxy_px)
                left &= ~inside
        shown = np.array([window.context_xyxy_px for window in windows])
        for row in np.flatnonzero(left).tolist():
            around = np.tile(self._centres[row], 2) + np.array([-1, -1, 1, 1]) * CONTEXT_PX / self._factor
            whole = shared_areas(shown, self._boxes[row]) >= MIN_SHOWN_SHARE * areas(self._boxes[row])
            if whole.any():
                best = int(np.argmax(shared_areas(shown, around) * whole))
                rect = around.clip(np.tile(shown[best, :2], 2), np.tile(shown[best, 2:], 2))
                yield self._lesson(windows[best], rect, np.array([row]), self._rows[row][1].id, None)

    def _lesson(
        self,
        window: WindowRow,
        rect: Rect | NDArray[np.floating],
        rows: NDArray[np.intp],
        source: str,
        searched: Rect | None,
    ) -> Lesson:
        picture, (origin, far) = self._read(str(window.picture)), np.reshape(window.context_xyxy_px, (2, 2))
        sent_scale = picture.shape[1::-1] / (far - origin)
        cut = ((np.reshape(rect, (2, 2)) - origin) * sent_scale).round().astype(int)
        corner, size = origin + cut[0] / sent_scale, (cut[1] - cut[0]) / sent_scale
        wanted = (size * self._factor * self._info.cm_per_px / self._info.training_cm_per_px).round().clip(1)
        pixels = pictures.resize_to(crop(picture, tuple(cut.ravel())), *wanted.astype(int).tolist())

        def placed(points: NDArray[np.floating]) -> list[tuple[float, float]]:
            return [(x, y) for x, y in ((points - corner) * wanted / size).clip(0, wanted).tolist()]

        confirmed, rejected = rows[self._confirmed[rows]], rows[self._rejected[rows]]
        marks = [
            Mark(*at, self._species(row)) for at, row in zip(placed(self._centres[confirmed]), confirmed, strict=True)
        ]
        rects = []
        if searched:
            (x1, y1), (x2, y2) = placed(np.reshape(searched, (2, 2)))
            rects.append((round(x1), round(y1), round(x2), round(y2)))
        return Lesson(pixels, marks, rects, placed(self._centres[rejected]), band=self._info.band, source=source)

    def _species(self, row: int) -> str:
        """A species that only reviewers have named counts as an animal of the model's, since it cannot be learnt so."""
        sighting, animal = self._rows[row]
        known = [kind.name for kind in self._info.species]
        return next(name for name in (animal.species, sighting.species, known[0]) if name in known)
