"""Each survey's figures, kept in the store so that a programme of thousands of surveys opens at once."""

import threading
from collections import defaultdict
from typing import Any

import numpy as np
import shapely
from sqlalchemy import func, select, update
from sqlalchemy.orm import Session

from skycount_ground.animals.counts.service import count_survey
from skycount_ground.animals.records.inventory import survey_inventory
from skycount_ground.base.station import Station
from skycount_ground.base.store.database import fetch, lock
from skycount_ground.base.store.ids import derived_id
from skycount_ground.base.store.tables import FrameRow, Survey
from skycount_ground.estimates.population.service import counted_on_ground, survey_estimate
from skycount_ground.estimates.programme.tables import SurveyDigest
from skycount_ground.estimates.programme.usual_ground import Searched, mismatches
from skycount_ground.estimates.programme.versions import digest_versions
from skycount_ground.estimates.trends.ground import survey_outline
from skycount_ground.geometry.effort.service import survey_ground
from skycount_ground.surveys.areas.shapes import AreaError, to_degrees, to_metres
from skycount_ground.surveys.sites.names import series_name
from skycount_ground.surveys.sites.tables import FieldRecord

ANIMALS_SAMPLED = 200
MARGIN_M = 3.0  # positions from tags differ by this much from day to day
_DIGESTING = threading.Lock()  # a page and the background task then share a backlog, and do not each make all of it


def refresh_digests(station: Station) -> None:
    """Only those that are out of date are made again."""
    with station.read() as session:
        wanted = digest_versions(session)
        columns = SurveyDigest.survey_id, SurveyDigest.version, SurveyDigest.peers
        held = {row.survey_id: row for row in session.connection().execute(select(*columns))}
        of_site = defaultdict(list)
        visits = select(FieldRecord.survey_id, FieldRecord.site_id).where(FieldRecord.in_programme.is_not(False))
        for survey_id, site_id in session.connection().execute(visits.where(FieldRecord.site_id.is_not(None))):
            of_site[site_id].append(survey_id)
    for survey_id, current in wanted.items():
        if survey_id not in held or held[survey_id].version != current:
            refresh_digest(station, survey_id)
    for survey_ids in of_site.values():
        peers = derived_id("", *sorted(wanted[one] for one in survey_ids))
        if any(one not in held or held[one].peers != peers for one in survey_ids):
            _store_mismatches(station, survey_ids, peers)


def refresh_digest(station: Station, survey_id: str) -> None:
    with _DIGESTING:
        with station.read() as session:
            held = session.scalar(select(SurveyDigest.version).filter_by(survey_id=survey_id))
            if (current := digest_versions(session, Survey.id == survey_id).get(survey_id)) in (None, held):
                return
            made = {"version": current, **_digest(session, fetch(session, Survey, survey_id))}
        with station.write() as session:
            lock(session, survey_id)
            if session.get(Survey, survey_id):
                session.merge(SurveyDigest(survey_id=survey_id, peers="", mismatch=None, **made))


def _digest(session: Session, survey: Survey) -> dict[str, Any]:
    """A survey whose area cannot be used has no estimate. It is named as left out, and holds up no other."""
    try:
        return {"figures": _figures(session, survey), "ground": _ground(session, survey)}
    except AreaError as error:
        species = {name: [count, None] for name, count in count_survey(session, survey.id).counts.items()}
        unknown = {"pictures": None, "day": None, "provisional": True, "sampled": False, "searched": True}
        known = {"species": species, "classes": {}, "fault": f"It has no estimate: {error}"}
        return {"figures": unknown | known, "ground": None}


def _figures(session: Session, survey: Survey) -> dict[str, Any]:
    estimate = survey_estimate(session, survey.id)
    effort = estimate.effort
    in_sight = {str(one.species): one.in_sight for one in estimate.species}
    classes = {}
    for one in estimate.species:
        # Where none was found, none of any class was. Left out, the trend would fill those counts in.
        parts = dict.fromkeys(survey.classes if one.none_found else (), one.in_sight)
        parts |= {part.name: part.in_sight for part in one.classes}
        for name, span in parts.items():
            if (series := series_name(str(one.species), name)) not in in_sight:  # a species of that name comes first
                in_sight[series], classes[series] = span, [one.species, name]
    searched = FrameRow.survey_id == survey.id, FrameRow.gap.is_(None)
    return {
        "pictures": session.scalar(select(func.min(FrameRow.content_id)).where(*searched)),  # stands for them all
        "day": effort.first_time and effort.first_time.date().isoformat(),
        "provisional": estimate.provisional,
        "sampled": effort.sampled,
        "searched": bool(effort.frames_used or effort.frames_unplaced),
        "species": {name: [span.estimate, span.se] for name, span in in_sight.items()},
        "classes": classes,  # the species and class of those of them that are classes
    }


def _ground(session: Session, survey: Survey) -> dict[str, Any] | None:
    if (outline := survey_outline(session, survey)).is_empty:
        return None
    inventory = survey_inventory(session, survey, survey_ground(session, survey))
    plane, animals_m = inventory.ground.frames.plane, inventory.position_m
    animals_m = animals_m[counted_on_ground(session, survey.id, inventory).animals]
    placed_m = animals_m[~np.isnan(animals_m[:, 0])]
    sample_m = placed_m[np.linspace(0, len(placed_m) - 1, min(len(placed_m), ANIMALS_SAMPLED)).astype(int)]
    widened = to_degrees(to_metres(outline, plane).buffer(MARGIN_M, quad_segs=1).simplify(MARGIN_M / 3), plane)
    lon_lat = plane.to_lat_lon(sample_m)[:, ::-1].round(6)
    return {"outline": shapely.to_wkb(widened, hex=True), "animals": lon_lat.tolist(), "count": len(placed_m)}


def _store_mismatches(station: Station, survey_ids: list[str], peers: str) -> None:
    own = SurveyDigest.survey_id.in_(survey_ids)
    with station.read() as session:
        rows = session.execute(select(SurveyDigest.survey_id, SurveyDigest.ground).where(own)).all()
    searched = {
        survey_id: Searched(shapely.from_wkb(one["outline"]), np.reshape(one["animals"], (-1, 2)), one["count"])
        for survey_id, one in rows
        if one
    }
    reasons = dict(zip(searched, mismatches(list(searched.values())), strict=True))
    with station.write() as session:
        session.execute(update(SurveyDigest).where(own).values(peers=peers, mismatch=None))
        for survey_id, reason in reasons.items():
            if reason:
                session.execute(update(SurveyDigest).filter_by(survey_id=survey_id).values(mismatch=reason))
