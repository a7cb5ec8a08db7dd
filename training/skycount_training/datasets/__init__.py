"""Labelled pictures in YOLO, COCO or Pascal VOC form or with a table of marks, checked, split and cut into tiles."""

from skycount_training.datasets.labels import DatasetError, LabelledPicture, Listing
from skycount_training.datasets.points import PointLabels
from skycount_training.datasets.reading import Dataset, list_pictures, read_dataset, read_split
from skycount_training.datasets.splitting import SplitBy, carve
from skycount_training.datasets.tiling import TILE_PX, Tile, cut_tiles, load_picture

__all__ = [
    "TILE_PX",
    "Dataset",
    "DatasetError",
    "LabelledPicture",
    "Listing",
    "PointLabels",
    "SplitBy",
    "Tile",
    "carve",
    "cut_tiles",
    "list_pictures",
    "load_picture",
    "read_dataset",
    "read_split",
]
