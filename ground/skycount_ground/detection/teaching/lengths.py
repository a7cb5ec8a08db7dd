"""How long the taught species are in any frame, from the frames in which they were measured."""

from dataclasses import dataclass

from sqlalchemy.orm import Session

from skycount_ground.base.store.database import fetch
from skycount_ground.base.store.tables import FrameRow
from skycount_ground.detection.teaching.tables import Teaching


@dataclass(frozen=True)
class Ruler:
    """A frame whose scale is unknown is taken to be at that of the first one measured. If that is unknown, all are."""

    lengths_px: dict[str, float]  # at `cm_per_px`
    cm_per_px: float | None

    @classmethod
    def of(cls, session: Session, teaching: Teaching) -> "Ruler":
        frames = [fetch(session, FrameRow, kind["frame_id"]) for kind in teaching.species]
        bare = cls({}, frames[0].cm_per_px)
        measured = zip(teaching.species, frames, strict=True)
        return cls({kind["name"]: kind["length_px"] / bare.zoom(frame) for kind, frame in measured}, bare.cm_per_px)

    def resolution(self, frame: FrameRow) -> float | None:
        return self.cm_per_px and (frame.cm_per_px or self.cm_per_px)

    def zoom(self, frame: FrameRow) -> float:
        """How much larger things are in this frame."""
        return self.cm_per_px / frame.cm_per_px if self.cm_per_px and frame.cm_per_px else 1.0

    def lengths_in(self, frame: FrameRow) -> dict[str, float]:
        return {name: length_px * self.zoom(frame) for name, length_px in self.lengths_px.items()}

    def longest_px(self, frame: FrameRow) -> float:
        return max(self.lengths_in(frame).values())
