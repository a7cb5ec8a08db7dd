"""What every export is written from."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property

import numpy as np
from sqlalchemy import Row, Select, exists, select
from sqlalchemy.orm import Session

from skycount_ground.animals.classes.service import animal_classes
from skycount_ground.animals.records.inventory import Inventory, survey_inventory
from skycount_ground.base.indices import find
from skycount_ground.base.store.pictures import Pictures
from skycount_ground.base.store.tables import Animal, FrameRow, Survey
from skycount_ground.estimates.population.results import Estimate, Figures
from skycount_ground.estimates.population.service import survey_estimate
from skycount_ground.geometry.effort.searched import OUTSIDE
from skycount_ground.geometry.effort.service import survey_ground
from skycount_ground.publishing.details.service import publication_of
from skycount_ground.publishing.details.tables import Publication
from skycount_ground.surveys.blur import Blur, survey_blur

ROWS_PER_STEP = 20_000


@dataclass(frozen=True)
class ExportedAnimal:
    animal_id: str
    species: str
    status: str
    score: float
    lat: float | None
    lon: float | None
    time: datetime | None
    length_m: float | None
    views: int
    stratum: str | None
    line: int | None
    blurred: bool
    class_name: str | None
    class_given: bool | None


@dataclass(frozen=True)
class Source:
    session: Session
    survey: Survey
    blurred: bool
    taxa: Mapping[str, str] = field(default_factory=dict)  # scientific names for this export alone
    pictures: Pictures | None = None  # for those who may see the ground

    @cached_property
    def publication(self) -> Publication:
        return publication_of(self.session, self.survey) or Publication(authors=[], scientific_names={})

    @cached_property
    def scientific_names(self) -> dict[str, str]:
        """By casefolded species."""
        return {**self.publication.scientific_names, **self.taxa}

    @cached_property
    def listed(self) -> list[Figures]:
        """A survey that names no species is not about those that the model knows and nobody saw."""
        return [one for one in self.estimate.species if self.survey.species or any(step.total for step in one.steps)]

    @cached_property
    def times_are_utc(self) -> bool:
        dated = FrameRow.survey_id == self.survey.id, FrameRow.time.is_not(None)
        return not self.session.scalar(select(exists().where(*dated, ~FrameRow.time_is_utc)))

    def clock(self, time: datetime | None) -> datetime | None:
        """A frame's time as it may be published: without a zone if a camera's clock did not say which it kept."""
        return time if time is None or self.times_are_utc else time.replace(tzinfo=None)

    @cached_property
    def estimate(self) -> Estimate:
        return survey_estimate(self.session, self.survey.id)

    @cached_property
    def inventory(self) -> Inventory:
        return survey_inventory(self.session, self.survey, survey_ground(self.session, self.survey))

    @cached_property
    def blur(self) -> Blur:
        return survey_blur(self.session, self.survey.id, self.blurred)

    def rows(self, query: Select) -> Iterator[Row]:
        """Without holding them all."""
        return iter(self.session.connection().execute(query.execution_options(yield_per=ROWS_PER_STEP)))

    def animals(self) -> Iterator[ExportedAnimal]:
        """Those that count. One that is off the searched ground has no stratum."""
        effort = self.inventory.ground.effort
        strata = list(effort.strata)
        places = {OUTSIDE: (None, None)} | {
            n: (strata[one.stratum], one.line) for n, one in enumerate(effort.transects)
        }
        columns = Animal.status, Animal.score, Animal.lat, Animal.lon, Animal.time, Animal.length_m, Animal.views
        query = select(Animal.id, Animal.species, *columns).where(Animal.survey_id == self.survey.id, Animal.counted)
        result = self.session.connection().execute(query.order_by(Animal.id).execution_options(yield_per=ROWS_PER_STEP))
        for rows in result.partitions():
            ids = [row[0] for row in rows]
            transects = self.inventory.transect[find(self.inventory.animal_ids, np.array(ids, "S"))]
            for (animal_id, species, status, score, lat, lon, time, length_m, views), transect, classed in zip(
                rows, transects, animal_classes(self.session, self.survey, ids), strict=True
            ):
                lat, lon = self.blur(lat, lon)
                stratum, line = places[transect]
                yield ExportedAnimal(
                    animal_id,
                    species,
                    status.value,
                    score,
                    lat,
                    lon,
                    self.clock(time),
                    length_m,
                    views,
                    stratum,
                    line,
                    self.blurred,
                    *classed,
                )
