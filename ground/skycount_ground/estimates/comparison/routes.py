from typing import Annotated

from fastapi import APIRouter, Query

from skycount_ground.base.accounts.roles import Operator, Viewer
from skycount_ground.base.rest.fields import Body, Id, StationDep
from skycount_ground.estimates.comparison.views import PersonComparison

router = APIRouter(tags=["imports"])


class PointVerdict(Body):
    rejected: bool


@router.get("/surveys/{survey_id}/comparison")
def get_comparison(
    station: StationDep,
    _: Viewer,
    survey_id: Id,
    import_id: Annotated[Id | None, Query(description="Of a person's points. The default is the latest")] = None,
    limit: Annotated[int, Query(ge=0, le=10_000, description="Of each one's lone finds")] = 200,
) -> PersonComparison:
    """A person's count against the machine's. It holds pixels, and no positions."""
    from skycount_ground.estimates.comparison.service import compare

    return compare(station, survey_id, import_id, limit)


@router.put("/surveys/{survey_id}/comparison/{import_id}/points/{point_id}", status_code=204)
def judge_point(
    station: StationDep, _: Operator, survey_id: Id, import_id: Id, point_id: Id, body: PointVerdict
) -> None:
    """Reject a person's point that shows no animal. To confirm one, add it to its frame's sightings."""
    from skycount_ground.estimates.comparison.service import reject_point

    with station.write() as session:
        reject_point(session, survey_id, import_id, point_id, body.rejected)
    station.changes.publish(survey_id, "reviews")
