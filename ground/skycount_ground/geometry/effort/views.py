"""Which frames and windows show points on the ground."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from sqlalchemy import Select, select
from sqlalchemy.orm import Session

from skycount_core.frames import WindowKind
from skycount_ground.base.indices import NONE, find
from skycount_ground.base.store.columns import read_columns
from skycount_ground.base.store.tables import FrameRow, WindowRow, WindowState
from skycount_ground.geometry.effort.cover import Cover
from skycount_ground.geometry.effort.frames import Frames

LOOKED_AT = (WindowState.VERIFIED, WindowState.SET_ASIDE, WindowState.SPARE)
POINTS_PER_STEP = 1000


@dataclass(frozen=True)
class Views:
    """Pairs of a point and a frame that shows it."""

    point: np.ndarray
    frame: np.ndarray
    px: np.ndarray
    sighting: np.ndarray  # the pair's place among those that were given, or NONE where it was projected

    def __getitem__(self, rows: np.ndarray | slice) -> "Views":
        return Views(self.point[rows], self.frame[rows], self.px[rows], self.sighting[rows])

    def in_frame(self, frame: int) -> "Views":
        """The pairs must be in the order of their frames."""
        return self[slice(*np.searchsorted(self.frame, [frame, frame + 1]))]


@dataclass(frozen=True, eq=False)
class Windows:
    """Those that the station holds and the verifier is not about to search, in the order of their ids."""

    ids: np.ndarray
    frame: np.ndarray
    xyxy_px: np.ndarray
    audit: np.ndarray
    sent: np.ndarray
    audits_missing: int  # listed by the aircraft, and not among these

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def areas_px(self) -> np.ndarray:
        return (self.xyxy_px[:, 2:] - self.xyxy_px[:, :2]).prod(1)

    def points_px(self, shares: np.ndarray) -> np.ndarray:
        """(window, point, 2), for points given as shares of a window's sides."""
        return self.xyxy_px[:, None, :2] + shares * (self.xyxy_px[:, 2:] - self.xyxy_px[:, :2])[:, None]


def find_frames(frames: Frames, frame_ids: np.ndarray) -> np.ndarray:
    ids = np.array(frames.ids, "S")
    by_id = np.argsort(ids)
    return np.append(by_id, NONE)[find(ids[by_id], frame_ids)]


def frames_of(survey_id: str) -> Select:
    """A frame's rows lie together on disk, so reading them frame by frame is faster than by the survey's index."""
    return select(FrameRow.id).where(FrameRow.survey_id == survey_id, FrameRow.gap.is_(None))


def read_windows(session: Session, survey_id: str, frames: Frames) -> Windows:
    query = select(
        WindowRow.id,
        WindowRow.frame_id,
        WindowRow.kind == WindowKind.AUDIT,
        WindowRow.state.in_(LOOKED_AT),
        *(WindowRow.probability, WindowRow.x1, WindowRow.y1, WindowRow.x2, WindowRow.y2),
    ).where(WindowRow.frame_id.in_(frames_of(survey_id)))
    ids, frame_ids, *columns = read_columns(session, query, "S", "S", *[float] * 7)
    frame = find_frames(frames, frame_ids)
    ids, numbers, frame = ids[frame != NONE], np.stack(columns, 1)[frame != NONE], frame[frame != NONE]
    audit, here = numbers[:, 0] > 0, numbers[:, 1] > 0
    # A frame that is screened again with a larger share of audits draws a superset, all at that share.
    frame_chance = np.zeros(len(frames))
    np.maximum.at(frame_chance, frame[audit], numbers[audit, 2])
    whole = (frame_chance == 1) & (np.bincount(frame[audit & ~here], minlength=len(frames)) == 0)
    drawn = audit & ~whole[frame]
    arrived = here[drawn].mean() if drawn.any() else 1.0
    return Windows(
        ids=ids[here],
        frame=frame[here],
        xyxy_px=numbers[here, 3:],
        audit=audit[here],
        sent=np.where(drawn, frame_chance[frame] * arrived, 1.0)[here],
        audits_missing=int(np.count_nonzero(audit & ~here)),
    )


def views_of(frames: Frames, chosen: np.ndarray, points_m: np.ndarray, given: Views) -> Views:
    """In the order of their frames. Where a point's pixel in a frame is `given`, that is used, not its projection.

    Ground that was flown on several visits is projected into the first alone.
    """
    given = given[np.flatnonzero(chosen[given.frame])]
    parts = [(given.point, given.frame, given.px, given.sighting)]
    for frame, points, pixels in frames.showing(points_m, np.flatnonzero(chosen)):
        parts.append((points, np.full(len(points), frame), pixels, np.full(len(points), NONE)))
    views = Views(*map(np.concatenate, zip(*parts, strict=True)))
    views = views[np.unique(views.frame * len(points_m) + views.point, return_index=True)[1]]
    first_visit = np.full(len(points_m), np.iinfo(int).max)
    np.minimum.at(first_visit, views.point, frames.visit[views.frame])
    return views[(frames.visit[views.frame] == first_visit[views.point]) | (views.sighting != NONE)]


def cover_of(views: Views, windows: Windows, points: int) -> Cover:
    """In the order of its points."""
    by_frame = np.argsort(windows.frame, kind="stable")
    starts = np.flatnonzero(np.diff(windows.frame[by_frame], prepend=NONE, append=NONE))
    pairs = [np.empty((2, 0), int)]
    for first, last in pairwise(starts.tolist()):
        own = by_frame[first:last]
        seen, (x1, y1, x2, y2) = views.in_frame(windows.frame[own[0]]), windows.xyxy_px[own].T
        for start in range(0, len(seen.point), POINTS_PER_STEP):
            x, y = seen.px[start : start + POINTS_PER_STEP].T[:, :, None]
            point, window = np.nonzero((x >= x1) & (x < x2) & (y >= y1) & (y < y2))
            pairs.append(np.stack([seen.point[start + point], own[window]]))
    point, window = np.hstack(pairs)
    order = np.argsort(point, kind="stable")
    by_size = np.argsort(np.argsort(-windows.areas_px, kind="stable"))
    frames = np.bincount(views.point, minlength=points)
    return Cover(point[order], window[order], frames, windows.sent, windows.audit, by_size)
