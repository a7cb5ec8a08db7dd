"""`skycount plan`: the aircraft's cameras and the station's model, brought to the survey design."""

import glob
from pathlib import Path

from skycount.display import terminal
from skycount_core.errors import SkycountError
from skycount_core.frames import Camera
from skycount_edge.sources import open_source
from skycount_ground.estimates.plans.aircraft import MissionFormat
from skycount_ground.estimates.plans.design import Plan
from skycount_ground.estimates.plans.files import mission_files
from skycount_ground.estimates.plans.missions import Flying, plan_missions
from skycount_ground.estimates.plans.resolution import preset_camera
from skycount_ground.estimates.plans.summary import NEVER_FLOWN, PlanSummary, summarise_plan
from skycount_ground.estimates.statistics.wording import area_text


def find_camera(preset_or_still: str, width_px: int) -> Camera:
    if Path(preset_or_still).suffix:
        frame = next(iter(open_source(preset_or_still))).frame
        if frame.camera is None or frame.camera.focal_px is None:
            raise SkycountError(f"{preset_or_still}: {frame.gap or 'it states no focal length; name a preset instead'}")
        short_px, long_px = sorted((frame.camera.width_px, frame.camera.height_px))
        return Camera(long_px, short_px, frame.camera.focal_px)
    return preset_camera(preset_or_still, width_px)


def read_position(text: str) -> tuple[float, float]:
    try:
        lat, lon = map(float, text.replace(",", " ").split())
    except ValueError:
        raise SkycountError(f"write a position as LATITUDE,LONGITUDE in decimal degrees, not {text!r}") from None
    return lat, lon


def write_plan(
    area_file: Path, plan: Plan, flying: Flying, out: Path | None, animals: float | None, herd: float, as_json: bool
) -> None:
    missions = plan_missions(plan, flying)
    summary = summarise_plan(plan, flying, missions, animals, herd)
    stem = Path(f"{area_file.stem}-flight")
    if out:
        has_suffix = out.suffix.lower() in (".plan", ".kml", ".kmz")
        stem = out / stem if out.is_dir() else out.with_suffix("") if has_suffix else out
    contents = mission_files(plan, flying.aircraft, missions, stem.name)
    files = {Path(f"{stem}{ending}"): content for ending, content in contents.items()}
    if any(path.exists() and path.samefile(area_file) for path in files):
        raise SkycountError(f"{area_file}: the plan would replace this file; choose another --out")
    stem.parent.mkdir(parents=True, exist_ok=True)
    for path, content in files.items():
        path.write_bytes(content)
    if flying.aircraft.format is MissionFormat.DJI:
        earlier = {*stem.parent.glob(f"{glob.escape(stem.name)}-[1-9]*.kmz"), Path(f"{stem}.kmz")} - {*files, area_file}
        summary.warnings += [f"{path} is not part of this plan; do not fly it" for path in earlier if path.exists()]
    for warning in summary.warnings:
        terminal.warn(warning)
    if as_json:
        terminal.print_json({**summary.model_dump(), "files": list(files)})
    else:
        _show(summary, flying, herd, list(files))


def _show(summary: PlanSummary, flying: Flying, herd: float, files: list[Path]) -> None:
    batteries, over = summary.batteries, "the terrain" if summary.follows_terrain else "take-off"
    expected = ", ".join(f"±{one.precision:.0%} of {one.animals:,.0f}" for one in summary.expected)
    facts = {
        "Place": f"latitude {summary.lat:.4f}, longitude {summary.lon:.4f}",
        "Height": f"{summary.height_m:g} m over {over}, for {summary.cm_per_px:.1f} cm a pixel",
        "Pictures": f"{summary.frames:,}, one every {summary.trigger_m:.0f} m, {summary.swath_m:.0f} m wide",
        "Flight": f"{summary.distance_km:,.1f} km in {summary.flight_minutes:,.0f} minutes: "
        f"{batteries:,} {'battery' if batteries == 1 else 'batteries'} of {flying.battery_minutes:g}",
        "Aircraft": summary.aircraft,
        "Precision": f"{expected} animals in groups of {herd:g}, before counting error"
        if expected
        else "no sampling error: reviews set the interval",
        **({"Random start": f"--seed {summary.seed}"} if summary.kind == "sample" else {}),
        "Wrote": ", ".join(map(str, files)) if len(files) < 4 else f"{files[0]} to {files[-1].name}",
    }
    terminal.print_facts(facts.items(), title="Strip transects" if summary.kind == "sample" else "Total count")
    terminal.say()
    terminal.print_table(
        ["Stratum", "Area", "Searched", "Lines", "Spacing", "Heading"],
        [
            (
                one.name,
                area_text(one.area_km2),
                f"{one.coverage:.0%}",
                one.lines,
                f"{one.spacing_m:,.0f} m",
                f"{one.heading_deg:.0f}°",
            )
            for one in summary.strata
        ],
    )
    terminal.say()
    terminal.print_table(
        ["Mission", "Minutes", "Waypoints", "Take off at"],
        [
            (number, f"{one.minutes:,.0f}", one.waypoints, "{:.6f}, {:.6f}".format(*one.take_off))
            for number, one in enumerate(summary.missions, 1)
        ],
    )
    terminal.note(NEVER_FLOWN)
