"""What every format's reader gives, and the checks that they share."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from skycount_core.errors import SkycountError
from skycount_core.picture_files import (
    LabelError,
)
from skycount_core.text import decode_text

MAX_LABEL_FILE_BYTES = 1 << 30
MAX_SPECIES = 1000
SLACK = 0.02  # of a picture's side, for rounding
SPLIT_WORDS = {"train": "train", "training": "train", "trainval": "train", "test": "test", "testing": "test"}
SPLIT_WORDS |= dict.fromkeys(("val", "valid", "validation"), "val")

Box = tuple[float, float, float, float]


class DatasetError(SkycountError):
    def __init__(self, message: str, details: Sequence[str] = ()) -> None:
        super().__init__(message)
        self.details = tuple(details)  # one line for each fault, where there are several


@dataclass
class LabelledPicture:
    path: Path
    labels: list[tuple[str, Box]] = field(default_factory=list)  # species, and xyxy as shares of the picture's sides
    stated_size_px: tuple[float, float] | None = None  # the width and height that the labels were drawn on


@dataclass
class Listing:
    species: list[str] = field(default_factory=list)
    splits: dict[str, list[LabelledPicture]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)  # what was left out or moved, for the user

    def species_called(self, name: object) -> str:
        """The species of that name in any letter case, which is added if it is new."""
        tidy = " ".join(str(name).split())
        if not tidy:
            raise LabelError("a class has no name")
        known = next((species for species in self.species if species.casefold() == tidy.casefold()), None)
        if known is None:
            if len(self.species) == MAX_SPECIES:
                raise DatasetError(f"a data set may have at most {MAX_SPECIES} classes")
            self.species.append(tidy)
        return known or tidy


class Faults:
    """Gathers every fault, so that the user can mend them all at once."""

    def __init__(self) -> None:
        self.messages: list[str] = []

    def add(self, path: Path, line: int | None, cause: object) -> None:
        self.messages.append(f"{path}:{line}: {cause}" if line else f"{path}: {cause}")

    def raise_any(self) -> None:
        count = len(self.messages)
        if count == 1:
            raise DatasetError(self.messages[0])
        if count:
            raise DatasetError(f"the data set has {count:,} faults, starting at {self.messages[0]}", self.messages)


def number(text: object) -> float:
    """A finite number, with a decimal point or a decimal comma."""
    try:
        value = float(str(text).replace(",", "."))
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise LabelError(f"{str(text)[:40]!r} is not a number")
    return value


def checked_box(xyxy: Sequence[float], size: tuple[float, float] = (1, 1)) -> Box:
    """The box as shares of `size`, cut to the picture. It may overhang an edge as long as its centre is inside."""
    x1, y1, x2, y2 = xyxy[0] / size[0], xyxy[1] / size[1], xyxy[2] / size[0], xyxy[3] / size[1]
    if x2 <= x1 or y2 <= y1:
        raise LabelError("the box has no area, or a negative side")
    for low, high in ((x1, x2), (y1, y2)):
        if not -SLACK <= (low + high) / 2 <= 1 + SLACK or high - low > 1 + 2 * SLACK or high <= 0 or low >= 1:
            bounds = "must lie between 0 and 1" if size == (1, 1) else f"must lie within {size[0]:g} x {size[1]:g} px"
            raise LabelError(f"the box is out of range: it {bounds}")
    return max(x1, 0.0), max(y1, 0.0), min(x2, 1.0), min(y2, 1.0)


def round_points(coordinates: Sequence[float]) -> Box:
    """The upright box round x1 y1 x2 y2 x3 y3 and so on."""
    xs, ys = coordinates[::2], coordinates[1::2]
    return min(xs), min(ys), max(xs), max(ys)


def read_text(path: Path) -> str:
    if path.stat().st_size > MAX_LABEL_FILE_BYTES:
        raise DatasetError(f"{path}: a label file may be at most {MAX_LABEL_FILE_BYTES >> 20} MiB")
    return decode_text(path.read_bytes(), str(path), DatasetError)


def numbered_lines(path: Path) -> list[tuple[int, str]]:
    """The lines that are neither blank nor comments."""
    lines = enumerate((line.strip() for line in read_text(path).splitlines()), 1)
    return [(line, text) for line, text in lines if text and not text.startswith("#")]


def split_named_in(relative: Path) -> str | None:
    """The split that a path such as annotations/instances_val2017.json names."""
    words = re.findall("[a-z]+", relative.as_posix().lower())
    return next((SPLIT_WORDS[word] for word in words if word in SPLIT_WORDS), None)
