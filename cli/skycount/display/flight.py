"""What `fly` and `reconcile` show of the agent."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict
from typing import Any

from rich.filesize import decimal

from skycount.display import terminal
from skycount_edge.holdings import Holdings
from skycount_edge.progress import Progress
from skycount_edge.sources import Source

LOG_EVERY_S = 30.0


def tell(line: str) -> None:
    """A log on a full disk must not end the flight."""
    with suppress(OSError):
        terminal.note(line)


@contextmanager
def watching() -> Iterator[Callable[[Progress], None]]:
    """A bar on a terminal; in a log, a line now and then."""
    logged_at_s = time.monotonic()
    with terminal.progress() as bars:
        bar = bars.add_task("Frames", total=None, detail="")

        def show(progress: Progress) -> None:
            nonlocal logged_at_s
            frames = progress.frames + progress.skipped
            bars.update(bar, completed=frames, total=progress.total, detail=_link_state(progress))
            if bars.disable and time.monotonic() > logged_at_s + LOG_EVERY_S:
                logged_at_s = time.monotonic()
                tell(f"{frames:,} frames; {_link_state(progress)}")

        yield show


def _link_state(progress: Progress) -> str:
    backlog = f", {progress.backlog_s:.0f} s of backlog" if progress.connected and progress.backlog_s else ""
    state = "link up" if progress.connected else "no link"
    return f"{state}, {decimal(progress.link_bytes)} sent, {decimal(progress.waiting_bytes)} waiting{backlog}"


def print_result(progress: Progress, source: Source, as_json: bool, extra: dict[str, tuple[str, Any]]) -> None:
    """`extra` maps further JSON fields to their labels and values."""
    notes = [*(f"{left.name} was left out: {left.reason}" for left in source.left_out), *source.notes, *progress.notes]
    for note in notes:
        terminal.warn(note)
    if as_json:
        fields = {name: value for name, (_, value) in extra.items()}
        terminal.print_json(asdict(progress) | fields | {"source_bytes": source.source_bytes, "notes": notes})
        return
    earlier = f", and {progress.skipped:,} taken in an earlier run" if progress.skipped else ""
    terminal.print_facts(
        [
            ("Frames", f"{progress.frames:,}{earlier}"),
            ("Gaps", f"{progress.gaps:,}"),
            *extra.values(),
            ("Sent", f"{decimal(progress.link_bytes)}, from {decimal(source.source_bytes)} of pictures"),
            *([("Widened", f"to level {progress.widening}, at the station's request")] if progress.widening else []),
            *([("Station holds", _describe_holdings(progress.held))] if progress.held else []),
            ("Flight", _outcome(progress)),
        ]
    )


def _describe_holdings(held: Holdings) -> str:
    amounts = [f"{held.searched:,} frames searched", f"{held.gaps:,} gaps"]
    amounts += [f"{held.unsent_windows:,} windows unsent"] if held.unsent_windows else []
    return ", ".join(amounts) + (f", in {' and '.join(map(repr, held.surveys))}" if held.surveys else "")


def _outcome(progress: Progress) -> str:
    if not progress.finished:
        return f"{decimal(progress.waiting_bytes)} to send"
    if progress.held is None:
        return "delivered, but not confirmed"
    if progress.held.is_short or progress.held.unsent_windows:
        return "incomplete"
    return "delivered and verified" if progress.held.searched else "nothing was searched"
