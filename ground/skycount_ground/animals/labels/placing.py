"""A file's labels in a survey's own frames, and under its own names for the species."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from sqlalchemy import select
from sqlalchemy.orm import Session

from skycount_core.frames import piece_rect, split_name
from skycount_core.picture_files import LabelError, PictureFinder
from skycount_core.points import EDGE_SLACK_PX
from skycount_ground.base.errors import StationError
from skycount_ground.base.store.database import fetch
from skycount_ground.base.store.ids import derived_id
from skycount_ground.base.store.tables import FrameRow, Survey
from skycount_ground.intake.imports.labels import Label, Labels, Picture, point
from skycount_ground.intake.imports.service import Offer
from skycount_ground.intake.imports.tables import Import
from skycount_ground.surveys.service import spellings

NOT_ANIMALS = frozenset({"person", "human", "vehicle"})  # MegaDetector's other categories
SHAPE_SLACK = 0.02  # a smaller copy of a picture keeps its shape to within rounding
NAMES_LISTED, CLASSES_LISTED = 3, 6


@dataclass
class Placed:
    frames: dict[str, FrameRow]  # all the survey's that are no gaps
    species: list[str]  # that were looked for
    labels: dict[str, list[Label]] = field(default_factory=dict)  # in frame pixels, by the id of each searched frame
    on_map: bool = False  # each animal has one point, and its frame need not have been searched throughout
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def summary(self, noun: str) -> list[str]:
        tally = Counter(label.name for labels in self.labels.values() for label in labels)
        kinds = ", ".join(f"{tally[name]:,} {name}" for name in self.species)
        where = "on the map" if self.on_map else f"in {len(self.labels):,} of the survey's {len(self.frames):,} frames"
        return [f"{tally.total():,} {noun} {where}: {kinds}.", *self.notes]

    def digest(self, *settings: object) -> str:
        return derived_id("", repr((self.species, sorted(self.labels.items()), settings)))


def imported_before(session: Session, offer: Offer, kind: str, digest: str) -> Import | None:
    held = session.scalars(select(Import).where(Import.survey_id == offer.survey_id, Import.kind == kind))
    return next((row for row in held if row.details.get("digest") == digest), None)


def searched_all(offer: Offer) -> bool:
    if (said := offer.options.get("searched", "marked").casefold()) not in ("marked", "all"):
        raise StationError(f"what was searched is 'marked' or 'all', not {said!r}")
    return said == "all"


def place(session: Session, offer: Offer, content: Labels, any_species: bool = False) -> Placed:
    """With `any_species`, the file's names need not be the survey's."""
    survey = fetch(session, Survey, str(offer.survey_id))
    rows = session.scalars(select(FrameRow).where(FrameRow.survey_id == survey.id, FrameRow.gap.is_(None)))
    placed = Placed({row.id: row for row in rows}, [], on_map=bool(content.positions))
    if not placed.frames:
        raise StationError(f"the survey {survey.name!r} has no frames; count its pictures first")
    if not (content.pictures or content.positions):
        raise StationError(f"{offer.name} holds no points, no boxes and no searched pictures")
    names = _species(placed, spellings(session, survey), content.names, offer, any_species)
    if placed.on_map:
        _from_map(session, placed, survey.id, content.positions)
    else:
        _from_pictures(placed, content.pictures, offer.name)
    if not placed.labels:
        raise StationError(f"{offer.name}: nothing in it lies in the pictures of the survey {survey.name!r}")
    if searched_all(offer):
        placed.labels = {frame_id: placed.labels.get(frame_id, []) for frame_id in placed.frames}
    elif content.unsearched:
        placed.warnings.append(f"Not taken as searched, as the file does not show it: {_some(content.unsearched)}.")

    def class_of(label: Label) -> str:
        """A file with one column of names may have the survey's classes there."""
        return _key(label.class_name)[:100] or (_key(label.name) if _key(label.name) in survey.classes else "")

    for frame_id, labels in placed.labels.items():
        kept = (label for label in labels if label.name in names)
        named = (label._replace(name=names[label.name], class_name=class_of(label)) for label in kept)
        placed.labels[frame_id] = sorted({label[:6]: label for label in named}.values())
    if classes := Counter(one.class_name for labels in placed.labels.values() for one in labels if one.class_name):
        placed.notes.append(
            f"Classes: {', '.join(f'{n:,} {name}' for name, n in classes.most_common(CLASSES_LISTED))}."
        )
    return placed


def _some(names: Collection[str]) -> str:
    more = f" and {len(names) - NAMES_LISTED:,} more" * (len(names) > NAMES_LISTED)
    return ", ".join(repr(name[:80]) for name in list(names)[:NAMES_LISTED]) + more


def _key(name: str) -> str:
    return " ".join(name.split()).casefold()


def _species(
    placed: Placed, known: dict[str, str], written: Sequence[str], offer: Offer, any_species: bool
) -> dict[str, str]:
    """Of each name that is kept. The user gives one species for all unknown names, or pairs like `pup=seal`."""
    parts = [part.rpartition("=") for part in (offer.species or "").split(",") if part.strip()]
    said = {_key(name) if sign else None: " ".join(species.split()) for name, sign, species in parts}
    if len(said) < len(parts):
        raise StationError("give one species, or the species of each name, like 'pup=seal, adult=seal'")
    if strays := [name for name in said if name is not None and name not in map(_key, written)]:
        raise StationError(f"{offer.name} has nothing named {_some(strays)}; it has {_some(written)}")
    names, spelt = {}, dict(known)
    for name in written or [""]:
        own = " ".join(name.split()) if any_species else ""
        otherwise = known.get(_key(name)) or ("" if _key(name) in NOT_ANIMALS else said.get(None, own))
        if species := said.get(_key(name), otherwise):
            if len(species) > 100 or not species.isprintable() or "," in species:
                raise StationError("a species' name may have 100 printable letters, and no comma")
            names[name] = spelt.setdefault(species.casefold(), species)
    left = [name for name in written or [""] if name not in names and _key(name) not in {*said, *NOT_ANIMALS}]
    if "" in left:
        raise StationError(f"{offer.name} does not name the species of all its points; say it, like 'seal'")
    if left or not names:
        raise StationError(
            f"{offer.name}: this survey's species are {', '.join(sorted(set(known.values())))}, "
            f"and not {_some(left or written)}; say the species, like 'seal', "
            "or that of each name, like 'pup=seal, rock=', which leaves out rock"
        )
    placed.species = sorted(set(names.values()))
    if renamed := [f"{name!r} as {species}" for name, species in names.items() if name and _key(name) != _key(species)]:
        placed.notes.append(f"It takes {', '.join(renamed)}.")
    if dropped := [name for name in written if name not in names]:
        placed.notes.append(f"It leaves out {_some(dropped)}.")
    return names


def _from_pictures(placed: Placed, pictures: Iterable[Picture], source: str) -> None:
    files: dict[Path, list[FrameRow]] = defaultdict(list)
    for frame in placed.frames.values():
        files[Path(split_name(frame.name)[0])].append(frame)
    finder = PictureFinder(files, frozenset(file.suffix.lower() for file in files))
    videos = {(file, frame.frame_number): frame for file, frames in files.items() for frame in frames}
    strangers, named_as = dict[str, None](), dict[Path, str]()
    for picture in pictures:
        named = Path(picture.file.replace("\\", "/").casefold())
        if named.stem not in finder.by_stem and named.name not in finder.by_stem:
            strangers[picture.file] = None
            continue
        try:
            file = finder.find(picture.file if named.name in finder.by_stem else str(named.with_suffix("")), Path())
        except LabelError as error:
            raise StationError(f"{source}: {error}") from None
        if Path(first := named_as.setdefault(file, named.as_posix())).parent != named.parent:
            raise StationError(f"{source}: both {first} and {picture.file} could be the survey's {file}")
        frames = files[file]
        if picture.frame_number is not None:
            frames = [videos[file, picture.frame_number]] if (file, picture.frame_number) in videos else []
        elif len(frames) > 1 and not frames[0].ortho:
            raise StationError(f"{source}: {picture.file} names {len(frames):,} of the survey's frames, not one")
        if frames:
            _into_frames(placed, picture, frames, source)
        else:
            strangers[f"frame {picture.frame_number} of {picture.file}"] = None
    if strangers and not placed.labels:
        examples = _some([str(file) for file in files])
        raise StationError(f"{source} is about {_some(strangers)}, but this survey's pictures are {examples}")
    if strangers:
        placed.warnings.append(f"Left out, since this survey has no such searched picture: {_some(strangers)}.")


def _into_frames(placed: Placed, picture: Picture, frames: list[FrameRow], source: str) -> None:
    """A still is one frame. An orthomosaic is many, and each takes the labels whose middles it holds."""
    whole, is_mosaic = (frames[0].width_px or 0, frames[0].height_px or 0), bool(frames[0].ortho)
    boxes = np.array([label[:4] for label in picture.labels], float).reshape(-1, 2, 2)
    if picture.size == (1, 1) and is_mosaic:
        raise StationError(f"{source}: give an orthomosaic's boxes as COCO, which is in its pixels")
    if picture.size and not is_mosaic:
        zoom = np.divide(whole, picture.size)
        if picture.size != (1, 1) and abs(zoom[0] / zoom[1] - 1) > SHAPE_SLACK:
            sizes = f"{picture.size[0]:g} x {picture.size[1]:g} px there, but {whole[0]} x {whole[1]} px upright here"
            raise StationError(f"{source}: {picture.file} is {sizes}")
        boxes *= zoom
    middles, taken = boxes.mean(1), np.zeros(len(boxes), bool)
    for frame in frames:
        size = np.array([frame.width_px, frame.height_px], float)
        near, far = np.reshape(piece_rect(frame.name) or (0, 0, *size), (2, 2))
        slack = 0 if is_mosaic else EDGE_SLACK_PX
        inside = ((middles >= near - slack) & (middles < far + slack)).all(1)
        own = ((boxes[inside] - near) * size / (far - near)).clip(0, size).reshape(-1, 4).round(2).tolist()
        rest = (picture.labels[index] for index in np.flatnonzero(inside).tolist())
        placed.labels.setdefault(frame.id, []).extend(
            Label._make([*xyxy, *label[4:]]) for xyxy, label in zip(own, rest, strict=True)
        )
        taken |= inside
    if not taken.all():
        x, y = middles[taken.argmin()]
        if not is_mosaic:
            raise StationError(f"{source}: {x:g}, {y:g} lies outside {picture.file}, of {whole[0]} x {whole[1]} px")
        placed.warnings.append(f"Left out: {np.count_nonzero(~taken):,} off the searched part of {picture.file}.")


def _from_map(session: Session, placed: Placed, survey_id: str, points: Sequence[Label]) -> None:
    """Each point goes to the frame of the earliest visit that shows it nearest to its middle."""
    from skycount_ground.geometry.effort.frames import read_footprints

    frames = read_footprints(session, survey_id)
    points_m = frames.plane.to_metres(np.array([(one.y1, one.x1) for one in points]))
    best, frame_of, pixels = np.full(len(points), np.inf), np.full(len(points), -1), np.zeros((len(points), 2))
    for frame, shown, shown_px in frames.showing(points_m, np.flatnonzero(frames.placed & ~frames.scouting)):
        rank = frames.visit[frame] + np.abs(shown_px / frames.size_px[frame] - 0.5).max(1, initial=0)
        better = rank < best[shown]
        best[shown[better]], frame_of[shown[better]], pixels[shown[better]] = rank[better], frame, shown_px[better]
    for one, frame, (x, y) in zip(points, frame_of.tolist(), pixels.round(2).tolist(), strict=True):
        if frame >= 0:
            placed.labels.setdefault(frames.ids[frame], []).append(point(x, y, one.name, one.class_name))
    if outside := np.count_nonzero(frame_of < 0):
        placed.warnings.append(f"Left out: {outside:,} of the points, which lie in none of the survey's frames.")
    if not all(frame.ortho for frame in placed.frames.values()):
        placed.warnings.append("Stills lie on the map by their GPS, so the points may fall metres from their animals.")
