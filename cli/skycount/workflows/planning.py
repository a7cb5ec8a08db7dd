"""`skycount plan`: the aircraft's cameras and the station's model, brought to the survey design."""

import math
from pathlib import Path

from skycount.display import terminal
from skycount_core.errors import SkycountError
from skycount_core.frames import Camera
from skycount_core.presets import find_preset
from skycount_edge.sources import open_source
from skycount_ground.estimates.plans.design import Request, check_range, design_survey
from skycount_ground.estimates.plans.files import kml_plan, qgroundcontrol_plan
from skycount_ground.estimates.plans.summary import PlanSummary, summarise_plan
from skycount_ground.estimates.statistics.wording import area_text
from skycount_ground.surveys.areas.formats import MAX_FILE_BYTES
from skycount_ground.surveys.areas.reading import read_area
from skycount_ground.surveys.areas.shapes import AreaError

BATTERY_MINUTES = 25


def find_camera(preset_or_still: str, width_px: int) -> Camera:
    if Path(preset_or_still).suffix:
        frame = next(iter(open_source(preset_or_still))).frame
        if frame.camera is None or frame.camera.focal_px is None:
            raise SkycountError(f"{preset_or_still}: {frame.gap or 'it states no focal length; name a preset instead'}")
        short_px, long_px = sorted((frame.camera.width_px, frame.camera.height_px))
        return Camera(long_px, short_px, frame.camera.focal_px)
    check_range("--width-px", width_px, 100, 20_000)
    preset = find_preset(preset_or_still)
    px_per_mm = width_px / preset.sensor_width_mm
    return Camera(width_px, round(preset.sensor_height_mm * px_per_mm), preset.focal_mm * px_per_mm)


def plan_survey(
    area_file: Path, request: Request, out: Path | None, animals: float | None, herd: float, as_json: bool
) -> None:
    with area_file.open("rb") as file:
        try:
            area = read_area(file.read(MAX_FILE_BYTES + 1))
        except AreaError as error:
            raise AreaError(f"{area_file}: {error}") from None
    plan = design_survey(area, request)
    summary = summarise_plan(plan, animals, herd)
    stem = Path(f"{area_file.stem}-flight")
    if out:
        stem = out / stem if out.is_dir() else out.with_suffix("") if out.suffix in (".plan", ".kml") else out
    files = {Path(f"{stem}.plan"): qgroundcontrol_plan(plan), Path(f"{stem}.kml"): kml_plan(plan, stem.name)}
    if any(path.exists() and path.samefile(area_file) for path in files):
        raise SkycountError(f"{area_file}: the plan would replace this file; choose another --out")
    stem.parent.mkdir(parents=True, exist_ok=True)
    for path, text in files.items():
        path.write_text(text, encoding="utf-8")
    for warning in summary.warnings:
        terminal.warn(warning)
    if as_json:
        terminal.print_json({**summary.model_dump(), "files": list(files)})
    else:
        _show(summary, herd, list(files))


def _show(summary: PlanSummary, herd: float, files: list[Path]) -> None:
    batteries = math.ceil(summary.flight_minutes / BATTERY_MINUTES)
    expected = ", ".join(f"±{one.precision:.0%} of {one.animals:,.0f}" for one in summary.expected)
    facts = {
        "Place": f"latitude {summary.lat:.4f}, longitude {summary.lon:.4f}",
        "Height": f"{summary.height_m:g} m over take-off, for {summary.cm_per_px:.1f} cm a pixel",
        "Pictures": f"{summary.frames:,}, one every {summary.trigger_m:.0f} m, {summary.swath_m:.0f} m wide",
        "Flight": f"{summary.distance_km:,.1f} km in {summary.flight_minutes:,.0f} minutes: "
        f"{batteries:,} {'battery' if batteries == 1 else 'batteries'} of {BATTERY_MINUTES}",
        "Precision": f"{expected} animals in groups of {herd:g}, before counting error"
        if expected
        else "no sampling error: reviews set the interval",
        **({"Random start": f"--seed {summary.seed}"} if summary.kind == "sample" else {}),
        "Wrote": ", ".join(map(str, files)),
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
