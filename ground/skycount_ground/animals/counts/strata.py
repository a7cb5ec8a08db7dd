"""A survey's count, stratum by stratum."""

from collections import Counter

import numpy as np
from sqlalchemy import select
from sqlalchemy.orm import Session

from skycount_ground.base.store.columns import read_columns
from skycount_ground.base.store.tables import Animal, Survey
from skycount_ground.geometry.effort.searched import OUTSIDE
from skycount_ground.geometry.effort.service import survey_ground
from skycount_ground.surveys.areas.shapes import AreaError
from skycount_ground.surveys.areas.tables import SurveyArea
from skycount_ground.surveys.service import counted_species


def count_strata(session: Session, survey: Survey) -> tuple[dict[str, dict[str, int]], list[str]]:
    """Each stratum's number of each species, and what that rests on in words. Empty without an area."""
    if session.get(SurveyArea, survey.id) is None:
        return {}, []
    try:
        ground = survey_ground(session, survey)
    except AreaError as error:
        return {}, [str(error)]
    effort = ground.effort
    query = select(Animal.id, Animal.species, Animal.lat, Animal.lon)
    _, species, *lat_lon = read_columns(
        session, query.where(Animal.survey_id == survey.id, Animal.counted), "S", "U", float, float
    )
    transects = effort.locate(ground.frames.plane.to_metres(np.column_stack(lat_lon)))
    found = Counter(
        (effort.transects[transect].stratum, name)
        for transect, name in zip(transects.tolist(), species.tolist(), strict=True)
        if transect != OUTSIDE
    )
    names = sorted({*counted_species(session, survey), *species.tolist()})
    counts = {stratum: {name: found[n, name] for name in names} for n, stratum in enumerate(effort.strata)}
    shares = {
        stratum: sum(transect.ground.area for transect in effort.of_stratum(n)) / outline.area
        for n, (stratum, outline) in enumerate(effort.strata.items())
        if outline.area
    }
    partly = [f"{share:.0%} of {stratum}" for stratum, share in shares.items() if round(share, 2) < 1]
    caveats = [f"searched only {', '.join(partly[:5])}" + ", and more in part" * (len(partly) > 5)] if partly else []
    if unplaced := int(np.isnan(lat_lon[0]).sum()):
        caveats.append(f"{unplaced:,} of the counted animals in no stratum, for lack of a position")
    return counts, caveats
