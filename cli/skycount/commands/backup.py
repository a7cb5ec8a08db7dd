from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from skycount.options.common import AsJson, DatabaseUrl, DataDir
from skycount_core.errors import SkycountError

if TYPE_CHECKING:
    from skycount_ground.operations.backup.backup import Copied, OnProgress

app = typer.Typer()

DAMAGE_LISTED = 20


@app.command()
def backup(
    file: Annotated[Path, typer.Argument(help="The file to write, such as station.backup.")],
    data_dir: DataDir = None,
    database_url: DatabaseUrl = None,
    as_json: AsJson = False,
) -> None:
    """Copy a station into one file, even while it runs."""
    from skycount_ground.base.settings import load_settings
    from skycount_ground.operations.backup.backup import back_up
    from skycount_ground.operations.opening import existing_station

    settings = load_settings(data_dir=data_dir, database_url=database_url)
    with existing_station(settings) as station, _bar("Backing up") as on_progress:
        copied = back_up(station, file, on_progress)
    _show(f"Backed up to {file}", copied, as_json)


@app.command()
def restore(
    file: Annotated[Path, typer.Argument(exists=True, dir_okay=False, help="A file that `backup` wrote.")],
    data_dir: DataDir = None,
    database_url: DatabaseUrl = None,
    as_json: AsJson = False,
) -> None:
    """Add a backup's surveys to a station, replacing nothing."""
    from skycount_ground.base.settings import load_settings
    from skycount_ground.operations.backup import restore
    from skycount_ground.operations.opening import open_station

    settings = load_settings(data_dir=data_dir, database_url=database_url)
    with open_station(settings) as station, _bar("Restoring") as on_progress:
        copied = restore.restore(station, file, on_progress)
    _show(f"Restored from {file}", copied, as_json)


@contextmanager
def _bar(label: str) -> Iterator["OnProgress"]:
    from skycount.display import terminal

    with terminal.progress() as bars:
        bar = bars.add_task(label, total=None)
        yield lambda copied: bars.update(bar, completed=copied.pictures, detail=f"pictures, {copied.rows:,} rows")


def _show(title: str, copied: "Copied", as_json: bool) -> None:
    from dataclasses import asdict

    from skycount.display import terminal

    for name in copied.already_there.values():
        terminal.warn(f"{name}: this station has that survey already, so its own was kept")
    facts = {
        "Surveys": len(copied.surveys),
        "Rows": f"{copied.rows:,}",
        "Pictures": f"{copied.pictures:,}",
        "Accounts and enrolments": "included" if copied.accounts else "left out, since this station has its own",
    }
    if as_json:
        terminal.print_json(asdict(copied))
    else:
        terminal.print_facts(facts.items(), title=title)
    for line in copied.damage[:DAMAGE_LISTED]:
        terminal.warn(line)
    if lost := len(copied.damage):
        raise SkycountError(f"{lost:,} damaged item{'s' * (lost > 1)} could not be copied; everything else was")
