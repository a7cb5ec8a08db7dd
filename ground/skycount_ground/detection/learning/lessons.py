"""What a person has said about a picture, and the scale at which it is learnt."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from skycount_core.errors import SkycountError
from skycount_core.frames import Band, Rect
from skycount_core.pictures import Pixels

LENGTH_RANGE_PX = (4.0, 400.0)
MAX_LENGTH_RATIO = 4.0  # between the species of one model
MAX_SPECIES = 32
MAX_WORKING_LENGTH_PX = 32.0

Lengths = float | Mapping[str, float]


class LearningError(SkycountError):
    pass


@dataclass(frozen=True)
class Mark:
    x_px: float
    y_px: float
    species: str


@dataclass(frozen=True, eq=False)
class Lesson:
    """Nothing is known of the ground outside `searched`, but for the spots of marks and of rejected things."""

    pixels: Pixels
    marks: Sequence[Mark] = ()
    searched: Sequence[Rect] | None = None  # where every animal is marked; None for the whole picture
    rejected: Sequence[tuple[float, float]] = ()  # things that look like animals and are not
    cm_per_px: float | None = None
    band: Band = Band.VISIBLE
    source: str = ""  # lessons of one source may show the same animals, so they are held out together

    def check(self) -> None:
        height, width = self.pixels.shape[:2]
        for x, y in [*((mark.x_px, mark.y_px) for mark in self.marks), *self.rejected]:
            if not (0 <= x <= width and 0 <= y <= height):
                name = self.source or "its picture"
                raise LearningError(f"the mark at {x:g}, {y:g} lies outside {name}, which is {width} x {height} px")


def length_of(lengths_px: Lengths, species: str) -> float:
    if not isinstance(lengths_px, Mapping):
        return lengths_px
    lengths = {name.casefold(): length for name, length in lengths_px.items()}
    if species.casefold() not in lengths:
        raise LearningError(f"no length is given for {species!r}")
    return lengths[species.casefold()]


def typical_length_px(lengths_px: Lengths) -> float:
    """Midway, by ratio, between the shortest species and the longest."""
    lengths = list(lengths_px.values()) if isinstance(lengths_px, Mapping) else [lengths_px]
    low, high = LENGTH_RANGE_PX
    if not lengths or not all(low <= length <= high for length in lengths):
        raise LearningError(f"an animal's length must lie between {low:g} and {high:g} px")
    if max(lengths) > MAX_LENGTH_RATIO * min(lengths):
        raise LearningError(f"one species is over {MAX_LENGTH_RATIO:g} times as long as another; teach them apart")
    return math.sqrt(min(lengths) * max(lengths))


def working_zoom(length_px: float) -> float:
    """The networks see animals best at 20 to 32 px, but enlarging adds no detail, so small ones are enlarged less."""
    zoom = min(24 * (length_px / 14) ** 0.3, MAX_WORKING_LENGTH_PX) / length_px
    return 1.0 if 0.85 < zoom < 1.15 else zoom
