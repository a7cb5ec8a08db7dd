from typing import Annotated

from fastapi import APIRouter, Request
from pydantic import Field
from starlette.concurrency import run_in_threadpool

from skycount_ground.base.accounts.roles import Operator
from skycount_ground.base.rest.fields import Body, Id, StationDep, View
from skycount_ground.base.rest.limits import FILE_BODY, allow_body
from skycount_ground.geometry.terrain import service as heights
from skycount_ground.geometry.terrain.elevations import Unit

router = APIRouter(tags=["terrain"])


MAX_TERRAIN_BYTES = 256 << 20


class Position(Body):
    lat: Annotated[float, Field(ge=-90, le=90)]
    lon: Annotated[float, Field(ge=-180, le=180)]


class TerrainView(View):
    frames: int = Field(description="The survey's frames that have a position")
    frames_covered: int = Field(description="Those with an elevation under them; the rest keep their tagged height")


@router.put("/surveys/{survey_id}/terrain", openapi_extra=FILE_BODY)
async def put_terrain(
    survey_id: Id, request: Request, station: StationDep, _: Operator, unit: Unit | None = None
) -> TerrainView:
    """The body is a GeoTIFF of elevations. Give their `unit` if the file names none."""
    allow_body(request, MAX_TERRAIN_BYTES)
    frames, covered = await run_in_threadpool(heights.set_terrain, station, survey_id, await request.body(), unit)
    return TerrainView(frames=frames, frames_covered=covered)


@router.delete("/surveys/{survey_id}/terrain", status_code=204)
def delete_terrain(survey_id: Id, station: StationDep, _: Operator) -> None:
    heights.remove_terrain(station, survey_id)


@router.put("/flights/{flight_id}/take-off", status_code=204)
def put_take_off(flight_id: Id, body: Position, station: StationDep, _: Operator) -> None:
    """Where the flight's heights are measured from. Until this is given, it is the ground under its first frame."""
    heights.set_take_off(station, flight_id, body.lat, body.lon)
