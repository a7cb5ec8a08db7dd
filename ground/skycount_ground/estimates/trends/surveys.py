"""Change between surveys of one area by one method."""

from datetime import datetime
from itertools import pairwise

import shapely
from pydantic import BaseModel, Field
from shapely.geometry.base import BaseGeometry
from sqlalchemy import select
from sqlalchemy.orm import Session

from skycount_ground.base.errors import ConflictError
from skycount_ground.base.store.tables import FrameRow, Survey, SurveyKind
from skycount_ground.estimates.population.results import Estimate, Figures
from skycount_ground.estimates.population.service import survey_estimate
from skycount_ground.estimates.statistics.intervals import Change, Interval, Quantity, change
from skycount_ground.geometry.effort.service import survey_ground
from skycount_ground.surveys.areas.service import load_area
from skycount_ground.surveys.areas.shapes import to_degrees, unwrapped

SAME_AREA_SHARE = 0.8  # of the ground that either survey is about, the share that both are about
NEAR_DEG = 0.01
DAYS_PER_YEAR = 365.25


class Point(BaseModel):
    survey_id: str
    name: str
    time: datetime | None
    provisional: bool
    in_sight: Interval
    population: Interval


class Comparison(BaseModel):
    before: Point
    after: Point
    of_population: bool = Field(description="False compares the animals in sight: availability is not given for both")
    change: Change | None
    note: str | None = Field(description="Why there is no change to give")


class Trend(BaseModel):
    species: str | None
    points: list[Point] = Field(description="In order of time")
    changes: list[Comparison] = Field(description="From each to the next")


def compare_surveys(session: Session, first: Survey, second: Survey, species: str | None) -> Comparison:
    if first.kind != second.kind:
        raise ConflictError("a total count and a sample are different methods, and cannot be compared")
    if (shared := _shared(_outline(session, first), _outline(session, second))) < SAME_AREA_SHARE:
        raise ConflictError(f"these surveys share only {shared:.0%} of their ground; give both the same area")
    estimates = sorted((survey_estimate(session, survey.id) for survey in (first, second)), key=_order)
    for estimate in estimates:
        if _figures(estimate, species) is None:
            raise ConflictError(f"the survey {estimate.name!r} does not count {species!r}")
    return _compare(estimates[0], estimates[1], species)


def survey_trend(
    session: Session, survey: Survey, species: str | None, since: datetime | None, until: datetime | None
) -> Trend:
    """Over all the station's surveys of this one's kind and area."""
    outline, estimates = _outline(session, survey), []
    for other in [survey, *_neighbours(session, survey, outline)]:
        if other is survey or _shared(outline, _outline(session, other)) >= SAME_AREA_SHARE:
            estimate = survey_estimate(session, other.id)
            time = estimate.effort.first_time
            in_span = not (since or until) or (time and (not since or time >= since) and (not until or time < until))
            if in_span and _figures(estimate, species):
                estimates.append(estimate)
    estimates.sort(key=_order)
    return Trend(
        species=species,
        points=[_point(estimate, species) for estimate in estimates],
        changes=[_compare(before, after, species) for before, after in pairwise(estimates)],
    )


def _neighbours(session: Session, survey: Survey, outline: BaseGeometry) -> list[Survey]:
    """Those of its kind flown at its latitudes, which spares reading all the station's surveys."""
    if outline.is_empty:
        return []
    _, south, _, north = outline.bounds
    near = select(FrameRow.id).where(
        FrameRow.survey_id == Survey.id, FrameRow.lat.between(south - NEAR_DEG, north + NEAR_DEG)
    )
    query = select(Survey).where(Survey.kind == survey.kind, Survey.id != survey.id, near.exists())
    return list(session.scalars(query.order_by(Survey.id)))


def _outline(session: Session, survey: Survey) -> BaseGeometry:
    """In degrees, the ground that its figures are for: a sample's area, or what a total count searched."""
    if survey.kind == SurveyKind.SAMPLE and (area := load_area(session, survey.id)):
        return shapely.union_all(list(area.strata.values()))
    ground = survey_ground(session, survey)
    return shapely.make_valid(to_degrees(ground.effort.searched, ground.frames.plane))


def _shared(first: BaseGeometry, second: BaseGeometry) -> float:
    if first.is_empty or second.is_empty:
        return 0.0
    second = shapely.transform(second, lambda lon_lat: unwrapped(lon_lat, first.centroid.x))
    return (first & second).area / (first | second).area if second.is_valid else 0.0


def _order(estimate: Estimate) -> float:
    return estimate.effort.first_time.timestamp() if estimate.effort.first_time else 0.0


def _figures(estimate: Estimate, species: str | None) -> Figures | None:
    if species is None:
        return estimate.total
    return next((one for one in estimate.species if str(one.species).casefold() == species.casefold()), None)


def _point(estimate: Estimate, species: str | None) -> Point:
    figures = _figures(estimate, species) or estimate.total
    return Point(
        survey_id=estimate.survey_id,
        name=estimate.name,
        time=estimate.effort.first_time,
        provisional=estimate.provisional,
        in_sight=figures.in_sight,
        population=figures.population,
    )


def _compare(first: Estimate, second: Estimate, species: str | None) -> Comparison:
    before, after = _point(first, species), _point(second, species)
    concerned = [
        [one for one in estimate.species if species is None or one is _figures(estimate, species)]
        for estimate in (first, second)
    ]
    names = [{one.species for one in figures} for figures in concerned]
    allowed_for = [{one.species for one in figures if one.availability} for figures in concerned]
    of_population = bool(allowed_for[0]) and allowed_for[0] == allowed_for[1]
    spans = [point.population if of_population else point.in_sight for point in (before, after)]
    years = (_order(second) - _order(first)) / 86_400 / DAYS_PER_YEAR
    found, note = None, None
    if names[0] != names[1]:
        note = "The surveys count different species. Compare one at a time."
    elif not (before.time and after.time and years):
        note = "The surveys have no dates that tell them apart."
    elif not (found := change(_quantity(spans[0]), _quantity(spans[1]), years)):
        note = "Both surveys need an estimate above zero, with an interval."
    return Comparison(before=before, after=after, of_population=of_population, change=found, note=note)


def _quantity(span: Interval) -> Quantity:
    return Quantity(span.estimate, None if span.se is None else span.se**2, span.df or float("inf"))
