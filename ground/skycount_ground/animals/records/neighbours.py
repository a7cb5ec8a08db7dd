"""The animals that lie in a part of a frame, those found only in other frames included."""

from collections.abc import Sequence

import numpy as np
from pydantic import BaseModel, Field
from sqlalchemy import select
from sqlalchemy.orm import Session

from skycount_ground.animals.records.inventory import Inventory
from skycount_ground.base.indices import NONE
from skycount_ground.base.store.database import in_chunks
from skycount_ground.base.store.tables import Animal, Status

Box = tuple[float, float, float, float]


class Neighbour(BaseModel):
    """An animal that the station knows of, where the item's frame shows it."""

    animal_id: str
    xyxy_px: Box
    projected: bool = Field(description="Seen in other frames, not in this one, so its box may be a little off")
    species: str
    status: Status
    known: bool = Field(description="If false, it is only a faint hint: when it is an animal, add it as missed")
    outranks: bool = Field(description="If the animal under review is this same individual, reject that one")


Found = tuple[int, Animal, Neighbour]  # its place in the inventory, its row, and how it is shown


def neighbours(session: Session, inventory: Inventory, parts: Sequence[tuple[str, Box]]) -> list[list[Found]]:
    """For each frame's id and box, the animals whose middles lie in it. None outranks until the caller says so."""
    views = [inventory.views.in_frame(inventory.ground.frames.index.get(frame_id, NONE)) for frame_id, _ in parts]
    views = [
        one[np.flatnonzero(((one.px >= box[:2]) & (one.px <= box[2:])).all(1))]
        for one, (_, box) in zip(views, parts, strict=True)
    ]
    rows: dict[str, Animal] = {}
    for ids in in_chunks(sorted({name.decode() for one in views for name in inventory.animal_ids[one.point]})):
        rows |= {row.id: row for row in session.scalars(select(Animal).where(Animal.id.in_(ids)))}
    found: list[list[Found]] = []
    for one in views:
        half_px = (
            inventory.sighting_size_px[np.where(one.sighting == NONE, inventory.best_sighting[one.point], one.sighting)]
            / 2
        )
        boxes = np.hstack([one.px - half_px, one.px + half_px]).round(1).tolist()
        found.append([])
        for animal, sighting, box in zip(one.point.tolist(), one.sighting.tolist(), boxes, strict=True):
            row = rows.get(inventory.animal_ids[animal].decode())
            if row and (row.score > 0 or row.status != Status.UNREVIEWED):  # else it is a mark that was undone
                shown = Neighbour(
                    animal_id=row.id,
                    xyxy_px=box,
                    projected=sighting == NONE,
                    species=row.species,
                    status=row.status,
                    known=row.status == Status.CONFIRMED
                    or (inventory.counted if row.excluded else inventory.drawable)[animal],
                    outranks=False,
                )
                found[-1].append((animal, row, shown))
    return found
