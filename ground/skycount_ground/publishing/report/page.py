"""Fills the report's template."""

from importlib.metadata import version
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from sqlalchemy import func, select

from skycount_ground.animals.counts.service import count_survey
from skycount_ground.base.store.tables import Flight, FrameRow, Model, Review, WindowSearch
from skycount_ground.estimates.population.figures import LABELS
from skycount_ground.estimates.population.service import counted_on_ground
from skycount_ground.estimates.statistics.wording import area_text, counted, interval_text, number_text
from skycount_ground.publishing.details.tables import LICENCES
from skycount_ground.publishing.report.map import draw_map
from skycount_ground.publishing.source import Source
from skycount_ground.surveys.blur import BLUR_DEG
from skycount_ground.surveys.frames.bands import searched_bands
from skycount_ground.surveys.sites.finding import site_of
from skycount_ground.surveys.sites.tables import FieldRecord

TEMPLATES = Environment(
    loader=PackageLoader("skycount_ground.publishing.report", "."), autoescape=True, undefined=StrictUndefined
)
TEMPLATES.filters |= {
    "number": number_text,
    "interval": interval_text,
    "area": area_text,
    "counted": counted,
    "percent": lambda share: (
        "-" if share is None else f"{share:.1%}" if 0 < share < 0.1 or 0.99 < share < 0.9995 else f"{share:.0%}"
    ),
    "signed": lambda change: f"{change:+,.1f}".replace("-", "\N{MINUS SIGN}") if abs(change) >= 0.05 else "0",
    "minute": lambda time: f"{time:%Y-%m-%d %H:%M}" if time else "-",
}


def write_report(source: Source, path: Path) -> None:
    """It holds no time of writing, so a finalised survey gives the same file each time."""
    session, survey, inventory = source.session, source.survey, source.inventory
    animals = counted_on_ground(session, survey.id, inventory)
    names = [] if source.blurred else [str(figures.species) for figures in source.listed]
    drawn = draw_map(
        inventory.ground, {name: inventory.position_m[animals.animals[animals.species == name]] for name in names}
    )
    people = {*session.scalars(select(Review.operator).where(Review.survey_id == survey.id).distinct())}
    people |= {*session.scalars(select(WindowSearch.operator).where(WindowSearch.survey_id == survey.id).distinct())}
    page = TEMPLATES.get_template("report.html").render(
        estimate=source.estimate,
        listed=source.listed,
        publication=source.publication,
        licence=LICENCES.get(source.publication.licence or "", [None])[0],
        scientific_names=source.scientific_names,
        site=site_of(session, survey.id),
        record=session.get(FieldRecord, survey.id),
        zone="UTC" if source.times_are_utc else "camera time",
        step_labels=LABELS,
        count=count_survey(session, survey.id),
        map=drawn,
        blurred=source.blurred,
        blur_deg=BLUR_DEG,
        place=_place(source) if drawn else None,
        is_mosaic=inventory.ground.frames.is_mosaic,
        flights=_flights(source),
        bands=list(searched_bands(session, survey.id)),
        verifier=session.get(Model, survey.model_id) if survey.model_id else None,
        operators=len(people),
        version=version("skycount"),
    )
    path.write_text(page, encoding="utf-8")


def _place(source: Source) -> str:
    ground = source.inventory.ground
    middle = ground.area.plane if ground.area else ground.frames.plane
    lat, lon = source.blur(middle.lat, middle.lon)
    if lat is None or lon is None:
        return ""
    digits = 2 if source.blurred else 5
    return f"{abs(lat):.{digits}f}° {'NS'[lat < 0]}, {abs(lon):.{digits}f}° {'EW'[lon < 0]}"


def _flights(source: Source) -> list[Any]:
    query = select(
        Flight.name,
        Flight.screener,
        func.min(FrameRow.time).label("start"),
        func.count(FrameRow.id).label("frames"),
        func.count(FrameRow.gap).label("gaps"),
        func.avg(FrameRow.height_m).label("height_m"),
        func.avg(FrameRow.cm_per_px).label("cm_per_px"),
        func.max(FrameRow.camera_name).label("camera"),
    )
    query = query.join(FrameRow, FrameRow.flight_id == Flight.id).where(Flight.survey_id == source.survey.id)
    return list(source.session.execute(query.group_by(Flight.id).order_by("start", Flight.id)))
