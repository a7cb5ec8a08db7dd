from pathlib import Path
from typing import Annotated

import typer

from skycount.options.common import AsJson, DatabaseUrl, DataDir
from skycount.options.model import RuntimeName
from skycount_core.errors import SkycountError

app = typer.Typer()


@app.command()
def learn(
    subject: Annotated[
        str,
        typer.Argument(
            metavar="PICTURES|SURVEY", help="With --points, a folder of pictures. Without, a survey's name or id."
        ),
    ],
    points: Annotated[
        Path | None,
        typer.Option(
            metavar="MARKS.csv",
            help="A table with file, x, y and species, that marks every animal in the pictures that it names. "
            "A row without x and y names an empty picture.",
        ),
    ] = None,
    length_px: Annotated[
        str | None,
        typer.Option(metavar="N", help="An animal's length in those pictures, in pixels; or as in yak=32,calf=18."),
    ] = None,
    out: Annotated[Path, typer.Option(metavar="FILE", help="The model file to write.")] = Path("learnt.onnx"),
    keep: Annotated[
        str | None,
        typer.Option(metavar="MODEL", help="Also find this model's species: a file, or the shipped `verifier`."),
    ] = None,
    cm_per_px: Annotated[
        float | None, typer.Option(metavar="CM", help="Centimetres of ground per pixel, for pictures without tags.")
    ] = None,
    minutes: Annotated[
        float, typer.Option(metavar="N", help="Learn more roughly, to take about this long at most on two cores.")
    ] = 1.0,
    apply: Annotated[
        bool | None,
        typer.Option(help="Count the survey again with the new model. The default is to, if it does better."),
    ] = None,
    data_dir: DataDir = None,
    database_url: DatabaseUrl = None,
    runtime: RuntimeName = None,
    as_json: AsJson = False,
) -> None:
    """Learn a new species from marked pictures, or a site and its look-alikes from a survey's reviews."""
    if points is None and (length_px or keep or cm_per_px):
        raise SkycountError("--length-px, --keep and --cm-per-px go with --points MARKS.csv")
    if points and apply is not None:
        raise SkycountError("--apply is for a survey; give the new model to `skycount count --model`")

    from skycount.display import terminal
    from skycount.display.learning import show_learnt
    from skycount.workflows.learning import learn_pictures, learn_survey

    with terminal.progress() as bars:
        task = bars.add_task("", total=100)

        def report(stage: str, share: float | None) -> None:
            bars.update(task, description=stage, completed=None if share is None else round(100 * share))

        if points:
            result = learn_pictures(Path(subject), points, _lengths(length_px), out, keep, cm_per_px, minutes, report)
        else:
            from skycount_ground.base.settings import load_settings
            from skycount_ground.operations.opening import existing_station

            settings = load_settings(data_dir=data_dir, database_url=database_url, runtime=runtime)
            with existing_station(settings) as station:
                result = learn_survey(station, subject, out, minutes, apply, report)
    if as_json:
        terminal.print_json(result.to_json())
    else:
        show_learnt(result, apply)


def _lengths(text: str | None) -> float | dict[str, float] | None:
    if text is None:
        return None
    try:
        if "=" not in text:
            return float(text)
        return {name.strip(): float(length) for name, length in (part.split("=") for part in text.split(","))}
    except ValueError:
        raise SkycountError(f"--length-px must be a number, or a list like yak=32,calf=18, not {text!r}") from None
