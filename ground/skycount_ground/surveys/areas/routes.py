from typing import Annotated, Any

from fastapi import APIRouter, Depends, Query, Request
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel

from skycount_ground.base.accounts.roles import Operator, Viewer
from skycount_ground.base.rest.fields import Id, StationDep
from skycount_ground.base.rest.limits import FILE_BODY, allow_body
from skycount_ground.base.store.database import fetch
from skycount_ground.base.store.tables import Survey
from skycount_ground.surveys.areas.layers import MAX_GIS_BYTES
from skycount_ground.surveys.areas.reading import read_area
from skycount_ground.surveys.areas.service import load_area, set_area
from skycount_ground.surveys.areas.shapes import Area, collection

router = APIRouter(tags=["areas"])


class FeatureCollection(BaseModel):
    """GeoJSON. For a viewer, geometries that would give the place away are null."""

    type: str = "FeatureCollection"
    features: list[dict[str, Any]]

    @classmethod
    def of(cls, geojson: dict[str, Any], blurred: bool) -> "FeatureCollection":
        return cls(features=[{**one, "geometry": None} if blurred else one for one in geojson["features"]])


Choice = Annotated[str | None, Query(max_length=200)]


async def _area_in_body(request: Request, _: Operator, layer: Choice = None, name_field: Choice = None) -> Area:
    allow_body(request, MAX_GIS_BYTES)
    return await run_in_threadpool(read_area, await request.body(), layer, name_field)


AreaFile = Annotated[Area, Depends(_area_in_body)]


@router.get("/surveys/{survey_id}/area")
def get_area(station: StationDep, caller: Viewer, survey_id: Id) -> FeatureCollection:
    """The strata, each with `stratum` and `area_km2`, and the planned lines. Empty if the survey has no area."""
    with station.read() as session:
        area = load_area(session, fetch(session, Survey, survey_id).id)
    return FeatureCollection.of(area.to_geojson() if area else collection([]), caller.blurred)


@router.put("/surveys/{survey_id}/area", openapi_extra=FILE_BODY)
def put_area(station: StationDep, _: Operator, survey_id: Id, area: AreaFile) -> FeatureCollection:
    """The body is GeoJSON, KML, KMZ, a GeoPackage, a zipped shapefile or a mission.

    `layer` chooses among several, and `name_field` names the polygons. Those with one name are one stratum.
    """
    with station.write() as session:
        set_area(session, survey_id, area)
    station.changes.publish(survey_id, "survey")
    return FeatureCollection.of(area.to_geojson(), blurred=False)


@router.delete("/surveys/{survey_id}/area", status_code=204)
def delete_area(station: StationDep, _: Operator, survey_id: Id) -> None:
    with station.write() as session:
        set_area(session, survey_id, None)
    station.changes.publish(survey_id, "survey")
