"""A frame's sightings, worked out afresh from its windows' boxes and any imported ones, so order cannot matter."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from itertools import count
from typing import Any, NamedTuple

import numpy as np
from sqlalchemy import delete, select, update
from sqlalchemy.orm import Session

from skycount_core.detections import Detections, paired_iou, touching_pairs
from skycount_core.model_file import Species
from skycount_core.seams import SAME_ANIMAL_IOU, merge_windows
from skycount_ground.base.store.database import fetch, in_chunks, insert_new
from skycount_ground.base.store.ids import derived_id
from skycount_ground.base.store.tables import Sighting, Survey, WindowRow
from skycount_ground.surveys.frames.tables import ImportedFrame, imported_boxes
from skycount_ground.surveys.service import model_species


class Box(NamedTuple):
    """What the verifier found in a window, in frame pixels."""

    x1: float
    y1: float
    x2: float
    y2: float
    score: float
    species: str
    appearance: str  # in hex
    embedding: str = ""  # likewise


def renew_sightings(session: Session, survey_id: str, frame_ids: Collection[str]) -> None:
    windows, held = defaultdict(list), defaultdict(list)
    searched = select(WindowRow).where(WindowRow.frame_id.in_(frame_ids), WindowRow.boxes.is_not(None))
    for window in session.scalars(searched):
        windows[window.frame_id].append(window)
    for row in session.execute(select(Sighting.__table__).where(Sighting.frame_id.in_(frame_ids))):
        held[row.frame_id].append(row)
    imported = defaultdict(list)
    for layer in session.scalars(imported_boxes(survey_id).where(ImportedFrame.frame_id.in_(frame_ids))):
        imported[layer.frame_id].append(layer)
    species = model_species(session, fetch(session, Survey, survey_id)) if imported else {}

    added, changed, gone = [], [], []
    for frame_id in sorted(frame_ids):
        boxes, old = merged_boxes(windows[frame_id]), held[frame_id]
        for layer in imported[frame_id]:
            boxes = _overlaid(boxes, layer, species)
        heirs = same_spots([box[:4] for box in boxes], [(row.x1, row.y1, row.x2, row.y2) for row in old])
        taken = {row.id for row in old}
        for index, box in enumerate(boxes):
            values = box._asdict() | {
                "appearance": bytes.fromhex(box.appearance),
                "embedding": bytes.fromhex(box.embedding) or None,
            }
            if index not in heirs:
                ids = (derived_id(frame_id, *box[:4], attempt) for attempt in count())
                new_id = next(candidate for candidate in ids if candidate not in taken)
                added.append({"id": new_id, "survey_id": survey_id, "frame_id": frame_id, **values})
            elif any(getattr(old[heirs[index]], name) != value for name, value in values.items()):
                changed.append({"id": old[heirs[index]].id, **values})
        for row in (old[index] for index in set(range(len(old))) - set(heirs.values())):
            if not row.pinned:
                gone.append(row.id)
            elif row.score:
                changed.append({"id": row.id, "score": 0.0})

    for chunk in in_chunks(gone):
        session.execute(delete(Sighting).where(Sighting.id.in_(chunk)))
    if changed:
        session.execute(update(Sighting), changed)
    insert_new(session, Sighting, added)


def _overlaid(boxes: list[Box], layer: ImportedFrame, species: Mapping[str, Species]) -> list[Box]:
    """Another model's boxes replace those of its species, and others on the same spots.

    Its odds are scaled so that its threshold falls on the species' own, by which everything counts.
    """
    own, theirs = [], layer.threshold or 0.5
    for x1, y1, x2, y2, score, name, *_ in layer.labels:
        ours = species[name].threshold if name in species else 0.5
        odds_for, odds_against = score * ours * (1 - theirs), (1 - score) * (1 - ours) * theirs
        own.append(Box(x1, y1, x2, y2, odds_for / (odds_for + odds_against), name, ""))
    others = [box for box in boxes if box.species not in layer.species]
    sure = [label[:4] for label in layer.labels if label[4] >= theirs]
    covered = same_spots([box[:4] for box in others], sure)
    return own + [box for index, box in enumerate(others) if index not in covered]


def merged_boxes(windows: Sequence[WindowRow]) -> list[Box]:
    """One box an animal."""
    windows = [window for window in windows if window.boxes]
    if not windows:
        return []
    boxes = [[Box(*values) for values in window.boxes or ()] for window in windows]
    # Merging carries each box's species along, so its place in a list that is sorted by content goes there instead.
    listed = sorted({box for part in boxes for box in part})
    places = {box: place for place, box in enumerate(listed)}
    found = [
        Detections.of([box[:4] for box in part], [box.score for box in part], [places[box] for box in part])
        for part in boxes
    ]
    merged, _ = merge_windows([window.record for window in windows], found)
    return [listed[place] for place in merged.species.tolist()]


def same_spots(new_xyxy_px: Sequence[Any], old_xyxy_px: Sequence[Any]) -> dict[int, int]:
    """For each new box that lies on an old one, the old one's index. The closest pairs go first, one to one."""
    if not new_xyxy_px or not old_xyxy_px:
        return {}
    boxes, split = np.array([*new_xyxy_px, *old_xyxy_px], float), len(new_xyxy_px)
    new, old = touching_pairs(boxes)
    overlap = np.where((new < split) & (old >= split), paired_iou(boxes[new], boxes[old]), 0.0)
    heirs, inherited = {}, set()
    for pair in np.argsort(-overlap, kind="stable")[: np.count_nonzero(overlap > SAME_ANIMAL_IOU)]:
        heir, source = int(new[pair]), int(old[pair]) - split
        if heir not in heirs and source not in inherited:
            heirs[heir] = source
            inherited.add(source)
    return heirs
