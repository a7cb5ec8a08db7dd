"""Which orthomosaic each frame is a piece of, and the ground on which it has data."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from skycount_core.frames import Frame, split_name
from skycount_core.geometry import Floats, transform_points
from skycount_ground.geometry.plane import Indices
from skycount_ground.surveys.areas.shapes import polygons_of

NO_MOSAIC = -1

Rings = Sequence[Sequence[int]]


@dataclass(frozen=True)
class Mosaics:
    of_frame: Indices  # numbered in the frames' order
    outlines_px: dict[int, Rings]  # of the pieces with some no-data

    @classmethod
    def of(cls, frames: Sequence[Frame], flights: Sequence[str]) -> "Mosaics":
        numbers: dict[tuple[str, str], int] = {}
        of_frame, outlines_px = np.full(len(frames), NO_MOSAIC), dict[int, Rings]()
        for index, (frame, flight) in enumerate(zip(frames, flights, strict=True)):
            if frame.camera and (ortho := frame.camera.ortho):
                of_frame[index] = numbers.setdefault((flight, split_name(frame.name)[0]), len(numbers))
                if ortho.searched_px:
                    outlines_px[index] = ortho.searched_px
        return cls(of_frame, outlines_px)


def ground_with_data(to_ground: Floats, outline_px: Rings) -> BaseGeometry:
    rings_m = [transform_points(to_ground, np.reshape(ring, (-1, 2))) for ring in outline_px]
    return polygons_of(
        shapely.make_valid(shapely.MultiPolygon([(ring, ()) for ring in rings_m]))
    )  # by the even-odd rule
