from pathlib import Path
from typing import Annotated

import typer

from skycount.options.common import AsJson
from skycount.options.model import RuntimeName

app = typer.Typer()


@app.command()
def evaluate(
    data: Annotated[Path, typer.Argument(metavar="DATA", help="A YOLO, COCO or Pascal VOC data set.")],
    model: Annotated[str, typer.Option("--model", metavar="M", help="A shipped model, or a model file.")] = "verifier",
    split: Annotated[
        str | None, typer.Option(metavar="NAME", help="The default is val, or else test, or else every picture.")
    ] = None,
    cm_per_px: Annotated[
        float | None,
        typer.Option(metavar="CM", help="The pictures' scale. The default is that of the model's training."),
    ] = None,
    out: Annotated[Path, typer.Option(metavar="FILE", help="The page to write.")] = Path("evaluation.html"),
    page: Annotated[bool, typer.Option(help="Without the page, poor conditions are not tried either.")] = True,
    runtime: RuntimeName = None,
    as_json: AsJson = False,
) -> None:
    """Score a model on labelled pictures, and write a page that shows where it fails."""
    from skycount.display import evaluation as evaluation_display
    from skycount_core.model_file import read_model
    from skycount_training.evaluate.run import open_subject

    subject = open_subject(read_model(model), data, split, cm_per_px)
    if subject.model.info.kind == "gate":
        evaluation_display.show_gate(subject, as_json)
    else:
        evaluation_display.show_detector(subject, runtime, out if page else None, as_json)
