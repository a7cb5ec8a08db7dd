"""The boxes of an orthomosaic's pieces as those of one picture, with no animal doubled at a seam."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import groupby

from skycount_core.detections import Detections
from skycount_core.frames import Camera, Frame, piece_rect, split_name
from skycount_core.seams import merge_parts
from skycount_edge.screening.detecting import Found
from skycount_edge.sources import Source
from skycount_edge.sources.mosaics import Mosaics


def whole_pictures(source: Source, results: Iterable[Found]) -> Iterator[Found]:
    """Other frames pass as they are, and so do a mosaic's gaps."""
    if not isinstance(source, Mosaics):
        yield from results
        return
    for name, parts in groupby(results, lambda found: split_name(found.frame.name)[0]):
        pieces = []
        for found in parts:
            if found.frame.gap is None:
                pieces.append(found)
            else:
                yield found
        if pieces:
            yield _joined(source, name, pieces)


def _joined(source: Mosaics, name: str, pieces: list[Found]) -> Found:
    with source.open(name) as mosaic:
        grid = mosaic.grid
    cores, layout, boxes = dict(zip(grid.pieces(), grid.cores(), strict=True)), [], []
    for found in pieces:
        rect = piece_rect(found.frame.name)
        assert rect
        layout.append((cores[rect], rect))
        boxes.append(found.boxes.moved(rect[:2], 1 / grid.squaring))
    merged = merge_parts(layout, boxes)[0]
    corners = grid.to_file_px(merged.xyxy_px[:, [[0, 1], [2, 1], [2, 3], [0, 3]]])
    in_file = Detections.of([(*box.min(0), *box.max(0)) for box in corners], merged.scores, merged.species)
    frame = Frame(mosaic.id, name, camera=Camera(*grid.file_size_px))
    return replace(pieces[0], frame=frame, boxes=in_file.clipped(*grid.file_size_px))
