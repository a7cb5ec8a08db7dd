import typer

from skycount.options.common import AsJson
from skycount.options.link import AuditShare, Ground, SurveyName
from skycount.options.model import PicturesPath, RuntimeName, ScaleFactor, ScreenerName
from skycount.options.source import SourceOptions, with_source_options

app = typer.Typer()


@app.command()
@with_source_options()
def reconcile(
    path: PicturesPath,
    ground: Ground,
    survey: SurveyName = None,
    audit_share: AuditShare = 0.1,
    screener: ScreenerName = "gate",
    runtime: RuntimeName = None,
    scale: ScaleFactor = None,
    as_json: AsJson = False,
    *,
    source_options: SourceOptions,
) -> None:
    """After landing: compare the card with the station, fill its gaps and send what the radio did not."""
    from skycount.display import flight as flight_display
    from skycount.display import terminal
    from skycount.workflows.landing import locate
    from skycount_core.enrolment import parse_enrolment
    from skycount_edge import reconcile as card
    from skycount_edge.flight_options import FlightOptions
    from skycount_edge.screening import Screener
    from skycount_edge.sources import open_source

    enrolment = parse_enrolment(ground)
    location, name = locate(path)
    model = Screener(screener, runtime, scale=scale, audit_share=audit_share)
    shots = open_source(path, source_options.for_band(model.info.band))
    with flight_display.watching() as show:
        options = FlightOptions(name, survey, location)
        tally, progress = card.reconcile(shots, model, enrolment, options, on_progress=show, on_event=terminal.note)
    extra = {
        "complete": ("Already complete", tally.complete),
        "completed": ("Completed", tally.completed),
        "added": ("Added or filled", tally.added),
        "new_flights": ("New flights", tally.new_flights),
    }
    flight_display.print_result(progress, shots, as_json, extra)
