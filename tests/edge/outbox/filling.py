"""Bundles of chosen sizes."""

from skycount_core import wire
from skycount_core.frames import Camera, Frame
from skycount_edge.outbox import Bundle, Item, Lane
from skycount_edge.outbox.bundles import FRAMING_BYTES
from skycount_edge.sources import Shot


def bundle(number, *items, kept_bytes=1):
    """Each item is a lane, a score and a size in bytes. The record takes 100."""
    frame = Frame(f"{number:032x}", str(number), camera=Camera(8, 8))
    reports = [Item(lane, score, bytes(size - FRAMING_BYTES)) for lane, score, size in [(Lane.RECORD, 0, 100), *items]]
    return Bundle(Shot(frame, bytes(kept_bytes)), wire.frame_record(frame), reports)


def waiting(outbox, flight):
    """Take everything, and give each item's lane and score."""
    taken = []
    while items := outbox.queue.first(flight.number, Lane):
        outbox.queue.take(items)
        taken += [(item.lane, item.score) for item in items]
    return taken
