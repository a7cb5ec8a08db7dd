"""The units as they were frozen for the draw, in the store."""

import io
from dataclasses import dataclass, fields

import numpy as np
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from skycount_ground.animals.records.inventory import Inventory
from skycount_ground.base.indices import NONE, find
from skycount_ground.base.store.tables import DrawRound
from skycount_ground.review.samples.draws import Kind
from skycount_ground.surveys.series import latest_round


@dataclass(frozen=True)
class Units:
    """Parallel arrays. See `Pool` for those that it shares."""

    kind: np.ndarray
    subject_id: np.ndarray  # a window, or the sighting that stands for an animal
    species: np.ndarray  # the machine's name for an animal
    counted: np.ndarray
    score: np.ndarray
    rate: np.ndarray
    share: np.ndarray
    size: np.ndarray
    key: np.ndarray
    late: np.ndarray

    def __add__(self, other: "Units") -> "Units":
        return Units(*(np.concatenate([getattr(self, f.name), getattr(other, f.name)]) for f in fields(self)))

    def to_bytes(self) -> bytes:
        file = io.BytesIO()
        np.savez(file, **{field.name: getattr(self, field.name) for field in fields(self)})
        return file.getvalue()

    @classmethod
    def from_bytes(cls, files: list[bytes]) -> "Units":
        types: dict[str, type | str] = {"kind": int, "subject_id": "S", "species": "U", "counted": bool, "late": bool}
        stored = [np.load(io.BytesIO(file), allow_pickle=False) for file in files]
        names = [field.name for field in fields(cls)]
        return cls(*(np.concatenate([np.empty(0, types.get(n, float)), *(one[n] for one in stored)]) for n in names))


@dataclass(frozen=True, eq=False)
class Frozen:
    """A series' units, and where they are in the inventory now."""

    series: int  # 0 before any draw
    rounds: int  # of all series
    units: Units
    animal: np.ndarray  # for each unit
    window: np.ndarray
    rank: np.ndarray  # of two units that show one individual, the one that ranks first stands for it
    animal_unit: np.ndarray  # for each of the inventory's animals, the unit that stands for it
    window_unit: np.ndarray

    @property
    def lapsed(self) -> bool:
        """A series has ended, and nothing has been drawn since."""
        return self.series > 1 and not len(self.rank)

    def of_units(self, of_animals: np.ndarray, of_windows: np.ndarray, if_gone: float) -> np.ndarray:
        """Each unit's value, from those of the inventory's animals and windows."""
        animals, windows = (np.append(values, np.array(if_gone, values.dtype)) for values in (of_animals, of_windows))
        return np.where(self.units.kind == Kind.ANIMAL, animals[self.animal], windows[self.window])


def read_frozen(session: Session, survey_id: str, inventory: Inventory) -> Frozen:
    series, rounds = latest_round(session, survey_id)
    in_force = DrawRound.survey_id == survey_id, DrawRound.series == series

    def read() -> Frozen:
        files = session.scalars(select(DrawRound.frozen).where(*in_force).order_by(DrawRound.number))
        return place(series, rounds, Units.from_bytes([file for file in files if file]), inventory)

    stamp = session.scalar(select(func.max(DrawRound.created_at)).where(*in_force))
    return inventory.ground.keeps("frozen", (series, rounds, stamp, inventory), read)


def place(series: int, rounds: int, units: Units, inventory: Inventory) -> Frozen:
    is_animal = units.kind == Kind.ANIMAL
    animal, window = np.full((2, len(is_animal)), NONE)
    animal[is_animal] = inventory.animals_of(units.subject_id[is_animal])
    window[~is_animal] = find(inventory.windows.ids, units.subject_id[~is_animal])
    order = np.lexsort([-units.score, ~units.counted, units.key > 0])
    animal_unit, window_unit = np.full(len(inventory.animal_ids) + 1, NONE), np.full(len(inventory.windows) + 1, NONE)
    owned, first = np.unique(animal[order], return_index=True)
    animal_unit[owned], window_unit[window] = order[first], np.arange(len(window))
    return Frozen(series, rounds, units, animal, window, np.argsort(order), animal_unit[:-1], window_unit[:-1])
