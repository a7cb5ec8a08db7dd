from typing import Annotated

import typer

from skycount.options.common import Out
from skycount.options.model import PicturesPath, RuntimeName, ScaleFactor
from skycount.options.source import SourceOptions, with_source_options

app = typer.Typer()


@app.command()
@with_source_options()
def screen(
    path: PicturesPath,
    out: Out,
    scale: ScaleFactor = None,
    screener: Annotated[
        str, typer.Option("--screener", "--model", metavar="MODEL", help="A shipped screener, or a model file.")
    ] = "gate",
    runtime: RuntimeName = None,
    confident: Annotated[
        bool, typer.Option("--confident", help="Write only the confident candidates, which a slow link sends first.")
    ] = False,
    *,
    source_options: SourceOptions,
) -> None:
    """Run the aircraft's screener alone, and write its candidate windows as MegaDetector JSON."""
    from skycount.display import terminal
    from skycount.workflows import one_tier
    from skycount_edge.screening import Screener

    model = Screener(screener, runtime, scale=scale, audit_share=0, cut_pictures=False, confident_only=confident)
    totals = one_tier.write_boxes(
        path,
        source_options.for_band(model.info.band),
        lambda shots: one_tier.candidate_boxes(model, shots),
        out,
        {"animal": 0.0},
        {"detector": model.info.architecture, "runtime": model.runtime},
        model.finest_factor,
        model.prepare,
    )
    share = totals.box_area_px / totals.frame_area_px
    terminal.print_facts(
        [
            ("Windows", f"{totals.boxes['animal']:,}, holding {share:.1%} as many pixels as the frames"),
            *totals.facts(),
            ("Screener", f"{model.info.architecture} on {model.runtime}"),
            ("Written", out),
        ]
    )
