"""`skycount inspect`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from skycount.options.common import AsJson

app = typer.Typer()

DECIMALS = {"lat": 6, "lon": 6, "height_m": 1, "yaw_deg": 1, "pitch_deg": 1, "roll_deg": 1, "focal_px": 0}
HEADINGS = ("File", "Time", "Latitude", "Longitude", "Height m", "Yaw", "Pitch", "Roll", "Focal px")
SHOWN_ROWS = 40


@app.command()
def inspect(
    path: Annotated[
        Path, typer.Argument(help="A still, a video, an .srt, .tlog, .bin or .csv file, or a folder of them.")
    ],
    every_row: Annotated[bool, typer.Option("--all", help="Show every row of a long table.")] = False,
    as_json: AsJson = False,
) -> None:
    """Show what the tags or the telemetry say. Pitch is -90 straight down."""
    from skycount.display import terminal
    from skycount_edge.sources.inspection import inspect_path

    found = inspect_path(path)
    items = found.items
    if as_json:
        terminal.print_json(items)
    else:
        step = 1 if every_row else -(-len(items) // SHOWN_ROWS)
        terminal.print_table(HEADINGS, map(_row, items[::step]), text_columns=2)
        placed = sum(item["lat"] is not None for item in items)
        terminal.say(f"{placed:,} of {len(items):,} have a position.")
        if step > 1:
            terminal.note(f"One row in {step} is shown; --all shows them all.")
        for item in items:
            if item["left_out"]:
                terminal.note(f"{item['file']} would be left out: {item['left_out']}")
    for line in found.notes:
        terminal.warn(line)


def _row(item: dict[str, Any]) -> list[str | None]:
    offset = None if item["offset_s"] is None else f"{item['offset_s']:.2f} s"
    numbers = (None if item[key] is None else f"{item[key]:.{decimals}f}" for key, decimals in DECIMALS.items())
    return [item["file"], f"{item['time']:%Y-%m-%d %H:%M:%S}" if item["time"] else offset, *numbers]
