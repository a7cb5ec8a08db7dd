"""A person's points as marks to learn from. Windows are cut only from ground that the person searched."""

from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any

import numpy as np
from sqlalchemy import delete
from sqlalchemy.orm import Session

from skycount_core.frames import Rect
from skycount_ground.animals.labels.kinds import read_points
from skycount_ground.animals.labels.placing import Placed, imported_before, place, searched_all
from skycount_ground.base.errors import ConflictError, StationError
from skycount_ground.base.station import Station
from skycount_ground.base.store.database import fetch
from skycount_ground.base.store.tables import FrameRow, Survey
from skycount_ground.detection.teaching import windows as shapes
from skycount_ground.detection.teaching.lengths import Ruler
from skycount_ground.detection.teaching.service import set_species
from skycount_ground.detection.teaching.tables import MarkingState, Teaching, TeachingWindow
from skycount_ground.intake.imports.labels import Label, Labels
from skycount_ground.intake.imports.service import Kind, Offer, Plan
from skycount_ground.intake.imports.tables import Import
from skycount_ground.surveys.service import model_species

MARKED_WINDOWS, EMPTY_WINDOWS = 60, 20  # learning gains little from more


@dataclass(frozen=True)
class _Content:
    labels: Labels
    cut: dict[tuple[str, Rect], TeachingWindow]  # by frame and rectangle; empty in a preview


@dataclass(frozen=True)
class _Choice:
    placed: Placed
    species: list[dict[str, Any]]  # the teaching's, with the new ones
    ruler: Ruler
    cores: list[tuple[FrameRow, Rect]]
    digest: str


def _choose(session: Session, offer: Offer, content: Labels) -> _Choice:
    from skycount_ground.detection.learning.lessons import typical_length_px

    placed, survey_id = place(session, offer, content, any_species=True), str(offer.survey_id)
    if placed.on_map and not (searched_all(offer) and all(frame.ortho for frame in placed.frames.values())):
        raise StationError("a map's points can teach only on an orthomosaic, of which 'all' was searched")
    species = _measured(session, offer, placed)
    ruler = Ruler.of(session, Teaching(survey_id=survey_id, species=species))
    typical_length_px(ruler.lengths_px)
    held = [(window.frame_id, window.xyxy_px) for window, _ in shapes.windows_of(session, survey_id)]
    tiles = [
        (frame, core)
        for frame in sorted((placed.frames[frame_id] for frame_id in placed.labels), key=lambda frame: frame.name)
        for core in _grid(frame, shapes.size_px(frame, ruler, shapes.MAX_HEIGHT))
        if not any(frame_id == frame.id and _overlap(core, rect) for frame_id, rect in held)
    ]
    marked = np.array([bool(_inside(placed.labels[frame.id], core)) for frame, core in tiles], bool)
    chosen = [*_spread(np.flatnonzero(marked), MARKED_WINDOWS), *_spread(np.flatnonzero(~marked), EMPTY_WINDOWS)]
    return _Choice(placed, species, ruler, [tiles[index] for index in sorted(chosen)], placed.digest())


def _measured(session: Session, offer: Offer, placed: Placed) -> list[dict[str, Any]]:
    """A length that the user gives is in the first frame with that species. The verifier may know it instead."""
    survey = fetch(session, Survey, str(offer.survey_id))
    teaching, known = session.get(Teaching, survey.id), model_species(session, survey)
    species = list(teaching.species) if teaching else []
    firsts: dict[str, FrameRow] = {}
    for frame in sorted((placed.frames[frame_id] for frame_id in placed.labels), key=lambda frame: frame.name):
        firsts = {label.name: frame for label in placed.labels[frame.id]} | firsts
    for name, frame in sorted(firsts.items()):
        if name.casefold() not in (kind["name"].casefold() for kind in species):
            usual_px = 100 * known[name].length_m / frame.cm_per_px if name in known and frame.cm_per_px else None
            if not (length_px := offer.options.get("length_px") or usual_px):
                raise StationError(f"say the length in pixels of one {name} in {frame.name}")
            species.append({"name": name, "length_px": round(float(length_px), 1), "frame_id": frame.id})
    if not firsts:
        raise StationError(f"{offer.name} holds no marks")
    return species


def _grid(frame: FrameRow, size: tuple[int, int]) -> list[Rect]:
    sides = zip((frame.width_px or 0, frame.height_px or 0), size, strict=True)
    xs, ys = (np.linspace(0, side, max(1, round(side / step)) + 1).round().astype(int).tolist() for side, step in sides)
    return [(xs[i], ys[j], xs[i + 1], ys[j + 1]) for j in range(len(ys) - 1) for i in range(len(xs) - 1)]


def _overlap(one: Rect, other: list[int]) -> bool:
    return one[0] < other[2] and other[0] < one[2] and one[1] < other[3] and other[1] < one[3]


def _inside(labels: list[Label], rect: Rect) -> list[Label]:
    return [label for label in labels if shapes.holds(rect, label.x1, label.y1)]


def _spread(indices: np.ndarray, most: int) -> list[int]:
    return indices[np.linspace(0, len(indices) - 1, min(most, len(indices))).round().astype(int)].tolist()


def _prepare(station: Station, offer: Offer, content: _Content) -> _Content:
    with station.read() as session:
        choice = _choose(session, offer, content.labels)
        if imported_before(session, offer, "marks", choice.digest):
            return content
    cut = {}
    for frame, pairs in groupby(choice.cores, lambda pair: pair[0]):
        cores = [core for _, core in pairs]
        windows = shapes.cut_windows(station, frame, choice.ruler, cores)
        for core, window in zip(cores, windows, strict=True):
            cut[frame.id, core] = window
    return replace(content, cut=cut)


def _plan(session: Session, offer: Offer, content: _Content) -> Plan:
    choice, survey_id = _choose(session, offer, content.labels), str(offer.survey_id)
    placed, held = choice.placed, shapes.windows_of(session, survey_id)
    if not choice.cores or imported_before(session, offer, "marks", choice.digest):
        return Plan(placed.summary("points"), None)
    if len(held) + len(choice.cores) > shapes.MAX_WINDOWS:
        raise ConflictError(f"a survey may have at most {shapes.MAX_WINDOWS} windows to teach from")
    marks = sum(len(_inside(placed.labels[frame.id], core)) for frame, core in choice.cores)
    lengths = ", ".join(f"{kind['name']} {kind['length_px']:g} px" for kind in choice.species)
    summary = [
        *placed.summary("points"),
        f"{len(choice.cores):,} windows with {marks:,} of them go to the Teach page. Lengths: {lengths}.",
        "Whatever has no point in those pictures is learnt as empty ground.",
    ]
    places = {kind["name"].casefold(): number for number, kind in enumerate(choice.species)}
    if unsought := sorted(places.keys() - set(map(str.casefold, placed.species))):
        placed.warnings.append(f"The file does not cover {', '.join(unsought)}, so its windows wait for you to mark.")
    teaching = session.get(Teaching, survey_id)
    if teaching and len(teaching.species) < len(choice.species) and shapes.searched(held):
        placed.warnings.append("The windows that you searched open again, to be marked for the new species.")

    def apply(session: Session, row: Import) -> None:
        before = len(teaching.species) if teaching else 0
        set_species(session, survey_id, choice.species)
        made = []
        for frame, core in choice.cores:
            if (window := content.cut.get((frame.id, core))) is None:
                raise ConflictError("the survey's teaching changed meanwhile; import it again")
            own = _inside(placed.labels[frame.id], shapes.context_of(frame, choice.ruler, core))
            window.marks = [[round(one.x1, 1), round(one.y1, 1), places[one.name.casefold()]] for one in own]
            window.state, window.operator = MarkingState.OPEN if unsought else MarkingState.SEARCHED, row.operator
            made.append(window)
        session.add_all(made)
        row.details = {"digest": choice.digest, "species_before": before, "windows": [one.id for one in made]}

    return Plan(summary, apply, placed.warnings)


def _undo(session: Session, row: Import) -> None:
    """A window that a person has changed since is their work, and stays."""
    survey_id = str(row.survey_id)
    untouched = TeachingWindow.id.in_(row.details["windows"]), TeachingWindow.revision == 0
    session.execute(delete(TeachingWindow).where(*untouched))
    if teaching := session.get(Teaching, survey_id):
        left = [window for window, _ in shapes.windows_of(session, survey_id) if window.operator or window.marks]
        used = [max((kind + 1 for _, _, kind in window.marks), default=1) for window in left]
        if kept := max([row.details["species_before"], *used]):
            teaching.species = teaching.species[:kept]
        elif teaching.model_id is None:
            session.execute(delete(TeachingWindow).where(TeachingWindow.survey_id == survey_id))
            session.delete(teaching)


MARKS = Kind(lambda offer: _Content(read_points(offer), {}), _plan, _undo, of_survey=True, prepare=_prepare)
