"""Association in the store. Each function opens its own transactions, and holds none while it computes."""

import math
from dataclasses import replace
from itertools import compress

from sqlalchemy import select
from sqlalchemy.orm import Session

from skycount_core.scale import is_wrong_scale
from skycount_ground.animals.association.breaks import find_breaks
from skycount_ground.animals.association.pipeline import associate_sightings
from skycount_ground.animals.association.reading import read_sightings, read_windows
from skycount_ground.animals.association.repeats import find_repeats, find_scouting
from skycount_ground.animals.association.writing import as_rows, frame_changes, update_rows, write_animals
from skycount_ground.animals.counts.exclusions import apply_exclusions
from skycount_ground.animals.counts.standing import apply_reviews
from skycount_ground.animals.decisions.tables import Decision
from skycount_ground.animals.scoring.service import corrected
from skycount_ground.base.station import Station
from skycount_ground.base.store.database import fetch
from skycount_ground.base.store.tables import FrameRow, Model, Survey
from skycount_ground.geometry.frames import read_frames
from skycount_ground.geometry.joins.service import read_joins, write_breaks
from skycount_ground.geometry.placement.pipeline import register_frames
from skycount_ground.geometry.placement.service import StoredRegistrar
from skycount_ground.geometry.placement.walking import might_be_walking, tied_by_walkers
from skycount_ground.surveys.service import edit_survey


def associate_survey(station: Station, survey_id: str) -> None:
    """Refine the frames' footprints, and make the animals from all the sightings. Repeating it changes nothing."""
    while not _associate(station, survey_id):
        pass
    station.changes.publish(survey_id, "animals")


def _associate(station: Station, survey_id: str) -> bool:
    """False, with nothing written, if an operator merged or split meanwhile."""
    with station.read() as session:
        survey = fetch(session, Survey, survey_id)
        frames = read_frames(session, station.pictures, survey)
        registrar = StoredRegistrar(station, session, survey_id, frames)
        stored, windows = read_sightings(session, survey, frames), read_windows(session, survey, frames)
        decisions, joins = _decisions(session, survey_id), read_joins(session, survey_id, frames)
        model = fetch(session, Model, survey.model_id).info if survey.model_id else {}
    if not frames.rows:
        return True
    placement, animals = associate_sightings(
        frames.tags,
        registrar,
        stored.sightings,
        windows,
        stored.species,
        stored.pin,
        joins,
        station.database.cache,
        stored.embeddings,
        stored.weights,
        stored.told_apart,
    )
    footprints, rows = frame_changes(frames, placement), as_rows(survey, frames, stored, animals)
    visit, repeat = find_repeats(frames.tags, placement, stored.sightings, animals)
    training_cm_per_px = model.get("training_cm_per_px", math.inf)
    scouting, scouted = find_scouting(frames.tags, placement, stored.sightings, animals, training_cm_per_px)
    visits = [
        {"row_id": row.id, "visit": number, "scouting": is_scouting}
        for row, number, is_scouting in zip(frames.rows, visit.tolist(), scouting.tolist(), strict=True)
        if (row.visit, row.scouting) != (number, is_scouting)
    ]
    breaks = find_breaks(frames.tags, placement, stored.sightings.frame, animals.counted[animals.of_sighting])
    with station.write() as session:
        edit_survey(session, survey_id)
        if _decisions(session, survey_id) != decisions:
            return False
        update_rows(session, FrameRow, footprints)
        update_rows(session, FrameRow, visits)
        write_breaks(session, survey_id, frames, breaks)
        write_animals(session, survey_id, replace(rows, columns=corrected(session, survey, rows.columns)))
        apply_exclusions(session, survey_id, list(compress(rows.columns["id"], repeat | scouted)))
        apply_reviews(session, survey_id)
    return True


def check_scales(station: Station, survey_id: str, verified: bool) -> bool:
    """Note the true resolution of the frames that were screened at another, without waiting for association.

    This does the slow part of association too, so it is best called while the verifier is still at work.
    False if the answer for some frames must wait until their windows are `verified`.
    """
    with station.read() as session:
        survey = fetch(session, Survey, survey_id)
        frames = read_frames(session, station.pictures, survey)
        registrar = StoredRegistrar(station, session, survey_id, frames)
    if not frames.rows:
        return True
    placement, ties = register_frames(frames.tags, registrar)
    in_doubt = might_be_walking(frames.tags, placement)
    if verified and in_doubt.any():
        with station.read() as session:
            sightings = read_sightings(session, survey, frames).sightings.rectified(frames.tags)
        in_doubt = tied_by_walkers(frames.tags, placement, ties, sightings)
    placement = replace(placement, height_checked=placement.height_checked & ~in_doubt)
    basis = {row.id: row.basis_cm_per_px for row in frames.rows}
    wrong = [
        {name: value for name, value in change.items() if name != "footprint"}
        for change in frame_changes(frames, placement)
        if not change["height_unchecked"] and is_wrong_scale(basis[change["row_id"]], change["cm_per_px"])
    ]
    if wrong:
        with station.write() as session:
            edit_survey(session, survey_id)
            update_rows(session, FrameRow, wrong)
    return verified or not in_doubt.any()


def _decisions(session: Session, survey_id: str) -> set[str]:
    return set(
        session.scalars(select(Decision.id).where(Decision.survey_id == survey_id, Decision.undone_at.is_(None)))
    )
