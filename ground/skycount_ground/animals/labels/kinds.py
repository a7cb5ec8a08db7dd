"""A person's points as an independent count, and another model's boxes in the verifier's place."""

from collections.abc import Sequence

import numpy as np
from sqlalchemy import select, update
from sqlalchemy.orm import Session

from skycount_ground.animals.labels.placing import Placed, imported_before, place, searched_all
from skycount_ground.base.errors import StationError
from skycount_ground.base.store.base import now
from skycount_ground.base.store.database import fetch, in_chunks, insert_new
from skycount_ground.base.store.tables import Rescoring, Survey, WindowRow
from skycount_ground.intake.imports.box_files import read_boxes
from skycount_ground.intake.imports.labels import Labels
from skycount_ground.intake.imports.point_files import read_point_file
from skycount_ground.intake.imports.service import Kind, Offer, Plan
from skycount_ground.intake.imports.tables import Import
from skycount_ground.surveys.frames.sightings import renew_sightings
from skycount_ground.surveys.frames.tables import ImportedFrame, imported_boxes
from skycount_ground.surveys.series import end_series, has_drawn_sample
from skycount_ground.surveys.service import changing_species, model_species, spellings, want_association

NEAR_POINTS_M = 10.0  # a layer does not say what was searched, but its maker surely looked this near to each point
USUAL_THRESHOLD = 0.5
FAINTEST = 0.1  # of the threshold. Fainter boxes could not make an animal count, and some tools write hundreds
FRAMES_PER_RENEWAL = 200


def read_points(offer: Offer) -> Labels:
    return read_point_file(offer.data, offer.name, offer.options.get("layer"))


def _store(session: Session, row: Import, placed: Placed, threshold: float | None = None) -> None:
    shared = {"import_id": row.id, "survey_id": row.survey_id, "species": placed.species, "created_at": now()}
    rows = [{"frame_id": one, "labels": labels, "threshold": threshold} for one, labels in placed.labels.items()]
    insert_new(session, ImportedFrame, [shared | one for one in rows])


def _plan_points(session: Session, offer: Offer, content: Labels) -> Plan:
    placed = place(session, offer, content)
    near_m = NEAR_POINTS_M if placed.on_map and not searched_all(offer) else None
    summary = [*placed.summary("points"), "They are a person's count. The survey's own count does not change."]
    if near_m:
        placed.warnings.append(
            f"A map's points do not say what was searched, so only ground within {near_m:g} m of one is compared. "
            "If the person searched all of the survey, say so."
        )
    digest = placed.digest(near_m)

    def apply(session: Session, row: Import) -> None:
        row.details = {"digest": digest, "on_map": placed.on_map, "near_m": near_m}
        _store(session, row, placed)

    return Plan(summary, None if imported_before(session, offer, "points", digest) else apply, placed.warnings)


def _plan_boxes(session: Session, offer: Offer, content: Labels) -> Plan:
    if searched_all(offer):
        raise StationError("a file of boxes lists the pictures that were searched, so 'all' does not apply")
    survey, placed = fetch(session, Survey, str(offer.survey_id)), place(session, offer, content)
    threshold = float(offer.options.get("threshold") or content.threshold or USUAL_THRESHOLD)
    if not 0 < threshold < 1:
        raise StationError("the threshold must lie between 0 and 1")
    for frame_id, boxes in placed.labels.items():
        if any(min(box.x2 - box.x1, box.y2 - box.y1) <= 0 and box.score >= threshold for box in boxes):
            raise StationError(f"{offer.name}: a box in {placed.frames[frame_id].name} has no area")
        boxes[:] = [box for box in boxes if box.score >= FAINTEST * threshold and box.x1 < box.x2 and box.y1 < box.y2]
    sure = sum(box.score >= threshold for boxes in placed.labels.values() for box in boxes)
    summary = [
        *placed.summary("boxes"),
        f"{sure:,} reach the threshold of {threshold:g}.",
        f"In those frames they replace the verifier's boxes of {', '.join(placed.species)}. Every review is kept.",
    ]
    known = spellings(session, survey)
    new_species = [name for name in placed.species if name.casefold() not in known]
    summary += [f"The survey's species gain {', '.join(new_species)}."] * bool(new_species)
    digest = placed.digest(threshold)
    if imported_before(session, offer, "boxes", digest):
        return Plan([*summary, "They were imported before. Any later import of boxes lies over them."], None)
    if has_drawn_sample(session, survey.id):
        placed.warnings.append("The reviews that were drawn measured the old boxes, so you will have to draw again.")
    if blurred := _outside_windows(session, survey.id, placed, threshold):
        placed.warnings.append(f"{blurred:,} boxes lie where the station holds only an overview: their crops are soft.")

    def apply(session: Session, row: Import) -> None:
        row.details = {"digest": digest, "frames": sorted(placed.labels)}
        row.details |= {"species": placed.species, "frame_count": len(placed.labels)}
        if new_species:
            before = survey.species
            with changing_species(session, survey):
                survey.species = [*(before or model_species(session, survey)), *new_species]
            row.details |= {"species_before": before, "species_after": survey.species}
        _store(session, row, placed, threshold)
        _search_again(session, survey.id, row.details["frames"])

    return Plan(summary, apply, placed.warnings)


def _outside_windows(session: Session, survey_id: str, placed: Placed, threshold: float) -> int:
    shown = WindowRow.context_x1, WindowRow.context_y1, WindowRow.context_x2, WindowRow.context_y2
    held: dict[str, list[list[int]]] = {}
    query = select(WindowRow.frame_id, *shown).where(WindowRow.survey_id == survey_id, WindowRow.picture.is_not(None))
    for frame_id, *rect in session.execute(query):
        held.setdefault(frame_id, []).append(rect)
    outside = 0
    for frame_id, boxes in placed.labels.items():
        middles = np.reshape([box[:4] for box in boxes if box.score >= threshold], (-1, 1, 2, 2)).mean(2)
        rects = np.reshape(held.get(frame_id, []), (-1, 4))
        outside += int(np.sum(~((middles >= rects[:, :2]) & (middles < rects[:, 2:])).all(2).any(1)))
    return outside


def _undo_boxes(session: Session, row: Import) -> None:
    survey = fetch(session, Survey, str(row.survey_id))
    still = session.scalar(imported_boxes(survey.id).limit(1))
    if survey.species == row.details.get("species_after") and not still:
        survey.species = row.details["species_before"]
    _search_again(session, survey.id, row.details["frames"])


def _search_again(session: Session, survey_id: str, frame_ids: Sequence[str]) -> None:
    """What was measured or learnt of one model's errors says nothing of another's."""
    for chunk in in_chunks(frame_ids, FRAMES_PER_RENEWAL):
        renew_sightings(session, survey_id, chunk)
    learnt = update(Rescoring).where(Rescoring.survey_id == survey_id)
    session.execute(learnt.values(correction=None, verdicts=0, revision=Rescoring.revision + 1))
    end_series(session, survey_id)
    want_association(session, survey_id)


POINTS = Kind(read_points, _plan_points, lambda session, row: None, of_survey=True)
BOXES = Kind(lambda offer: read_boxes(offer.data, offer.name), _plan_boxes, _undo_boxes, of_survey=True)
