"""What the tags and the telemetry say, before any option or correction is applied."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from skycount_core.frames import Pose
from skycount_core.mosaics import open_mosaic
from skycount_edge.source_options import SourceOptions
from skycount_edge.sources.base import SourceError
from skycount_edge.sources.cameras import Optics, focal_length_px
from skycount_edge.sources.card import in_flight_order, natural_key, read_header, relative_name, walk
from skycount_edge.sources.mosaics import MosaicFile, find_mosaics
from skycount_edge.sources.opening import list_files
from skycount_edge.sources.posing import frame_pose
from skycount_edge.sources.stills import fault_of
from skycount_edge.sources.twins import Twins
from skycount_edge.telemetry.opening import TABLE_SUFFIXES, is_dataflash, read_log
from skycount_edge.telemetry.readings import Reading
from skycount_edge.telemetry.track import Log, TelemetryError

LOG_SUFFIXES = frozenset({".srt", ".tlog", ".bin"})
AS_WRITTEN = SourceOptions()

Item = dict[str, Any]


@dataclass
class Inspection:
    items: list[Item] = field(default_factory=list)  # one for each still, cue or logged position
    notes: list[str] = field(default_factory=list)


def inspect_path(root: Path) -> Inspection:
    """A still, a video, a file of telemetry, or a folder of them. Fails if none of it can be read."""
    stills, videos = list_files(root)
    logs = [Path(path) for path in walk(root, LOG_SUFFIXES if root.is_dir() else LOG_SUFFIXES | TABLE_SUFFIXES)]
    logs = [path for path in logs if path == root or path.suffix.lower() != ".bin" or is_dataflash(path)]
    video_stems = {str(path.with_suffix("")).lower() for path in videos}
    logs = [path for path in logs if str(path.with_suffix("")).lower() not in video_stems]
    mosaics = find_mosaics(root, stills)
    if not (stills or videos or logs or mosaics):
        kinds = "holds no stills, videos or telemetry" if root.is_dir() else "not a still, a video or telemetry"
        raise SourceError(f"{root}: {kinds}")
    found = Inspection()
    _add_stills(found, sorted(set(stills) - {mosaic.path for mosaic in mosaics}), root)
    _add_mosaics(found, mosaics)
    for path in sorted(videos + logs, key=lambda path: natural_key(str(path))):
        try:
            log, size_px = _video_log(path, root) if path in videos else (read_log(path, AS_WRITTEN), None)
        except TelemetryError as error:
            found.notes.append(str(error))
            continue
        found.items += _logged_items(log, relative_name(path, root), size_px)
        found.notes += log.notes
    if not found.items or (not root.is_dir() and found.items[0]["gap"]):
        raise SourceError(found.notes[0])
    return found


def _add_stills(found: Inspection, paths: list[Path], root: Path) -> None:
    stills = in_flight_order([read_header(path, root) for path in paths])
    twins = Twins(AS_WRITTEN.lens)
    twins.add(stills)
    pose_notes: dict[str, None] = {}
    for still in stills:
        item = _item(still.name, Reading(Pose()), None, Optics())
        if tags := still.tags:
            item = _item(still.name, tags.reading, tags.size_px, tags.optics) | {"camera": tags.camera_name or None}
            if tags.caveat:
                pose_notes.setdefault(tags.caveat)
            frame_pose(tags.reading, AS_WRITTEN, lambda line: pose_notes.setdefault(line))
        item["left_out"] = twins.reason_left_out(still)
        item["gap"] = None if item["left_out"] else twins.reason_unsearched(still) or fault_of(still)
        if item["gap"]:
            found.notes.append(f"{still.name}: {item['gap']}")
        found.items.append(item)
    found.notes += pose_notes


def _add_mosaics(found: Inspection, files: list[MosaicFile]) -> None:
    """Each is one item, at its middle."""
    for file in files:
        if file.fault:
            found.items.append(_item(file.name, Reading(Pose()), None, Optics()) | {"gap": file.fault})
            found.notes.append(f"{file.name}: {file.fault}")
            continue
        with open_mosaic(file.path) as mosaic:
            whole, grid = mosaic.frame(file.name, (0, 0, *mosaic.grid.size_px)), mosaic.grid
        assert whole.camera
        item = _item(file.name, Reading(whole.pose, time=whole.time), grid.file_size_px, Optics())
        found.items.append(item | {"camera": whole.camera.name, "band": whole.camera.band.value})
        found.notes.append(f"{file.name} is an orthomosaic of {100 * grid.m_per_px:.3g} cm a pixel")


def _video_log(path: Path, root: Path) -> tuple[Log, tuple[int, int]]:
    from skycount_edge.sources.clips import own_telemetry, read_clip

    clip = read_clip(path, root)
    if clip.fault:
        raise TelemetryError(f"{path}: {clip.fault}")
    return own_telemetry(clip), clip.size_px


def _logged_items(log: Log, name: str, size_px: tuple[int, int] | None) -> Iterator[Item]:
    for reading in log.readings:
        yield _item(reading.still or name, reading, size_px, Optics(focal_35mm=reading.focal_35mm))


def _item(name: str, reading: Reading, size_px: tuple[int, int] | None, optics: Optics) -> Item:
    pose = reading.pose
    return {
        "file": name,
        "time": reading.time,
        "offset_s": reading.offset_s,
        "lat": pose.lat,
        "lon": pose.lon,
        "height_m": pose.height_m,
        "yaw_deg": pose.yaw_deg,
        "pitch_deg": pose.pitch_deg,
        "roll_deg": pose.roll_deg,
        "focal_px": size_px and focal_length_px(size_px, optics, AS_WRITTEN),
        "focal_35mm": optics.focal_35mm,
        "width_px": size_px and size_px[0],
        "height_px": size_px and size_px[1],
        "camera": None,
        "band": optics.band and optics.band.value,
        "above_ground": None if pose.height_m is None else pose.above_ground,
        "distortion": optics.distortion and asdict(optics.distortion),
        "gap": None,
        "left_out": None,
    }
