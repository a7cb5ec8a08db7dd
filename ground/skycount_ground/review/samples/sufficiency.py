"""Whether people have checked enough: the one answer for both a survey's count and its estimate."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
from pydantic import Field
from sqlalchemy import ColumnElement, exists, select
from sqlalchemy.orm import Session

from skycount_core.widening import MAX_WIDENING
from skycount_ground.animals.counts.service import UncheckedCount, count_survey
from skycount_ground.animals.records.inventory import Inventory, survey_inventory
from skycount_ground.base.indices import NONE
from skycount_ground.base.store.database import fetch
from skycount_ground.base.store.tables import Drawn, Survey, WindowSearch
from skycount_ground.geometry.effort.design import LEAST_ANSWERS
from skycount_ground.geometry.effort.searched import OUTSIDE
from skycount_ground.geometry.effort.service import survey_ground
from skycount_ground.review.samples.answers import Answers, answers_version, read_answers
from skycount_ground.review.samples.draws import Kind, Pool
from skycount_ground.review.samples.frozen import Frozen, read_frozen
from skycount_ground.surveys.areas.shapes import AreaError

MISSES_UNSAMPLED = "too little ground searched by a person to tell what the machine missed; draw reviews"


class Count(UncheckedCount):
    provisional: bool = Field(
        description="Until the work is done, and a person has checked the counted animals and sampled for missed ones"
    )


@dataclass(frozen=True, eq=False)
class DrawnSample:
    inventory: Inventory
    frozen: Frozen
    answers: Answers
    pool: Pool

    @property
    def unfrozen_animals(self) -> np.ndarray:
        """Those that the next round will freeze.

        The first round also takes what people have found so far. Later finds are never frozen: they come from the
        drawn windows, and stand for what the undrawn ones hold.
        """
        found = (self.answers.species != "") & (self.inventory.transect != OUTSIDE) & (not len(self.frozen.rank))
        return np.flatnonzero((self.inventory.drawable | found) & (self.frozen.animal_unit == NONE))

    @property
    def unfrozen_windows(self) -> np.ndarray:
        return np.flatnonzero((self.inventory.window_stratum != NONE) & (self.frozen.window_unit == NONE))

    def listed(self, kind: Kind) -> np.ndarray:
        """Its units on the searched ground, less the animals that people found before the first draw."""
        return (
            (self.pool.kind == kind) & (self.pool.stratum != NONE) & ((kind != Kind.ANIMAL) | self.frozen.units.counted)
        )

    @property
    def owed(self) -> np.ndarray:
        """The units whose answers the sample counts on, and lacks."""
        return self.pool.used & ~self.pool.answered

    def too_few(self) -> dict[Kind, tuple[int, int]]:
        """The answers needed, and those given in turn, of each kind that has too few."""
        drawable = {kind: self.pool.used[self.listed(kind) & (self.pool.key > 0)] for kind in Kind}
        tallies = {kind: (min(LEAST_ANSWERS, len(used)), int(used.sum())) for kind, used in drawable.items()}
        return {kind: (needed, given) for kind, (needed, given) in tallies.items() if given < needed}

    def suffices(self, kinds: Collection[Kind]) -> bool:
        """All the units of these kinds could have been drawn, and enough of them are answered."""
        unfrozen = (self.unfrozen_animals if kind == Kind.ANIMAL else self.unfrozen_windows for kind in kinds)
        return not any(map(len, unfrozen)) and {*self.pool.kind[self.owed], *self.too_few()}.isdisjoint(kinds)

    @property
    def knows_misses(self) -> bool:
        """People have searched enough windows that were drawn, or else all."""
        searched = self.answers.searched[self.inventory.window_stratum != NONE]
        return bool(searched.all() or self.suffices([Kind.CANDIDATE, Kind.AUDIT])) and not unaudited_flights(
            self.inventory
        )


def drawn_sample(session: Session, survey_id: str, inventory: Inventory, frozen: Frozen) -> DrawnSample:
    """Where a unit lies is as it is now, since that does not depend on the draw. The estimator adds its weights."""
    version = inventory, answers_version(session, survey_id)
    answers = inventory.ground.keeps("answers", version, lambda: read_answers(session, survey_id, inventory))
    drawn = session.scalars(select(Drawn.unit).where(Drawn.survey_id == survey_id, Drawn.series == frozen.series))
    units = frozen.units
    pool = Pool(
        kind=units.kind,
        stratum=frozen.of_units(inventory.strata_of(inventory.transect), inventory.window_stratum, NONE),
        species=np.full(len(units.kind), NONE),
        rate=units.rate,
        share=units.share,
        sent=np.ones(len(units.kind)),
        size=units.size,
        key=units.key,
        late=units.late,
        drawn=units.key == 0,
        answered=frozen.of_units(answers.judged, answers.searched, False),
    )
    return DrawnSample(inventory, frozen, answers, pool.with_drawn(np.array(drawn.all(), int)))


def unaudited_flights(inventory: Inventory) -> int:
    """Those with ground of which no sample can be drawn: they sent no audit window, and not their whole frames."""
    frames, windows = inventory.ground.frames, inventory.windows
    in_part = inventory.ground.chosen & (frames.widening < MAX_WIDENING)
    return len(np.setdiff1d(frames.flight[in_part], frames.flight[windows.frame[windows.audit]]))


def checked_count(session: Session, survey_id: str, conditions: Sequence[ColumnElement[bool]] = ()) -> Count:
    """As `count_survey`, and provisional until its work is done and people have checked it."""
    count = Count(**dict(count_survey(session, survey_id, conditions)), provisional=True)
    survey = fetch(session, Survey, survey_id)
    undecided = any(tally.unreviewed + tally.unsure for tally in count.species.values())
    if count.in_progress or count.unfinished or (undecided and not survey.finalised_at):
        return count
    try:
        sample = _searched_sample(session, survey)
    except AreaError as error:  # it was given before the frames came, and lies far from them
        count.caveats.append(str(error))
        return count
    if sample is None or not sample.knows_misses:
        count.caveats.append(MISSES_UNSAMPLED)
    else:  # finalising ends the reviews, so a sample of the animals then has to do
        count.provisional = undecided and not sample.suffices([Kind.ANIMAL])
    return count


def _searched_sample(session: Session, survey: Survey) -> DrawnSample | None:
    """None while nobody has searched a window, which is quick to tell."""
    if not session.scalar(
        select(exists().where(WindowSearch.survey_id == survey.id, WindowSearch.undone_at.is_(None)))
    ):
        return None
    inventory = survey_inventory(session, survey, survey_ground(session, survey))
    return drawn_sample(session, survey.id, inventory, read_frozen(session, survey.id, inventory))
