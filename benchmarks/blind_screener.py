"""The count on `colony` when the screener is blind to half the animals, and audits must notice."""

import json
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.harness import Figure, flight, scratch
from skycount_core.frames import Window, WindowKind
from skycount_edge.agent import FlightOptions, fly
from skycount_edge.screening import DEFAULT_AUDIT_SHARE, Screened, Screener
from skycount_edge.sources import Shot, open_source
from skycount_ground.base.settings import Settings
from skycount_ground.base.store.tables import Survey
from skycount_ground.operations.opening import open_station
from skycount_ground.operations.serving import counting
from tests.toy_shots import current_count, rows

STRIPE_DEG = 2e-4  # about 20 m


class BlindScreener(Screener):
    """In every view and at every threshold, it misses the animals on alternate stripes of the ground."""

    def __init__(self, stills: Path, audit_share: float) -> None:
        super().__init__(audit_share=audit_share)
        truth = json.loads((stills / "truth.json").read_text())
        hidden = {int(number) for number, animal in truth["animals"].items() if animal["lat_lon"][0] // STRIPE_DEG % 2}
        self.hidden_share = len(hidden) / len(truth["animals"])
        self._hidden_px = {
            name: np.reshape([box["xyxy"] for box in boxes if box["animal"] in hidden], (-1, 2, 2)).mean(1)
            for name, boxes in truth["stills"].items()
        }

    def screen(self, shot: Shot, widening: int = 0) -> Screened:
        screened = super().screen(shot, widening)
        kept = [row for row, window in enumerate(screened.windows) if not self._is_missed(shot, window)]
        windows, pictures = (tuple(column[row] for row in kept) for column in (screened.windows, screened.pictures))
        return replace(screened, windows=windows, pictures=pictures)

    def _is_missed(self, shot: Shot, window: Window) -> bool:
        """Audits, and the pieces of a whole frame, which have no score, owe nothing to the screener."""
        centres_px, rect = self._hidden_px[shot.frame.name], window.xyxy_px
        holds_one = ((centres_px >= rect[:2]) & (centres_px < rect[2:])).all(1).any()
        return bool(holds_one) and window.kind is WindowKind.CANDIDATE and window.score > 0


def measure(seed: int) -> Iterator[Figure]:
    stills = flight("colony", seed)
    normal, widening = _count(stills, Screener())
    yield Figure("normal screener: count", normal, note=f"widening level {widening}")
    unaudited = BlindScreener(stills, 0)
    note = f"blind to {unaudited.hidden_share:.0%} of the animals"
    yield Figure("blind screener without audits: count", _count(stills, unaudited)[0], note=note)
    total, widening = _count(stills, BlindScreener(stills, DEFAULT_AUDIT_SHARE))
    off, note = 100 * abs(total / normal - 1), f"{total} counted, at widening level {widening}"
    yield Figure("blind screener with audits: off the normal count by", off, "%", at_most=10, note=note)


def _count(stills: Path, screener: Screener) -> tuple[int, int]:
    with scratch() as work, open_station(Settings(data_dir=work / "station")) as station, counting(station) as ground:
        options = FlightOptions(simulate_link=True)
        flown = fly(open_source(stills), screener, ground.enrolment, work / "outbox", options)
        ground.finish(rows(station, Survey)[0].id)
        return current_count(station).total, flown.widening
