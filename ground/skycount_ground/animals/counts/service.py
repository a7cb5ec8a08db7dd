"""A survey's count, and what it rests on."""

from collections import defaultdict
from collections.abc import Sequence

from pydantic import BaseModel, Field
from sqlalchemy import ColumnElement, func, select
from sqlalchemy.orm import Session

from skycount_ground.base.store.database import fetch
from skycount_ground.base.store.tables import Animal, Flight, FrameRow, Status, Survey, WindowState
from skycount_ground.geometry.effort.frames import VISIT_GAP_S
from skycount_ground.surveys.frames.windows import count_windows
from skycount_ground.surveys.service import counted_species, model_species

MAX_FRAMES_NAMED = 20


class SpeciesCount(BaseModel):
    count: int = Field(default=0, description="confirmed + unreviewed + unsure")
    confirmed: int = 0
    unreviewed: int = 0
    unsure: int = 0
    rejected: int = Field(default=0, description="Not in the count")


class Gap(BaseModel):
    name: str
    reason: str


class Count(BaseModel):
    survey_id: str
    counts: dict[str, int]
    total: int
    provisional: bool = Field(description="Until the work is done and a person has confirmed every counted animal")
    species: dict[str, SpeciesCount]
    frames: int = Field(description="Gaps included")
    gaps: int
    unplaced_frames: int = Field(description="Searched and counted, but with no place on the map")
    first_gaps: list[Gap]
    first_unplaced: list[str]
    windows_unsent: int
    windows_unverified: int
    windows_set_aside: int
    open_flights: int
    linking: bool = Field(description="The animals are behind the sightings")
    caveats: list[str] = Field(default_factory=list, description="The above, in words")


def count_survey(session: Session, survey_id: str, conditions: Sequence[ColumnElement[bool]] = ()) -> Count:
    """`conditions` narrow the animals. What the count rests on is always the whole survey's."""
    survey = fetch(session, Survey, survey_id)
    species = _species_counts(session, survey, conditions)
    of_survey = FrameRow.survey_id == survey_id
    is_gap, is_unplaced = FrameRow.gap.is_not(None), FrameRow.gap.is_(None) & FrameRow.footprint.is_(None)
    tallies = func.count(), func.count().filter(is_gap), func.count().filter(is_unplaced)
    summary = select(*tallies, func.min(FrameRow.time), func.max(FrameRow.time)).where(of_survey)
    frames, gaps, unplaced, first_time, last_time = session.execute(summary).one()
    named = select(FrameRow.name, FrameRow.gap).where(of_survey).order_by(FrameRow.name).limit(MAX_FRAMES_NAMED)
    windows = count_windows(session, survey_id, [WindowState.UNSENT, WindowState.QUEUED, WindowState.SET_ASIDE])
    flying = select(func.count()).where(Flight.survey_id == survey_id, Flight.closed_at.is_(None))
    count = Count(
        survey_id=survey_id,
        counts={name: tally.count for name, tally in species.items()},
        total=sum(tally.count for tally in species.values()),
        provisional=True,
        species=species,
        frames=frames,
        gaps=gaps,
        unplaced_frames=unplaced,
        first_gaps=[Gap(name=name, reason=str(gap)) for name, gap in session.execute(named.where(is_gap))]
        if gaps
        else [],
        first_unplaced=list(session.scalars(named.where(is_unplaced))) if unplaced else [],
        windows_unsent=windows[WindowState.UNSENT],
        windows_unverified=windows[WindowState.QUEUED],
        windows_set_aside=windows[WindowState.SET_ASIDE],
        open_flights=session.scalar(flying) or 0,
        linking=survey.revision != survey.linked_revision,
    )
    undecided = sum(tally.unreviewed + tally.unsure for tally in species.values())
    reviewed = any(tally.confirmed or tally.rejected for tally in species.values())
    in_progress = count.open_flights or count.windows_unverified or count.linking
    count.provisional = bool(undecided or not reviewed or in_progress)
    count.caveats = _caveats(count, undecided, survey.link_error)
    if first_time and last_time and (span_s := (last_time - first_time).total_seconds()) > VISIT_GAP_S:
        count.caveats.append(f"frames span {span_s / 3600:,.0f} hours: an animal that moved meanwhile may count twice")
    known = {name.casefold() for name in model_species(session, survey)}
    if known and (unknown := [name for name in survey.species if name.casefold() not in known]):
        count.caveats.append(f"not searched for, since the verifier does not know it: {', '.join(unknown)}")
    return count


def _species_counts(
    session: Session, survey: Survey, conditions: Sequence[ColumnElement[bool]]
) -> dict[str, SpeciesCount]:
    species = defaultdict(SpeciesCount, {name: SpeciesCount() for name in counted_species(session, survey)})
    groups = Animal.status, Animal.counted, Animal.species
    query = select(*groups, func.count()).where(Animal.survey_id == survey.id, *conditions).group_by(*groups)
    for status, counted, name, animals in session.execute(query):
        if counted or (status == Status.REJECTED and name in species):
            tally = species[name]
            setattr(tally, status.value, getattr(tally, status.value) + animals)
            tally.count += animals if counted else 0
    return dict(sorted(species.items()))


def _caveats(count: Count, undecided: int, link_error: str | None) -> list[str]:
    amounts = [
        (undecided, "counted animal", "not confirmed by a person"),
        (count.open_flights, "flight", "still open"),
        (count.gaps, "frame", "not searched"),
        (count.unplaced_frames, "frame", "searched but not placed on the map"),
        (count.windows_unsent, "window", "not sent by the aircraft"),
        (count.windows_unverified, "window", "not yet verified"),
        (count.windows_set_aside, "window", "set aside, unverified"),
    ]
    caveats = [f"{amount:,} {noun}{'s' * (amount != 1)} {state}" for amount, noun, state in amounts if amount]
    if count.linking:
        caveats.append(f"association failed: {link_error}" if link_error else "the latest sightings not yet associated")
    return caveats
