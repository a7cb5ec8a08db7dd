from pathlib import Path
from typing import Annotated

import typer

from skycount.options.common import Out
from skycount.options.model import PicturesPath, RuntimeName, ScaleFactor
from skycount.options.source import SourceOptions, with_source_options

app = typer.Typer()


@app.command()
@with_source_options()
def detect(
    path: PicturesPath,
    out: Out,
    model: Annotated[
        str, typer.Option("--model", metavar="M", help="A shipped detector, or a model file.")
    ] = "verifier",
    conf: Annotated[
        float, typer.Option("--conf", metavar="C", min=0, max=1, help="Write boxes that score this or more.")
    ] = 0.01,
    scale: ScaleFactor = None,
    runtime: RuntimeName = None,
    *,
    source_options: SourceOptions,
) -> None:
    """Run one detector over whole pictures, and write its boxes as MegaDetector JSON."""
    from skycount.display import terminal
    from skycount.workflows import one_tier
    from skycount_core.detector import Detector
    from skycount_core.scale import frame_scale
    from skycount_edge.screening.detecting import detect_shots

    detector = Detector(model, runtime)
    thresholds = {species.name: max(species.threshold, conf) for species in detector.info.species}
    totals = one_tier.write_boxes(
        path,
        source_options.for_band(detector.info.band),
        lambda shots: detect_shots(detector, shots, conf, scale),
        out,
        thresholds,
        {
            "detector": detector.info.architecture,
            "model": Path(model).name,
            "runtime": detector.runtime,
            "thresholds": thresholds,
        },
        lambda frame: frame_scale(frame, detector.info, scale).to_model,
    )
    rows = [(name, f"{threshold:.2f}", totals.boxes[name]) for name, threshold in thresholds.items()]
    terminal.print_table(["Species", "Threshold", "Boxes"], rows)
    terminal.say()
    terminal.print_facts(
        [*totals.facts(), ("Model", f"{model}: {detector.info.architecture} on {detector.runtime}"), ("Written", out)]
    )
    terminal.note("Overlapping pictures show an animal more than once; `skycount count` counts each once.")
