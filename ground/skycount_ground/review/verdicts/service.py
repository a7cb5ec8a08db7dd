"""Recording verdicts. The caller commits, and then publishes a change on the topic "reviews"."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field

import numpy as np
from pydantic import Field
from sqlalchemy import exists, func, select, update
from sqlalchemy.orm import Session

from skycount_ground.animals.counts.standing import apply_reviews, stands
from skycount_ground.animals.counts.verdicts import standing_verdicts
from skycount_ground.animals.records.marks import Mark, own_marks, presumably_boxed, read_mark, seen_elsewhere
from skycount_ground.animals.records.service import shown_sighting
from skycount_ground.animals.scoring.service import rescore
from skycount_ground.base.errors import ConflictError, NotFoundError, StationError
from skycount_ground.base.rest.fields import Body, Name
from skycount_ground.base.store.database import fetch, lock
from skycount_ground.base.store.ids import derived_id, random_id
from skycount_ground.base.store.tables import Animal, FrameRow, Review, Sighting, Survey, Verdict
from skycount_ground.geometry.frames import lat_lon_of
from skycount_ground.review.verdicts.stale import Shown, overruled
from skycount_ground.review.verdicts.tables import Lease, ReviewRequest
from skycount_ground.surveys.service import edit_survey, spellings, want_association

NUMBER_DIGITS = 8


class NewSighting(Body):
    xyxy_px: tuple[float, float, float, float] = Field(description="In frame pixels")
    species: Name


@dataclass(frozen=True)
class Opinion:
    """A verdict on an animal, or on the sighting that showed it. An undo may name the review instead."""

    verdict: Verdict
    animal_id: str | None = None
    sighting_id: str | None = None
    species: str | None = None
    undoes_id: str | None = None
    blind: bool = False
    seen: bool = True
    shown: Shown | None = field(default=None, repr=False)
    class_name: str | None = None

    @property
    def is_refused_singly(self) -> bool:
        return bool(self.shown and self.sighting_id)


def record_reviews(session: Session, survey_id: str, operator: str, opinions: Sequence[Opinion]) -> list[Review]:
    """Append the reviews in order, and bring their animals up to date.

    An opinion on a stale view is left out if it names the sighting that was `shown`. Any other refuses them all.
    """
    survey = edit_survey(session, survey_id)
    last_id = session.scalar(select(func.max(Review.id)).where(Review.survey_id == survey_id))
    first_number = int(last_id[-NUMBER_DIGITS:], 16) + 1 if last_id else 1
    subjects = _Subjects(session, survey, opinions)
    current = [opinion for opinion in opinions if not subjects.has_changed(opinion, operator)]
    reviews, hand_picked = [], len(opinions) == 1 and _is_hand_picked(session, survey_id, opinions[0])
    for number, opinion in enumerate(current, first_number):
        review = Review(
            id=f"{survey_id}{number:0{NUMBER_DIGITS}x}",
            survey_id=survey_id,
            verdict=opinion.verdict,
            blind=opinion.blind,
            seen=opinion.seen,
            operator=operator,
        )
        if opinion.verdict == Verdict.UNDO:
            undone = _review_to_undo(session, subjects, operator, opinion)
            review.undoes_id, review.sighting_id, review.blind = undone.id, undone.sighting_id, undone.blind
        else:
            sighting = subjects.sighting(opinion)
            review.sighting_id, review.species = sighting.id, subjects.species(opinion, sighting)
            review.class_name = subjects.class_name(opinion)
            review.animal_sighting_ids = subjects.views.get(sighting.animal_id, [])
            review.teaches = opinion.seen and not opinion.blind and not hand_picked
        session.add(review)
        reviews.append(review)
    judged = Sighting.id.in_({review.sighting_id for review in reviews})
    session.execute(update(Sighting).where(judged).values(pinned=True))
    animal_ids = set(session.scalars(select(Sighting.animal_id).where(judged)))
    apply_reviews(session, survey_id, sorted(filter(None, animal_ids)))
    if any(review.teaches or review.undoes_id for review in reviews):
        rescore(session, survey)
    return reviews


def _is_hand_picked(session: Session, survey_id: str, opinion: Opinion) -> bool:
    """People pick out the machine's mistakes, so a lone verdict outside a queue says little of the other animals."""
    shown = opinion.sighting_id or select(Animal.sighting_id).where(Animal.id == opinion.animal_id).scalar_subquery()
    leased = exists().where(Lease.survey_id == survey_id, Lease.subject_id == shown)
    return opinion.verdict == Verdict.ADD or not session.scalar(select(leased))


class _Subjects:
    """The animals and sightings that some opinions are about, read in a few queries."""

    def __init__(self, session: Session, survey: Survey, opinions: Sequence[Opinion]) -> None:
        self.survey = survey
        self._session = session
        self._species = spellings(session, survey)
        named = {item for opinion in opinions for item in (opinion.animal_id, opinion.sighting_id) if item}
        self._animals = {row.id: row for row in session.scalars(select(Animal).where(Animal.id.in_(named)))}
        named |= {animal.sighting_id for animal in self._animals.values()}
        self._sightings = {row.id: row for row in session.scalars(select(Sighting).where(Sighting.id.in_(named)))}
        animal_ids = {*self._animals, *filter(None, (row.animal_id for row in self._sightings.values()))}
        self.views: dict[str | None, list[str]] = {}
        for view in session.execute(select(Sighting.animal_id, Sighting.id).where(Sighting.animal_id.in_(animal_ids))):
            self.views.setdefault(view.animal_id, []).append(view.id)
        self._verdicts = standing_verdicts(session, animal_ids)

    def has_changed(self, opinion: Opinion, operator: str) -> bool:
        if opinion.verdict == Verdict.UNDO:
            return False
        if opinion.is_refused_singly and opinion.sighting_id not in self._sightings:
            return True
        if opinion.blind:
            return False
        sighting, shown = self.sighting(opinion), opinion.shown
        said = opinion.verdict, self.species(opinion, sighting), self.class_name(opinion)
        unknown = overruled(shown, operator, *said, self._verdicts[sighting.animal_id])
        # An animal's id is that of one of its sightings.
        doubles = set(shown.apart_from if shown and opinion.verdict == Verdict.REJECT else ())
        merged = not doubles.isdisjoint(self.views.get(sighting.animal_id, []))
        if opinion.is_refused_singly or not (unknown or merged):
            return bool(unknown or merged)
        if merged:
            raise ConflictError(f"the animal {sighting.animal_id} has been merged with one that was shown apart")
        raise ConflictError(
            f"{unknown[-1].operator} has judged the animal {sighting.animal_id} otherwise; to overrule that, give it "
            f"a verdict with {', '.join(review.id for review in unknown)} in `shown.review_ids`"
        )

    def sighting(self, opinion: Opinion) -> Sighting:
        named = opinion.sighting_id or opinion.animal_id
        if named is None:
            raise StationError("a review needs an animal_id or a sighting_id")
        animal = None if opinion.sighting_id else self._animals.get(named)
        sighting = shown_sighting(self._session, animal) if animal else self._sightings.get(named)
        if sighting is None or sighting.survey_id != self.survey.id:
            raise NotFoundError(f"this survey has no animal or sighting with the id {named}")
        return sighting

    def species(self, opinion: Opinion, sighting: Sighting) -> str | None:
        if opinion.verdict in (Verdict.REJECT, Verdict.UNSURE):
            return None
        if opinion.species:
            return self.spelling(opinion.species)
        if opinion.verdict != Verdict.CONFIRM:
            raise StationError(f"the verdict {opinion.verdict.value} needs a species")
        animal = self._session.get(Animal, sighting.animal_id) if sighting.animal_id else None
        return (animal or sighting).species

    def class_name(self, opinion: Opinion) -> str | None:
        if not opinion.class_name or opinion.verdict in (Verdict.REJECT, Verdict.UNSURE):
            return None
        if (name := opinion.class_name.strip().lower()) not in self.survey.classes:
            raise StationError(f"{name!r} is not one of the survey's classes; to use it, add it to them")
        return name

    def spelling(self, typed: str) -> str:
        """So that "Seal" is not counted apart from "seal", and a slip of the hand makes no new species."""
        if typed.casefold() not in self._species:
            known = ", ".join(sorted(self._species.values()))
            raise StationError(f"{typed!r} is not one of {known}; to use it, add it to the survey's species")
        return self._species[typed.casefold()]


def _review_to_undo(session: Session, subjects: _Subjects, operator: str, opinion: Opinion) -> Review:
    """The review that is named, or else the operator's latest of the animal."""
    standing = select(Review).where(Review.survey_id == subjects.survey.id, stands())
    if opinion.undoes_id:
        standing = standing.where(Review.id == opinion.undoes_id)
    else:
        sighting = subjects.sighting(opinion)
        same_animal = Sighting.animal_id == sighting.animal_id if sighting.animal_id else Sighting.id == sighting.id
        standing = standing.join(Sighting).where(same_animal, Review.operator == operator)
    undone = session.scalar(standing.order_by(Review.id.desc()).limit(1))
    if undone is None:
        raise ConflictError("there is no such review to undo, or it has been undone already")
    return undone


def add_sighting(
    session: Session, frame_id: str, xyxy_px: Sequence[float], species: str, operator: str, shown: Shown | None = None
) -> Review:
    """Mark an animal that the machine missed. It counts at once; association then joins it to its other views.

    A mark on a sighting that is there already confirms that one, whatever its size, unless it was `shown` apart.
    """
    frame = fetch(session, FrameRow, frame_id)
    name = _Subjects(session, edit_survey(session, frame.survey_id), []).spelling(species)
    boxed_ids = {*shown.apart_from, *(own_marks(session, frame, operator) if shown.amends else ())} if shown else ()
    return _add(session, frame, (xyxy_px, name), operator, boxed_ids, shown)


def add_missed(
    session: Session, frame_id: str, missed: Sequence[Mark], operator: str, apart_from: Collection[str] | None
) -> None:
    """As `add_sighting`, for all that one search found: each is apart from the others too. It can be repeated."""
    if not missed:
        return
    frame = fetch(session, FrameRow, frame_id)
    subjects = _Subjects(session, edit_survey(session, frame.survey_id), [])
    marks = [(xyxy_px, subjects.spelling(species)) for xyxy_px, species in missed]
    boxed_ids = presumably_boxed(session, frame, marks) if apart_from is None else set(apart_from)
    for mark in marks:
        boxed_ids.add(_add(session, frame, mark, operator, boxed_ids).sighting_id)


def _add(
    session: Session, frame: FrameRow, mark: Mark, operator: str, boxed_ids: Collection[str], shown: Shown | None = None
) -> Review:
    xyxy_px, species = mark
    x1, y1, x2, y2 = xyxy_px
    if frame.gap is not None:
        raise ConflictError(f"{frame.name} is a gap, so it has no picture to mark")
    if not (0 <= x1 < x2 <= (frame.width_px or 0) and 0 <= y1 < y2 <= (frame.height_px or 0)):
        raise StationError(f"the box must have an area, and lie within the {frame.width_px} x {frame.height_px} frame")
    sighting, box_px = read_mark(session, frame, xyxy_px, species, boxed_ids)
    if sighting is None:
        x1, y1, x2, y2 = box_px
        place = {"survey_id": frame.survey_id, "frame_id": frame.id, "x1": x1, "y1": y1, "x2": x2, "y2": y2}
        sighting = Sighting(id=frame.id + random_id(), **place, species=species, score=0.0, by_operator=True)
        session.add(sighting)
    if sighting.animal_id is None:
        session.add(_lone_animal(frame, sighting))
        sighting.animal_id = sighting.id
    opinion = Opinion(Verdict.ADD, sighting_id=sighting.id, species=species, shown=shown)
    if not (reviews := record_reviews(session, frame.survey_id, operator, [opinion])):
        raise ConflictError("the animal that was marked has another verdict already; open it to change that")
    reviews[0].apart_from = seen_elsewhere(session, frame, boxed_ids) or None
    want_association(session, frame.survey_id)
    return reviews[0]


def _lone_animal(frame: FrameRow, sighting: Sighting) -> Animal:
    lat, lon = lat_lon_of(frame, np.reshape(sighting.xyxy_px, (2, 2)).mean(0))
    return Animal(
        id=sighting.id,
        survey_id=frame.survey_id,
        sighting_id=sighting.id,
        frame_id=frame.id,
        flight_id=frame.flight_id,
        time=frame.time,
        lat=lat,
        lon=lon,
        score=0.0,
        machine_species=sighting.species,
        machine_counted=False,
        species=sighting.species,
        counted=False,
    )


def once(
    session: Session, survey_id: str, operator: str, key: str | None, request: str, record: Callable[[], list[Review]]
) -> list[Review]:
    """Call `record`, unless this operator has sent `request` with this key before: then give what that recorded."""
    if key is None:
        return record()
    lock(session, survey_id)
    digest = derived_id("", request)
    if (before := session.get(ReviewRequest, (survey_id, operator, key))) is None:
        reviews = record()
        ids = [review.id for review in reviews]
        session.add(ReviewRequest(survey_id=survey_id, operator=operator, key=key, digest=digest, review_ids=ids))
        return reviews
    if before.digest != digest:
        raise StationError("this Idempotency-Key was used before for a different request")
    return list(session.scalars(select(Review).where(Review.id.in_(before.review_ids)).order_by(Review.id)))
