"""A marked orthomosaic, as lessons."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from skycount_core.frames import Band, piece_name
from skycount_core.mosaics import MosaicError, NoGeoreferenceError, may_be_mosaic, open_mosaic
from skycount_core.mosaics.files import DAMAGED
from skycount_core.points import MarkedPicture
from skycount_core.tiling import tile_cores, with_margin
from skycount_ground.detection.learning import Lesson, Mark

LESSON_PX, CONTEXT_PX = 1024, 96
BEYOND_MARKS_PX = 16


@dataclass(frozen=True)
class MarkedMosaic:
    path: Path
    marks: list[Mark]  # in the pixels that its pieces are cut from
    cm_per_px: float

    @classmethod
    def of(cls, marked: MarkedPicture) -> "MarkedMosaic | None":
        """None for an ordinary picture."""
        if not may_be_mosaic(marked.path):
            return None
        try:
            with open_mosaic(marked.path) as mosaic:
                grid = mosaic.grid
        except NoGeoreferenceError:
            return None
        points = marked.points(*grid.file_size_px)
        at_px = grid.from_file_px(np.reshape([point[:2] for point in points], (-1, 2))).tolist()
        marks = [Mark(x, y, point.species) for (x, y), point in zip(at_px, points, strict=True)]
        return cls(marked.path, marks, 100 * grid.m_per_px)

    def lessons(self) -> Iterator[Lesson]:
        """People mark a part of a mosaic, so only the rectangle that its marks span is taken as searched."""
        at_px = np.reshape([(mark.x_px, mark.y_px) for mark in self.marks], (-1, 2))
        with open_mosaic(self.path) as mosaic:
            size_px, band = mosaic.grid.size_px, Band.THERMAL if mosaic.is_grey else Band.VISIBLE
            span = (at_px.min(0) - BEYOND_MARKS_PX, at_px.max(0) + BEYOND_MARKS_PX) if self.marks else ((0, 0), size_px)
            near, far = np.clip(span, 0, size_px).astype(int)
            for core in tile_cores(int(far[0] - near[0]), int(far[1] - near[1]), LESSON_PX):
                x1, y1, x2, y2 = np.add(core, np.tile(near, 2)).tolist()
                rect = with_margin((x1, y1, x2, y2), CONTEXT_PX, *size_px)
                piece = mosaic.read(rect)
                if piece.lost:
                    raise MosaicError(DAMAGED)
                if piece.valid is not None and not piece.valid.any():
                    continue
                scale = np.divide(piece.pixels.shape[1::-1], np.subtract(rect[2:], rect[:2]))
                own = np.flatnonzero(((at_px >= (x1, y1)) & (at_px < (x2, y2))).all(1))
                inside_px = ((at_px[own] - rect[:2]) * scale).tolist()
                marks = [Mark(x, y, self.marks[n].species) for n, (x, y) in zip(own, inside_px, strict=True)]
                searched = (np.array([(x1, y1), (x2, y2)]) - rect[:2]) * scale
                x1, y1, x2, y2 = searched.round().astype(int).ravel().tolist()
                name = piece_name(str(self.path), rect)
                yield Lesson(piece.pixels, marks, [(x1, y1, x2, y2)], cm_per_px=self.cm_per_px, band=band, source=name)
