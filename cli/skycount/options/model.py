"""Options that choose a model, its runtime and its scale."""

from typing import Annotated

import typer

ScreenerName = Annotated[
    str,
    typer.Option("--screener", metavar="MODEL", help="A shipped model, such as gate or ff-yolov10, or a model file."),
]
RuntimeName = Annotated[
    str | None,
    typer.Option(
        "--runtime",
        metavar="NAME",
        help="tensorrt, cuda, openvino or onnxruntime. The default is the fastest that is installed.",
    ),
]
ScaleFactor = Annotated[
    float | None,
    typer.Option(
        "--scale",
        metavar="S",
        help="The factor that brings the pictures to the training pictures' scale: 1 if they are at it, 0.5 if they "
        "are twice as fine. The default comes from each frame's height and focal length.",
    ),
]
PicturesPath = Annotated[
    str, typer.Argument(metavar="PATH", help="A still, a video, an orthomosaic, or a folder of them.")
]
