from datetime import datetime
from typing import Annotated

from fastapi import APIRouter
from pydantic import BeforeValidator, Field
from sqlalchemy import select

from skycount_ground.base.accounts.roles import Operator, Viewer
from skycount_ground.base.rest.fields import Body, Id, Name, StationDep, View
from skycount_ground.base.rest.paging import Page, PagingDep
from skycount_ground.base.store.database import fetch
from skycount_ground.base.store.tables import Survey, SurveyKind
from skycount_ground.surveys import service

router = APIRouter(tags=["surveys"])

SpeciesNames = Annotated[list[Name], Field(max_length=200, description="Empty means all that the verifier knows")]
ClassNames = Annotated[list[Name], Field(max_length=6, description="Such as adult and pup; an animal has one of them")]


class SurveyView(View):
    id: str
    name: str
    kind: SurveyKind
    species: list[str]
    classes: list[str]
    model_id: str | None
    has_terrain: Annotated[bool, BeforeValidator(bool)] = Field(validation_alias="terrain")
    created_at: datetime
    finalised_at: datetime | None


class NewSurvey(Body):
    name: Name
    kind: SurveyKind = SurveyKind.TOTAL
    species: SpeciesNames = Field(default_factory=list)
    classes: ClassNames = Field(default_factory=list)


class SurveyChange(Body):
    name: Name | None = None
    kind: SurveyKind | None = None
    species: SpeciesNames | None = None
    classes: ClassNames | None = None


@router.get("/surveys")
def list_surveys(station: StationDep, _: Viewer, paging: PagingDep) -> Page[SurveyView]:
    """The newest first."""
    with station.read() as session:
        rows, cursor = paging.rows(session, select(Survey), Survey.created_at, Survey.id, descending=True)
    return Page(items=list(map(SurveyView.model_validate, rows)), next_cursor=cursor)


@router.post("/surveys", status_code=201)
def create_survey(station: StationDep, _: Operator, body: NewSurvey) -> SurveyView:
    with station.write() as session:
        survey = service.create_survey(session, body.name, body.kind, body.species)
        survey.classes = service.class_names(body.classes)
    station.changes.publish(survey.id, "survey")
    return SurveyView.model_validate(survey)


@router.get("/surveys/{survey_id}")
def get_survey(station: StationDep, _: Viewer, survey_id: Id) -> SurveyView:
    with station.read() as session:
        return SurveyView.model_validate(fetch(session, Survey, survey_id))


@router.patch("/surveys/{survey_id}")
def change_survey(station: StationDep, _: Operator, survey_id: Id, body: SurveyChange) -> SurveyView:
    """What is left out stays as it is."""
    with station.write() as session:
        survey = service.edit_survey(session, survey_id)
        if body.kind not in (None, survey.kind):
            service.note_new_bounds(session, survey_id)
        survey.name, survey.kind = body.name or survey.name, body.kind or survey.kind
        if body.classes is not None:
            survey.classes = service.class_names(body.classes)
        if body.species is not None:
            service.set_species(session, survey_id, body.species)
    station.changes.publish(survey_id, "survey")
    return SurveyView.model_validate(survey)
