"""Each survey's figures, kept in the store so that a programme of thousands of surveys opens at once."""

from collections import defaultdict
from typing import Any

import numpy as np
import shapely
from sqlalchemy import func, select, update
from sqlalchemy.orm import Session

from skycount_ground.animals.records.inventory import survey_inventory
from skycount_ground.base.station import Station
from skycount_ground.base.store.database import lock
from skycount_ground.base.store.ids import derived_id
from skycount_ground.base.store.tables import FrameRow, Survey
from skycount_ground.estimates.population.service import counted_on_ground, survey_estimate
from skycount_ground.estimates.programme.tables import RELEASE, SurveyDigest
from skycount_ground.estimates.programme.usual_ground import Searched, mismatches
from skycount_ground.estimates.trends.ground import survey_outline
from skycount_ground.estimates.trends.versions import survey_versions
from skycount_ground.geometry.effort.service import survey_ground
from skycount_ground.surveys.areas.shapes import to_degrees, to_metres
from skycount_ground.surveys.sites.names import series_name
from skycount_ground.surveys.sites.tables import FieldRecord

ANIMALS_SAMPLED = 200
MARGIN_M = 3.0  # positions from tags differ by this much from day to day


def refresh_digests(station: Station, most: int | None = None) -> None:
    """Only those that are out of date are made again, and of them no more than `most`."""
    with station.read() as session:
        wanted = {survey_id: f"{RELEASE} {own}" for survey_id, own in survey_versions(session).items()}
        columns = SurveyDigest.survey_id, SurveyDigest.version, SurveyDigest.peers
        held = {row.survey_id: row for row in session.connection().execute(select(*columns))}
        of_site = defaultdict(list)
        visits = select(FieldRecord.survey_id, FieldRecord.site_id).where(FieldRecord.in_programme.is_not(False))
        for survey_id, site_id in session.connection().execute(visits.where(FieldRecord.site_id.is_not(None))):
            of_site[site_id].append(survey_id)
    stale = [one for one, current in wanted.items() if one not in held or held[one].version != current]
    for survey_id in stale[:most]:
        _store_digest(station, survey_id, wanted[survey_id])
    if stale[:most] != stale:
        return
    for survey_ids in of_site.values():
        peers = derived_id("", *sorted(wanted[one] for one in survey_ids))
        if any(one not in held or held[one].peers != peers for one in survey_ids):
            _store_mismatches(station, survey_ids, peers)


def _store_digest(station: Station, survey_id: str, current: str) -> None:
    with station.read() as session:
        if (survey := session.get(Survey, survey_id)) is None:
            return
        made = {"version": current, "figures": _figures(session, survey), "ground": _ground(session, survey)}
    with station.write() as session:
        lock(session, survey_id)
        if session.get(Survey, survey_id):
            session.merge(SurveyDigest(survey_id=survey_id, peers="", mismatch=None, **made))


def _figures(session: Session, survey: Survey) -> dict[str, Any]:
    estimate = survey_estimate(session, survey.id)
    effort = estimate.effort
    in_sight = {str(one.species): one.in_sight for one in estimate.species}
    in_sight |= {
        series_name(str(one.species), part.name): part.in_sight for one in estimate.species for part in one.classes
    }
    searched = FrameRow.survey_id == survey.id, FrameRow.gap.is_(None)
    return {
        "pictures": session.scalar(select(func.min(FrameRow.content_id)).where(*searched)),  # stands for them all
        "day": effort.first_time and effort.first_time.date().isoformat(),
        "provisional": estimate.provisional,
        "sampled": effort.sampled,
        "searched": bool(effort.frames_used or effort.frames_unplaced),
        "species": {name: [span.estimate, span.se] for name, span in in_sight.items()},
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
