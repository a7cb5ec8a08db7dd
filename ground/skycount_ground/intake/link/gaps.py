"""Drops the gap of a file that has since been read.

Such a gap had no content to give it the id that the frame has, and cameras reuse names, so a name alone proves nothing.
"""

import math
import posixpath
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

import numpy as np
from sqlalchemy import Row, delete, select, update
from sqlalchemy.orm import Session

from skycount_core.frames import FLIGHT_BREAK_S, VIDEO_CUT_SHORT, Rect, piece_name, piece_rect, split_name
from skycount_core.geometry import LocalPlane
from skycount_ground.base.store.database import in_chunks
from skycount_ground.base.store.tables import Flight, FrameRow
from skycount_ground.surveys.service import want_association

SAME_TIME_S = 0.01
_COLUMNS = (
    *(FrameRow.id, FrameRow.flight_id, FrameRow.name, FrameRow.time, FrameRow.gap, FrameRow.overview),
    *(FrameRow.lat, FrameRow.lon, FrameRow.width_px, FrameRow.height_px, FrameRow.ortho),
)


@dataclass(frozen=True)
class _Part:
    """A frame as a part of its file. The path has no suffix, since a raw file is repaired by exporting it."""

    row: Row
    path: PurePosixPath
    offset_s: float | None  # in a video
    rect: Rect | None  # in a mosaic
    start_s: float | None  # of the file

    @classmethod
    def of(cls, row: Row) -> "_Part":
        file, offset_s = split_name(row.name)
        start_s = row.time and row.time.timestamp() - (offset_s or 0.0)
        return cls(row, PurePosixPath(posixpath.splitext(file)[0]), offset_s, piece_rect(row.name), start_s)

    def may_be_in(self, other: "_Part") -> bool:
        """The same file may be counted from another folder, which adds to its path or takes from it."""
        shared = min(len(self.path.parts), len(other.path.parts))
        return self.path.parts[-shared:] == other.path.parts[-shared:]

    def starts_with(self, other: "_Part") -> bool:
        return (
            self.start_s is not None and other.start_s is not None and abs(self.start_s - other.start_s) < SAME_TIME_S
        )


_Files = dict[str, list[_Part]]  # by the last name of their path


def drop_filled_gaps(session: Session, flight: Flight, arrived: Collection[str], closes: bool) -> None:
    """Among the frames with the names that have `arrived`; or among all, once the flight's files are all known."""
    query = select(*_COLUMNS).where(FrameRow.survey_id == flight.survey_id)
    query = query if closes else query.where(FrameRow.name.in_(arrived))
    gaps = [_Part.of(row) for row in session.execute(query.where(FrameRow.gap.is_not(None)))]
    if not gaps:
        return
    searched: _Files = defaultdict(list)
    by_flight: dict[str, _Files] = defaultdict(lambda: defaultdict(list))
    for part in map(_Part.of, session.execute(query.where(FrameRow.gap.is_(None)))):
        searched[part.path.name].append(part)
        by_flight[part.row.flight_id][part.path.name].append(part)
    own = by_flight[flight.id]
    # The rest of a video or a mosaic does not mend its fault. A flight that meets the fault again has a gap of its
    # own, so at its close an earlier flight's gap in the same file is out of date.
    earlier = {gap.row.flight_id for gap in gaps} - {flight.id} if closes else set()
    named = select(Flight.id).where(Flight.survey_id == flight.survey_id, Flight.name == flight.name)
    namesakes = set(session.scalars(named))
    same_card = {one for one in earlier if (_is_same_card(own, by_flight[one]) if by_flight[one] else one in namesakes)}

    def fills(part: _Part, gap: _Part) -> bool:
        is_own = part.row.flight_id == flight.id
        if gap.start_s is None:
            same_file = part.row.flight_id == gap.row.flight_id or (is_own and gap.row.flight_id in same_card)
        else:
            same_file = part.starts_with(gap)
        reads_on = is_own and (gap.row.gap == VIDEO_CUT_SHORT or gap.row.flight_id in earlier)
        reaches = gap.offset_s in (None, part.offset_s) or (reads_on and (part.offset_s or 0) > (gap.offset_s or 0))
        return same_file and reaches and part.may_be_in(gap)

    filled, repaired = list[str](), set[str]()
    for gap in gaps:
        if gap.rect is None:
            if any(fills(part, gap) for part in searched[gap.path.name]):
                filled.append(gap.row.id)
        elif (
            gap.row.flight_id in earlier
            and (piece := _piece_of_same_mosaic(own[gap.path.name], gap))
            and _look_alike(own[gap.path.name], by_flight[gap.row.flight_id][gap.path.name])
        ):
            filled.append(gap.row.id)
            repaired.add(split_name(piece.row.name)[0])
    for chunk in in_chunks(filled):
        session.execute(delete(FrameRow).where(FrameRow.id.in_(chunk)))
    for file in repaired:
        name = PurePosixPath(file).stem
        readings = [files[name] for files in by_flight.values() if _look_alike(own[name], files[name])]
        _join_readings(session, flight, file, [part for parts in readings for part in parts])


def _is_same_card(later: _Files, earlier: _Files) -> bool:
    """A frame stays with the flight that first brought it. So two readings of a card share no file, only their time.

    A mosaic says nothing either way, since all its pieces are new once it is repaired.
    """
    for name in later.keys() & earlier.keys():
        ours, theirs = (
            {(part.path, part.start_s): part for part in parts[name] if not part.rect}.values()
            for parts in (later, earlier)
        )
        if any(a.may_be_in(b) and not a.starts_with(b) for a in ours for b in theirs):
            return False
    ours_s, theirs_s = (
        [part.start_s for parts in files.values() for part in parts if part.start_s is not None]
        for files in (later, earlier)
    )
    if not ours_s or not theirs_s:
        return True
    return max(min(ours_s) - max(theirs_s), min(theirs_s) - max(ours_s)) <= FLIGHT_BREAK_S


def _piece_of_same_mosaic(pieces: Sequence[_Part], other: _Part) -> _Part | None:
    """A mosaic seldom has a time. It may be the same if it has the name, and the same grid of pixels."""
    if other.rect is None or other.row.lat is None:
        return None
    x1, y1, x2, y2 = other.rect
    steps = [
        (((x1 + x2 - one.rect[0] - one.rect[2]) / 2, (y1 + y2 - one.rect[1] - one.rect[3]) / 2), one.rect, one)
        for one in pieces
        if one.rect and one.row.ortho and one.start_s == other.start_s and one.may_be_in(other)
    ]
    for step_px, (left, top, right, bottom), piece in sorted(steps, key=lambda step: math.hypot(*step[0])):
        row = piece.row
        axes_m = np.reshape(row.ortho["axes_m"], (2, 2)) * (row.width_px, row.height_px) / (right - left, bottom - top)
        off_m = LocalPlane(row.lat, row.lon).to_metres((other.row.lat, other.row.lon)) - axes_m @ step_px
        if np.linalg.norm(off_m) < np.linalg.norm(axes_m[:, 0]):
            return piece
    return None


def _look_alike(later: Sequence[_Part], earlier: Sequence[_Part]) -> bool:
    """Another day's mosaic can have the same name and grid, but none of its pieces shows the very same picture."""
    seen = {(part.rect, part.row.overview) for part in earlier if part.row.overview}
    return not earlier or any((part.rect, part.row.overview) in seen for part in later)


def _join_readings(session: Session, flight: Flight, file: str, parts: Sequence[_Part]) -> None:
    """The pieces that were read before a repair become the repaired mosaic's own, so their animals keep their reviews.

    Left in their flight, they would be another mosaic, and one of the two would be a repeat count.
    """
    own = [part for part in parts if part.row.flight_id == flight.id and split_name(part.row.name)[0] == file]
    for part in parts:
        if part.row.flight_id != flight.id and part.rect and _piece_of_same_mosaic(own, part):
            joined = {"flight_id": flight.id, "name": piece_name(file, part.rect)}
            session.execute(update(FrameRow).where(FrameRow.id == part.row.id).values(joined))
    want_association(session, flight.survey_id)
