import io
import zipfile
from typing import Annotated

from fastapi import APIRouter, Query, Response
from pydantic import BaseModel, Field

from skycount_core.presets import PRESETS
from skycount_ground.base.accounts.roles import Operator, Viewer
from skycount_ground.base.rest.fields import Id, StationDep
from skycount_ground.estimates.plans.aircraft import AIRCRAFT
from skycount_ground.estimates.plans.files import mission_files
from skycount_ground.estimates.plans.service import PlanChoices, plan_for_survey
from skycount_ground.estimates.plans.summary import PlanSummary, summarise_plan
from skycount_ground.surveys.areas.routes import FeatureCollection

router = APIRouter(tags=["plans"])

Choices = Annotated[PlanChoices, Query()]


class AircraftView(BaseModel):
    name: str
    label: str
    camera: str | None = Field(description="The preset that it usually carries")


class Equipment(BaseModel):
    aircraft: list[AircraftView]
    cameras: list[str]


class PlanView(BaseModel):
    summary: PlanSummary
    area: FeatureCollection = Field(description="The strata and the lines. Put it as the survey's area to adopt them")
    routes: list[list[tuple[float, float]]] = Field(description="Each mission's waypoints, as [lat, lon]")


@router.get("/equipment")
def list_equipment(_: Viewer) -> Equipment:
    """What a plan can be made for."""
    aircraft = [AircraftView(name=name, label=one.label, camera=one.camera) for name, one in AIRCRAFT.items()]
    return Equipment(aircraft=aircraft, cameras=list(PRESETS))


@router.get("/surveys/{survey_id}/plan")
def get_plan(station: StationDep, _: Operator, survey_id: Id, choices: Choices) -> PlanView:
    """Lines over the survey's area, following its terrain if it has one. Nothing is stored."""
    plan, flying, missions = plan_for_survey(station, survey_id, choices)
    return PlanView(
        summary=summarise_plan(plan, flying, missions, choices.animals, choices.herd),
        area=FeatureCollection.of(plan.area.to_geojson(), blurred=False),
        routes=[mission.lat_lon.tolist() for mission in missions],
    )


@router.get(
    "/surveys/{survey_id}/plan/missions", response_class=Response, responses={200: {"content": {"application/zip": {}}}}
)
def get_missions(station: StationDep, _: Operator, survey_id: Id, choices: Choices) -> Response:
    """The same plan's mission files, zipped."""
    plan, flying, missions = plan_for_survey(station, survey_id, choices)
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for ending, content in mission_files(plan, flying.aircraft, missions, "Mission").items():
            archive.writestr(f"mission{ending}", content)
    headers = {"Content-Disposition": 'attachment; filename="missions.zip"', "Cache-Control": "no-store"}
    return Response(file.getvalue(), headers=headers, media_type="application/zip")
