"""Run a detector over pictures of any size and number."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from skycount_core import pictures as picture_codec
from skycount_core.detections import Detections, nms
from skycount_core.frames import Rect
from skycount_core.model_file import DEFAULT_VERIFIER, ModelFile, ModelFileError, read_model
from skycount_core.pictures import Pixels
from skycount_core.runtimes import open_session
from skycount_core.seams import merge_parts
from skycount_core.tiling import crop, padded_batch, padded_shape, round_up, tile_cores, with_margin

TILE_PX = 1024
# A runtime spends as long on a new shape of input as on fifty small windows, and keeps some megabytes for it.
SHAPES_PX = ((64, 64), (96, 96), (128, 128), (128, 192), (192, 256), (256, 256), (256, 320), (320, 320), (384, 384))
LARGE_SIDE_STEP_PX = 64
CONTEXT_PX = 24  # of ground that a detector needs round an animal
NMS_IOU = 0.6
SAME_BOX_IOU = 0.7  # such boxes vote on their edges; even a head trained to give one box an animal still doubles a few


class Detector:
    """Safe to call from several threads. A picture's boxes do not depend on the pictures that come with it."""

    def __init__(self, model: ModelFile | str | Path = DEFAULT_VERIFIER, runtime: str | None = None) -> None:
        model = model if isinstance(model, ModelFile) else read_model(model)
        if model.info.kind != "detector":
            raise ModelFileError(f"{model.path}: a gate only screens; it gives no boxes or species")
        self.info = model.info
        self._session = open_session(model, runtime)
        self.runtime = self._session.runtime
        self.workers = self._session.workers
        self._pool = ThreadPoolExecutor(self.workers, thread_name_prefix="detector")
        longest_m = max(kind.max_length_m if self.info.scale_known else 4 * kind.length_m for kind in self.info.species)
        longest_px = 100 * longest_m / self.info.cm_per_px
        self._margin_px = min(round_up(longest_px / 2 + CONTEXT_PX), TILE_PX // 4)

    def detect(self, pictures: Sequence[Pixels], min_score: float) -> list[Detections]:
        """The boxes in each BGR picture, which is at the model's scale: one an animal, best first."""
        layouts = [self._layout(picture) for picture in pictures]
        tiles = [crop(picture, rect) for picture, layout in zip(pictures, layouts, strict=True) for _, rect in layout]
        found = iter(self._detect_tiles(tiles, min_score))
        results = []
        for layout in layouts:
            parts = [next(found).moved(rect[:2]) for _, rect in layout]
            results.append(parts[0] if len(parts) == 1 else merge_parts(layout, parts)[0])
        return results

    def detect_in_frames(
        self, pictures: Sequence[Pixels], shown_xyxy_px: Sequence[Rect], factors: Sequence[float], min_score: float
    ) -> list[Detections]:
        """Boxes in frame pixels, for pictures of any scale that each show a rectangle of a frame.

        A picture's factor is its frame's `Scale.to_model`.
        """
        resized, placements = [], []
        for picture, (x1, y1, x2, y2), factor in zip(pictures, shown_xyxy_px, factors, strict=True):
            shown_px = np.array([x2 - x1, y2 - y1])
            wanted_px = (shown_px * factor).round().clip(1).astype(int)
            if np.abs(wanted_px - picture.shape[1::-1]).max() > 1:  # less is only rounding
                picture = picture_codec.resize_to(picture, *wanted_px.tolist())
            resized.append(picture)
            placements.append(((x1, y1), shown_px / picture.shape[1::-1]))
        found = self.detect(resized, min_score)
        return [boxes.moved(*placement) for boxes, placement in zip(found, placements, strict=True)]

    def _layout(self, picture: Pixels) -> list[tuple[Rect, Rect]]:
        """Each tile's core, and that with its margin."""
        height, width = picture.shape[:2]
        cores = tile_cores(width, height, TILE_PX)
        return [(core, with_margin(core, self._margin_px, width, height)) for core in cores]

    def _detect_tiles(self, tiles: Sequence[Pixels], min_score: float) -> list[Detections]:
        """Tall tiles go in on their side, so that there are fewer shapes."""
        tall = [height > width for height, width in map(padded_shape, tiles)]
        tiles = [np.asarray(cv2.transpose(tile)) if tall[k] else tile for k, tile in enumerate(tiles)]
        batches = list(self._batches(tiles))
        results = self._pool.map(lambda batch: self._detect_batch([tiles[k] for k in batch], min_score), batches)
        found: dict[int, Detections] = {}
        for batch, boxes in zip(batches, results, strict=True):
            found.update(zip(batch, boxes, strict=True))
        return [found[k].transposed() if is_tall else found[k] for k, is_tall in enumerate(tall)]

    def _batches(self, tiles: Sequence[Pixels]) -> Iterator[list[int]]:
        by_shape = defaultdict(list)
        for k, tile in enumerate(tiles):
            by_shape[_input_shape(tile)].append(k)
        for shape, members in sorted(by_shape.items(), reverse=True):  # the largest first, so that workers end together
            size = self._batch_size(shape)
            for start in range(0, len(members), size):
                yield members[start : start + size]

    def _batch_size(self, shape: tuple[int, int]) -> int:
        return max(1, self._session.batch_pixels // (shape[0] * shape[1]))

    def _detect_batch(self, tiles: Sequence[Pixels], min_score: float) -> list[Detections]:
        """A short batch is filled up, so that each size of tile has one shape of input and one way of rounding."""
        shape = _input_shape(tiles[0])
        filling = [tiles[0]] * (self._batch_size(shape) - len(tiles))
        outputs = self._session.run(padded_batch([*tiles, *filling], shape))
        results = [Detections.of()] * len(tiles)
        for k in np.flatnonzero((outputs["scores"][: len(tiles)] >= min_score).any((1, 2))).tolist():
            tile, boxes, scores = tiles[k], outputs["boxes"][k], outputs["scores"][k]
            rows = np.unique(np.flatnonzero(scores >= min_score) // scores.shape[1])
            found = Detections.of(boxes[rows], scores[rows].max(1), scores[rows].argmax(1))
            found = found.clipped(tile.shape[1], tile.shape[0])
            max_iou = NMS_IOU if self.info.needs_nms else SAME_BOX_IOU
            found = nms(nms(found, max_iou, SAME_BOX_IOU), max_iou)  # voting can draw two boxes together
            if "embeddings" in outputs:
                maps = outputs["embeddings"][k]
                cells = found.centres_px * maps.shape[1] / shape[0]
                found = replace(found, embeddings=_read_at(maps, cells))
            results[k] = found
        return results


def _input_shape(tile: Pixels) -> tuple[int, int]:
    """For a tile that is no taller than it is wide."""
    height, width = tile.shape[:2]
    large = round_up(height, LARGE_SIDE_STEP_PX), round_up(width, LARGE_SIDE_STEP_PX)
    return next((shape for shape in SHAPES_PX if height <= shape[0] and width <= shape[1]), large)


def _read_at(maps: NDArray[np.float32], cells_xy: NDArray[np.floating]) -> NDArray[np.float32]:
    """(points, channels), interpolated bilinearly between the centres of the cells."""
    last = np.array(maps.shape[:0:-1]) - 1
    at = (cells_xy - 0.5).clip(0, last)
    (x0, y0), (x1, y1), (across, down) = np.floor(at).astype(int).T, np.ceil(at).astype(int).T, (at % 1).T
    upper, lower = (maps[:, y, x0] * (1 - across) + maps[:, y, x1] * across for y in (y0, y1))
    return (upper * (1 - down) + lower * down).T.astype(np.float32)
