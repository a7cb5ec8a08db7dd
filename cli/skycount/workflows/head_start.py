"""Loading the station keeps one core busy for a while. Another decodes the first stills meanwhile."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, suppress
from dataclasses import replace
from pathlib import Path

from skycount_core.errors import SkycountError
from skycount_core.model_file import DEFAULT_SCREENER, read_model
from skycount_core.scale import frame_scale
from skycount_edge.screening.early import decoded_early
from skycount_edge.screening.screener import cutting_factor
from skycount_edge.source_options import SourceOptions
from skycount_edge.sources import Shot
from skycount_edge.sources.opening import list_files
from skycount_edge.sources.stills import Stills

MAX_STILLS = 20
JPEG_SUFFIXES = (".jpg", ".jpeg")


def head_start(path: str | Path, options: SourceOptions, scale: float | None) -> AbstractContextManager[None]:
    """Hold this round a count, from before the station is imported. The count is the same without it."""
    return decoded_early.filling(_likely_looks(Path(path), options, scale))


def _likely_looks(path: Path, options: SourceOptions, scale: float | None) -> Iterator[tuple[Shot, float]]:
    """A guess, since only the station knows the survey's screener. A fault is for the count itself to report."""
    with suppress(SkycountError, OSError, RuntimeError):  # the last where there is no such home as "~name"
        root, info = path.expanduser(), read_model(DEFAULT_SCREENER).info
        jpegs = [still for still in list_files(root)[0] if still.suffix.lower() in JPEG_SUFFIXES]
        for shot in Stills(root, jpegs[:MAX_STILLS], replace(options, telemetry=None)):
            if shot.encoded:
                yield shot, cutting_factor(info, frame_scale(shot.frame, info, scale), shot.frame.camera)
