from pathlib import Path
from typing import Annotated, Literal

import typer

from skycount.options.common import AsJson, split_names
from skycount_core.errors import SkycountError

app = typer.Typer()


@app.command()
def train(
    data: Annotated[
        Path, typer.Argument(metavar="DATA", help="A YOLO, COCO or Pascal VOC data set; with --points, a folder.")
    ],
    cm_per_px: Annotated[
        float,
        typer.Option(metavar="CM", help="Centimetres of ground per pixel in its pictures. A rough figure will do."),
    ],
    out: Annotated[Path, typer.Option(metavar="PATH", help="A folder for the model files, or one .onnx file.")] = Path(
        "models"
    ),
    points: Annotated[
        Path | None, typer.Option(metavar="MARKS.csv", help="Marks as `learn` takes them, in place of boxes.")
    ] = None,
    length_px: Annotated[
        float | None, typer.Option(metavar="N", help="The side of each mark's box, in pixels.")
    ] = None,
    minutes: Annotated[float | None, typer.Option(metavar="N", help="Fit the schedule to this time.")] = None,
    crops: Annotated[int | None, typer.Option(metavar="N", help="Fit it to this many training crops.")] = None,
    start: Annotated[str | None, typer.Option("--from", metavar="M", help="Fine-tune this one model.")] = None,
    architecture: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="Train a new gate, ff-yolov10, pp-yolov7, ieca-yolov7, uav-yolov7 or rcaf-net."
        ),
    ] = None,
    backbone: Annotated[
        str | None, typer.Option(metavar="NAME", help="A pretrained timm model, in place of the paper's backbone.")
    ] = None,
    width: Annotated[float, typer.Option(metavar="X", help="Scale the new network's channels.")] = 1.0,
    without: Annotated[str | None, typer.Option(metavar="A,B", help="Turn off these of its paper's changes.")] = None,
    int8: Annotated[bool | None, typer.Option(help="Quantise. The default is to for a gate only.")] = None,
    batch: Annotated[int | None, typer.Option(metavar="N", help="The default is 64 on a GPU and 8 on a CPU.")] = None,
    device: Annotated[Literal["cpu", "cuda"] | None, typer.Option(help="The default is a GPU if there is one.")] = None,
    split_by: Annotated[
        Literal["auto", "flight", "photo"], typer.Option(help="How to hold out validation pictures, if there are none.")
    ] = "auto",
    resume: Annotated[bool, typer.Option("--resume", help="Go on from where the same command stopped.")] = False,
    seed: Annotated[int, typer.Option(metavar="N", min=0, help="Seeds the weights and the augmentation.")] = 0,
    as_json: AsJson = False,
) -> None:
    """Train on a large data set. By default this fine-tunes the shipped verifier and screener."""
    if (points is None) != (length_px is None):
        raise SkycountError("--points and --length-px go together")

    from skycount.display import training as training_display
    from skycount_training.datasets import PointLabels
    from skycount_training.train.plan import Request

    changes = tuple(split_names(without) or ())
    request = Request(out, architecture, start, backbone, width, changes, minutes, crops, batch, int8, resume, seed)
    labels = PointLabels(points, length_px or 0) if points else None
    training_display.train(request, data, cm_per_px, split_by, device, as_json, labels)
