"""A survey's marks as lessons. Only a window that a person has called searched says anything."""

from collections.abc import Sequence

import numpy as np

from skycount_core import pictures
from skycount_core.frames import Band
from skycount_ground.base.station import Station
from skycount_ground.base.store.tables import FrameRow
from skycount_ground.detection.learning import Lesson, Mark
from skycount_ground.detection.teaching.lengths import Ruler
from skycount_ground.detection.teaching.tables import Teaching, TeachingWindow
from skycount_ground.detection.teaching.windows import searched, windows_of


def stored_lessons(station: Station, survey_id: str) -> tuple[list[Lesson], dict[str, float]]:
    """With each species' length in the first lesson's pixels. Both are empty if no window has been searched."""
    with station.read() as session:
        teaching, done = session.get(Teaching, survey_id), searched(windows_of(session, survey_id))
        if teaching is None or not done:
            return [], {}
        ruler = Ruler.of(session, teaching)
    done = sorted(done, key=lambda pair: pair[1].id != teaching.species[0]["frame_id"])  # it sets the model's scale
    lessons = [
        lesson_of(station, window, frame, list(ruler.lengths_px), cm_per_px=ruler.resolution(frame))
        for window, frame in done
    ]
    return lessons, ruler.lengths_in(done[0][1])


def lesson_of(
    station: Station,
    window: TeachingWindow,
    frame: FrameRow,
    species: Sequence[str],
    factor: float = 1.0,
    cm_per_px: float | None = None,
) -> Lesson:
    pixels = pictures.decode(station.pictures.get(window.picture), factor)
    near, far = np.reshape(window.context_xyxy_px, (2, 2))

    def placed(x_px: float, y_px: float) -> tuple[float, float]:
        return tuple((np.subtract((x_px, y_px), near) / (far - near) * pixels.shape[1::-1]).tolist())

    marks = [Mark(*placed(x, y), species[kind]) for x, y, kind in window.marks]
    x1, y1, x2, y2 = map(round, placed(*window.xyxy_px[:2]) + placed(*window.xyxy_px[2:]))
    return Lesson(pixels, marks, [(x1, y1, x2, y2)], cm_per_px=cm_per_px, band=Band(frame.band), source=frame.name)
