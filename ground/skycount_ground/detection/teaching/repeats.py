"""Ground that another window shows already. Marking it twice wastes clicks, and flatters the held-out accuracy."""

from collections.abc import Sequence

import cv2
import numpy as np
import shapely

from skycount_ground.base.store.tables import FrameRow

MAX_SHARED = 0.2  # of a new window's area
DEGREES = 1e4  # brings a footprint within the precision of float32

Place = tuple[FrameRow, Sequence[int]]  # a rectangle of a frame


class Shown:
    """Frames that are placed on the map are compared by their footprints, which is near enough for this."""

    def __init__(self, places: Sequence[Place] = ()) -> None:
        self._outlines: dict[str, list[shapely.Polygon]] = {}
        for place in places:
            self.add(*place)

    def add(self, frame: FrameRow, rect: Sequence[int]) -> None:
        self._outlines.setdefault(_plane(frame), []).append(_outlines(frame, np.array([rect]))[0])

    def lacks(self, frame: FrameRow, rects: np.ndarray) -> np.ndarray:
        outlines = _outlines(frame, rects)
        held = shapely.union_all(self._outlines.get(_plane(frame), []))
        return np.asarray(shapely.area(shapely.intersection(outlines, held)) <= MAX_SHARED * shapely.area(outlines))


def _plane(frame: FrameRow) -> str:
    return "map" if frame.footprint else frame.id


def _outlines(frame: FrameRow, rects: np.ndarray) -> np.ndarray:
    corners = rects[:, [0, 1, 2, 1, 2, 3, 0, 3]].reshape(-1, 4, 2).astype(float)
    if frame.footprint:
        origin, (width, height) = np.array(frame.footprint[0]), (frame.width_px, frame.height_px)
        whole = np.array([(0, 0), (width, 0), (width, height), (0, height)], np.float32)
        to_map = cv2.getPerspectiveTransform(whole, ((frame.footprint - origin) * DEGREES).astype(np.float32))
        corners = cv2.perspectiveTransform(corners, to_map) + origin * DEGREES
    return np.asarray(shapely.convex_hull(shapely.multipoints(corners)))
