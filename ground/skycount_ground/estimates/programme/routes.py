from typing import Annotated

from fastapi import APIRouter, Depends, Query

from skycount_ground.base.accounts.roles import Viewer
from skycount_ground.base.rest.fields import Name, StationDep
from skycount_ground.estimates.programme.service import Choice, Programme, read_programme
from skycount_ground.estimates.statistics.seasons import Summary

router = APIRouter(tags=["programme"])


def _choice(
    species: Annotated[
        Name | None, Query(description="Or a class, as in 'seal (pup)'. The default is the commonest")
    ] = None,
    summary: Annotated[Summary, Query(description="Of the visits to a site in one season")] = "mean",
    first_month: Annotated[int | None, Query(ge=1, le=12, description="Of a season. Found from the dates")] = None,
    months: Annotated[int, Query(ge=1, le=12, description="Of a season. Visits outside it are passed over")] = 12,
) -> Choice:
    return Choice(species, summary, first_month, months)


ChoiceDep = Annotated[Choice, Depends(_choice)]


@router.get("/programme")
def get_programme(station: StationDep, caller: Viewer, choice: ChoiceDep) -> Programme:
    """One species' table of sites by years, from all surveys and past totals, with its totals and trends."""
    return read_programme(station, choice, caller.blurred)
