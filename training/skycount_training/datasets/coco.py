"""COCO: one JSON file for each split, with boxes or outlines in pixels."""

import bisect
import json
import re
from collections.abc import Sequence
from json.decoder import JSONObject  # type: ignore[attr-defined]
from json.scanner import py_make_scanner  # type: ignore[attr-defined]
from pathlib import Path
from typing import Any

from skycount_core.picture_files import LabelError, PictureFinder
from skycount_training.datasets.labels import (
    Box,
    DatasetError,
    Faults,
    LabelledPicture,
    Listing,
    checked_box,
    number,
    read_text,
    round_points,
)
from skycount_training.datasets.tiling import stated_or_real_size

SECTIONS = ("categories", "images", "annotations")


def read_coco(files: dict[str, list[Path]], finder: PictureFinder, faults: Faults) -> Listing:
    """`files` gives each split's JSON files. Those that are something other than COCO are passed over."""
    listing = Listing()
    for split, paths in files.items():
        listing.splits[split] = [picture for path in paths for picture in _read_file(path, finder, listing, faults)]
    return listing


def _read_file(path: Path, finder: PictureFinder, listing: Listing, faults: Faults) -> list[LabelledPicture]:
    text = read_text(path)
    try:
        document = json.loads(text)
    except json.JSONDecodeError as error:
        raise DatasetError(f"{path}:{error.lineno}: not valid JSON: {error.msg}") from None
    except RecursionError:
        raise DatasetError(f"{path}: its JSON is nested too deeply") from None
    if not isinstance(document, dict) or "annotations" not in document:
        return []
    for section in SECTIONS:
        if not isinstance(document.get(section), list) or not all(isinstance(e, dict) for e in document[section]):
            raise DatasetError(f"{path}: a COCO file needs a list of `{section}`")

    reader = _Entries(path, finder, listing, document["categories"], document["annotations"])
    wrong = []
    for section, read in zip(SECTIONS, (reader.category, reader.image, reader.annotation), strict=True):
        for index, entry in enumerate(document[section]):
            try:
                read(entry)
            except (LabelError, KeyError) as error:
                wrong.append((section, index, f"it has no {error}" if isinstance(error, KeyError) else error))
    if wrong:
        lined = _with_lines(text)
        for section, index, cause in wrong:
            faults.add(path, lined[section][index]["line"], f"{section}[{index}]: {cause}")
    if reader.crowds:
        listing.notes.append(f"{path}: {reader.crowds} crowd regions were left out, since they mark no one animal")
    return [picture for picture in reader.pictures.values() if picture]


class _Entries:
    def __init__(
        self, path: Path, finder: PictureFinder, listing: Listing, categories: Sequence[Any], annotations: Sequence[Any]
    ) -> None:
        self.path, self.finder, self.listing = path, finder, listing
        self.used = {str(annotation.get("category_id")) for annotation in annotations}
        self.parents = {str(entry.get("supercategory")) for entry in categories}
        self.species: dict[str, str] = {}
        self.pictures: dict[str, LabelledPicture | None] = {}
        self.crowds = 0

    def category(self, entry: dict[str, Any]) -> None:
        key = str(entry["id"])
        heading = key not in self.used and str(entry["name"]) in self.parents  # as Roboflow adds above the classes
        if not heading:
            self.species[key] = self.listing.species_called(entry["name"])

    def image(self, entry: dict[str, Any]) -> None:
        key = str(entry["id"])
        if key in self.pictures:
            raise LabelError(f"another image has the id {key}")
        self.pictures[key] = None  # so that a missing picture is not reported again for each of its labels
        path = self.finder.find(str(entry["file_name"]), self.path)
        size_px = stated_or_real_size(path, entry.get("width"), entry.get("height"))
        self.pictures[key] = LabelledPicture(path, [], size_px)

    def annotation(self, entry: dict[str, Any]) -> None:
        if str(entry["image_id"]) not in self.pictures:
            raise LabelError(f"no image has the id {entry['image_id']}")
        if str(entry["category_id"]) not in self.species:
            raise LabelError(f"unknown class {entry['category_id']}")
        picture = self.pictures[str(entry["image_id"])]
        if entry.get("iscrowd") in (1, "1"):
            self.crowds += 1
        elif picture and picture.stated_size_px:
            box = checked_box(_box_px(entry), picture.stated_size_px)
            picture.labels.append((self.species[str(entry["category_id"])], box))


def _box_px(entry: dict[str, Any]) -> Box:
    bbox, outlines = entry.get("bbox"), entry.get("segmentation")
    if isinstance(bbox, list) and len(bbox) == 4:
        x, y, width, height = map(number, bbox)
        return x, y, x + width, y + height
    if not bbox and isinstance(outlines, list):
        points = [number(value) for outline in outlines if isinstance(outline, list) for value in outline]
        if len(points) >= 6:
            return round_points(points)
    raise LabelError("it needs a `bbox` of x, y, width and height, or an outline")


def _with_lines(text: str) -> Any:
    """Parse again, slowly, giving each object the `line` that it starts on."""
    breaks = [match.start() for match in re.finditer("\n", text)]

    def parse_object(text_and_start: tuple[str, int], *rest: Any) -> tuple[dict[str, Any], int]:
        entry, end = JSONObject(text_and_start, *rest)
        return {**entry, "line": bisect.bisect_left(breaks, text_and_start[1]) + 1}, end

    decoder: Any = json.JSONDecoder()
    decoder.parse_object = parse_object
    decoder.scan_once = py_make_scanner(decoder)
    return decoder.decode(text)
