"""A survey's count, and what it rests on."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import datetime

from pydantic import BaseModel, Field
from sqlalchemy import ColumnElement, func, select
from sqlalchemy.orm import Session

from skycount_ground.animals.counts.sources import box_imports
from skycount_ground.base.store.database import fetch
from skycount_ground.base.store.tables import (
    Animal,
    Exclusion,
    Flight,
    FrameRow,
    Rescoring,
    Status,
    Survey,
    WindowState,
)
from skycount_ground.geometry.joins.tables import Break
from skycount_ground.intake.uploads.shortfalls import shortfall, unfinished_uploads
from skycount_ground.intake.uploads.tables import UploadState
from skycount_ground.surveys.frames.bands import band_caveats
from skycount_ground.surveys.frames.scales import at_wrong_scale
from skycount_ground.surveys.frames.windows import count_windows
from skycount_ground.surveys.service import counted_species, model_species

MAX_FRAMES_NAMED = 20
MAX_REPEATS_NAMED = 3


class SpeciesCount(BaseModel):
    count: int = Field(default=0, description="confirmed + unreviewed + unsure")
    confirmed: int = 0
    unreviewed: int = 0
    unsure: int = 0
    rejected: int = Field(default=0, description="Not in the count")


class Gap(BaseModel):
    name: str
    reason: str


class Repeat(BaseModel):
    time: datetime | None = Field(description="Of its first animal")
    counts: dict[str, int]
    scouting: bool = Field(default=False, description="They are in scouting pictures, which search no ground")


class UncheckedCount(BaseModel):
    """Only the review wing's `checked_count` can tell whether it is provisional."""

    survey_id: str
    counts: dict[str, int]
    total: int
    species: dict[str, SpeciesCount]
    repeats: list[Repeat] = Field(description="Not in the count: what each later visit found on searched ground")
    outside: dict[str, int] = Field(description="Not in the count: outside the area, or off a sample's transects")
    frames: int = Field(description="Gaps included")
    gaps: int
    unplaced_frames: int = Field(description="Searched and counted, but with no place on the map")
    scouting_frames: int = Field(default=0, description="Too coarse to search, so their ground does not count")
    unchecked_height_frames: int = Field(
        default=0, description="Scaled by a height above take-off that nothing could check"
    )
    wrong_scale_frames: int = Field(default=0, description="Searched at another scale than the one since measured")
    outdated_frames: int = Field(default=0, description="Not yet screened by the survey's model")
    breaks: int = Field(default=0, description="Pairs of neighbouring frames that could not be joined")
    animals_at_stake: int = Field(default=0, description="The most that those can have doubled")
    first_gaps: list[Gap]
    first_unplaced: list[str]
    windows_unsent: int
    windows_unverified: int
    windows_set_aside: int
    open_flights: int
    linking: bool = Field(description="The animals are behind the sightings")
    link_error: str | None = Field(default=None, description="Why association last failed, until it succeeds")
    uploads_counting: int = Field(default=0, description="Uploads and cards that are being counted, or wait to be")
    verdicts_learnt_from: int = Field(default=0, description="They have changed the scores of unreviewed animals")
    caveats: list[str] = Field(default_factory=list, description="The above, in words")
    # Among the caveats, and told with the estimate too:
    in_progress: list[str] = Field(default_factory=list, exclude=True)  # work that ends by itself
    unfinished: list[str] = Field(default_factory=list, exclude=True)  # work that is still owed
    weaknesses: list[str] = Field(default_factory=list, exclude=True)  # of the search that was made


def count_survey(session: Session, survey_id: str, conditions: Sequence[ColumnElement[bool]] = ()) -> UncheckedCount:
    """`conditions` narrow the animals. What the count rests on is always the whole survey's."""
    survey = fetch(session, Survey, survey_id)
    species = _species_counts(session, survey, conditions)
    of_survey = FrameRow.survey_id == survey_id
    is_gap, is_unplaced = FrameRow.gap.is_not(None), FrameRow.gap.is_(None) & FrameRow.footprint.is_(None)
    tallies = func.count(), func.count().filter(is_gap), func.count().filter(is_unplaced)
    doubts = func.count().filter(FrameRow.height_unchecked & ~is_gap), func.count().filter(at_wrong_scale())
    flagged = func.count().filter(FrameRow.to_rescreen), func.count().filter(FrameRow.scouting)
    summary = select(*tallies, *doubts, *flagged, func.max(FrameRow.visit)).where(of_survey)
    frames, gaps, unplaced, unchecked, wrong_scale, outdated, scouting, last_visit = session.execute(summary).one()
    uploads = unfinished_uploads(session, survey_id)
    named = select(FrameRow.name, FrameRow.gap).where(of_survey).order_by(FrameRow.name).limit(MAX_FRAMES_NAMED)
    windows = count_windows(session, survey_id, [WindowState.UNSENT, WindowState.QUEUED, WindowState.SET_ASIDE])
    flying = select(func.count()).where(Flight.survey_id == survey_id, Flight.closed_at.is_(None))
    repeats, outside = _excluded(session, survey, conditions)
    learnt = select(Rescoring.verdicts).where(Rescoring.survey_id == survey_id)
    count = UncheckedCount(
        survey_id=survey_id,
        counts={name: tally.count for name, tally in species.items()},
        total=sum(tally.count for tally in species.values()),
        species=species,
        repeats=repeats,
        outside=outside,
        frames=frames,
        gaps=gaps,
        unplaced_frames=unplaced,
        scouting_frames=scouting,
        outdated_frames=outdated,
        uploads_counting=sum(upload.state == UploadState.COUNTING for upload in uploads),
        unchecked_height_frames=unchecked,
        wrong_scale_frames=wrong_scale,
        first_gaps=[Gap(name=name, reason=str(gap)) for name, gap in session.execute(named.where(is_gap))]
        if gaps
        else [],
        first_unplaced=list(session.scalars(named.where(is_unplaced))) if unplaced else [],
        windows_unsent=windows[WindowState.UNSENT],
        windows_unverified=windows[WindowState.QUEUED],
        windows_set_aside=windows[WindowState.SET_ASIDE],
        open_flights=session.scalar(flying) or 0,
        linking=survey.revision != survey.linked_revision,
        link_error=survey.link_error,
        verdicts_learnt_from=session.scalar(learnt.where(Rescoring.model_id == survey.model_id)) or 0,
    )
    breaks = select(func.count(), func.coalesce(func.sum(Break.animals), 0)).where(Break.survey_id == survey_id)
    count.breaks, count.animals_at_stake = session.execute(breaks).one()
    undecided = sum(tally.unreviewed + tally.unsure for tally in species.values())
    count.in_progress = _in_words(
        (count.open_flights, "flight", "still open"), (count.windows_unverified, "window", "not yet verified")
    )
    if count.linking:
        failure = count.link_error
        count.in_progress.append(
            f"association failed: {failure}" if failure else "the latest sightings not yet associated"
        )
    count.unfinished = list(map(shortfall, uploads)) + _in_words(
        (wrong_scale, "frame", "searched at a wrong scale; count them again from the card")
    )
    if outdated:
        count.unfinished.append(
            f"{outdated:,} of the frames not yet screened by the survey's model: animals may be missing"
        )
    if count.breaks:
        count.unfinished.append(
            f"up to {count.animals_at_stake:,} of the animals may be counted twice, at {count.breaks:,} "
            f"break{'s' * (count.breaks != 1)} between neighbouring frames; join them on the Review page"
        )
    count.weaknesses = _weaknesses(session, survey, count, revisited=bool(last_visit))
    count.caveats = (
        _caveats(count, undecided) + count.in_progress + left_out(count) + count.unfinished + count.weaknesses
    )
    return count


def _weaknesses(session: Session, survey: Survey, count: UncheckedCount, revisited: bool) -> list[str]:
    lines = _in_words(
        (count.unchecked_height_frames, "frame", "scaled by a height above take-off that no overlap could check"),
        (count.scouting_frames, "frame", "too coarse to search, and left out of the searched ground as scouting"),
        (count.windows_set_aside, "window", "set aside, unverified"),
    )
    lines += band_caveats(session, survey)
    if revisited and count.unplaced_frames:
        lines.append("flown in several visits: an unplaced frame that repeats another's ground may go unnoticed")
    known = {name.casefold() for name in model_species(session, survey)}
    for name, species_sought, its_frames in box_imports(session, survey.id):
        lines.append(
            f"{', '.join(species_sought)} in {its_frames:,} of the frames found by another model, imported from {name}"
        )
        known |= {one.casefold() for one in species_sought}
    if known and (unknown := [name for name in survey.species if name.casefold() not in known]):
        lines.append(f"not searched for, since the verifier does not know it: {', '.join(unknown)}")
    return lines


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


def _excluded(
    session: Session, survey: Survey, conditions: Sequence[ColumnElement[bool]]
) -> tuple[list[Repeat], dict[str, int]]:
    """Those that would count if they lay elsewhere."""
    groups = Animal.excluded, FrameRow.visit, FrameRow.scouting, Animal.species
    query = select(*groups, func.count(), func.min(Animal.time)).join(FrameRow, FrameRow.id == Animal.frame_id)
    believed = (Animal.status == Status.CONFIRMED) | (Animal.machine_counted & (Animal.status != Status.REJECTED))
    query = query.where(Animal.survey_id == survey.id, Animal.excluded.in_(list(Exclusion)), believed, *conditions)
    repeats: dict[tuple[int, bool], Repeat] = {}
    outside = Counter[str]()
    rows = session.execute(query.group_by(*groups).order_by(func.min(Animal.time)))
    for reason, visit, scouting, name, animals, time in rows:
        if reason == Exclusion.REPEAT:
            repeats.setdefault((visit, scouting), Repeat(time=time, counts={}, scouting=scouting)).counts[name] = (
                animals
            )
        else:
            outside[name] += animals
    return list(repeats.values()), dict(outside)


def left_out(count: UncheckedCount) -> list[str]:
    """The animals that were found but are not in the count, in words."""
    amounts = [(sum(count.outside.values()), "outside the area or its transects")]
    for repeat in count.repeats[:MAX_REPEATS_NAMED]:
        when = f" at {repeat.time:%H:%M}" if repeat.time else ""
        where = (
            f"in scouting pictures{when}" if repeat.scouting else f"in a repeat count{when} of ground already searched"
        )
        amounts.append((sum(repeat.counts.values()), where))
    later = count.repeats[MAX_REPEATS_NAMED:]
    amounts.append((sum(sum(repeat.counts.values()) for repeat in later), "in later repeat counts"))
    return [f"{amount:,} animal{'s' * (amount != 1)} {where}, not added" for amount, where in amounts if amount]


def _caveats(count: UncheckedCount, undecided: int) -> list[str]:
    return _in_words(
        (undecided, "counted animal", "not confirmed by a person"),
        (count.verdicts_learnt_from if undecided else 0, "verdict", "used to score the unreviewed animals again"),
        (count.gaps, "frame", "not searched"),
        (count.unplaced_frames, "frame", "searched but not placed on the map"),
        (count.windows_unsent, "window", "not sent by the aircraft"),
    )


def _in_words(*amounts: tuple[int, str, str]) -> list[str]:
    return [f"{amount:,} {noun}{'s' * (amount != 1)} {state}" for amount, noun, state in amounts if amount]
