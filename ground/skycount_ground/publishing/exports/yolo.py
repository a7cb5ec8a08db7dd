"""A YOLO data set of the windows that the verifier searched. No other ground is known to hold only what is labelled."""

import json
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from sqlalchemy import bindparam, select

from skycount_core import pictures
from skycount_ground.base.accounts.roles import ForbiddenError
from skycount_ground.base.errors import NotFoundError
from skycount_ground.base.store.tables import Animal, Status, WindowRow, WindowState
from skycount_ground.publishing.exports.boxes import DESCRIPTION, Labelled, labelled_frames, species_names
from skycount_ground.publishing.source import Source

VAL_SHARE = 0.2
LEAST_SHOWN = 0.25  # of a box that the picture's edge cuts, for it to be labelled
_CONTEXT = WindowRow.context_x1, WindowRow.context_y1, WindowRow.context_x2, WindowRow.context_y2
_SEARCHED_WINDOWS = select(WindowRow.id, WindowRow.picture, *_CONTEXT).where(
    WindowRow.frame_id == bindparam("frame_id"), WindowRow.state == WindowState.VERIFIED, WindowRow.picture.is_not(None)
)


@dataclass(frozen=True)
class Example:
    window_id: str
    picture: str
    labels: str
    animals: frozenset[str]
    place: np.ndarray  # in metres; or, for a frame that is not on the map, its number


def write_yolo(source: Source, path: Path) -> None:
    if source.pictures is None:
        raise ForbiddenError("a YOLO data set holds pictures of the ground, so it needs the role operator")
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        names = json.dumps(species_names(source))
        archive.writestr("data.yaml", f"# {DESCRIPTION}\ntrain: images/train\nval: images/val\nnames: {names}\n")
        examples = list(_split(list(_examples(source))))
        contents = source.pictures.get_each([one.picture for _, one in examples])
        for (part, one), read in zip(examples, contents, strict=True):
            with suppress(FileNotFoundError):
                content = read or source.pictures.get(one.picture)  # which names the damage, if that is the cause
                suffix = pictures.media_type(content).removeprefix("image/").replace("jpeg", "jpg")
                archive.writestr(f"images/{part}/{one.window_id}.{suffix}", content, zipfile.ZIP_STORED)
                archive.writestr(f"labels/{part}/{one.window_id}.txt", one.labels)
        if len(archive.namelist()) == 1:
            raise NotFoundError("this survey has no searched window to make a data set of")


def _examples(source: Source) -> Iterator[Example]:
    """Left out is a window that shows an animal which has no box there, or one that is in doubt."""
    inventory, of_survey = source.inventory, Animal.survey_id == source.survey.id
    frames, number = inventory.ground.frames, {frame_id: n for n, frame_id in enumerate(inventory.ground.frames.ids)}
    possible = (
        Animal.counted | Animal.excluded.is_not(None) & (Animal.status != Status.REJECTED) & Animal.machine_counted
    )
    query = select(Animal.id).where(of_survey, possible | (Animal.status == Status.UNSURE))
    real = np.isin(inventory.animal_ids, np.array(source.session.scalars(query).all(), "S"))
    for one in labelled_frames(source):
        if (frame := number.get(one.frame_id)) is None:
            continue
        boxed = np.array([row.animal_id for row in one.sightings if row.status != Status.UNSURE], "S")
        seen = inventory.views.in_frame(frame)
        unboxed_px = seen.px[real[seen.point] & ~np.isin(inventory.animal_ids[seen.point], boxed)]
        windows = source.session.connection().execute(_SEARCHED_WINDOWS, {"frame_id": one.frame_id}).all()
        near, far = np.reshape([window[2:] for window in windows], (-1, 2, 2)).swapaxes(0, 1)
        usable = ~((unboxed_px >= near[:, None]) & (unboxed_px < far[:, None])).all(2).any(1)
        places = frames.on_ground(np.full(len(windows), frame), (near + far) / 2)
        for n in np.flatnonzero(usable).tolist():
            place = places[n] if frames.placed[frame] else np.array([frame, 0.0])
            yield Example(windows[n].id, str(windows[n].picture), *_labels(one, near[n], far[n]), place)


def _labels(frame: Labelled, near: np.ndarray, far: np.ndarray) -> tuple[str, frozenset[str]]:
    corners = (frame.found.xyxy_px.reshape(-1, 2, 2).clip(near, far) - near) / (far - near)
    sizes = corners[:, 1] - corners[:, 0]
    shown = np.flatnonzero((sizes * (far - near)).prod(1) > LEAST_SHOWN * frame.found.sizes_px.prod(1)).tolist()
    boxes = np.hstack([corners.mean(1), sizes])
    text = "".join(f"{frame.found.species[n]} {' '.join(f'{value:.6f}' for value in boxes[n])}\n" for n in shown)
    return text, frozenset(frame.sightings[n].animal_id for n in shown)


def _split(examples: list[Example]) -> Iterator[tuple[str, Example]]:
    """One end of the ground, with a fifth of the boxes, is for validation. No animal of it is also trained on."""
    if not examples:
        return
    places = np.array([one.place for one in examples])
    ordered = [examples[n] for n in np.argsort(places[:, np.ptp(places, axis=0).argmax()], kind="stable")]
    boxes = np.cumsum([len(one.animals) + 1e-6 for one in ordered])
    cut = min(int(np.searchsorted(boxes, VAL_SHARE * boxes[-1])) + 1, len(ordered) - 1)
    held_out = frozenset().union(*(one.animals for one in ordered[:cut]))
    yield from (("val", one) for one in ordered[:cut])
    yield from (("train", one) for one in ordered[cut:] if not one.animals & held_out)
