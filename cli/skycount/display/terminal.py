"""What commands show: results on standard output, progress and warnings on standard error.

Text is never read as markup, and control characters in it are shown as escapes, so a file's name cannot drive the
terminal.
"""

import json
import os
import shlex
import subprocess
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

from rich import box
from rich.console import Console, RenderableType
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn, TimeRemainingColumn
from rich.table import Column, Table
from rich.text import Text

Item = TypeVar("Item")

stdout = Console(markup=False, emoji=False, highlight=False)
stderr = Console(markup=False, emoji=False, highlight=False, stderr=True)


def plain(value: object, style: str = "") -> Text:
    """`value` as inert text on one line. None, which means unknown, is a dash."""
    text = "-" if value is None else str(value)
    return Text("".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in text), style)


def say(message: object = "", style: str = "") -> None:
    """A line of the result. It is not wrapped, so that a path or a command in it can be copied."""
    stdout.print(plain(message, style), soft_wrap=True)


def note(message: object) -> None:
    stderr.print(plain(message, "dim"), soft_wrap=True)


def warn(message: object) -> None:
    stderr.print(plain(f"warning: {message}", "yellow"), soft_wrap=True)


def typed(*words: object) -> str:
    """The words as they would be typed in this system's shell."""
    return (subprocess.list2cmdline if os.name == "nt" else shlex.join)(map(str, words))


def print_json(value: Any) -> None:
    """Times and paths become strings. NaN is refused, since JSON has no such number."""
    sys.stdout.write(json.dumps(value, indent=2, allow_nan=False, default=_json_text) + "\n")


def _json_text(value: Any) -> str:
    return value.isoformat() if hasattr(value, "isoformat") else str(value)


def print_table(
    columns: Sequence[str], rows: Iterable[Sequence[object]], *, title: str | None = None, text_columns: int = 1
) -> None:
    """The first `text_columns` columns are set left; the rest are numbers, and are set right."""
    headers = [
        Column(plain(name), justify="left" if index < text_columns else "right", overflow="fold")
        for index, name in enumerate(columns)
    ]
    table = Table(*headers, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for row in rows:
        table.add_row(*(plain(f"{cell:,}" if type(cell) is int else cell) for cell in row))
    _print_whole(table, title)


def print_facts(facts: Iterable[tuple[str, object]], *, title: str | None = None) -> None:
    """Labels beside their values."""
    table = Table.grid(Column(style="dim", no_wrap=True), Column(overflow="fold"), padding=(0, 2))
    for label, value in facts:
        table.add_row(plain(label), plain(value))
    _print_whole(table, title)


def _print_whole(table: RenderableType, title: str | None) -> None:
    if title:
        say(title, "bold")
    if stdout.is_terminal:
        stdout.print(table)
    else:  # a file or a pipe has no width to fold rows at
        Console(width=10_000).print(table)


@contextmanager
def progress() -> Iterator[Progress]:
    """Bars that show on a terminal only. `add_task(label, total=..., detail="")`, then `update` or `advance`."""
    with Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(bar_width=28),
        MofNCompleteColumn(table_column=Column(justify="right", min_width=9)),
        TimeElapsedColumn(),
        TimeRemainingColumn(compact=True),
        _DetailColumn(""),
        console=stderr,
        disable=not stderr.is_terminal,
        redirect_stdout=False,
        refresh_per_second=5,
    ) as bars:
        yield bars


class _DetailColumn(TextColumn):
    def render(self, task: Any) -> Text:
        return plain(task.fields.get("detail", ""), "dim")


def track(items: Iterable[Item], label: str, total: int | None = None) -> Iterator[Item]:
    """`items`, under a bar."""
    with progress() as bars:
        yield from bars.track(items, total=total, description=label)
