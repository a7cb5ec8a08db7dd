from typing import Annotated

import numpy as np
from fastapi import APIRouter, Query

from skycount_ground.animals.maps.density import blurred_density_grid, density_grid
from skycount_ground.animals.maps.service import counted_positions_m
from skycount_ground.animals.records.inventory import survey_inventory
from skycount_ground.base.accounts.roles import Admin, Operator, Viewer
from skycount_ground.base.errors import NotFoundError
from skycount_ground.base.rest.fields import Id, Name, StationDep
from skycount_ground.base.store.database import fetch
from skycount_ground.base.store.tables import Survey
from skycount_ground.estimates.population import service
from skycount_ground.estimates.population.results import Availability, Estimate
from skycount_ground.geometry.effort.routes import NarrowingDep
from skycount_ground.geometry.effort.service import WHOLE_SURVEY, survey_ground
from skycount_ground.surveys.areas.routes import FeatureCollection
from skycount_ground.surveys.blur import survey_blur
from skycount_ground.surveys.service import asks_about, model_species

router = APIRouter(tags=["estimates"])


@router.get("/surveys/{survey_id}/estimate")
def get_estimate(
    station: StationDep, _: Viewer, survey_id: Id, narrowing: NarrowingDep, species: Name | None = None
) -> Estimate:
    """For each species and in total, by stratum, with each step from the machine's count.

    With `species`, `total` is that species' too.
    """
    with station.read() as session:
        estimate = service.survey_estimate(session, survey_id, narrowing)
    if species:
        estimate.species = [one for one in estimate.species if str(one.species).casefold() == species.casefold()]
        if not estimate.species:
            raise NotFoundError(f"this survey does not count {species!r}")
        estimate.total = estimate.species[0]
    return estimate


@router.get("/surveys/{survey_id}/density")
def get_density(
    station: StationDep,
    caller: Viewer,
    survey_id: Id,
    narrowing: NarrowingDep,
    species: Name | None = None,
    cell_m: Annotated[
        float | None, Query(ge=1, le=100_000, description="A cell's side; viewers get one cell for the whole survey")
    ] = None,
) -> FeatureCollection:
    """Squares of searched ground, each with `count`, `searched_km2` and `density_per_km2`, not corrected."""
    with station.read() as session:
        survey = fetch(session, Survey, survey_id)
        ground, blur = survey_ground(session, survey, narrowing), survey_blur(session, survey_id, caller.blurred)
        if narrowing == WHOLE_SURVEY:  # the count holds just these animals, so no sighting need be read
            points_m = counted_positions_m(session, survey, ground, species)
        else:
            inventory = survey_inventory(session, survey, ground)
            counted = service.counted_on_ground(session, survey_id, inventory)
            wanted = [name.casefold() == species.casefold() for name in counted.species] if species else slice(None)
            points_m = inventory.position_m[counted.animals[wanted]]
    points_m = points_m[np.isfinite(points_m[:, 0])]
    grid = (
        blurred_density_grid(ground, len(points_m), blur) if caller.blurred else density_grid(ground, points_m, cell_m)
    )
    return FeatureCollection.of(grid, blurred=False)


@router.put("/surveys/{survey_id}/availability/{species}", status_code=204)
def put_availability(station: StationDep, _: Operator, survey_id: Id, species: Name, body: Availability) -> None:
    """The share of this species that was in sight, which pictures cannot tell."""
    with station.write() as session:
        survey = fetch(session, Survey, survey_id)
        known = {*survey.species, *model_species(session, survey), *service.species_seen(session, survey_id)}
        if known and not (species.casefold() in map(str.casefold, known) and asks_about(survey, species)):
            raise NotFoundError(f"this survey does not count {species!r}")
        service.set_availability(session, survey_id, species, body)
    station.changes.publish(survey_id, "survey")


@router.delete("/surveys/{survey_id}/availability/{species}", status_code=204)
def delete_availability(station: StationDep, _: Operator, survey_id: Id, species: Name) -> None:
    with station.write() as session:
        service.set_availability(session, survey_id, species, None)
    station.changes.publish(survey_id, "survey")


@router.put("/surveys/{survey_id}/final")
def finalise_survey(station: StationDep, _: Operator, survey_id: Id) -> Estimate:
    """Freeze the survey: it takes no more frames or reviews, and gives these figures from now on."""
    with station.read() as session:
        service.survey_estimate(session, survey_id)  # does the slow reading before the writers have to wait
    with station.write() as session:
        estimate = service.finalise(session, survey_id)
    station.changes.publish(survey_id, "survey")
    return estimate


@router.delete("/surveys/{survey_id}/final", status_code=204)
def reopen_survey(station: StationDep, _: Admin, survey_id: Id) -> None:
    """Discard the frozen figures, and allow changes again."""
    with station.write() as session:
        service.reopen(session, survey_id)
    station.changes.publish(survey_id, "survey")
