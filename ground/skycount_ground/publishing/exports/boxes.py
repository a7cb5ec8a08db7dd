"""MegaDetector JSON and COCO: the boxes of the animals that count, in the stills on the camera's card."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, replace
from importlib.metadata import version
from itertools import groupby
from pathlib import Path

import numpy as np
from sqlalchemy import Row, select

from skycount_core.detections import Detections
from skycount_core.frames import Frame
from skycount_core.megadetector import write_megadetector
from skycount_ground.base.store.tables import Animal, FrameRow, Sighting, Status
from skycount_ground.publishing.exports.maps import write_json_list
from skycount_ground.publishing.source import Source

DESCRIPTION = "Boxes by Skycount's verifier and its operators. Those of unreviewed animals are model-labelled."


@dataclass(frozen=True)
class Labelled:
    frame_id: str
    frame: Frame
    found: Detections
    sightings: list[Row]


def write_megadetector_json(source: Source, path: Path) -> None:
    """A confirmed animal's boxes have a confidence of 1, and others their animal's score."""
    with write_megadetector(path, species_names(source)) as writer:
        writer.info |= {"detector": f"Skycount {version('skycount')}", "survey": source.survey.name}
        for one in labelled_frames(source):
            writer.add(one.frame, one.found)


def write_coco(source: Source, path: Path) -> None:
    images: list[dict] = []

    def annotations() -> Iterator[dict]:
        number = 0
        for one in labelled_frames(source):
            if (camera := one.frame.camera) is None or one.frame.gap is not None:
                continue
            size = {"width": camera.width_px, "height": camera.height_px}
            images.append({"id": len(images) + 1, "file_name": one.frame.name, **size})
            boxes = np.hstack([one.found.xyxy_px[:, :2], one.found.sizes_px]).astype(float).round(1).tolist()
            for row, species, box in zip(one.sightings, one.found.species.tolist(), boxes, strict=True):
                number += 1
                place = {"id": number, "image_id": len(images), "category_id": species + 1, "bbox": box}
                about = {"animal_id": row.animal_id, "status": row.status.value, "score": row.score}
                yield {**place, "area": round(box[2] * box[3], 1), "iscrowd": 0, "attributes": about}

    categories = [{"id": number, "name": name} for number, name in enumerate(species_names(source), 1)]
    with path.open("w", encoding="utf-8") as file:
        file.write(f'{{"info": {json.dumps({"description": DESCRIPTION})}, "categories": {json.dumps(categories)},\n')
        file.write('"annotations": ')
        write_json_list(file, annotations())
        file.write(',\n"images": ')
        write_json_list(file, images)
        file.write("}\n")


def species_names(source: Source) -> list[str]:
    return [str(figures.species) for figures in source.estimate.species]


def labelled_frames(source: Source) -> Iterator[Labelled]:
    """Cameras reuse file names, so where flights share one, every name gets its flight's id as a folder."""
    of_survey, species = (
        FrameRow.survey_id == source.survey.id,
        {name: n for n, name in enumerate(species_names(source))},
    )
    frames = source.session.scalars(select(FrameRow).where(of_survey).order_by(FrameRow.id)).all()
    clash = len({frame.name for frame in frames}) < len(frames)
    query = select(Sighting.x1, Sighting.y1, Sighting.x2, Sighting.y2, Sighting.frame_id, Sighting.animal_id)
    query = query.add_columns(Animal.species, Animal.status, Animal.score).join(Animal, Animal.id == Sighting.animal_id)
    query = query.where(Sighting.survey_id == source.survey.id, Animal.counted, Animal.species.in_(species))
    groups = groupby(source.rows(query.order_by(Sighting.id)), lambda row: row.frame_id)
    frame_id, group = next(groups, (None, iter(())))
    for frame in frames:
        rows = []
        if frame.id == frame_id:
            rows = list(group)
            frame_id, group = next(groups, (None, iter(())))
        found = Detections.of(
            np.array([row[:4] for row in rows]).reshape(-1, 4).clip(0, [frame.width_px or 0, frame.height_px or 0] * 2),
            [1.0 if row.status == Status.CONFIRMED else row.score for row in rows],
            [species[row.species] for row in rows],
        )
        yield Labelled(frame.id, replace(frame.record, name=f"{frame.flight_id}/" * clash + frame.name), found, rows)
