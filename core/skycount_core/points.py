"""A table of marks: `file`, `x`, `y` and `species`. A row without x and y names a searched, empty picture."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from skycount_core.picture_files import PICTURE_SUFFIXES, LabelError, PictureFinder, files_under
from skycount_core.tables import Table, TableError, read_table

ALIASES = {
    "file": ("filename", "file_name", "image", "images", "image_name", "picture", "photo", "path"),
    "x": ("x_px",),
    "y": ("y_px",),
    "species": ("label", "labels", "class", "name"),
}
MAX_NAME_LETTERS = 100
EDGE_SLACK_PX = 1.0  # tools that count pixels from 1, or round, put marks this far out


class Point(NamedTuple):
    x_px: float
    y_px: float
    species: str


@dataclass
class MarkedPicture:
    """Every animal in it is marked. Positions are in the upright picture, from its top left corner."""

    path: Path
    table: Table
    rows: dict[Point, int] = field(default_factory=dict)  # a mark that is written twice counts once

    def points(self, width_px: int, height_px: int) -> list[Point]:
        """Raises TableError for a mark outside a picture of this size."""
        for (x, y, _), row in self.rows.items():
            if not (
                -EDGE_SLACK_PX <= x <= width_px + EDGE_SLACK_PX and -EDGE_SLACK_PX <= y <= height_px + EDGE_SLACK_PX
            ):
                size = f"{width_px} x {height_px} px"
                raise self.table.error(row, f"the mark at {x:g}, {y:g} lies outside {self.path.name}, which is {size}")
        return [Point(min(max(x, 0), width_px), min(max(y, 0), height_px), name) for x, y, name in self.rows]


def read_points(path: Path, pictures: Path) -> list[MarkedPicture]:
    """The pictures that the table names, in its order. `pictures` is a folder of them, or one."""
    if not pictures.exists():
        raise TableError(f"{pictures}: no such file or folder")
    table = read_table(path, tuple(ALIASES), ALIASES)
    finder = PictureFinder(files_under(pictures) if pictures.is_dir() else [pictures], PICTURE_SUFFIXES | {".vrt"})
    names, found, missing = table.texts("file"), dict[str, Path](), dict[str, TableError]()
    for row, name in enumerate(names):
        if name not in found and name not in missing:
            try:
                found[name] = finder.find(name, path)
            except LabelError as error:
                missing[name] = table.error(row, f"{error} (looked in {pictures})" if name else "the row names no file")
    if missing:
        others = f"; {len(missing) - 1:,} more of its pictures are not found" * (len(missing) > 1)
        raise TableError(f"{next(iter(missing.values()))}{others}")
    marked = {file: MarkedPicture(file, table) for file in found.values()}
    for name, points in points_by_file(table).items():
        for point, row in points.items():
            if not point.species:
                raise table.error(row, "a mark needs x, y and a species")
            marked[found[name]].rows.setdefault(point, row)
    return list(marked.values())


def points_by_file(table: Table) -> dict[str, dict[Point, int]]:
    """Each point with its first row. Its species is empty where the table gives none."""
    names, spellings = table.texts("file"), dict[str, str]()
    marked: dict[str, dict[Point, int]] = {name: {} for name in names}
    kinds = table.texts("species") if table.has("species") else [""] * len(table)
    columns = names, table.optional_numbers("x"), table.optional_numbers("y"), kinds
    for row, (name, x, y, written) in enumerate(zip(*columns, strict=True)):
        if not name:
            raise table.error(row, "the row names no file")
        if x is None and y is None:
            continue
        species = " ".join(written.split())
        if x is None or y is None:
            raise table.error(row, "a mark needs x, y and a species")
        if len(species) > MAX_NAME_LETTERS or not species.isprintable() or "," in species:
            raise table.error(row, f"a species' name may have {MAX_NAME_LETTERS} printable letters, and no comma")
        marked[name].setdefault(Point(x, y, spellings.setdefault(species.casefold(), species)), row)
    positions = [value for points in marked.values() for point in points for value in point[:2]]
    if len(positions) > 4 and max(positions) <= 1:
        raise TableError(f"{table.name}: x and y all lie between 0 and 1; give them in pixels")
    return marked
