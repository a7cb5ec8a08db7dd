"""Change between two surveys, on the ground and the species that they share."""

import math
from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from itertools import pairwise

from pydantic import BaseModel, Field
from shapely.geometry.base import BaseGeometry
from sqlalchemy import ColumnElement, select
from sqlalchemy.orm import Session

from skycount_ground.base.cache import cache_of
from skycount_ground.base.errors import ConflictError
from skycount_ground.base.store.tables import FrameRow, Survey
from skycount_ground.estimates.population.results import Estimate, Figures
from skycount_ground.estimates.population.service import survey_estimate
from skycount_ground.estimates.statistics.intervals import Change, Interval, Quantity, add, change, interval
from skycount_ground.estimates.statistics.wording import counted
from skycount_ground.estimates.trends.ground import shared_ground, survey_outline
from skycount_ground.estimates.trends.versions import survey_versions
from skycount_ground.geometry.effort.service import Narrowing
from skycount_ground.surveys.sites.finding import site_of
from skycount_ground.surveys.sites.tables import FieldRecord

LEAST_SHARED = 0.5  # of the ground that either survey is about, the share that both must be about
ALL_SHARED = 0.99999
NEAR_DEG = 0.01
DAYS_PER_YEAR = 365.25
ONE_SEASON_DAYS = 180
SURVEYS_KEPT = 200


class Point(BaseModel):
    survey_id: str
    name: str
    time: datetime | None
    provisional: bool
    area_km2: float = Field(description="The ground that its figures are for")
    in_sight: Interval
    population: Interval


class Comparison(BaseModel):
    before: Point = Field(description="On the shared ground, of the shared species")
    after: Point
    shared_ground: float = Field(description="Of the ground that either is about, the share that both are about")
    species: list[str] = Field(description="Those that are compared")
    species_left_out: list[str] = Field(description="Those that only one of them counts")
    of_population: bool = Field(description="False compares the animals in sight: availability is not given for both")
    change: Change | None = Field(description="Its interval holds the counting errors, but no day-to-day variation")
    note: str | None = Field(description="Why there is no change to give")


class LeftOut(BaseModel):
    survey_id: str
    name: str
    reason: str


class Trend(BaseModel):
    species: str | None
    points: list[Point] = Field(description="In order of time, each on all its own ground")
    changes: list[Comparison] = Field(description="From each to the next")
    left_out: list[LeftOut] = Field(description="Surveys of this place that cannot be compared with this one")


@dataclass(frozen=True)
class _Side:
    survey: Survey
    version: str
    outline: BaseGeometry
    estimate: Estimate

    @property
    def order(self) -> float:
        return time.timestamp() if (time := self.estimate.effort.first_time) else 0.0

    def species(self, wanted: str | None) -> set[str]:
        names = {str(one.species).casefold() for one in self.estimate.species}
        return names & {wanted.casefold()} if wanted else names


def compare_surveys(session: Session, first: Survey, second: Survey, species: str | None) -> Comparison:
    sides = _side(session, first), _side(session, second)
    if reason := _unlike(*sides, species):
        raise ConflictError(reason)
    before, after = sorted(sides, key=lambda side: side.order)
    return _compare(session, before, after, species)


def survey_trend(
    session: Session, survey: Survey, species: str | None, since: datetime | None, until: datetime | None
) -> Trend:
    """Over all the station's surveys of this one's site or ground."""
    own, sides, left_out = _side(session, survey), [], []
    site = site_of(session, survey.id)
    of_site = set(session.scalars(select(FieldRecord.survey_id).filter_by(site_id=site.id))) if site else set()
    for side in [own, *(_side(session, other) for other in _neighbours(session, own, of_site))]:
        time = side.estimate.effort.first_time
        if (since or until) and not (time and (not since or time >= since) and (not until or time < until)):
            continue
        if side is own:
            sides += [own] if species is None or own.species(species) else []
        elif not (reason := _unlike(own, side, species)):
            sides.append(side)
        elif side.survey.id in of_site or shared_ground(own.outline, side.outline)[1]:
            left_out.append(LeftOut(survey_id=side.survey.id, name=side.survey.name, reason=reason))
    sides.sort(key=lambda side: side.order)
    return Trend(
        species=species,
        points=[_point(side.estimate, side.species(species)) for side in sides],
        changes=[_compare(session, before, after, species) for before, after in pairwise(sides)],
        left_out=left_out,
    )


def _side(session: Session, survey: Survey) -> _Side:
    version = survey_versions(session, Survey.id == survey.id)[survey.id]

    def read() -> tuple[BaseGeometry, Estimate]:
        return survey_outline(session, survey), survey_estimate(session, survey.id)

    return _Side(survey, version, *cache_of(session).get("side", survey.id, (version, survey.name), read, SURVEYS_KEPT))


def _neighbours(session: Session, own: _Side, of_site: Collection[str]) -> list[Survey]:
    """Those of its site, and those flown about its ground, which spares reading all the station's surveys."""
    near: ColumnElement[bool] = Survey.id.in_(of_site)
    if not own.outline.is_empty:
        west, south, east, north = own.outline.bounds
        flown = select(FrameRow.id).where(
            FrameRow.survey_id == Survey.id, FrameRow.lat.between(south - NEAR_DEG, north + NEAR_DEG)
        )
        if west > -179 and east < 179:
            flown = flown.where(FrameRow.lon.between(west - NEAR_DEG, east + NEAR_DEG))
        near |= flown.exists()
    return list(session.scalars(select(Survey).where(Survey.id != own.survey.id, near).order_by(Survey.id)))


def _unlike(first: _Side, second: _Side, species: str | None) -> str | None:
    if first.survey.kind != second.survey.kind:
        return "a total count and a sample are different methods, and cannot be compared"
    if (share := shared_ground(first.outline, second.outline)[1]) < LEAST_SHARED:
        return f"these surveys share only {math.floor(100 * share)}% of their ground; give both the same area"
    for side in (first, second):
        if species and not side.species(species):
            return f"the survey {side.survey.name!r} does not count {species!r}"
    return None if first.species(species) & second.species(species) else "these surveys count different species"


def _compare(session: Session, first: _Side, second: _Side, species: str | None) -> Comparison:
    names = first.species(species) & second.species(species)
    both, share = shared_ground(first.outline, second.outline)

    def on_shared_ground() -> list[Estimate]:
        return [survey_estimate(session, side.survey.id, Narrowing(within=both)) for side in (first, second)]

    estimates = [first.estimate, second.estimate]
    if 0 < share < ALL_SHARED:
        key, version = (first.survey.id, second.survey.id), [(one.version, one.survey.name) for one in (first, second)]
        estimates = cache_of(session).get("shared", key, version, on_shared_ground, SURVEYS_KEPT)
    before, after = (_point(estimate, names) for estimate in estimates)
    allowed_for = [{one.species for one in _figures(estimate, names) if one.availability} for estimate in estimates]
    of_population = bool(allowed_for[0]) and allowed_for[0] == allowed_for[1]
    quantities = [_quantity(point.population if of_population else point.in_sight) for point in (before, after)]
    days, found, note = (second.order - first.order) / 86_400, None, None
    if unlike := _unlike(first, second, species):
        note = unlike
    elif not (before.time and after.time):
        note = "The surveys have no dates that tell them apart."
    elif days < ONE_SEASON_DAYS:
        note = f"Visits {counted(round(days), 'day')} apart are replicates of one season, and show no trend."
    elif not (found := change(quantities[0], quantities[1], days / DAYS_PER_YEAR)):
        note = "Both surveys need an estimate above zero, with an interval."
    return Comparison(
        before=before,
        after=after,
        shared_ground=share,
        species=sorted(names),
        species_left_out=sorted(first.species(species) ^ second.species(species)),
        of_population=of_population,
        change=found,
        note=note,
    )


def _figures(estimate: Estimate, names: set[str]) -> list[Figures]:
    return [one for one in estimate.species if str(one.species).casefold() in names]


def _point(estimate: Estimate, names: set[str]) -> Point:
    parts, effort = _figures(estimate, names), estimate.effort
    parts = [estimate.total] if len(parts) == len(estimate.species) else parts
    parts = [one for one in parts if not one.none_found] or parts

    def summed(spans: list[Interval]) -> Interval:
        return spans[0] if len(spans) == 1 else interval(add(map(_quantity, spans)))

    return Point(
        survey_id=estimate.survey_id,
        name=estimate.name,
        time=effort.first_time,
        provisional=estimate.provisional,
        area_km2=effort.area_km2 if effort.sampled else effort.searched_km2,
        in_sight=summed([one.in_sight for one in parts]),
        population=summed([one.population for one in parts]),
    )


def _quantity(span: Interval) -> Quantity:
    return Quantity(span.estimate, None if span.se is None else span.se**2, span.df or math.inf)
