"""From what the user named to telemetry. pymavlink is imported only where MAVLink is read."""

import re
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from skycount_edge.source_options import SourceOptions
from skycount_edge.telemetry.dataflash import RECORD_START, read_dataflash
from skycount_edge.telemetry.positions import read_positions
from skycount_edge.telemetry.subtitles import read_subtitles
from skycount_edge.telemetry.track import Log, TelemetryError

if TYPE_CHECKING:
    from skycount_edge.telemetry.autopilot import Autopilot

TABLE_SUFFIXES = frozenset({".csv", ".tsv", ".txt"})


def is_live(telemetry: str | None) -> bool:
    return bool(telemetry and re.match(r"udp(in)?:|/dev/|COM\d+(,|$)", telemetry))


def is_dataflash(path: Path) -> bool:
    """A camera's card holds other .bin files."""
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                return file.read(len(RECORD_START)) == RECORD_START
    return False


def read_log(path: Path, options: SourceOptions) -> Log:
    suffix = path.suffix.lower()
    if suffix == ".srt":
        return read_subtitles(path)
    if suffix in TABLE_SUFFIXES:
        return read_positions(path)
    if suffix == ".tlog":
        from skycount_edge.telemetry.mavlink import read_tlog

        return read_tlog(path, options)
    if suffix == ".bin":
        return read_dataflash(path, options)
    raise TelemetryError(f"{path}: telemetry is an .srt, .tlog, .bin or .csv file, udp:HOST:PORT or a serial device")


def open_log(options: SourceOptions) -> Log | None:
    return read_log(Path(options.telemetry), options) if options.telemetry and not is_live(options.telemetry) else None


def open_autopilot(options: SourceOptions) -> "Autopilot | None":
    if not options.telemetry or not is_live(options.telemetry):
        return None
    from skycount_edge.telemetry.autopilot import Autopilot

    return Autopilot(options.telemetry, options)
