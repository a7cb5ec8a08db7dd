from fastapi import APIRouter
from pydantic import BaseModel, Field

from skycount_ground.animals.classes.service import animal_classes
from skycount_ground.animals.classes.tallies import ClassCount, count_classes
from skycount_ground.animals.records.service import find_animal
from skycount_ground.base.accounts.roles import Viewer
from skycount_ground.base.rest.fields import Id, StationDep
from skycount_ground.base.store.database import fetch
from skycount_ground.base.store.tables import Survey
from skycount_ground.surveys.filters import AnimalFilter

router = APIRouter(tags=["counts"])


class AnimalClass(BaseModel):
    class_name: str | None
    class_given: bool | None = Field(description="By a person; otherwise learning proposes it")


@router.get("/surveys/{survey_id}/counts/classes")
def get_class_counts(station: StationDep, _: Viewer, survey_id: Id, conditions: AnimalFilter) -> dict[str, ClassCount]:
    """By species. It is empty for a survey without classes."""
    with station.read() as session:
        return count_classes(session, fetch(session, Survey, survey_id), conditions)


@router.get("/animals/{animal_id}/class")
def get_animal_class(station: StationDep, _: Viewer, animal_id: Id) -> AnimalClass:
    with station.read() as session:
        animal = find_animal(session, animal_id)
        ((name, given),) = animal_classes(session, fetch(session, Survey, animal.survey_id), [animal.id])
    return AnimalClass(class_name=name, class_given=given)
