"""A survey's estimate: computed, frozen, and forecast."""

from dataclasses import dataclass

import numpy as np
from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from skycount_ground.animals.classes.service import survey_classing
from skycount_ground.animals.classes.tallies import count_classes
from skycount_ground.animals.counts.service import count_survey
from skycount_ground.animals.records.inventory import Inventory
from skycount_ground.base.errors import ConflictError
from skycount_ground.base.indices import find
from skycount_ground.base.store.base import now
from skycount_ground.base.store.database import fetch, lock
from skycount_ground.base.store.tables import Animal, Status, Survey
from skycount_ground.estimates.population import notes
from skycount_ground.estimates.population.figures import Calculator
from skycount_ground.estimates.population.results import Availability, Estimate, Figures, KindEffort, ReviewEffort
from skycount_ground.estimates.population.tables import AvailabilityRow, FinalEstimate
from skycount_ground.estimates.sampling.review_sample import ReviewSample, ground_audited, read_sample
from skycount_ground.geometry.effort.searched import OUTSIDE
from skycount_ground.geometry.effort.service import WHOLE_SURVEY, Narrowing
from skycount_ground.geometry.effort.summary import EffortSummary, summarise_effort
from skycount_ground.review.samples.draws import Kind
from skycount_ground.surveys.service import edit_survey


@dataclass(frozen=True)
class Counted:
    """The animals that count and lie on the searched ground."""

    animals: np.ndarray  # in the inventory
    species: np.ndarray


def survey_estimate(session: Session, survey_id: str, narrowing: Narrowing = WHOLE_SURVEY) -> Estimate:
    """A finalised survey gives the figures that it was frozen with."""
    survey = fetch(session, Survey, survey_id)
    if narrowing == WHOLE_SURVEY and (final := session.get(FinalEstimate, survey_id)):
        return Estimate.model_validate(final.estimate)
    return compute_estimate(session, survey, narrowing)


def compute_estimate(session: Session, survey: Survey, narrowing: Narrowing = WHOLE_SURVEY) -> Estimate:
    sample, count = read_sample(session, survey, narrowing), count_survey(session, survey.id)
    given = availabilities(session, survey.id)
    classing = survey_classing(session, survey) if survey.classes else None

    def work_out() -> tuple[EffortSummary, ReviewEffort, list[Figures], Figures]:
        calculator, counted = Calculator(sample, given), counted_on_ground(session, survey.id, sample.inventory)
        names = counted.species
        each, total = calculator.figures([int((names == name).sum()) for name in sample.species], len(names))
        if classing:
            for one in each:
                one.classes = calculator.classes(one, classing, counted.animals[names == one.species])
        return summarise_effort(sample.inventory.ground), _review_effort(sample), each, total

    effort, reviews, species, total = sample.inventory.ground.keeps("figures", (sample, given, classing), work_out)
    doubts = notes.as_sentences(count.in_progress + count.unfinished)
    doubts += notes.doubts(survey, sample, effort, reviews)
    return Estimate(
        survey_id=survey.id,
        name=survey.name,
        kind=survey.kind,
        finalised_at=survey.finalised_at,
        provisional=bool(doubts),
        notes=doubts
        + notes.as_sentences(count.weaknesses)
        + notes.remarks(sample, count, effort, reviews)
        + notes.on_classes(count_classes(session, survey, ())),
        species=species,
        total=total,
        effort=effort,
        reviews=reviews,
    )


def counted_on_ground(session: Session, survey_id: str, inventory: Inventory) -> Counted:
    reviewed = [status for status in Status if status != Status.UNREVIEWED]
    query = select(Animal.id, Animal.species, Animal.counted).where(Animal.survey_id == survey_id)
    rows = session.connection().execute(query.where(Animal.status.in_(reviewed))).all()
    places = find(inventory.animal_ids, np.array([row.id for row in rows], "S"))
    counted, species = np.append(inventory.counted, False), np.append(inventory.species.astype(object), "")
    species[places], counted[places] = [row.species for row in rows], [row.counted for row in rows]
    animals = np.flatnonzero(counted[:-1] & (inventory.transect != OUTSIDE))
    return Counted(animals, species[animals])


def availabilities(session: Session, survey_id: str) -> dict[str, Availability]:
    """By casefolded species."""
    rows = session.scalars(select(AvailabilityRow).where(AvailabilityRow.survey_id == survey_id))
    return {row.species: Availability(share=row.share, se=row.se, source=row.source) for row in rows}


def species_seen(session: Session, survey_id: str) -> list[str]:
    return list(session.scalars(select(Animal.species).where(Animal.survey_id == survey_id).distinct()))


def set_availability(session: Session, survey_id: str, species: str, availability: Availability | None) -> None:
    edit_survey(session, survey_id)
    key = {"survey_id": survey_id, "species": species.casefold()}
    session.execute(delete(AvailabilityRow).filter_by(**key))
    if availability:
        session.add(AvailabilityRow(**key, **availability.model_dump()))


def finalise(session: Session, survey_id: str) -> Estimate:
    """Freeze the survey and its figures. Repeating it changes nothing."""
    lock(session, survey_id)
    survey = fetch(session, Survey, survey_id)
    if survey.finalised_at is None:
        if unfinished := notes.as_sentences(count_survey(session, survey_id).in_progress):
            raise ConflictError(f"the survey cannot be finalised yet: {' '.join(unfinished)}")
        survey.finalised_at = now()
        figures = compute_estimate(session, survey).model_dump(mode="json")
        session.add(FinalEstimate(survey_id=survey_id, estimate=figures))
    return survey_estimate(session, survey_id)


def reopen(session: Session, survey_id: str) -> None:
    lock(session, survey_id)
    fetch(session, Survey, survey_id).finalised_at = None
    session.execute(delete(FinalEstimate).where(FinalEstimate.survey_id == survey_id))


def _review_effort(sample: ReviewSample) -> ReviewEffort:
    pool, inventory, answers = sample.observations.pool, sample.inventory, sample.answers
    proposed, inside = inventory.drawable, inventory.transect != OUTSIDE
    faint, confirmed = inside & ~proposed & (inventory.score > 0), answers.species != ""

    def tally(kind: Kind) -> KindEffort:
        own, certain = sample.listed(kind), pool.key == 0
        masks = {"units": True, "certain": certain, "drawn": pool.drawn & ~certain, "used": pool.used & ~certain}
        return KindEffort(**{name: int(np.count_nonzero(own & mask)) for name, mask in masks.items()})

    return ReviewEffort(
        rounds=0 if sample.frozen.lapsed else sample.frozen.rounds,
        restarts=max(sample.frozen.series - 1, 0),
        animal=tally(Kind.ANIMAL),
        candidate=tally(Kind.CANDIDATE),
        audit=tally(Kind.AUDIT),
        animals_reviewed=int(np.count_nonzero(answers.judged & proposed)),
        faint_reviewed=int(np.count_nonzero(answers.judged & faint)),
        faint_confirmed=int(np.count_nonzero(confirmed & faint)),
        animals_added=int(np.count_nonzero(confirmed & inside & ~proposed)),
        unsure=int(np.count_nonzero(answers.unsure & inside)),
        windows_searched=int(np.count_nonzero(answers.searched)),
        ground_audited=ground_audited(inventory, answers.searched),
    )
