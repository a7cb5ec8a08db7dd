"""A folder of pictures and a table of marks, as lessons."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from skycount.workflows.marked_mosaics import MarkedMosaic
from skycount_core import geometry, pictures
from skycount_core.errors import SkycountError
from skycount_core.frames import Band, Camera, Frame
from skycount_core.model_file import ModelInfo
from skycount_core.pictures import PictureError
from skycount_core.points import MarkedPicture, read_points
from skycount_core.scale import frame_scale
from skycount_edge.sources import SourceOptions, open_source
from skycount_ground.detection.learning import Lesson, Mark

CM_PER_PX_RANGE = (0.01, 1000.0)


def marked_lessons(folder: Path, table: Path, cm_per_px: float | None, kept: ModelInfo | None) -> Iterator[Lesson]:
    """Every picture is checked before the first is decoded. That is the one of median scale, which lengths refer to."""
    if cm_per_px is not None and not CM_PER_PX_RANGE[0] <= cm_per_px <= CM_PER_PX_RANGE[1]:
        raise SkycountError("--cm-per-px must lie between {:g} and {:g}".format(*CM_PER_PX_RANGE))
    checked: list[MarkedStill | MarkedMosaic] = []
    for marked in read_points(table, folder):
        with _naming(marked.path):
            one = MarkedMosaic.of(marked) or MarkedStill.of(marked, kept)
        checked.append(replace(one, cm_per_px=cm_per_px) if cm_per_px else one)
    if scaled := sorted((one for one in checked if one.marks and one.cm_per_px), key=lambda one: one.cm_per_px or 0):
        checked.insert(0, checked.pop(checked.index(scaled[len(scaled) // 2])))
    for one in checked:
        with _naming(one.path):
            yield from one.lessons()


@dataclass(frozen=True)
class MarkedStill:
    path: Path
    marks: list[Mark]
    cm_per_px: float | None
    band: Band

    @classmethod
    def of(cls, marked: MarkedPicture, kept: ModelInfo | None) -> "MarkedStill":
        frame, camera = _described(marked)
        marks = [Mark(*point) for point in marked.points(camera.width_px, camera.height_px)]
        scale = geometry.cm_per_px(frame.pose, camera)
        if kept and not scale:  # as a count would take it
            scale = frame_scale(frame, kept).to_training * kept.training_cm_per_px
        return cls(marked.path, marks, scale, camera.band)

    def lessons(self) -> Iterator[Lesson]:
        pixels = pictures.decode(self.path.read_bytes())
        yield Lesson(pixels, self.marks, cm_per_px=self.cm_per_px, band=self.band, source=str(self.path))


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except PictureError as error:
        raise SkycountError(f"{path}: {error}") from None


def _described(marked: MarkedPicture) -> tuple[Frame, Camera]:
    source = open_source(marked.path, SourceOptions())
    shot = next(iter(source), None)
    if shot is None or shot.frame.gap or shot.frame.camera is None:
        reason = shot.frame.gap if shot else next((file.reason for file in source.left_out), "it shows nothing")
        raise SkycountError(f"{marked.path}: {reason}")
    return shot.frame, shot.frame.camera
