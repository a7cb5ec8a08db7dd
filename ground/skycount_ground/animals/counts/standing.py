"""Which reviews stand, and what they make of the animals."""

from collections.abc import Iterable, Sequence
from typing import Any, TypeVar

from sqlalchemy import ColumnElement, and_, exists, select, update
from sqlalchemy.orm import Session, aliased

from skycount_ground.base.store.database import fetch, in_chunks
from skycount_ground.base.store.tables import Animal, Review, Sighting, Status, Survey, Verdict
from skycount_ground.surveys.service import asks_about

AnimalKey = TypeVar("AnimalKey")

VERDICT_COLUMNS = (Review.sighting_id, Review.animal_sighting_ids, Review.verdict, Review.species)
STATUS_AFTER = {
    Verdict.CONFIRM: Status.CONFIRMED,
    Verdict.CHANGE_SPECIES: Status.CONFIRMED,
    Verdict.ADD: Status.CONFIRMED,
    Verdict.REJECT: Status.REJECTED,
    Verdict.UNSURE: Status.UNSURE,
}


def stands() -> ColumnElement[bool]:
    """A condition on Review: it is no undo, and has not been undone."""
    undo = aliased(Review)
    return and_(Review.verdict != Verdict.UNDO, ~exists().where(undo.undoes_id == Review.id))


def apply_reviews(session: Session, survey_id: str, animal_ids: Sequence[str] | None = None) -> None:
    """Set `status`, `species` and `counted` from the standing reviews of an animal's sightings.

    Without `animal_ids`, this covers every animal that has a review or had one, as association needs.
    """
    survey = fetch(session, Survey, survey_id)
    if animal_ids is None:
        reviewed = [status for status in Status if status != Status.UNREVIEWED]
        had_one = select(Animal.id).where(Animal.survey_id == survey_id, Animal.status.in_(reviewed))
        has_one = select(Sighting.animal_id).join(Review).where(Review.survey_id == survey_id)
        animal_ids = sorted(filter(None, {*session.scalars(had_one), *session.scalars(has_one)}))
    for chunk in in_chunks(animal_ids):
        reviews = session.execute(
            select(Sighting.animal_id, *VERDICT_COLUMNS)
            .join_from(Sighting, Review)
            .where(Sighting.animal_id.in_(chunk), ~Review.blind, stands())
            .order_by(Review.id)
        )
        deciding = in_force((row.animal_id, row) for row in reviews)
        latest = {animal_id: (STATUS_AFTER[row.verdict], row.species) for animal_id, row in deciding.items()}
        changed = []
        columns = (
            Animal.id,
            Animal.machine_species,
            Animal.machine_counted,
            Animal.status,
            Animal.species,
            Animal.counted,
            Animal.excluded,
        )
        for animal in session.execute(select(*columns).where(Animal.id.in_(chunk))):
            outcome = _outcome(survey, animal, *latest.get(animal.id, (Status.UNREVIEWED, None)))
            if any(getattr(animal, name) != value for name, value in outcome.items()):
                changed.append({"id": animal.id, **outcome})
        if changed:
            session.execute(update(Animal), changed)


def in_force(reviews: Iterable[tuple[AnimalKey, Any]]) -> dict[AnimalKey, Any]:
    """The review that decides each animal, from pairs of an animal and a row of `VERDICT_COLUMNS`, oldest first.

    A review replaces those of the animal that the operator saw. Animals that were reviewed apart and joined later keep
    a verdict each, and a confirmation then wins, since the other was likely rejected as its double.
    """
    live: dict[AnimalKey, list[Any]] = {}
    for animal, review in reviews:
        replaced = {review.sighting_id, *review.animal_sighting_ids}
        live[animal] = [review, *(other for other in live.get(animal, []) if other.sighting_id not in replaced)]
    return {
        animal: max(rivals, key=lambda review: STATUS_AFTER[review.verdict] == Status.CONFIRMED)
        for animal, rivals in live.items()
    }


def _outcome(survey: Survey, animal: Any, status: Status, species: str | None) -> dict[str, Any]:
    if status == Status.CONFIRMED and species:
        return {"status": status, "species": species, "counted": asks_about(survey, species) and not animal.excluded}
    # An operator who is unsure leaves the machine's opinion in force.
    counted = animal.machine_counted and status != Status.REJECTED and not animal.excluded
    return {"status": status, "species": animal.machine_species, "counted": counted}
