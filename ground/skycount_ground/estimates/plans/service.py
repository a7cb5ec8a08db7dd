"""A plan for a survey that the station holds."""

from pydantic import BaseModel, Field

from skycount_core.model_file import read_model
from skycount_ground.base.errors import ConflictError, StationError
from skycount_ground.base.rest.fields import Name
from skycount_ground.base.station import Station
from skycount_ground.base.store.database import fetch
from skycount_ground.base.store.tables import Survey, SurveyKind
from skycount_ground.detection.verification.models import open_model
from skycount_ground.estimates.plans.aircraft import find_aircraft
from skycount_ground.estimates.plans.design import SPEED_M_PER_S, Plan, Request, design_survey
from skycount_ground.estimates.plans.missions import BATTERY_MINUTES, Flying, Mission, plan_missions
from skycount_ground.estimates.plans.resolution import WIDTH_PX, coarsest_cm_per_px, preset_camera
from skycount_ground.estimates.plans.summary import HERD
from skycount_ground.geometry.terrain.elevations import read_terrain
from skycount_ground.surveys.areas.service import load_area

SAMPLE_PERCENT = 20.0


class PlanChoices(BaseModel):
    aircraft: Name = "mavic-3e"
    camera: Name | None = Field(None, description="A preset; the aircraft's own if left out")
    width_px: int = Field(WIDTH_PX, ge=100, le=20_000, description="The longer side of its stills")
    sample_percent: float = Field(SAMPLE_PERCENT, ge=1, le=100, description="Of each stratum, in a sample survey")
    length_m: float | None = Field(None, ge=0.02, le=50, description="Of the animals, if the model does not know them")
    height_m: float | None = Field(None, ge=1, le=5000)
    heading_deg: float | None = Field(None, ge=-360, le=360)
    speed_m_s: float = Field(SPEED_M_PER_S, ge=0.5, le=100)
    battery_minutes: float = Field(BATTERY_MINUTES, ge=3, le=600)
    take_off_lat: float | None = Field(None, ge=-90, le=90)
    take_off_lon: float | None = Field(None, ge=-180, le=180)
    animals: float | None = Field(None, ge=1, le=1e9, description="A guess at the population")
    herd: float = Field(HERD, ge=1, le=1e6, description="A guess at the mean size of a group")


def plan_for_survey(station: Station, survey_id: str, choices: PlanChoices) -> tuple[Plan, Flying, list[Mission]]:
    """A sample's random start is the survey's own, so asking again draws no other."""
    with station.read() as session:
        survey, area = fetch(session, Survey, survey_id), load_area(session, survey_id)
    if area is None:
        raise ConflictError("the survey has no area to plan for; draw or upload one first")
    aircraft = find_aircraft(choices.aircraft, None, None)
    if not (camera := choices.camera or aircraft.camera):
        raise StationError(f"choose the camera that {aircraft.label} carries")
    lat, lon = choices.take_off_lat, choices.take_off_lon
    if (lat is None) != (lon is None):
        raise StationError("a take-off point needs both a latitude and a longitude")
    info = (open_model(station, survey.model_id) if survey.model_id else read_model(station.settings.model)).info
    request = Request(
        camera=preset_camera(camera, choices.width_px),
        coarsest_cm_per_px=coarsest_cm_per_px(info, survey.species, choices.length_m),
        coverage=choices.sample_percent / 100 if survey.kind == SurveyKind.SAMPLE else None,
        height_m=choices.height_m,
        heading_deg=choices.heading_deg,
        speed_m_s=choices.speed_m_s,
        seed=int(survey.id, 16) % 10**9,
    )
    terrain = read_terrain(station.pictures.get(survey.terrain)) if survey.terrain else None
    flying = Flying(aircraft, choices.battery_minutes, None if lat is None or lon is None else (lat, lon), terrain)
    plan = design_survey(area, request)
    return plan, flying, plan_missions(plan, flying)
