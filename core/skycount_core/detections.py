"""Boxes with scores and species, as parallel arrays, and the pure functions that compare them."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Boxes = NDArray[np.float32]
Indices = NDArray[np.intp]


@dataclass(frozen=True, eq=False)
class Detections:
    xyxy_px: Boxes  # (n, 4)
    scores: NDArray[np.float32]  # (n,)
    species: Indices  # (n,), places in the model's `species`
    embeddings: NDArray[np.float32]  # (n, d): how each looks to the model; d is 0 if the model does not say

    @classmethod
    def of(
        cls,
        xyxy_px: ArrayLike = (),
        scores: ArrayLike = (),
        species: ArrayLike = (),
        embeddings: ArrayLike | None = None,
    ) -> "Detections":
        """From lists or arrays of any number type. With no arguments, nothing found."""
        boxes = np.asarray(xyxy_px, np.float32).reshape(-1, 4)
        described = np.asarray(np.empty((len(boxes), 0)) if embeddings is None else embeddings, np.float32)
        return cls(boxes, np.asarray(scores, np.float32), np.asarray(species, np.intp), described)

    @classmethod
    def concatenate(cls, parts: Iterable["Detections"]) -> "Detections":
        columns = zip(*(vars(part).values() for part in parts if len(part)), strict=True)
        return cls.of(*map(np.concatenate, columns))

    def __len__(self) -> int:
        return len(self.scores)

    def __getitem__(self, rows: NDArray[Any] | slice) -> "Detections":
        return Detections(*(column[rows] for column in vars(self).values()))

    @property
    def centres_px(self) -> NDArray[np.floating]:
        return (self.xyxy_px[:, :2] + self.xyxy_px[:, 2:]) / 2

    @property
    def sizes_px(self) -> NDArray[np.floating]:
        return self.xyxy_px[:, 2:] - self.xyxy_px[:, :2]

    def with_boxes(self, xyxy_px: ArrayLike) -> "Detections":
        return replace(self, xyxy_px=np.asarray(xyxy_px, np.float32))

    def moved(self, offset_xy: ArrayLike = (0, 0), scale_xy: ArrayLike = (1, 1)) -> "Detections":
        """Scaled about the origin, then shifted."""
        corners_px = self.xyxy_px.reshape(-1, 2, 2) * np.asarray(scale_xy) + np.asarray(offset_xy)
        return self.with_boxes(corners_px.reshape(-1, 4))

    def transposed(self) -> "Detections":
        return self.with_boxes(self.xyxy_px[:, [1, 0, 3, 2]])

    def clipped(self, width_px: float, height_px: float) -> "Detections":
        """Cut to a picture. Boxes with nothing left inside it are dropped."""
        cut = self.with_boxes(self.xyxy_px.clip(0, [width_px, height_px] * 2))
        return cut[np.all(cut.sizes_px > 0, axis=1)]


def areas(xyxy: NDArray[Any]) -> NDArray[Any]:
    return (xyxy[..., 2] - xyxy[..., 0]) * (xyxy[..., 3] - xyxy[..., 1])


def shared_areas(a: NDArray[Any], b: NDArray[Any]) -> NDArray[Any]:
    """The area that boxes have in common, row by row or as they broadcast."""
    sides = (np.minimum(a[..., 2:], b[..., 2:]) - np.maximum(a[..., :2], b[..., :2])).clip(0)
    return sides[..., 0] * sides[..., 1]


def paired_iou(a: NDArray[Any], b: NDArray[Any]) -> NDArray[Any]:
    shared = shared_areas(a, b)
    return shared / np.maximum(areas(a) + areas(b) - shared, 1e-9)


def iou(a: NDArray[Any], b: NDArray[Any]) -> NDArray[Any]:
    """Intersection over union of each of `a` (n, 4) with each of `b` (m, 4), as (n, m)."""
    return paired_iou(a[:, None], b[None])


def touching_pairs(xyxy: NDArray[Any]) -> tuple[Indices, Indices]:
    """Each pair of boxes that share some area, once, with the lower index first.

    Boxes are swept from left to right within horizontal bands, so the work follows the number of neighbours.
    """
    if not len(xyxy):
        return np.empty(0, np.intp), np.empty(0, np.intp)
    x1, y1, x2, y2 = (xyxy.astype(np.float64) - xyxy.min()).T
    band_px = max(2 * float(np.mean(y2 - y1)), 1.0)
    top_band = (y1 // band_px).astype(np.intp)
    box, step = _ranges((y2 // band_px).astype(np.intp) - top_band + 1)
    band = top_band[box] + step
    shift = band * (x2.max() + 1)
    order = np.argsort(x1[box] + shift)
    box, band, shift = box[order], band[order], shift[order]
    ends = np.searchsorted(x1[box] + shift, x2[box] + shift)
    entry, step = _ranges(ends - np.arange(len(box)) - 1)
    a, b = box[entry], box[entry + step + 1]
    first_common_band = band[entry] == np.maximum(top_band[a], top_band[b])
    kept = first_common_band & (y1[a] < y2[b]) & (y1[b] < y2[a])
    return np.minimum(a, b)[kept], np.maximum(a, b)[kept]


def _ranges(lengths: Indices) -> tuple[Indices, Indices]:
    """For lengths [2, 3]: owners [0, 0, 1, 1, 1] and steps [0, 1, 0, 1, 2]."""
    lengths = lengths.clip(0)
    owners = np.repeat(np.arange(len(lengths)), lengths)
    return owners, np.arange(len(owners)) - (np.cumsum(lengths) - lengths)[owners]


def survivors(count: int, better: Indices, worse: Indices) -> NDArray[np.bool_]:
    """Greedy suppression of rows ranked best first: each row that still stands removes its worse rivals."""
    standing = [True] * count
    order = np.argsort(better, kind="stable")
    for winner, loser in zip(better[order].tolist(), worse[order].tolist(), strict=True):
        if standing[winner]:
            standing[loser] = False
    return np.array(standing, bool)


def nms(detections: Detections, max_iou: float, voting_iou: float = 1.0) -> Detections:
    """The best of each group of overlapping boxes, whatever their species, best first.

    Boxes that overlap it by more than `voting_iou` share in its edges, by their squared scores (box voting, Gidaris and
    Komodakis 2015).
    """
    if len(detections) < 2:
        return detections
    ranked = detections[np.lexsort((*detections.xyxy_px.T, -detections.scores))]
    better, worse = touching_pairs(ranked.xyxy_px)
    boxes, weights = ranked.xyxy_px, ranked.scores.astype(float) ** 2 + 1e-12
    overlap = paired_iou(boxes[better], boxes[worse])
    winner, voter = better[overlap > voting_iou], worse[overlap > voting_iou]
    pulls = np.zeros(boxes.shape)
    np.add.at(pulls, winner, weights[voter, None] * (boxes[voter] - boxes[winner]))
    totals = weights + np.bincount(winner, weights[voter], len(boxes))
    voted = ranked.with_boxes(boxes + pulls / totals[:, None])
    return voted[survivors(len(ranked), better[overlap > max_iou], worse[overlap > max_iou])]
