"""Breaks and joins in the store. The caller commits."""

from collections.abc import Mapping, Sequence

import numpy as np
from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from skycount_core.geometry import Floats
from skycount_ground.base.errors import ConflictError, NotFoundError, StationError
from skycount_ground.base.store.database import fetch, insert_new
from skycount_ground.base.store.tables import FrameRow
from skycount_ground.geometry.frames import StoredFrames
from skycount_ground.geometry.joins.tables import Break, Join
from skycount_ground.geometry.placement.placement import Pair
from skycount_ground.geometry.plane import as_points
from skycount_ground.geometry.registration.consensus import fit_similarity
from skycount_ground.surveys.service import edit_survey, want_association

MIN_SPREAD = 0.01  # of a frame's longer side
MAX_ZOOM = 5.0
MAX_MISFIT = 0.4  # of the points' spread


def join_frames(
    session: Session, first_id: str, second_id: str, points_px: Sequence[Sequence[float]], operator: str
) -> Join:
    """With no points, say that the frames show no animal in common."""
    first, second = frames = fetch(session, FrameRow, first_id), fetch(session, FrameRow, second_id)
    if first.survey_id != second.survey_id or first is second:
        raise StationError("a join needs two different frames of one survey")
    edit_survey(session, first.survey_id)
    for frame in frames:
        if frame.gap is not None or frame.ortho or not frame.width_px:
            raise ConflictError(f"{frame.name} is a gap or a piece of an orthomosaic, and cannot be joined")
    if earlier := _find(session, first_id, second_id):
        raise ConflictError(f"{earlier.operator} has dealt with these frames already; undo that first")
    if points_px:
        _check(np.reshape(points_px, (-1, 2, 2)), np.array([(frame.width_px, frame.height_px) for frame in frames]))
    points = [list(point) for point in points_px]
    join = Join(first_id=first_id, second_id=second_id, survey_id=first.survey_id, points_px=points, operator=operator)
    session.add(join)
    ends = first_id, second_id
    session.execute(delete(Break).where(Break.first_id.in_(ends), Break.second_id.in_(ends)))
    want_association(session, first.survey_id)
    return join


def _check(points_px: Floats, sizes_px: Floats) -> None:
    if ((points_px < 0) | (points_px > sizes_px)).any():
        raise StationError("each point must lie within its frame")
    source, target = (as_points(points_px) / sizes_px.max(1)).T
    if min(source.std(), target.std()) < MIN_SPREAD / 2:
        raise StationError("a join needs at least two spots, some way apart")
    factor, shift = fit_similarity(source, target)
    if (
        not 1 / MAX_ZOOM < abs(factor) < MAX_ZOOM
        or (factor * source + shift - target).std() > MAX_MISFIT * target.std()
    ):
        raise StationError("these spots do not lie alike in the two frames; check that each number marks the same one")


def undo_join(session: Session, first_id: str, second_id: str) -> str:
    """Gives the survey's id."""
    if (join := _find(session, first_id, second_id)) is None:
        raise NotFoundError("these frames have not been joined")
    edit_survey(session, join.survey_id)
    session.delete(join)
    want_association(session, join.survey_id)
    return join.survey_id


def _find(session: Session, first_id: str, second_id: str) -> Join | None:
    return session.get(Join, (first_id, second_id)) or session.get(Join, (second_id, first_id))


def read_joins(session: Session, survey_id: str, frames: StoredFrames) -> dict[Pair, Floats]:
    """Each pair's points, (n, 2, 2), in rectified pixels and with the earlier frame first."""
    index, joins = {row.id: number for number, row in enumerate(frames.rows)}, {}
    for join in session.scalars(select(Join).where(Join.survey_id == survey_id)):
        if join.first_id in index and join.second_id in index:
            pair = np.array([index[join.first_id], index[join.second_id]])
            points_px = frames.tags.lenses.rectified(pair, np.array(join.points_px, float).reshape(-1, 2, 2))
            joins[int(pair.min()), int(pair.max())] = points_px[:, pair.argsort()]
    return joins


def write_breaks(session: Session, survey_id: str, frames: StoredFrames, breaks: Mapping[Pair, int]) -> None:
    """All but those that an operator has dealt with."""
    joined = set(
        map(frozenset, session.execute(select(Join.first_id, Join.second_id).where(Join.survey_id == survey_id)))
    )
    ids = {(frames.rows[first].id, frames.rows[second].id): animals for (first, second), animals in breaks.items()}
    wanted = {(*pair, animals) for pair, animals in ids.items() if frozenset(pair) not in joined}
    held = select(Break.first_id, Break.second_id, Break.animals).where(Break.survey_id == survey_id)
    if wanted != set(map(tuple, session.execute(held))):
        session.execute(delete(Break).where(Break.survey_id == survey_id))
        names = "survey_id", "first_id", "second_id", "animals"
        insert_new(session, Break, [dict(zip(names, (survey_id, *row), strict=True)) for row in wanted])
