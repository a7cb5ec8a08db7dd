from pathlib import Path
from typing import Annotated, Literal

import typer

from skycount.options.area import AreaLayer, AreaNameField
from skycount.options.common import AsJson

app = typer.Typer()


@app.command()
def plan(
    area: Annotated[
        Path, typer.Argument(metavar="AREA", help="GeoJSON, KML, KMZ, a GeoPackage, a shapefile or a mission.")
    ],
    camera: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="A preset such as mavic-3e, or a still that it took. DJI aircraft have their own."
        ),
    ] = None,
    species: Annotated[
        str | None, typer.Option(metavar="A,B", help="What to count. The smallest sets the height. The default is all.")
    ] = None,
    form: Annotated[
        Literal["qgroundcontrol", "dji"] | None,
        typer.Option("--format", case_sensitive=False, help="The default is the aircraft's, or qgroundcontrol."),
    ] = None,
    aircraft: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="ardupilot, px4, mavic-3e, mavic-3t, m30, m30t, m300, m350 or dji-fly."),
    ] = None,
    sample: Annotated[
        float | None,
        typer.Option(metavar="PERCENT", help="Sample this much of each stratum. The default is a total count."),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="NAME",
            help="Write NAME.plan and NAME.kml, or a NAME-N.kmz for each battery. The default is AREA-flight.",
        ),
    ] = None,
    animals: Annotated[
        float | None, typer.Option(metavar="N", help="A guess at the population, for the expected precision.")
    ] = None,
    herd: Annotated[float, typer.Option(metavar="N", help="A guess at the mean size of a group.")] = 5.0,
    length_m: Annotated[
        float | None, typer.Option(metavar="M", help="The animals' length, if they are smaller than the model's.")
    ] = None,
    height_m: Annotated[float | None, typer.Option(metavar="M", help="Fly at this height over the ground.")] = None,
    heading_deg: Annotated[
        float | None, typer.Option(metavar="DEG", help="Of the lines, clockwise from north.")
    ] = None,
    speed_m_s: Annotated[float, typer.Option(metavar="M/S", help="Over the ground.")] = 8.0,
    width_px: Annotated[int, typer.Option(metavar="N", help="The longer side of a preset camera's stills.")] = 4000,
    seed: Annotated[int | None, typer.Option(metavar="N", min=0, help="Repeat an earlier plan's random start.")] = None,
    model: Annotated[str, typer.Option("--model", metavar="MODEL", help="The verifier to plan for.")] = "verifier",
    terrain: Annotated[Path | None, typer.Option(metavar="FILE", help="A GeoTIFF of elevations to follow.")] = None,
    terrain_unit: Annotated[
        Literal["metres", "feet"] | None,
        typer.Option(case_sensitive=False, help="Of the terrain's elevations, if the file names none."),
    ] = None,
    take_off: Annotated[
        str | None, typer.Option(metavar="LAT,LON", help="The default is under each mission's first waypoint.")
    ] = None,
    battery_minutes: Annotated[float, typer.Option(metavar="N", help="The flying time that a battery gives.")] = 25.0,
    layer: AreaLayer = None,
    name_field: AreaNameField = None,
    as_json: AsJson = False,
) -> None:
    """Choose a survey's height and lines, and write them as missions for QGroundControl or DJI."""
    import secrets

    from skycount.options.common import split_names
    from skycount.workflows import planning
    from skycount_core.errors import SkycountError
    from skycount_core.model_file import read_model
    from skycount_ground.estimates.plans.aircraft import MissionFormat, find_aircraft
    from skycount_ground.estimates.plans.design import Request, design_survey
    from skycount_ground.estimates.plans.missions import Flying
    from skycount_ground.estimates.plans.resolution import coarsest_cm_per_px
    from skycount_ground.geometry.terrain.elevations import read_terrain
    from skycount_ground.surveys.areas.reading import read_area_file

    flying = Flying(
        aircraft=find_aircraft(aircraft, MissionFormat(form) if form else None, camera),
        battery_minutes=battery_minutes,
        take_off=planning.read_position(take_off) if take_off else None,
        terrain=read_terrain(terrain.read_bytes(), terrain_unit) if terrain else None,
    )
    if not (camera := camera or flying.aircraft.camera):
        raise SkycountError("give --camera: a preset such as mavic-3e, or a still that it took")
    request = Request(
        camera=planning.find_camera(camera, width_px),
        coarsest_cm_per_px=coarsest_cm_per_px(read_model(model).info, split_names(species) or [], length_m),
        coverage=None if sample is None else sample / 100,
        height_m=height_m,
        heading_deg=heading_deg,
        speed_m_s=speed_m_s,
        seed=secrets.randbelow(10**9) if seed is None else seed,
    )
    designed = design_survey(read_area_file(area, layer, name_field), request)
    planning.write_plan(area, designed, flying, out, animals, herd, as_json)
