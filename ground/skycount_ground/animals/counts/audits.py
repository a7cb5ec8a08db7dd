"""Asks an aircraft to widen its screening when the verifier finds animals in audits that no candidate covers.

Audits beyond a small share are spare. The verifier takes more of those only while the screener is in doubt.
"""

import math
from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np
from sqlalchemy import ColumnElement, Row, Select, and_, exists, func, select, update
from sqlalchemy.orm import Session, aliased

from skycount_core.counting import counts, impossible
from skycount_core.frames import WindowKind
from skycount_core.widening import MAX_WIDENING
from skycount_ground.base.station import Station
from skycount_ground.base.store.base import now
from skycount_ground.base.store.database import fetch, in_chunks, lock
from skycount_ground.base.store.tables import Flight, FrameRow, Sighting, Survey, WindowRow, WindowState
from skycount_ground.intake.link.spares import audit_turn
from skycount_ground.surveys.frames.scales import at_wrong_scale
from skycount_ground.surveys.service import counted_species

# What a sound screener and verifier may show. Widening begins when the misses are too many to be chance at that.
TOLERATED_MISS_SHARE = 0.08
FALSE_SIGHTINGS_PER_AUDIT = 0.005
SIGNIFICANCE = 0.02

# A screener that misses a quarter of the animals passes as sound on this many about once in a hundred flights.
SOUND_SIGHTINGS = 30
SOUND_OCCUPIED_AUDITS = 10  # one herd on one kind of ground proves little
# Where so many would be expected and none is missed, the screener finds more than it misses: the rule of three.
LEAST_EXPECTED_SIGHTINGS = 3
AUDIT_GROWTH = 0.25  # each judging without a verdict adds this share to the audits verified


@dataclass(frozen=True)
class AuditTally:
    audits: int
    sightings: int
    missed: int
    occupied_audits: int = 0

    @property
    def tolerated(self) -> float:
        return TOLERATED_MISS_SHARE * self.sightings + FALSE_SIGHTINGS_PER_AUDIT * self.audits

    @property
    def screener_is_failing(self) -> bool:
        return self.missed > self.tolerated and _chance_of_at_least(self.missed, self.tolerated) < SIGNIFICANCE

    @property
    def screener_is_sound(self) -> bool:
        enough = self.sightings >= SOUND_SIGHTINGS and self.occupied_audits >= SOUND_OCCUPIED_AUDITS
        return enough and self.missed <= self.tolerated

    def more_is_futile(self, spares: int, sightings_per_audit: float) -> bool:
        """Whether a screener that is not grossly blind could be proved neither sound nor failing by all the spares."""
        expected = sightings_per_audit * self.audits
        # While candidates are unsent, the audits may hold more than the density so far suggests.
        at_most = max(sightings_per_audit, self.sightings / max(self.audits, 1)) * (self.audits + spares)
        return self.missed <= self.tolerated and expected >= LEAST_EXPECTED_SIGHTINGS and at_most < SOUND_SIGHTINGS


def _chance_of_at_least(count: int, mean: float) -> float:
    """Poisson's tail."""
    return 1 - sum(math.exp(k * math.log(mean) - mean - math.lgamma(k + 1)) for k in range(count))


def judge_audits(station: Station, flight_id: str) -> bool:
    """Raise the flight's widening by one level if the frames screened at its present level call for it.

    False if the verdict must wait for spare audits that this has just queued.
    """
    with station.read() as session:
        flight = fetch(session, Flight, flight_id)
        if flight.widening >= MAX_WIDENING or (tally := tally_audits(session, flight)).screener_is_sound:
            return True
        spares = [] if tally.screener_is_failing else _spares_in_turn(session, flight)
        if spares and tally.more_is_futile(len(spares), _sightings_per_audit(session, flight)):
            return True
    wanted = spares[: math.ceil(AUDIT_GROWTH * tally.audits) or 1]
    if tally.screener_is_failing:
        with station.write() as session:
            unchanged = update(Flight).where(Flight.id == flight_id, Flight.widening == flight.widening)
            session.execute(unchanged.values(widening=flight.widening + 1))
        station.changes.publish(flight.survey_id, "flight")
    elif wanted:
        with station.write() as session:
            lock(session, flight.survey_id)
            for chunk in in_chunks(wanted):
                spare = update(WindowRow).where(WindowRow.id.in_(chunk), WindowRow.state == WindowState.SPARE)
                session.execute(spare.values(state=WindowState.QUEUED, queued_at=now()))
        station.changes.publish(flight.survey_id, "frames")
    return not wanted


def _spares_in_turn(session: Session, flight: Flight) -> list[str]:
    spares = (
        select(FrameRow, WindowRow)
        .join(WindowRow, WindowRow.frame_id == FrameRow.id)
        .where(WindowRow.survey_id == flight.survey_id, WindowRow.state == WindowState.SPARE)
        .where(FrameRow.flight_id == flight.id, FrameRow.widening >= flight.widening)
    )
    in_turn = sorted((audit_turn(frame, row.record), row.id) for frame, row in session.execute(spares))
    return [window_id for _, window_id in in_turn]


def _sightings_per_audit(session: Session, flight: Flight) -> float:
    """What an audit would hold on average, if the sightings found so far were all that there are."""
    audits = _audits(flight, WindowRow).with_only_columns(func.sum(1 / WindowRow.probability))
    found = _screened(flight).join(Sighting, Sighting.frame_id == FrameRow.id)
    return len(_counted(session, flight, found)) / float(session.scalar(audits) or math.inf)


def tally_audits(session: Session, flight: Flight) -> AuditTally:
    """A candidate that is still unsent covers its animals: the link is at fault there, not the screener."""
    audit, candidate = aliased(WindowRow), aliased(WindowRow)
    audits = _audits(flight, audit).where(audit.boxes.is_not(None))
    covered = exists().where(candidate.kind == WindowKind.CANDIDATE, _centred_in(candidate))
    found = _counted(session, flight, audits.join(Sighting, _centred_in(audit)), audit.id, covered.label("covered"))
    missed, occupied = sum(not row.covered for row in found), {row.id for row in found}
    return AuditTally(session.scalar(audits) or 0, len(found), missed, len(occupied))


def _screened(flight: Flight) -> Select[Any]:
    """Counts the frames that were screened rightly, at the flight's present level."""
    frames = select(func.count()).select_from(FrameRow).where(FrameRow.flight_id == flight.id, ~FrameRow.to_rescreen)
    return frames.where(FrameRow.widening >= flight.widening, at_wrong_scale().is_not(True))


def _audits(flight: Flight, window: type[WindowRow]) -> Select[Any]:
    return _screened(flight).join(window, window.frame_id == FrameRow.id).where(window.kind == WindowKind.AUDIT)


def _counted(session: Session, flight: Flight, sightings: Select[Any], *columns: Any) -> list[Row[Any]]:
    """These columns of the sightings that the machine would count by themselves."""
    species = counted_species(session, fetch(session, Survey, flight.survey_id))
    measures = Sighting.score, FrameRow.screened_cm_per_px, Sighting.x2 - Sighting.x1, Sighting.y2 - Sighting.y1
    # A flight's audits are judged every few seconds, and most of its sightings are far too faint to count.
    least_score = min((one.threshold for one in species.values()), default=1.0)
    query = sightings.where(Sighting.species.in_(species), Sighting.score >= least_score)
    rows = session.execute(query.with_only_columns(*measures, Sighting.species, *columns)).all()
    known, kind = list(species.values()), np.array([list(species).index(row.species) for row in rows], np.intp)
    score, cm_per_px, *sides = np.array([row[:4] for row in rows], float).reshape(-1, 4).T
    counted = counts(known, kind, score) & ~impossible(known, kind, np.maximum(*sides) * cm_per_px / 100, cut=False)
    return list(compress(rows, counted))


def _centred_in(window: type[WindowRow]) -> ColumnElement[bool]:
    x, y = (Sighting.x1 + Sighting.x2) / 2, (Sighting.y1 + Sighting.y2) / 2
    return and_(Sighting.frame_id == window.frame_id, x >= window.x1, x < window.x2, y >= window.y1, y < window.y2)
