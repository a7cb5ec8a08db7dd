"""What a file says is in some pictures, whichever tool wrote it."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

from pydantic import TypeAdapter, ValidationError
from pydantic_core import from_json

from skycount_core.text import decode_text
from skycount_ground.base.errors import StationError

MAX_LABELS = 1_000_000

Shape = TypeVar("Shape")


class Label(NamedTuple):
    """A box, or a point if its corners coincide."""

    x1: float
    y1: float
    x2: float
    y2: float
    score: float
    name: str  # empty if the file gives none
    class_name: str = ""


@dataclass
class Picture:
    """One that was searched, perhaps in vain."""

    file: str
    labels: list[Label] = field(default_factory=list)
    size: tuple[float, float] | None = None  # in the labels' units; None if they are the picture's own pixels
    frame_number: int | None = None  # in a video


@dataclass(frozen=True)
class Labels:
    names: list[str]  # all that was looked for
    pictures: list[Picture] = field(default_factory=list)
    positions: list[Label] = field(default_factory=list)  # points on the map, with longitude as x
    unsearched: list[str] = field(default_factory=list)  # pictures that the file names, but says nothing sure of
    threshold: float | None = None  # the score from which its maker counts a box

    def __post_init__(self) -> None:
        if len(self.positions) + sum(len(picture.labels) for picture in self.pictures) > MAX_LABELS:
            raise StationError(f"a file may hold at most {MAX_LABELS:,} points or boxes")


def point(x: float, y: float, name: str, class_name: str = "") -> Label:
    return Label(x, y, x, y, 1.0, name, class_name)


def read_json(data: bytes, name: str) -> Any:
    try:
        return from_json(decode_text(data, name, StationError))
    except ValueError as error:
        raise StationError(f"{name}: not valid JSON: {error}") from None


def shaped(document: Any, shape: type[Shape], name: str, format_name: str) -> Shape:
    try:
        return TypeAdapter(shape).validate_python(document)
    except ValidationError as error:
        fault = error.errors()[0]
        place = ".".join(map(str, fault["loc"]))[:200]
        raise StationError(f"{name}: not {format_name}: {place}: {fault['msg'].lower()}") from None
