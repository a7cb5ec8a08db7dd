"""Operators' merges and splits. Each shows at once, and association obeys it from then on. The caller commits."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from skycount_ground.animals.counts.standing import apply_reviews
from skycount_ground.animals.counts.verdicts import finding, standing_verdicts, upheld
from skycount_ground.animals.decisions.tables import Decision, DecisionKind, Pin
from skycount_ground.base.errors import ConflictError, NotFoundError, StationError
from skycount_ground.base.store.base import now
from skycount_ground.base.store.database import fetch
from skycount_ground.base.store.tables import Animal, FrameRow, Review, Sighting
from skycount_ground.surveys.service import edit_survey, want_association


def merge_animals(
    session: Session, animal_ids: Sequence[str], operator: str, shown_review_ids: Sequence[str] | None = None
) -> Decision:
    """Make one animal of several. It keeps the first one's id, and their verdicts then hold for the whole."""
    if len(set(animal_ids)) < 2:
        raise StationError("a merge needs at least two different animals")
    survey_id = _edit_survey_of(session, animal_ids[0])
    kept, *others = animals = [fetch(session, Animal, animal_id) for animal_id in dict.fromkeys(animal_ids)]
    if any(animal.survey_id != survey_id for animal in others):
        raise StationError("animals of different surveys cannot be merged")
    _check_shown(standing_verdicts(session, animal_ids).values(), operator, shown_review_ids)
    sightings = _sightings(session, animal_ids)
    for frame_id, boxes in Counter(sighting.frame_id for sighting in sightings).items():
        if boxes > 1:
            name = fetch(session, FrameRow, frame_id).name
            raise ConflictError(f"{name} shows these as separate animals; if one box is a double, reject it")
    surest = max(animals, key=lambda animal: (animal.machine_counted, animal.score))
    kept.score, kept.machine_species, kept.machine_counted = (
        surest.score,
        surest.machine_species,
        surest.machine_counted,
    )
    kept.features = surest.features
    kept.views = len(sightings)
    for sighting in sightings:
        sighting.animal_id = kept.id
    for animal in others:
        session.delete(animal)
    return _decide(session, survey_id, DecisionKind.MERGE, operator, [sightings])


def _check_shown(standing: Iterable[Sequence[Review]], operator: str, shown_review_ids: Sequence[str] | None) -> None:
    """Without `shown_review_ids`, the animals' verdicts must agree, or all be the operator's own."""
    if shown_review_ids is not None:
        if unknown := [review for review in chain(*standing) if review.id not in shown_review_ids]:
            raise ConflictError(f"{unknown[0].operator} has just judged one of these; look again before merging")
        return
    verdicts = list(chain(*map(upheld, standing)))
    others = [review.operator for review in verdicts if review.operator != operator]
    classes = {review.class_name for review in verdicts if review.class_name}
    if others and (len(set(map(finding, verdicts))) > 1 or len(classes) > 1):
        raise ConflictError(
            f"these have different verdicts, one by {others[0]}; to merge them, list those in `shown_review_ids`"
        )


def split_animal(session: Session, animal_id: str, sighting_ids: Sequence[str], operator: str) -> Decision:
    """Say that these sightings show another animal than the rest do."""
    survey_id = _edit_survey_of(session, animal_id)
    animal, sightings = fetch(session, Animal, animal_id), _sightings(session, [animal_id])
    named = set(sighting_ids)
    if strangers := named - {sighting.id for sighting in sightings}:
        raise NotFoundError(f"this animal has no sighting with the id {min(strangers)}")
    if not 0 < len(named) < len(sightings):
        raise StationError("a split must take some of an animal's sightings, and leave some")
    # The id stays with the sighting that it came from.
    parts = [[one for one in sightings if (one.id in named) == leaves] for leaves in (False, True)]
    staying, leaving = parts[::-1] if animal_id in named else parts
    columns = {column.key: getattr(animal, column.key) for column in Animal.__table__.columns}
    other = Animal(**{**columns, "id": leaving[0].id})
    for row, part in ((animal, staying), (other, leaving)):
        best = max(part, key=lambda sighting: sighting.score)
        frame = fetch(session, FrameRow, best.frame_id)
        row.sighting_id, row.frame_id, row.flight_id, row.time = best.id, frame.id, frame.flight_id, frame.time
        row.views, row.machine_counted = len(part), row.machine_counted and best.score > 0
        for sighting in part:
            sighting.animal_id = row.id
    session.merge(other)
    return _decide(session, survey_id, DecisionKind.SPLIT, operator, [staying, leaving])


def undo_decision(session: Session, decision_id: str, operator: str) -> Decision:
    """It shows when the survey is next associated."""
    decision = fetch(session, Decision, decision_id)
    edit_survey(session, decision.survey_id)
    if decision.undone_at is None:
        decision.undone_at, decision.undone_by = now(), operator
        want_association(session, decision.survey_id)
    return decision


def decided_animal_ids(session: Session, decision_id: str) -> list[str]:
    """The animals that the decision's sightings now belong to."""
    query = select(Sighting.animal_id).join(Pin).where(Pin.decision_id == decision_id).order_by(Pin.part, Sighting.id)
    return list(dict.fromkeys(filter(None, session.scalars(query))))


def _edit_survey_of(session: Session, animal_id: str) -> str:
    survey_id = session.scalar(select(Animal.survey_id).where(Animal.id == animal_id))
    return edit_survey(session, survey_id or fetch(session, Animal, animal_id).survey_id).id


def _sightings(session: Session, animal_ids: Sequence[str]) -> list[Sighting]:
    return list(session.scalars(select(Sighting).where(Sighting.animal_id.in_(animal_ids)).order_by(Sighting.id)))


def _decide(
    session: Session, survey_id: str, kind: DecisionKind, operator: str, parts: Sequence[Sequence[Sighting]]
) -> Decision:
    number = session.scalar(select(func.count()).where(Decision.survey_id == survey_id))
    decision = Decision(id=f"{survey_id}{number:08x}", survey_id=survey_id, kind=kind, operator=operator)
    session.add(decision)
    session.flush()
    for part, sightings in enumerate(parts):
        for sighting in sightings:
            sighting.pinned = True
            session.add(Pin(decision_id=decision.id, sighting_id=sighting.id, part=part))
    session.flush()
    apply_reviews(session, survey_id, decided_animal_ids(session, decision.id))
    want_association(session, survey_id)
    return decision
