"""Orthomosaics, as overlapping pieces."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from skycount_core.frames import Frame
from skycount_core.mosaics import MosaicError, NoGeoreferenceError, may_be_mosaic, open_mosaic
from skycount_core.mosaics.coverage import outline
from skycount_core.mosaics.files import DAMAGED, is_vrt
from skycount_core.originals import content_id
from skycount_edge.source_options import Lens, SourceOptions
from skycount_edge.sources.base import LeftOut, Shot, Source, SourceError, gap_shot
from skycount_edge.sources.card import relative_name, walk

if TYPE_CHECKING:
    from skycount_core.mosaics.raster import Mosaic


@dataclass(frozen=True)
class MosaicFile:
    path: Path
    name: str
    id: str = ""
    tiffs: tuple[Path, ...] = ()  # that hold its pixels
    pieces: int = 1
    is_grey: bool = False
    fault: str | None = None


def find_mosaics(root: Path, pictures: list[Path]) -> list[MosaicFile]:
    """The VRTs under `root`, and those of its pictures that have a georeference."""
    found = []
    for path in sorted({*filter(may_be_mosaic, pictures), *map(Path, walk(root, frozenset({".vrt"})))}):
        name = relative_name(path, root)
        try:
            with open_mosaic(path, _folder(root)) as mosaic:
                tiffs, pieces = tuple(tiff.resolve() for tiff in mosaic.tiffs), len(mosaic.grid.pieces())
                found.append(MosaicFile(path, name, mosaic.id, tiffs, pieces, mosaic.is_grey))
        except MosaicError as error:
            if is_vrt(path) or not isinstance(error, NoGeoreferenceError):
                found.append(MosaicFile(path, name, fault=str(error)))
    return found


def _folder(root: Path) -> Path | None:
    """A VRT in a folder, such as an upload, reads nothing outside it."""
    return root if root.is_dir() else None


class Mosaics(Source):
    """`total` falls as pieces prove to hold no data."""

    def __init__(self, root: Path, files: list[MosaicFile], options: SourceOptions) -> None:
        super().__init__(options)
        if options.states_geometry:
            raise SourceError(f"{root}: an orthomosaic's georeference gives its scale; leave out the camera and pose")
        self.root = root
        reasons = [self._reason_left_out(file, files) for file in files]
        self.left_out += [LeftOut(file.name, why) for file, why in zip(files, reasons, strict=True) if why]
        self.files = [file for file, why in zip(files, reasons, strict=True) if not why]
        self.total: int = sum(file.pieces for file in self.files)

    def _reason_left_out(self, file: MosaicFile, files: list[MosaicFile]) -> str | None:
        if file.fault:
            return None
        wants_grey = self.options.lens is Lens.THERMAL
        for other in files:
            if is_vrt(other.path) and not is_vrt(file.path) and file.tiffs[0] in other.tiffs:
                return f"part of {other.name}"
            if other.id == file.id and other.name < file.name and is_vrt(other.path) == is_vrt(file.path):
                return f"copy of {other.name}"
        if file.is_grey != wants_grey and any(one.is_grey == wants_grey and not one.fault for one in files):
            kind = "one band, such as elevations, beside a colour" if file.is_grey else "colour beside a thermal"
            return f"{kind} mosaic; name it by itself to search it"
        return None

    def open(self, name: str) -> "Mosaic":
        return open_mosaic(next(file.path for file in self.files if file.name == name), _folder(self.root))

    def _shots(self) -> Iterator[Shot]:
        for file in self.files:
            if file.fault:
                yield gap_shot(file.name, file.fault, path=file.path)
                continue
            with self.open(file.name) as mosaic:
                self.source_bytes += mosaic.size_bytes
                for rect in mosaic.grid.pieces():
                    if self.stopping.is_set():
                        return
                    frame = mosaic.frame(file.name, rect)
                    if self.skip(frame.id):
                        continue
                    piece = mosaic.read(rect, min(1.0, self.finest_factor(frame)))
                    shots = [_gap(mosaic.frame(file.name, piece.lost))] if piece.lost else []
                    assert frame.camera and frame.camera.ortho
                    if piece.valid is None:
                        shots.append(Shot(frame, pixels=piece.pixels, path=file.path))
                    elif rings := outline(piece.valid, (frame.camera.width_px, frame.camera.height_px)):
                        camera = replace(frame.camera, ortho=replace(frame.camera.ortho, searched_px=rings))
                        shots.append(Shot(replace(frame, camera=camera), pixels=piece.pixels, path=file.path))
                    self.total += len(shots) - 1
                    yield from shots


def _gap(lost: Frame) -> Shot:
    return Shot(replace(lost, id=content_id(f"lost {lost.id}".encode()), camera=None, gap=DAMAGED))
