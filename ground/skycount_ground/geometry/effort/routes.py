from typing import Annotated

from fastapi import APIRouter, Depends, Query

from skycount_ground.base.accounts.roles import Operator, Viewer
from skycount_ground.base.rest.fields import Id, StationDep, Time
from skycount_ground.base.store.database import fetch
from skycount_ground.base.store.tables import Survey
from skycount_ground.geometry.effort.service import Narrowing, survey_ground
from skycount_ground.geometry.effort.summary import EffortSummary, effort_geojson, summarise_effort
from skycount_ground.surveys.areas.routes import FeatureCollection
from skycount_ground.surveys.filters import parse_bbox

router = APIRouter(tags=["effort"])


async def _narrowing(
    caller: Viewer,
    since: Annotated[
        Time | None, Query(description="Only frames taken at or after; UTC unless it names a zone")
    ] = None,
    until: Annotated[Time | None, Query(description="Only frames taken before")] = None,
    bbox: Annotated[str | None, Query(max_length=200, description="Only ground in west,south,east,north")] = None,
) -> Narrowing:
    return Narrowing(since, until, parse_bbox(bbox, caller) if bbox else None)


NarrowingDep = Annotated[Narrowing, Depends(_narrowing)]


@router.get("/surveys/{survey_id}/effort")
def get_effort(station: StationDep, _: Viewer, survey_id: Id, narrowing: NarrowingDep) -> EffortSummary:
    """Searched ground, transects, coverage and gaps. It is current during a flight."""
    with station.read() as session:
        return summarise_effort(survey_ground(session, fetch(session, Survey, survey_id), narrowing))


@router.get("/surveys/{survey_id}/coverage")
def get_coverage(station: StationDep, _: Operator, survey_id: Id, narrowing: NarrowingDep) -> FeatureCollection:
    """The same as a map. Each feature's `kind` is `searched`, `gap`, or `unflown` for a planned line."""
    with station.read() as session:
        ground = survey_ground(session, fetch(session, Survey, survey_id), narrowing)
    return FeatureCollection.of(effort_geojson(ground), blurred=False)
