"""The lenses of a survey's frames. Every homography of the station takes rectified pixels, and every box is as shot."""

from collections.abc import Callable, Iterable

import numpy as np

from skycount_core.geometry import Floats
from skycount_core.lens import Lens
from skycount_ground.geometry.plane import Indices


class Lenses:
    """`frame` is one frame or an array of them, and broadcasts against the points."""

    def __init__(self, of_frames: Iterable[Lens | None]) -> None:
        self.of_frame = list(of_frames)
        numbers = {lens: number for number, lens in enumerate(dict.fromkeys(filter(None, self.of_frame)))}
        self._lenses = list(numbers)
        self._number = np.array([numbers[lens] if lens else -1 for lens in self.of_frame], np.intp)

    def rectified(self, frame: Indices | int, points_px: Floats) -> Floats:
        return self._apply(Lens.rectified, frame, points_px)

    def distorted(self, frame: Indices | int, rectified_px: Floats) -> Floats:
        return self._apply(Lens.distorted, frame, rectified_px)

    def rectified_boxes(self, frame: Indices, xyxy_px: Floats) -> Floats:
        """Each side goes where its middle does."""
        if not self._lenses:
            return xyxy_px
        x1, y1, x2, y2 = xyxy_px.T
        x, y = (x1 + x2) / 2, (y1 + y2) / 2
        left, top, right, bottom = self.rectified(frame, np.array([[x1, y], [x, y1], [x2, y], [x, y2]]).swapaxes(1, 2))
        return np.column_stack([left[:, 0], top[:, 1], right[:, 0], bottom[:, 1]])

    def _apply(self, move: Callable[[Lens, Floats], Floats], frame: Indices | int, points_px: Floats) -> Floats:
        if not self._lenses:
            return points_px
        moved, number = np.array(points_px, float), np.broadcast_to(self._number[frame], points_px.shape[:-1])
        for one in np.unique(number[number >= 0]).tolist():
            moved[number == one] = move(self._lenses[one], moved[number == one])
        return moved
