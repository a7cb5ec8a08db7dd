"""What `screen` and `detect` share: write one model's boxes for a whole source, and say what was not searched."""

import time
from collections import Counter
from collections.abc import Callable, Generator, Iterable
from contextlib import closing
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np

from skycount.display import terminal
from skycount_core.detections import Detections, areas
from skycount_core.errors import SkycountError
from skycount_core.frames import Frame
from skycount_core.megadetector import write_megadetector
from skycount_edge.screening import Screener
from skycount_edge.screening.detecting import Found
from skycount_edge.screening.joining import whole_pictures
from skycount_edge.sources import Shot, Source, SourceOptions, open_source
from skycount_edge.sources.card import STILL_SUFFIXES


@dataclass
class Totals:
    searched: int = 0
    gaps: int = 0
    seconds: float = 0.0
    frame_area_px: float = 0.0
    box_area_px: float = 0.0
    boxes: Counter[str] = field(default_factory=Counter)  # those that reach their category's threshold

    def facts(self) -> list[tuple[str, str]]:
        gaps = f", and {self.gaps:,} not searched" if self.gaps else ""
        pace = f"{self.seconds:.1f} s, {1000 * self.seconds / self.searched:.0f} ms a frame"
        return [("Frames", f"{self.searched:,}{gaps}"), ("Time", pace)]


def candidate_boxes(screener: Screener, shots: Iterable[Shot]) -> Generator[Found, None, None]:
    """Each candidate window as the rectangle that would be sent, its margin included."""
    with closing(screener.stream(shots)) as stream:
        for screened in stream:
            windows = screened.windows
            rects, scores = [window.context_xyxy_px for window in windows], [window.score for window in windows]
            yield Found(screened.frame, Detections.of(rects, scores, [0] * len(windows)), screened.scale)


def write_boxes(
    location: str,
    options: SourceOptions,
    find: Callable[[Iterable[Shot]], Generator[Found, None, None]],
    out: Path,
    thresholds: dict[str, float],
    info: dict[str, Any],
    finest_factor: Callable[[Frame], float],
    start_up: Callable[[Frame], None] = lambda frame: None,
) -> Totals:
    """`thresholds` names the categories in order.

    `info.seconds` runs from the first file read to the last box, less `start_up`, which is shown the first frame.
    """
    if out.resolve() == Path(location).resolve() or out.suffix.lower() in STILL_SUFFIXES:
        raise SkycountError(f"{out}: that would overwrite a picture; name a .json file to write")
    totals, caveats, started = Totals(), Counter[str](), time.perf_counter()
    names, limits = list(thresholds), np.array(list(thresholds.values()))
    source = open_source(location, options)
    source.finest_factor = finest_factor
    shots = iter(source)
    first = list(islice(shots, 1))
    paused = time.perf_counter()
    for shot in first:
        start_up(shot.frame)
    started += time.perf_counter() - paused
    with write_megadetector(out, names) as writer, closing(find(chain(first, shots))) as results:
        for found in whole_pictures(source, terminal.track(results, "Searching", source.total)):
            frame, boxes = found.frame, found.boxes
            writer.add(frame, boxes)
            if frame.gap is not None or frame.camera is None:
                totals.gaps += 1
                terminal.warn(f"{frame.name}: {frame.gap}")
                continue
            totals.searched += 1
            totals.frame_area_px += frame.camera.width_px * frame.camera.height_px
            totals.box_area_px += float(areas(boxes.xyxy_px).sum())
            totals.boxes.update(names[k] for k in boxes.species[boxes.scores >= limits[boxes.species]])
            if found.scale and found.scale.caveat:
                caveats[found.scale.caveat] += 1
        if not totals.searched:
            raise SkycountError(f"{location}: no picture could be searched")
        totals.seconds = time.perf_counter() - started
        writer.info |= info | {"seconds": totals.seconds}
    _explain(source, caveats)
    return totals


def _explain(source: Source, caveats: Counter[str]) -> None:
    for left_out in source.left_out:
        terminal.note(f"{left_out.name} was left out: {left_out.reason}")
    for line in source.notes:
        terminal.warn(line)
    for caveat, frames in caveats.items():
        terminal.warn(f"{caveat} ({frames:,} of the frames); --scale sets the scale")
