"""A survey's searched frames, on one plane in metres."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry
from sqlalchemy import select
from sqlalchemy.orm import Session

from skycount_core.frames import Camera, Distortion
from skycount_core.geometry import LocalPlane, footprint_homography, transform_points
from skycount_core.lens import lens_of
from skycount_ground.base.store.tables import FrameRow
from skycount_ground.geometry.effort.visits import new_ground
from skycount_ground.geometry.lenses import Lenses
from skycount_ground.geometry.mosaics import ground_with_data
from skycount_ground.geometry.plane import on_one_plane

MAX_BOW = 1.5  # how much further than its footprint's corners a distorted frame may see


@dataclass(frozen=True)
class Frames:
    """Parallel arrays, flight by flight in the order flown. Gaps are not among them."""

    plane: LocalPlane
    ids: list[str]
    flight: np.ndarray
    time_s: np.ndarray  # NaN where unknown
    size_px: np.ndarray
    corners_m: np.ndarray  # (n, 4, 2); NaN where the frame is not placed
    widening: np.ndarray
    visit: np.ndarray
    scouting: np.ndarray
    lenses: Lenses
    outlines_px: Mapping[int, Sequence[Sequence[int]]] = field(default_factory=dict)  # of pieces with some no-data
    is_mosaic: bool = False  # all are pieces, so there are no flown lines

    def __len__(self) -> int:
        return len(self.ids)

    @cached_property
    def index(self) -> dict[str, int]:
        return {frame_id: frame for frame, frame_id in enumerate(self.ids)}

    @cached_property
    def placed(self) -> np.ndarray:
        return np.isfinite(self.corners_m).all((1, 2))

    @cached_property
    def footprints(self) -> np.ndarray:
        """The ground that each searched; None where the frame is not placed."""
        polygons = np.full(len(self), None)
        polygons[self.placed] = shapely.polygons(self.corners_m[self.placed])
        for frame, rings in self.outlines_px.items():
            if self.placed[frame]:
                polygons[frame] = ground_with_data(self.to_ground[frame], rings)
        for frame, lens in enumerate(self.lenses.of_frame):
            if lens and self.placed[frame]:  # its sides are bowed
                polygons[frame] = shapely.Polygon(transform_points(self.to_ground[frame], lens.outline_px))
        return polygons

    @cached_property
    def to_ground(self) -> np.ndarray:
        homographies = np.full((len(self), 3, 3), np.nan)
        homographies[self.placed] = footprint_homography(self.corners_m[self.placed], self.size_px[self.placed])
        return homographies

    @cached_property
    def new_ground(self) -> dict[int, BaseGeometry]:
        """By visit."""
        return new_ground(self.footprints[self.placed], self.visit[self.placed])

    @cached_property
    def slivers(self) -> BaseGeometry:
        """Ground that only a repeat visit shows, round its edges. It is not searched."""
        if not self.visit.any():
            return shapely.Polygon()
        return shapely.union_all(self.footprints) - shapely.union_all(list(self.new_ground.values()))

    def on_new_ground(self, frame: np.ndarray, points_m: np.ndarray) -> np.ndarray:
        """Whether each point lies on ground that counts for its frame's visit."""
        new = np.ones(len(frame), bool)
        for visit in np.unique(self.visit[self.placed & (self.visit > 0)]).tolist():
            own = self.placed[frame] & (self.visit[frame] == visit)
            new[own] = shapely.intersects_xy(self.new_ground[visit], points_m[own])
        return new

    def between(self, since: datetime | None, until: datetime | None) -> np.ndarray:
        """The frames that searched ground in this span of time."""
        chosen = ~self.scouting
        if since:
            chosen &= self.time_s >= since.timestamp()
        if until:
            chosen &= self.time_s < until.timestamp()
        return chosen

    def on_ground(self, frame: np.ndarray, points_px: np.ndarray) -> np.ndarray:
        """Each point is in its own frame."""
        return transform_points(self.to_ground[frame], self.lenses.rectified(frame, points_px))

    def showing(self, points_m: np.ndarray, frames: np.ndarray) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
        """For each of `frames`: itself, the points that it shows, and their pixels."""
        known = np.flatnonzero(np.isfinite(points_m).all(1))
        from scipy.spatial import KDTree  # SciPy is slow to import, and a count can begin without it

        tree = KDTree(points_m[known], balanced_tree=False)
        centres_m = self.corners_m.mean(1)
        reach_m = np.linalg.norm(self.corners_m - centres_m[:, None], axis=2).max(1)
        reach_m *= [MAX_BOW if lens else 1 for lens in self.lenses.of_frame]
        for frame in frames.tolist():
            near = known[tree.query_ball_point(centres_m[frame], reach_m[frame]) if self.placed[frame] else []]
            pixels = np.empty((0, 2))
            if len(near):
                pixels = transform_points(np.linalg.inv(self.to_ground[frame]), points_m[near])
                pixels = self.lenses.distorted(frame, pixels)
            inside = ((pixels >= 0) & (pixels < self.size_px[frame])).all(1)
            yield frame, near[inside], pixels[inside]


def read_footprints(session: Session, survey_id: str, fallback: LocalPlane | None = None) -> Frames:
    """The plane lies among the frames, or is `fallback` while none is placed."""
    columns = FrameRow.flight_id, FrameRow.time, FrameRow.name, FrameRow.width_px, FrameRow.height_px, FrameRow.widening
    optics = FrameRow.focal_px, FrameRow.distortion, FrameRow.ortho
    query = select(FrameRow.id, FrameRow.footprint, FrameRow.visit, FrameRow.scouting, *optics, *columns)
    query = query.where(FrameRow.survey_id == survey_id)
    rows = sorted(
        session.execute(query.where(FrameRow.gap.is_(None))),
        key=lambda row: (row.flight_id, row.time.timestamp() if row.time else 0, row.name, row.id),
    )
    corners = np.array([row.footprint or np.full((4, 2), np.nan) for row in rows]).reshape(-1, 4, 2)
    plane, corners_m = on_one_plane(corners, fallback)
    corners_m[np.isnan(corners_m).any((1, 2))] = np.nan
    return Frames(
        plane=plane,
        ids=[row.id for row in rows],
        flight=np.unique([row.flight_id for row in rows], return_inverse=True)[1],
        time_s=np.array([row.time.timestamp() if row.time else np.nan for row in rows]),
        size_px=np.array([(row.width_px, row.height_px) for row in rows], float).reshape(-1, 2),
        corners_m=corners_m,
        widening=np.array([row.widening for row in rows], int),
        visit=np.array([row.visit for row in rows], int),
        scouting=np.array([row.scouting for row in rows], bool),
        is_mosaic=bool(rows) and all(row.ortho for row in rows),
        outlines_px={n: rings for n, row in enumerate(rows) if row.ortho and (rings := row.ortho["searched_px"])},
        lenses=Lenses(
            lens_of(Camera(row.width_px, row.height_px, row.focal_px, distortion=Distortion(*row.distortion)))
            if row.distortion
            else None
            for row in rows
        ),
    )
