"""Finding an animal while association and verification change things underneath."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from skycount_ground.base.errors import NotFoundError
from skycount_ground.base.store.database import fetch
from skycount_ground.base.store.tables import Animal, Sighting


def find_animal(session: Session, animal_id: str) -> Animal:
    """An animal's id is that of one of its sightings, which still leads to it after it is joined to another."""
    if animal := session.get(Animal, animal_id):
        return animal
    sighting = session.get(Sighting, animal_id)
    return fetch(session, Animal, (sighting and sighting.animal_id) or animal_id)


def shown_sighting(session: Session, animal: Animal) -> Sighting:
    """Its best view, or another if a new verifier has dropped that one and association has not caught up."""
    others = select(Sighting).where(Sighting.animal_id == animal.id).order_by(Sighting.score.desc(), Sighting.id)
    sighting = session.get(Sighting, animal.sighting_id) or session.scalar(others.limit(1))
    if sighting is None:
        raise NotFoundError(f"the verifier no longer sees the animal {animal.id}")
    return sighting
