"""A person's count beside the machine's: what each alone found, and what both are likely to have missed."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
import shapely
from scipy.spatial import KDTree
from sqlalchemy import select
from sqlalchemy.orm import Session

from skycount_ground.animals.classes.service import animal_classes
from skycount_ground.animals.counts.verdicts import standing_verdicts
from skycount_ground.base.errors import NotFoundError
from skycount_ground.base.station import Station
from skycount_ground.base.store.database import fetch, in_chunks
from skycount_ground.base.store.tables import Animal, FrameRow, Review, Sighting, Status, Survey
from skycount_ground.estimates.comparison.pairing import Views, pair_animals
from skycount_ground.estimates.comparison.person import PersonsCount, persons_count
from skycount_ground.estimates.comparison.views import CountPair, LoneFind, MissedByBoth, PersonComparison
from skycount_ground.estimates.statistics.double_observer import missed_by_both
from skycount_ground.geometry.effort.frames import Frames
from skycount_ground.geometry.effort.searched import OUTSIDE
from skycount_ground.geometry.effort.service import Ground, survey_ground
from skycount_ground.intake.imports.tables import Import
from skycount_ground.surveys.frames.tables import ImportedFrame
from skycount_ground.surveys.service import edit_survey
from skycount_ground.surveys.sites.names import series_name

SETTLED = Status.CONFIRMED, Status.REJECTED


def _points_import(session: Session, survey_id: str, import_id: str | None) -> Import:
    query = select(Import).where(Import.survey_id == survey_id, Import.kind == "points")
    row = session.scalar(query.where(Import.id == import_id) if import_id else query.order_by(Import.created_at.desc()))
    if row is None:
        raise NotFoundError(f"this survey has no {'such ' * bool(import_id)}count by a person; import their points")
    return row


def reject_point(session: Session, survey_id: str, import_id: str, point_id: str, rejected: bool) -> None:
    """Say that a person's point shows no animal, or take that back."""
    edit_survey(session, survey_id)
    row = _points_import(session, survey_id, import_id)
    frame_id, number = point_id[:-6], int(point_id[-6:], 16)
    if (frame := session.get(ImportedFrame, (row.id, frame_id))) is None or number >= len(frame.labels):
        raise NotFoundError(f"no point has the id {point_id}")
    others = set(row.details.get("rejected", ())) - {point_id}
    row.details = row.details | {"rejected": sorted(others | {point_id} if rejected else others)}


def compare(
    station: Station, survey_id: str, import_id: str | None = None, most_finds: int | None = None
) -> PersonComparison:
    """Without `import_id`, with the latest person's count."""
    with station.read() as session:
        row = _points_import(session, fetch(session, Survey, survey_id).id, import_id)
    person = persons_count(station, row)
    with station.read() as session:
        survey = fetch(session, Survey, survey_id)
        ground, (animals, sightings) = survey_ground(session, survey), _machine(session, survey_id)
        names = dict(session.execute(select(FrameRow.id, FrameRow.name).where(FrameRow.survey_id == survey_id)).all())
        judged = [one.id for one in animals if one.status != Status.UNREVIEWED]
        verdicts = {one: own for ids in in_chunks(judged) for one, own in standing_verdicts(session, ids).items()}
        ids = [one.id for one in animals]
        class_of = {one: name for one, (name, _) in zip(ids, animal_classes(session, survey, ids), strict=True)}
    frames, finds = ground.frames, _Finds(ground.frames, names, verdicts)
    points, kept = _points(ground, person)
    seen = _views(frames, animals, sightings)
    partner = pair_animals(frames, points, seen, np.array([one.machine_counted for one in animals], bool)[seen.animal])

    species = defaultdict(CountPair, {name: CountPair() for name in person.species})
    classes = defaultdict[str, CountPair](CountPair)
    shared, other_species, person_finds = [], 0, []
    rejected = set(person.animal[np.isin(person.keys, row.details.get("rejected", []))].tolist())
    for own, index in _clearest(frames, points).items():
        name, animal = str(points.species[index]), animals[partner[own]] if own in partner else None
        species[name].person += 1
        if class_name := person.classes[kept[index]]:
            classes[series_name(name, class_name)].person += 1
        if animal and animal.machine_counted:
            shared.append(animal)
            other_species += animal.machine_species != name
            continue
        status = animal.status if animal else Status.UNREVIEWED
        status = Status.REJECTED if own in rejected and status != Status.CONFIRMED else status
        x, y = points.centre_px[index]
        box_px = np.array([x, y, x, y]) + points.length_px[index] * np.array([-0.5, -0.5, 0.5, 0.5])
        person_finds.append(finds.of(points.frame[index], box_px, name, status, animal, person.keys[kept[index]]))

    on_their_ground = _on_their_ground(frames, person, points, seen, row.details["near_m"])
    alone = [animals[index] for index in sorted(set(seen.animal[on_their_ground].tolist()) - set(partner.values()))]
    alone = [one for one in alone if one.machine_counted and one.machine_species in person.species]
    best = {one.id: one for one in sightings}
    machine_finds = [
        finds.of(frames.index[view.frame_id], np.array(view[3:]), one.machine_species, one.status, one)
        for one in alone
        if (view := best.get(one.sighting_id))
    ]
    any_classed = bool(classes)
    for animal in (*shared, *alone):
        species[animal.machine_species].machine += 1
        if any_classed and (class_name := class_of[animal.id] or ""):
            classes[series_name(animal.machine_species, class_name)].machine += 1

    caveats = []
    if survey.revision != survey.linked_revision:
        caveats.append("the machine's latest sightings are not yet associated")
    if row.details["near_m"]:
        caveats.append(f"only ground within {row.details['near_m']:g} m of the person's points is compared")
    elif len(person.searched) < len(frames):
        caveats.append(f"only the {len(person.searched):,} frames that the person searched are compared")
    if any_classed and (unclassed := sum(class_of[one.id] is None for one in (*shared, *alone))):
        caveats.append(
            f"{unclassed:,} of the machine's animals have no class; set classes under Set-up, and review some"
        )
    figures = _figures(shared, person_finds, machine_finds)
    if figures["unsettled"]:
        caveats.append(
            f"{figures['unsettled']:,} lone finds are not settled: precision and recall take the person's word for "
            "them, and the double-observer estimate takes them all as real"
        )
    return PersonComparison(
        import_id=row.id,
        name=row.name,
        species=dict(sorted(species.items())),
        classes=dict(sorted(classes.items())),
        other_species=other_species,
        caveats=caveats,
        person_finds=_first(person_finds, most_finds),
        machine_finds=_first(machine_finds, most_finds),
        **figures,
    )


def _first(finds: list[LoneFind], most: int | None) -> list[LoneFind]:
    """Settled ones make room for the others, but keep their place while there is room."""
    chosen = sorted(finds, key=lambda find: (find.status in SETTLED, find.frame, find.xyxy_px))[:most]
    return sorted(chosen, key=lambda find: (find.frame, find.xyxy_px))


def _figures(shared: Sequence[Any], person_finds: list[LoneFind], machine_finds: list[LoneFind]) -> dict[str, Any]:
    both, persons, machines = (
        sum(one.status != Status.REJECTED for one in group) for group in (shared, person_finds, machine_finds)
    )
    right = both + sum(find.status == Status.CONFIRMED for find in machine_finds)
    machine, missed = len(shared) + len(machine_finds), missed_by_both(both, persons, machines)
    return {
        "person": len(shared) + len(person_finds),
        "machine": machine,
        "both": len(shared),
        "person_alone": len(person_finds),
        "machine_alone": len(machine_finds),
        "unsettled": sum(find.status not in SETTLED for find in (*person_finds, *machine_finds)),
        "precision": right / machine if machine else None,
        "recall": right / (right + persons) if right + persons else None,
        "found": both + persons + machines,
        "missed_by_both": MissedByBoth(**missed._asdict()) if missed else None,
    }


def _machine(session: Session, survey_id: str) -> tuple[Sequence[Any], Sequence[Any]]:
    """The animals that the machine counts or a person has judged, and their sightings."""
    wanted = Animal.survey_id == survey_id, Animal.excluded.is_(None)
    known = Animal.machine_counted | (Animal.status != Status.UNREVIEWED)
    animals = select(Animal.id, Animal.sighting_id, Animal.machine_species, Animal.machine_counted, Animal.status)
    box = Sighting.x1, Sighting.y1, Sighting.x2, Sighting.y2
    views = select(Sighting.id, Sighting.animal_id, Sighting.frame_id, *box).join(
        Animal, Animal.id == Sighting.animal_id
    )
    return (
        session.execute(animals.where(*wanted, known).order_by(Animal.id)).all(),
        session.execute(views.where(*wanted, known).order_by(Sighting.id)).all(),
    )


def _views(frames: Frames, animals: Sequence[Any], sightings: Sequence[Any]) -> Views:
    number = {animal.id: index for index, animal in enumerate(animals)}
    sightings = [one for one in sightings if one.animal_id in number and one.frame_id in frames.index]
    animal = np.array([number[one.animal_id] for one in sightings], np.intp)
    frame = np.array([frames.index[one.frame_id] for one in sightings], np.intp)
    boxes = np.array([one[3:] for one in sightings], float).reshape(-1, 2, 2)
    species = np.array([one.machine_species for one in animals], object)[animal]
    return Views(animal, frame, boxes.mean(1), np.ptp(boxes, axis=1).max(1), species)


def _points(ground: Ground, person: PersonsCount) -> tuple[Views, np.ndarray]:
    """Those that could count, by the rules for the machine's animals, with their rows among all."""
    frame = np.array([ground.frames.index[frame_id] for frame_id in person.frame_ids], np.intp)
    inside = ground.effort.locate(ground.frames.on_ground(frame, person.centre_px)) != OUTSIDE
    kept = np.flatnonzero(inside & ground.chosen[frame] & ~person.repeat)
    species = np.array(person.species, object)[person.kind[kept]]
    return Views(person.animal[kept], frame[kept], person.centre_px[kept], person.length_px[kept], species), kept


def _clearest(frames: Frames, points: Views) -> dict[int, int]:
    """Each animal's point that lies furthest from its frame's edges."""
    off_middle = np.abs(points.centre_px / frames.size_px[points.frame] - 0.5).max(1, initial=0)
    order = np.argsort(-off_middle, kind="stable")
    return dict(zip(points.animal[order].tolist(), order.tolist(), strict=True))


def _on_their_ground(
    frames: Frames, person: PersonsCount, points: Views, seen: Views, near_m: float | None
) -> np.ndarray:
    """For each of the machine's sightings, whether the person searched where it lies."""
    seen_m = seen.on_ground(frames)[0]
    if near_m:
        return KDTree(points.on_ground(frames)[0]).query(seen_m)[0] <= near_m
    searched = np.isin(frames.ids, person.searched)
    inside = searched[seen.frame]
    others = np.flatnonzero(~inside)
    covered = shapely.STRtree(frames.footprints[searched]).query(shapely.points(seen_m[others]), "intersects")[0]
    inside[others[covered]] = True
    return inside


class _Finds:
    def __init__(self, frames: Frames, names: dict[str, str], verdicts: dict[str | None, list[Review]]) -> None:
        self._frames, self._names, self._verdicts = frames, names, verdicts

    def of(
        self, frame: int, xyxy_px: np.ndarray, species: str, status: Status, animal: Any, point_id: str | None = None
    ) -> LoneFind:
        frame_id, size_px = self._frames.ids[frame], self._frames.size_px[frame]
        return LoneFind(
            point_id=point_id,
            animal_id=animal.id if animal else None,
            sighting_id=animal.sighting_id if animal else None,
            frame_id=frame_id,
            frame=self._names[frame_id],
            frame_size_px=tuple(size_px.astype(int).tolist()),
            xyxy_px=tuple(xyxy_px.clip(0, np.tile(size_px, 2)).round(1).tolist()),
            species=species,
            status=status,
            review_ids=[review.id for review in self._verdicts.get(animal and animal.id, ())],
        )
