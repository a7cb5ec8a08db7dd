from pathlib import Path
from typing import Annotated

import typer

from skycount.options.common import AsJson

app = typer.Typer()


@app.command()
def plan(
    area: Annotated[Path, typer.Argument(metavar="AREA", help="GeoJSON, KML, KMZ or a QGroundControl plan.")],
    camera: Annotated[str, typer.Option(metavar="NAME", help="A preset such as mavic-3e, or a still that it took.")],
    species: Annotated[str, typer.Option(metavar="A,B", help="What to count. The smallest sets the height.")],
    sample: Annotated[
        float | None,
        typer.Option(metavar="PERCENT", help="Sample this much of each stratum. The default is a total count."),
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="NAME", help="Write NAME.plan and NAME.kml. The default is AREA-flight.")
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
    as_json: AsJson = False,
) -> None:
    """Choose a survey's height and lines, and write them for QGroundControl and as KML."""
    import secrets

    from skycount.options.common import split_names
    from skycount.workflows import planning
    from skycount_core.model_file import read_model
    from skycount_ground.estimates.plans.design import Request
    from skycount_ground.estimates.plans.resolution import coarsest_cm_per_px

    request = Request(
        camera=planning.find_camera(camera, width_px),
        coarsest_cm_per_px=coarsest_cm_per_px(read_model(model).info, split_names(species) or [], length_m),
        coverage=None if sample is None else sample / 100,
        height_m=height_m,
        heading_deg=heading_deg,
        speed_m_s=speed_m_s,
        seed=secrets.randbelow(10**9) if seed is None else seed,
    )
    planning.plan_survey(area, request, out, animals, herd, as_json)
