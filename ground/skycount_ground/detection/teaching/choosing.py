"""The next windows to mark: varied ones at first, and then those of which a draft model is least sure."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice, product, starmap
from typing import Any, TypeVar

import numpy as np
from sqlalchemy import select
from sqlalchemy.orm import Session

from skycount_core import pictures
from skycount_core.detections import shared_areas
from skycount_core.frames import Rect, WindowKind
from skycount_core.mosaics.coverage import within
from skycount_core.pictures import Pixels
from skycount_core.tiling import crop
from skycount_ground.base.errors import ConflictError
from skycount_ground.base.station import Station
from skycount_ground.base.store.tables import FrameRow, WindowRow
from skycount_ground.detection.learning import Accuracy, Draft, LearningError, Lesson, draft, varied
from skycount_ground.detection.learning.lessons import Lengths
from skycount_ground.detection.teaching import windows as shapes
from skycount_ground.detection.teaching.frames import promising_frames
from skycount_ground.detection.teaching.lengths import Ruler
from skycount_ground.detection.teaching.lessons import lesson_of
from skycount_ground.detection.teaching.repeats import Shown
from skycount_ground.detection.teaching.tables import MarkingState, Teaching, TeachingWindow
from skycount_ground.detection.teaching.windows import Marked
from skycount_ground.intake.uploads.originals import OriginalGoneError, original_pixels

FIRST_ROUND, LATER_ROUND = 3, 5
POOL, SHORTLIST = 160, 40  # windows that the gate looks at, and that the draft does
POOL_FRAMES, MAX_FRAMES_TRIED, MAX_POOL_PIXELS = 12, 60, 240e6
LEAST_DATA_SHARE = 0.5  # of a window at a mosaic's edge
DRAFT_LENGTH_PX = 32.0  # longer animals are reduced to this

Item = TypeVar("Item")


@dataclass(frozen=True)
class Choice:
    frame: FrameRow
    core: Rect
    pixels: Pixels  # with its context, at the draft's scale


@dataclass(frozen=True)
class Round:
    new: list[TeachingWindow]
    proposals: dict[str, list[Any]]  # for the windows, new or not, that nobody has touched
    accuracy: Accuracy | None
    is_last: bool  # no ground is left to show


def next_round(station: Station, teaching: Teaching) -> Round:
    """Windows are added only when few are open. Until then, a new draft only improves the proposals."""
    with station.read() as session:
        ruler, windows = Ruler.of(session, teaching), shapes.windows_of(session, teaching.survey_id)
    reduction = min(1.0, DRAFT_LENGTH_PX / min(ruler.lengths_px.values()))
    lengths_px = {name: length_px * reduction for name, length_px in ruler.lengths_px.items()}
    names, rough, added = list(lengths_px), None, []

    def lesson(window: TeachingWindow, frame: FrameRow) -> Lesson:
        return lesson_of(station, window, frame, names, reduction / ruler.zoom(frame))

    with suppress(LearningError):  # there are too few marks as yet
        rough = draft(starmap(lesson, shapes.searched(windows)), lengths_px)
    if shapes.runs_low(windows):
        shapes.require_room(windows)
        rng = np.random.default_rng(len(windows))
        with station.read() as session:
            frames = promising_frames(session, teaching.survey_id)
        band = next(frame.band for frame in frames if frame.id == teaching.species[0]["frame_id"])
        order = _half_by_rank([frame for frame in frames if frame.band == band], rng)
        pool = list(islice(_pool(station, order, windows, ruler, reduction, rng), POOL))
        if not pool and all(one.state != MarkingState.OPEN for one, _ in windows):
            raise ConflictError("every part of this survey's pictures has been shown")
        chosen = _choose(pool, rough, lengths_px, rng)
        added = [(shapes.cut_window(station, one.frame, ruler, one.core, []), one.frame) for one in chosen]
    untouched = [pair for pair in (*windows, *added) if not pair[0].operator]
    proposals = {one.id: _proposals(rough, one, lesson(one, frame), names) for one, frame in untouched if rough}
    return Round(
        [window for window, _ in added],
        proposals,
        rough.accuracy if rough else None,
        shapes.runs_low(windows) and not added,
    )


def _choose(pool: list[Choice], rough: Draft | None, lengths_px: Lengths, rng: np.random.Generator) -> list[Choice]:
    """A draft's last is taken blind, so that mistakes of which it is sure come to light too."""
    shown, chosen = Shown(), list[Choice]()
    for one in (pool[index] for index in varied([one.pixels for one in pool], lengths_px, len(pool))):
        if len(chosen) < (SHORTLIST if rough else FIRST_ROUND) and shown.lacks(one.frame, np.array([one.core]))[0]:
            shown.add(one.frame, one.core)
            chosen.append(one)
    if rough is None or len(chosen) <= LATER_ROUND:
        return chosen
    ranked = [chosen[index] for index in np.argsort(rough.informativeness([one.pixels for one in chosen]))[::-1]]
    return [*ranked[: LATER_ROUND - 1], ranked[rng.integers(LATER_ROUND - 1, len(ranked))]]


def _half_by_rank(ranked: list[Item], rng: np.random.Generator) -> list[Item]:
    """Every other one is drawn evenly, since the present screener may be blind to this species."""
    leaning = np.argsort(rng.exponential(size=len(ranked)) * (1 + np.arange(len(ranked))) ** 2)
    turns = np.column_stack([leaning, rng.permutation(len(ranked))]).ravel().tolist()
    return [ranked[index] for index in dict.fromkeys(turns)]


def _pool(
    station: Station,
    frames: Sequence[FrameRow],
    windows: Marked,
    ruler: Ruler,
    reduction: float,
    rng: np.random.Generator,
) -> Iterator[Choice]:
    height_lengths, share = shapes.height_in_lengths(windows, ruler), POOL // min(len(frames), POOL_FRAMES)
    shown, read_pixels, gone = Shown([(frame, one.xyxy_px) for one, frame in windows]), 0, None
    for frame in frames[:MAX_FRAMES_TRIED]:
        with station.read() as session:
            cores = _free_cores(session, frame, shapes.size_px(frame, ruler, height_lengths), shown)
        if not cores:
            continue
        factor = reduction / ruler.zoom(frame)
        try:
            whole = original_pixels(station, frame, factor, quickly=True)
        except OriginalGoneError as error:
            gone = error
            continue
        for core in _half_by_rank(cores, rng)[:share]:
            context = shapes.context_of(frame, ruler, core)
            x1, y1, x2, y2 = (round(side * factor) for side in context)
            if not pictures.is_black(pixels := crop(whole, (x1, y1, x2, y2)).copy()):
                yield Choice(frame, core, pixels)
        if (read_pixels := read_pixels + (frame.width_px or 0) * (frame.height_px or 0)) > MAX_POOL_PIXELS:
            return
    if gone and not read_pixels:
        raise gone


def _free_cores(session: Session, frame: FrameRow, size_px: tuple[int, int], shown: Shown) -> list[Rect]:
    """A grid over the frame. Cells in which the screener raised its strongest alarms come first."""
    sides = zip((frame.width_px or 0, frame.height_px or 0), size_px, strict=True)
    centres = [(np.arange(cells := max(1, round(whole / side))) + 0.5) * whole / cells for whole, side in sides]
    cores = np.array([shapes.around(frame, centre, size_px) for centre in product(*centres)])
    cores = cores[shown.lacks(frame, cores)]
    if frame.ortho and (rings := frame.ortho["searched_px"]):
        has_data = within(rings, (frame.width_px or 0, frame.height_px or 0)) > 0
        cores = cores[[has_data[y1:y2, x1:x2].mean() >= LEAST_DATA_SHARE for x1, y1, x2, y2 in cores]]
    alarms = select(WindowRow.x1, WindowRow.y1, WindowRow.x2, WindowRow.y2, WindowRow.score)
    alarms = alarms.where(WindowRow.frame_id == frame.id, WindowRow.kind == WindowKind.CANDIDATE)
    rows = np.reshape(session.execute(alarms.order_by(WindowRow.score.desc()).limit(POOL)).all(), (-1, 5))
    scores = ((shared_areas(cores[:, None], rows[:, :4]) > 0) * rows[:, 4]).max(1, initial=0)
    return [(x1, y1, x2, y2) for x1, y1, x2, y2 in cores[np.argsort(-scores, kind="stable")].tolist()]


def _proposals(rough: Draft, window: TeachingWindow, lesson: Lesson, species: list[str]) -> list[Any]:
    near, far = np.reshape(window.context_xyxy_px, (2, 2))
    by, marks = (far - near) / lesson.pixels.shape[1::-1], []
    for mark in rough.propose(lesson.pixels):
        x, y = (near + by * (mark.x_px, mark.y_px)).round(1).tolist()
        if shapes.holds(window.xyxy_px, x, y):
            marks.append([x, y, species.index(mark.species)])
    return marks
