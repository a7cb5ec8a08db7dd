from enum import Enum
from pathlib import Path
from typing import Annotated

import typer

from skycount.options.common import AsJson, LinkKbps
from skycount.options.link import AuditShare, Ground, SurveyName
from skycount.options.model import RuntimeName, ScaleFactor, ScreenerName
from skycount.options.source import SourceOptions, with_source_options
from skycount_core.paths import with_home

app = typer.Typer()


class Send(str, Enum):
    WINDOWS = "windows"
    FRAMES = "frames"


@app.command()
@with_source_options(live=True)
def fly(
    source: Annotated[
        str,
        typer.Argument(
            metavar="SOURCE", envvar="SKYCOUNT_SOURCE", help="A folder of stills, a video, an rtsp:// URL or a camera."
        ),
    ],
    ground: Ground,
    survey: SurveyName = None,
    name: Annotated[str | None, typer.Option(help="The flight's name. The default is the source's.")] = None,
    link_kbps: LinkKbps = None,
    send: Annotated[
        Send, typer.Option(help="Send windows, or the whole of each frame with a candidate.")
    ] = Send.WINDOWS,
    audit_share: AuditShare = 0.02,
    outbox: Annotated[Path, typer.Option(metavar="DIR", help="Where reports wait until the station has them.")] = Path(
        "~/.skycount/outbox"
    ),
    max_outbox_mb: Annotated[
        float, typer.Option(metavar="N", show_default="the free disk", help="The most that the outbox may hold.")
    ] = float("inf"),
    screener: ScreenerName = "gate",
    runtime: RuntimeName = None,
    scale: ScaleFactor = None,
    as_json: AsJson = False,
    *,
    source_options: SourceOptions,
) -> None:
    """Run on the aircraft: screen a source, and send the station what may hold animals."""
    from skycount.display import flight as flight_display
    from skycount.display import terminal
    from skycount.workflows.landing import Landing, locate
    from skycount_core.enrolment import parse_enrolment
    from skycount_core.errors import SkycountError
    from skycount_edge import agent
    from skycount_edge.screening import Screener
    from skycount_edge.sources import open_source

    enrolment = parse_enrolment(ground)
    location, usual_name = locate(source)
    options = agent.FlightOptions(name or usual_name, survey, location, link_kbps, max_outbox_mb=max_outbox_mb)
    model = Screener(screener, runtime, scale=scale, audit_share=audit_share, send_frames=send is Send.FRAMES)
    shots = open_source(source, source_options.for_band(model.info.band))
    described = f"{model.info.architecture} on {model.runtime}"
    terminal.note(f"Screening with {described}, for the station at {enrolment.address}")
    with flight_display.watching() as show, Landing(shots, show) as landing:
        progress = agent.fly(
            shots,
            model,
            enrolment,
            with_home(outbox),
            options,
            on_progress=landing.watch,
            on_event=flight_display.tell,
            stop=landing.stop,
        )
    flight_display.print_result(progress, shots, as_json, {"screener": ("Screener", described)})
    if shortfall := progress.held and progress.held.describe_shortfall(with_home(outbox)):
        if progress.held.is_short:
            raise SkycountError(shortfall)
        terminal.warn(shortfall)
    if not progress.finished:
        terminal.note("Stopped, and nothing is lost. Run this again to resume, or `skycount reconcile` on the card.")
        raise typer.Exit(130)
