"""Matches a survey's counted animals to a flight's truth.json, by where their sightings lie in the stills."""

import json
from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.optimize import linear_sum_assignment
from sqlalchemy import select

from skycount_ground.base.settings import Settings
from skycount_ground.base.store.tables import Animal, FrameRow, Sighting
from skycount_ground.operations.opening import open_station

NEAR_PER_LENGTH = 0.5  # a sighting shows a true animal if their centres are this share of its length apart, or less
TILE_DIAGONAL_PX = 905  # in a still


@dataclass(frozen=True)
class Match:
    true: int
    counted: int
    found: frozenset[int]  # the true animals that a counted animal stands for, one each
    doubled: int  # counted animals that show a true animal which another already stands for
    wrong_species: int
    on_empty_ground: int  # false animals too far from any true one to be its unlabelled neighbour

    @property
    def missed(self) -> int:
        return self.true - len(self.found)

    @property
    def false(self) -> int:
        """Doubles included."""
        return self.counted - len(self.found)


def match(flight: Path, data_dir: Path, survey_id: str) -> Match:
    truth = json.loads((flight / "truth.json").read_text())
    query = (
        select(Sighting, FrameRow.name, Animal.species)
        .join(FrameRow, FrameRow.id == Sighting.frame_id)
        .join(Animal, Animal.id == Sighting.animal_id)
        .where(Animal.survey_id == survey_id, Animal.counted)
    )
    votes: dict[str, Counter[int]] = defaultdict(Counter)
    species, in_company = {}, set()
    with open_station(Settings(data_dir=data_dir, database_url=None)) as station, station.read() as session:
        for sighting, still, kind in session.execute(query):
            species[sighting.animal_id] = kind
            votes[sighting.animal_id].update(_shown(sighting.xyxy_px, truth["stills"][still]))
            spots_px = np.reshape([one["xyxy"][:2] for one in truth["stills"][still]], (-1, 2))
            if (np.hypot(*(spots_px - sighting.xyxy_px[:2]).T) < TILE_DIAGONAL_PX).any():
                in_company.add(sighting.animal_id)

    counted, true = list(votes), sorted(map(int, truth["animals"]))
    agreement = np.array([[votes[animal][number] for number in true] for animal in counted]).reshape(-1, len(true))
    rows, columns = linear_sum_assignment(agreement, maximize=True)
    pairs = [(counted[row], true[column]) for row, column in zip(rows, columns, strict=True) if agreement[row, column]]
    return Match(
        true=len(true),
        counted=len(counted),
        found=frozenset(number for _, number in pairs),
        doubled=int(agreement.any(1).sum()) - len(pairs),
        wrong_species=sum(species[animal] != truth["animals"][str(number)]["species"] for animal, number in pairs),
        on_empty_ground=len(counted) - len(in_company),
    )


def _shown(xyxy_px: tuple[float, ...], true_sightings: list[dict]) -> list[int]:
    """The nearest true animal, if it is near enough."""
    if not true_sightings:
        return []
    corners_px = np.array([sighting["xyxy"] for sighting in true_sightings]).reshape(-1, 2, 2)
    apart_px = np.hypot(*(corners_px.mean(1) - np.reshape(xyxy_px, (2, 2)).mean(0)).T)
    apart = apart_px / np.ptp(corners_px, axis=1).max(1)
    return [true_sightings[apart.argmin()]["animal"]] if apart.min() <= NEAR_PER_LENGTH else []
