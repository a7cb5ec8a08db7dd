"""The shape of the windows that a person is asked to mark, and their rows."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from sqlalchemy import select
from sqlalchemy.orm import Session

from skycount_core import pictures
from skycount_core.frames import Rect
from skycount_core.tiling import crop, with_margin
from skycount_ground.base.errors import ConflictError
from skycount_ground.base.station import Station
from skycount_ground.base.store.ids import derived_id
from skycount_ground.base.store.tables import FrameRow
from skycount_ground.detection.teaching.lengths import Ruler
from skycount_ground.detection.teaching.tables import MarkingState, TeachingWindow
from skycount_ground.intake.uploads.originals import original_pixels

MAX_WINDOWS = 500
ASPECT = 1.5
MIN_HEIGHT, FIRST_HEIGHT, MAX_HEIGHT, MARGIN = 6.0, 12.0, 16.0, 1.5  # in an animal's lengths
ANIMALS_PER_WINDOW = 8
JPEG_QUALITY = 97

Marked = Sequence[tuple[TeachingWindow, FrameRow]]


def windows_of(session: Session, survey_id: str) -> Marked:
    query = select(TeachingWindow, FrameRow).join(FrameRow).where(TeachingWindow.survey_id == survey_id)
    return [(window, frame) for window, frame in session.execute(query.order_by(TeachingWindow.created_at))]


def searched(windows: Marked) -> Marked:
    return [(window, frame) for window, frame in windows if window.state == MarkingState.SEARCHED]


def runs_low(windows: Marked) -> bool:
    """The next windows are chosen while a person marks the last."""
    return sum(window.state == MarkingState.OPEN for window, _ in windows) <= 1


def count_marks(windows: Marked) -> int:
    return sum(len(window.marks) for window, _ in searched(windows))


def require_room(windows: Marked) -> None:
    if len(windows) >= MAX_WINDOWS:
        raise ConflictError(f"a survey may have at most {MAX_WINDOWS} windows to teach from")


def height_in_lengths(windows: Marked, ruler: Ruler) -> float:
    """Smaller where animals are dense, so that no window is a chore. Larger only once proposals can be trusted."""
    done, marks = [pair for pair in searched(windows) if pair[0].marks], count_marks(windows)
    if not done:
        return FIRST_HEIGHT
    area = sum(np.prod(np.subtract(one.xyxy_px[2:], one.xyxy_px[:2]) / ruler.longest_px(frame)) for one, frame in done)
    most = MAX_HEIGHT if marks >= 2 * ANIMALS_PER_WINDOW else FIRST_HEIGHT
    return float(np.clip(math.sqrt(ANIMALS_PER_WINDOW * area / marks / ASPECT), MIN_HEIGHT, most))


def size_px(frame: FrameRow, ruler: Ruler, height_lengths: float) -> tuple[int, int]:
    height_px = height_lengths * ruler.longest_px(frame)
    return min(round(ASPECT * height_px), frame.width_px or 0), min(round(height_px), frame.height_px or 0)


def around(frame: FrameRow, centre_px: Sequence[float], size: tuple[int, int]) -> Rect:
    room = np.subtract([frame.width_px or 0, frame.height_px or 0], size)
    x, y = np.clip(np.subtract(centre_px, np.divide(size, 2)), 0, room).round().astype(int).tolist()
    return x, y, x + size[0], y + size[1]


def context_of(frame: FrameRow, ruler: Ruler, core: Rect) -> Rect:
    return with_margin(core, round(MARGIN * ruler.longest_px(frame)), frame.width_px or 0, frame.height_px or 0)


def holds(rect: Sequence[float], x_px: float, y_px: float) -> bool:
    return rect[0] <= x_px <= rect[2] and rect[1] <= y_px <= rect[3]


def cut_window(station: Station, frame: FrameRow, ruler: Ruler, core: Rect, marks: list[Any]) -> TeachingWindow:
    """Its picture is stored; its row is for the caller to add."""
    context = context_of(frame, ruler, core)
    return _window(station, frame, core, context, original_pixels(station, frame, 1.0, context), marks)


def cut_windows(station: Station, frame: FrameRow, ruler: Ruler, cores: Sequence[Rect]) -> list[TeachingWindow]:
    """Likewise, unmarked, with one reading of the frame."""
    pixels, contexts = original_pixels(station, frame), [context_of(frame, ruler, core) for core in cores]
    pairs = zip(cores, contexts, strict=True)
    return [_window(station, frame, core, context, crop(pixels, context), []) for core, context in pairs]


def _window(
    station: Station, frame: FrameRow, core: Rect, context: Rect, pixels: pictures.Pixels, marks: list[Any]
) -> TeachingWindow:
    picture = pictures.encode(pixels, JPEG_QUALITY)
    return TeachingWindow(
        id=derived_id(frame.id, "teaching", *core),
        survey_id=frame.survey_id,
        frame_id=frame.id,
        xyxy_px=list(core),
        context_xyxy_px=list(context),
        picture=station.pictures.put(frame.survey_id, picture),
        marks=marks,
    )
