"""The query parameters that narrow a list or a count of animals."""

import math
from typing import Annotated

from fastapi import Depends, Query
from sqlalchemy import ColumnElement

from skycount_ground.base.accounts.roles import Caller, ForbiddenError, Viewer
from skycount_ground.base.errors import StationError
from skycount_ground.base.rest.fields import Id, Name, StationDep, Time
from skycount_ground.base.store.database import fetch
from skycount_ground.base.store.tables import Animal, Survey
from skycount_ground.surveys.service import spellings


def _conditions(
    station: StationDep,
    survey_id: Id,
    caller: Viewer,
    species: Name | None = None,
    flight_id: Id | None = None,
    since: Annotated[Time | None, Query(description="Seen at or after; UTC unless it names a zone")] = None,
    until: Annotated[Time | None, Query(description="Seen before")] = None,
    bbox: Annotated[str | None, Query(max_length=200, description="west,south,east,north in degrees")] = None,
) -> list[ColumnElement[bool]]:
    conditions: list[ColumnElement[bool]] = []
    if species:
        with station.read() as session:
            known = spellings(session, fetch(session, Survey, survey_id))
        conditions.append(Animal.species == known.get(species.casefold(), species))
    if flight_id:
        conditions.append(Animal.flight_id == flight_id)
    if since:
        conditions.append(Animal.time >= since)
    if until:
        conditions.append(Animal.time < until)
    if bbox:
        west, south, east, north = parse_bbox(bbox, caller)
        across = Animal.lon.between(west, east) if west <= east else (Animal.lon >= west) | (Animal.lon <= east)
        conditions.append(across & Animal.lat.between(south, north))
    return conditions


def parse_bbox(bbox: str, caller: Caller) -> tuple[float, float, float, float]:
    """A box whose west lies east of its east crosses the antimeridian."""
    if caller.blurred:
        raise ForbiddenError("filtering by area would give positions away, so it needs the role operator")
    try:
        west, south, east, north = map(float, bbox.split(","))
    except ValueError:
        west = south = east = north = math.nan
    if not (-90 <= south <= north <= 90 and abs(west) <= 180 and abs(east) <= 180):
        raise StationError("bbox: give west,south,east,north in degrees, such as 8.1,53.5,8.2,53.6")
    return west, south, east, north


AnimalFilter = Annotated[list[ColumnElement[bool]], Depends(_conditions)]
