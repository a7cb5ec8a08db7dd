"""What every source gives."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Container, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

import numpy as np

from skycount_core.errors import SkycountError
from skycount_core.frames import Frame, Pose
from skycount_core.originals import content_id
from skycount_edge.source_options import SourceOptions


class SourceError(SkycountError):
    pass


@dataclass(frozen=True)
class Shot:
    """A frame with its picture: `encoded` for a still, upright BGR `pixels` for video, and neither for a gap.

    The `pixels` of a piece of a mosaic may be fewer than its frame's.
    """

    frame: Frame
    encoded: bytes | None = field(default=None, repr=False)
    pixels: np.ndarray | None = field(default=None, repr=False)
    path: Path | None = None  # the still's or the mosaic's own file


@dataclass(frozen=True)
class LeftOut:
    """A file that is neither a frame nor a gap, since it shows no ground of its own."""

    name: str
    reason: str


class Source(ABC):
    """Shots in flight order, gaps included. Iterate it once.

    `total`, `source_bytes`, `left_out` and `notes` may change as it is read, and are final when it ends.
    """

    live = False  # it ends only when stopped, or after `SourceOptions.idle_s` without a picture

    def __init__(self, options: SourceOptions) -> None:
        self.options = options
        self.total: int | None = None
        self.source_bytes = 0
        self.left_out: list[LeftOut] = []
        self.notes: list[str] = []  # what the user should know about the pictures and telemetry, a line each
        self.stopping = threading.Event()
        self.skip: Callable[[str], bool] = lambda frame_id: False
        # The ids of video frames to take whatever the sampling says, so that a corrected pose reaches them too.
        self.sampled_before: Container[str] = ()
        # The largest factor on a frame's sides that will be looked at, so that a mosaic is read no finer.
        self.finest_factor: Callable[[Frame], float] = lambda frame: 1.0

    def __iter__(self) -> Iterator[Shot]:
        for shot in self._shots():
            if shot.frame.camera and (band := shot.frame.camera.band) is not self.options.lens.band:
                self.note(f"{band.value} pictures were searched; they need a model that was taught on their kind")
            if not self.skip(shot.frame.id):
                yield shot
            if self.stopping.is_set() and not self.live:
                return

    def stop(self) -> None:
        """End the iteration, from any thread. A live source first gives the shots that it has already taken."""
        self.stopping.set()

    def note(self, line: str) -> None:
        if line not in self.notes:
            self.notes.append(line)

    @abstractmethod
    def _shots(self) -> Iterator[Shot]: ...


def gap_shot(
    name: str, reason: str, time: datetime | None = None, pose: Pose | None = None, path: Path | None = None
) -> Shot:
    """Ground that was not searched. Its id is the same each time that the same fault is met."""
    return Shot(Frame(content_id(f"{name}\n{time}".encode()), name, time, pose or Pose(), gap=reason), path=path)
