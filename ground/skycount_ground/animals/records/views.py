"""Animals and reviews as REST gives them."""

from datetime import datetime

from pydantic import Field

from skycount_ground.base.rest.fields import View
from skycount_ground.base.store.tables import Animal, Exclusion, Status, Verdict
from skycount_ground.surveys.blur import Blur


class AnimalView(View):
    id: str
    survey_id: str
    species: str
    counted: bool
    excluded: Exclusion | None = Field(description="Not counted, since it is of a repeat visit or outside the area")
    status: Status
    score: float = Field(description="The machine's belief, from the agreement between views")
    machine_species: str
    machine_counted: bool
    lat: float | None
    lon: float | None
    time: datetime | None
    length_m: float | None
    views: int
    sighting_id: str = Field(description="The view that its crop shows")
    frame_id: str
    flight_id: str

    @classmethod
    def of(cls, animal: Animal, blur: Blur) -> "AnimalView":
        view = cls.model_validate(animal)
        view.lat, view.lon = blur(view.lat, view.lon)
        return view


class ReviewView(View):
    id: str
    verdict: Verdict
    sighting_id: str
    species: str | None
    class_name: str | None
    undoes_id: str | None
    blind: bool
    seen: bool
    operator: str
    created_at: datetime
