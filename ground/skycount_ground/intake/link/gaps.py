"""Drops the gap of a file that has since been read.

Such a gap had no content to give it the id that the frame has, and cameras reuse names, so a name alone proves nothing.
"""

import posixpath
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from sqlalchemy import Select, delete, select
from sqlalchemy.orm import Session

from skycount_core.frames import FLIGHT_BREAK_S, VIDEO_CUT_SHORT, piece_rect, split_name
from skycount_ground.base.store.database import in_chunks
from skycount_ground.base.store.tables import Flight, FrameRow

SAME_TIME_S = 0.01
_COLUMNS = FrameRow.id, FrameRow.flight_id, FrameRow.name, FrameRow.time, FrameRow.gap


def drop_filled_gaps(session: Session, survey_id: str, names: Collection[str]) -> None:
    """As frames arrive: by name and time, or without a time by name within the flight."""
    rows = session.execute(select(*_COLUMNS).where(FrameRow.survey_id == survey_id, FrameRow.name.in_(names))).all()
    screened = {(row.name, mark) for row in rows if row.gap is None for mark in (row.time, row.flight_id)}
    gaps = [row for row in rows if row.gap is not None and not piece_rect(row.name)]  # a piece may be half lost
    _drop(session, [row.id for row in gaps if (row.name, row.time or row.flight_id) in screened])


@dataclass(frozen=True)
class _Part:
    """A frame as a part of its file. The path has no suffix, since a raw file is repaired by exporting it."""

    id: str
    flight_id: str
    path: PurePosixPath
    offset_s: float | None  # in a video
    start_s: float | None  # of the file
    is_whole_file: bool

    def may_be_in(self, other: "_Part") -> bool:
        """The same file may be counted from another folder, which adds to its path or takes from it."""
        shared = min(len(self.path.parts), len(other.path.parts))
        return self.path.parts[-shared:] == other.path.parts[-shared:]

    def starts_with(self, other: "_Part") -> bool:
        return (
            self.start_s is not None and other.start_s is not None and abs(self.start_s - other.start_s) < SAME_TIME_S
        )


def drop_repaired_gaps(session: Session, flight: Flight) -> None:
    """When a flight closes, and all its files are known: also the gaps that other flights left of the same card."""
    of_survey = select(*_COLUMNS).where(FrameRow.survey_id == flight.survey_id)
    gaps = [
        part
        for part, reason in _parts(session, of_survey.where(FrameRow.gap.is_not(None)))
        # The rest of a video or a mosaic does not mend its fault. A flight that meets the fault again has a gap of its
        # own, so another flight's gap there is out of date.
        if part.is_whole_file or reason == VIDEO_CUT_SHORT or part.flight_id != flight.id
    ]
    if not gaps:
        return
    by_flight: dict[str, dict[str, list[_Part]]] = defaultdict(lambda: defaultdict(list))
    wanted = FrameRow.flight_id.in_({flight.id, *(gap.flight_id for gap in gaps)})
    for part, _ in _parts(session, of_survey.where(FrameRow.gap.is_(None), wanted)):
        by_flight[part.flight_id][part.path.name].append(part)
    own = by_flight[flight.id]
    namesakes = set(
        session.scalars(select(Flight.id).where(Flight.survey_id == flight.survey_id, Flight.name == flight.name))
    )
    same_card = {
        flight_id: flight_id == flight.id
        or (_is_same_card(own, by_flight[flight_id]) if by_flight[flight_id] else flight_id in namesakes)
        for flight_id in {gap.flight_id for gap in gaps}
    }

    def fills(part: _Part, gap: _Part) -> bool:
        reaches = gap.offset_s is None or (part.offset_s or 0.0) > gap.offset_s
        same_file = same_card[gap.flight_id] if gap.start_s is None else part.starts_with(gap)
        return reaches and same_file and part.may_be_in(gap)

    _drop(session, [gap.id for gap in gaps if any(fills(part, gap) for part in own.get(gap.path.name, ()))])


def _is_same_card(later: dict[str, list[_Part]], earlier: dict[str, list[_Part]]) -> bool:
    """A frame stays with the flight that first brought it. So two readings of a card share no file, only their time."""
    for name in later.keys() & earlier.keys():
        ours, theirs = (
            {(part.path, part.start_s): part for part in parts[name]}.values() for parts in (later, earlier)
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


def _parts(session: Session, query: Select) -> Iterator[tuple[_Part, str | None]]:
    for row in session.execute(query):
        file, offset_s = split_name(row.name)
        start_s = row.time and row.time.timestamp() - (offset_s or 0.0)
        path = PurePosixPath(posixpath.splitext(file)[0])
        yield _Part(row.id, row.flight_id, path, offset_s, start_s, file == row.name), row.gap


def _drop(session: Session, frame_ids: Sequence[str]) -> None:
    for chunk in in_chunks(frame_ids):
        session.execute(delete(FrameRow).where(FrameRow.id.in_(chunk)))
