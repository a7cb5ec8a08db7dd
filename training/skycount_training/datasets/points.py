"""A table of marks, each taken as a square box of one length."""

from dataclasses import dataclass
from pathlib import Path

from skycount_core.picture_files import LabelError
from skycount_core.points import read_points
from skycount_training.datasets.labels import DatasetError, Faults, LabelledPicture, Listing, checked_box
from skycount_training.datasets.tiling import stated_or_real_size


@dataclass(frozen=True)
class PointLabels:
    table: Path
    length_px: float


def read_point_labels(pictures: Path, points: PointLabels, faults: Faults) -> Listing:
    if not points.length_px >= 1:
        raise DatasetError(f"--length-px must be at least 1, not {points.length_px:g}")
    listing, half = Listing(splits={"train": []}), points.length_px / 2
    for marked in read_points(points.table, pictures):
        try:
            size = stated_or_real_size(marked.path, None, None)
            labels = [
                (listing.species_called(species), checked_box((x - half, y - half, x + half, y + half), size))
                for x, y, species in marked.points(*map(int, size))
            ]
            listing.splits["train"].append(LabelledPicture(marked.path, labels))
        except LabelError as error:
            faults.add(points.table, None, error)
    return listing
