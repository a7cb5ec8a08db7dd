"""The tables from which a survey's estimate can be recomputed, or made another way."""

from collections.abc import Iterable, Iterator

import numpy as np
import shapely
from sqlalchemy import select

from skycount_ground.base.indices import NONE
from skycount_ground.base.store.tables import WindowRow, WindowSearch
from skycount_ground.estimates.population.service import counted_on_ground
from skycount_ground.estimates.sampling.review_sample import read_sample
from skycount_ground.estimates.statistics.difference import worths
from skycount_ground.estimates.statistics.jolly import WHOLE
from skycount_ground.publishing.source import Source
from skycount_ground.surveys.areas.shapes import M2_PER_KM2

DICTIONARY = {
    "strata": {
        "stratum": "One row for each",
        "area_km2": "Its area, square kilometres",
        "searched_km2": "The ground that was searched in it",
        "expansion": "The animals that one on its searched ground stands for: 1 in a total count",
    },
    "availability": {
        "species": "One row for each whose availability was given",
        "share": "Of the population, the share that was in sight",
        "se": "Its standard error",
        "source": "Where it comes from",
    },
    "windows": {
        "window_id": "One row for each that the aircraft listed. It is the subject_id of a drawn window",
        "frame_id": "The frame that it is part of",
        "kind": "candidate or audit",
        "x1": "Its left edge, in pixels of the upright frame",
        "y1": "Its top edge",
        "x2": "Its right edge",
        "y2": "Its bottom edge",
        "probability": "The chance that the aircraft chose it",
        "state": "verified, spare (an audit kept for people), unsent, queued or set_aside",
    },
    "searches": {
        "window_id": "One row for each time that a person searched a window",
        "operator": "Who",
        "time": "When, UTC",
        "undone": "When it was taken back; empty if it stands",
    },
    "findings": {
        "species": "Each has its own rows. The corrected count on the searched ground is the sum of "
        "share / p_sent * (machine + predicted + used / p_reviewed * (person - machine - predicted) / (1 - leverage))",
        "animal_id": "One row for each animal; or, if it is known only through windows, for each of those",
        "subject_id": "The row of draws.csv whose review tells the truth about it, if that was drawn",
        "stratum": "The stratum's name",
        "line": "Its transect's line, in a sample",
        "machine": "1 if the machine counted it as this species when the sample was drawn",
        "person": "1 if a person took it for this species, and 0.5 if unsure; the machine's until one has answered",
        "predicted": "The expected value of person - machine, fitted to the drawn reviews",
        "leverage": "Its own share in that fit",
        "share": "The part of the animal that this row answers for",
        "p_sent": "The chance that the aircraft sent its window",
        "p_reviewed": "The chance that it was reviewed, once sent",
        "used": "1 if its answer is in the estimate",
    },
    "distance": {
        "species": "A sample's animals in the flat layout of R's Distance. Each species has every transect",
        "Region.Label": "The stratum and the survey's id",
        "Area": "The stratum's area, square kilometres",
        "Sample.Label": "The transect",
        "Effort": "Its length, kilometres",
        "object": "A number for each counted animal; empty for a transect with none",
        "distance": "From the line, metres",
        "size": "1",
        "animal_id": "As in animals.csv",
    },
}


def workings(source: Source) -> Iterator[tuple[str, Iterable[Iterable]]]:
    effort, survey_id = source.estimate.effort, source.survey.id
    spread = [one.area_km2 / one.searched_km2 if effort.sampled and one.searched_km2 else 1.0 for one in effort.strata]
    yield (
        "strata",
        [
            (one.name, one.area_km2, one.searched_km2, times if times > WHOLE else 1.0)
            for one, times in zip(effort.strata, spread, strict=True)
        ],
    )
    given = [(one.species, one.availability) for one in source.estimate.species]
    yield "availability", [(species, one.share, one.se, one.source) for species, one in given if one]
    windows = select(WindowRow.id, WindowRow.frame_id, WindowRow.kind, WindowRow.x1, WindowRow.y1, WindowRow.x2)
    windows = windows.add_columns(WindowRow.y2, WindowRow.probability, WindowRow.state)
    yield "windows", source.rows(windows.where(WindowRow.survey_id == survey_id).order_by(WindowRow.id))
    searches = select(WindowSearch.window_id, WindowSearch.operator, WindowSearch.created_at, WindowSearch.undone_at)
    searches = searches.where(WindowSearch.survey_id == survey_id).order_by(WindowSearch.created_at, WindowSearch.id)
    yield "searches", source.rows(searches)
    yield "findings", _findings(source)
    yield "distance", _distances(source)


def _findings(source: Source) -> Iterator[tuple]:
    sample = read_sample(source.session, source.survey)
    observations, effort = sample.observations, sample.inventory.ground.effort
    pool, rows, prediction = observations.pool, observations.findings, observations.prediction
    names = list(effort.strata)
    places = [(names[one.stratum], one.line) for one in effort.transects]
    subjects = np.append(sample.frozen.units.subject_id.astype(str), "")[rows.unit]
    ids = sample.inventory.animal_ids[sample.animals][rows.animal].astype(str), subjects
    used = np.where(rows.unit == NONE, 1, np.append(pool.used, True)[rows.unit])
    design = rows.share, rows.sent, np.append(pool.chances(), 1.0)[rows.unit], used
    for species, worth in zip(sample.species, np.eye(len(sample.species)), strict=True):
        machine, person = worths(observations.animals, worth)
        values = [one[rows.animal] for one in (machine, person, prediction.errors(person - machine))]
        transect, leverage = observations.animals.transect[rows.animal], prediction.leverage[rows.animal]
        columns = (one[np.any(values, 0)].tolist() for one in (*ids, transect, *values, leverage, *design))
        for animal_id, subject_id, at, *numbers in zip(*columns, strict=True):
            yield species, animal_id, subject_id, *places[at], *numbers


def _distances(source: Source) -> Iterator[tuple]:
    inventory, survey_id = source.inventory, source.survey.id
    effort, found = inventory.ground.effort, counted_on_ground(source.session, survey_id, inventory)
    strata, transects = list(effort.strata.items()), inventory.transect[found.animals]
    for species in (str(one.species) for one in source.listed):
        of_species = found.species == species
        for number, transect in enumerate(effort.transects):
            if transect.path is None or transect.length_m is None:
                continue
            name, outline = strata[transect.stratum]
            label = f"{survey_id}-{transect.stratum + 1}-{transect.line}"
            line = species, f"{name} {survey_id}", outline.area / M2_PER_KM2, label, transect.length_m / 1000
            own = found.animals[of_species & (transects == number)]
            start, end = shapely.get_coordinates(transect.path)[[0, -1]]
            across = (end - start)[::-1] * (1, -1) / np.hypot(*(end - start))
            for animal, off_m in zip(
                own.tolist(), ((inventory.position_m[own] - start) @ across).tolist(), strict=True
            ):
                yield *line, animal + 1, round(abs(off_m), 2), 1, inventory.animal_ids[animal].decode()
            if not len(own):
                yield *line, None, None, None, None
