from fastapi import APIRouter, Request

from skycount_ground.animals.maps.service import SurveyMap, blurred_map, exact_map
from skycount_ground.base.accounts.roles import Viewer
from skycount_ground.base.rest.fields import Id, StationDep
from skycount_ground.base.store.database import fetch
from skycount_ground.base.store.tables import Survey
from skycount_ground.surveys.filters import AnimalFilter, parse_bbox

router = APIRouter(tags=["animals"])


@router.get("/surveys/{survey_id}/map")
def get_map(
    station: StationDep, caller: Viewer, request: Request, survey_id: Id, conditions: AnimalFilter
) -> SurveyMap:
    """What to draw. `bbox` narrows the frames and the animals; the other filters narrow the animals alone."""
    with station.read() as session:
        fetch(session, Survey, survey_id)
        if caller.blurred:
            return blurred_map(session, survey_id, conditions)
        bbox = request.query_params.get("bbox")
        return exact_map(session, survey_id, conditions, parse_bbox(bbox, caller) if bbox else None)
