"""Fits a frame's audits and overview to the link.

What the station ends up with depends on the cap and the frames, never on the link's state, so that an outage cannot
change a count.
"""

import random
from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean

from skycount_core.frames import WindowKind
from skycount_edge.outbox import Bundle, Item, Lane, pack
from skycount_edge.outbox.flights import flown_s, time_s_of
from skycount_edge.screening import Screened, Screener, shrink_overview
from skycount_proto.v1 import link_pb2 as pb

AUDIT_LINK_SHARE = 0.2
BACKLOG_LINK_SHARE = 0.8  # the rest lets the link catch up, and carries the remaining candidates
RECENT_FRAMES = 20
STAND_IN_SCORE = 1.0


def pack_to_fit(
    screened: Screened,
    screener: Screener,
    widening: int,
    bytes_per_s: float,
    recent: Sequence[tuple[float | None, int, int]],
) -> Bundle:
    """`recent` is what `Outbox.latest_frames` gives for the frames before this one."""
    times_s = [time_s_of(screened.frame), *(row[0] for row in recent)]
    frame_bytes = bytes_per_s * flown_s(times_s) / max(1, len(recent))
    pairs = zip(screened.windows, screened.pictures, strict=True)
    drawn_bytes = sum(len(picture) for window, picture in pairs if window.kind is WindowKind.AUDIT)
    usual_bytes = fmean([drawn_bytes, *(row[1] for row in recent)])
    if usual_bytes > AUDIT_LINK_SHARE * frame_bytes:
        screened = thin_audits(screened, AUDIT_LINK_SHARE * frame_bytes / usual_bytes)
    if screened.overview is not None:
        urgent_bytes = pack(screened, screener, widening).bytes_before(Lane.OVERVIEW)
        spare_bytes = BACKLOG_LINK_SHARE * frame_bytes - fmean([urgent_bytes, *(row[2] for row in recent)])
        screened = replace(screened, overview=shrink_overview(screened.overview, int(spare_bytes)))
    return replace(pack(screened, screener, widening), drawn_audit_bytes=drawn_bytes)


def with_stand_in(overview: Item) -> list[Item]:
    """The smallest form of an overview to send now, and the overview itself to send last."""
    report = pb.Report.FromString(overview.report)
    report.overview.picture, report.overview.stand_in = shrink_overview(report.overview.picture, 0), True
    stand_in = Item(Lane.OVERVIEW, STAND_IN_SCORE, report.SerializeToString())
    return [stand_in, replace(overview, lane=Lane.DEFERRED_OVERVIEW)]


def thin_audits(screened: Screened, chance: float) -> Screened:
    """Keep each audit with this chance, by a draw seeded with the frame, and lower its probability to match."""
    generator = random.Random(screened.frame.id)
    windows, pictures = [], []
    for window, picture in zip(screened.windows, screened.pictures, strict=True):
        audit = window.kind is WindowKind.AUDIT
        if not audit or generator.random() < chance:
            windows.append(replace(window, probability=window.probability * chance) if audit else window)
            pictures.append(picture)
    return replace(screened, windows=tuple(windows), pictures=tuple(pictures))
