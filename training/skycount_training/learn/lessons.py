"""Training tiles from reviews. Only ground that a reviewer was shown goes in, so no other is taken as empty."""

import random
import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from skycount_core.detections import areas, shared_areas
from skycount_core.pictures import Pixels
from skycount_core.reviewed import ReviewedSighting, ReviewedWindow
from skycount_core.tiling import PADDING_GREY
from skycount_training.datasets import TILE_PX, Tile
from skycount_training.datasets.tiling import MIN_VISIBLE_SHARE
from skycount_training.export.specimens import surroundings

HELD_BACK_ONE_IN = 5
MAX_PATCHES = 3000  # of each verdict; past that, a seeded draw
REJECTED_REPEATS, CONFIRMED_PER_REJECTED = 4, 2
SORTED_TOGETHER = 40  # patches, so that a row holds like heights while a tile still holds a mix


def is_held_back(animal_id: str) -> bool:
    """By the animal, so that no other view of it is trained on, and the same animals each time."""
    return zlib.crc32(animal_id.encode()) % HELD_BACK_ONE_IN == 0


class Patch(NamedTuple):
    tile: Tile
    species: str  # of the sighting in its middle
    score: float  # that the old model gave it
    surroundings: Pixels  # a square with that sighting in its middle, as the model saw it; never trained on
    on_animal: bool  # that sighting is mostly inside a confirmed one, as a double is


@dataclass
class Lessons:
    species: list[str]  # the model's, and then any that only the reviewers named
    source: str  # the survey's name
    patches: dict[str, list[Patch]] = field(default_factory=lambda: {"confirmed": [], "rejected": []})
    animals: dict[str, set[str]] = field(default_factory=lambda: {"confirmed": set(), "rejected": set()})


def gather_lessons(windows: Iterable[ReviewedWindow], species: Sequence[str], source: str = "a survey") -> Lessons:
    lessons, lots, seen = Lessons(list(species), source), random.Random(0), {"confirmed": 0, "rejected": 0}
    for window in windows:
        boxes = np.array([sighting.xyxy_px for sighting in window.sightings])
        for sighting in window.sightings:
            if sighting.crop_xyxy_px and sighting.verdict and not is_held_back(sighting.animal_id):
                near = np.flatnonzero(shared_areas(boxes, np.array(sighting.crop_xyxy_px)))
                patch = _patch(window, sighting, [window.sightings[n] for n in near], lessons.species)
                kept, seen[sighting.verdict] = lessons.patches[sighting.verdict], seen[sighting.verdict] + 1
                lessons.animals[sighting.verdict].add(sighting.animal_id)
                if len(kept) < MAX_PATCHES:
                    kept.append(patch)
                elif (slot := lots.randrange(seen[sighting.verdict])) < MAX_PATCHES:
                    kept[slot] = patch
    return lessons


def _patch(
    window: ReviewedWindow, own: ReviewedSighting, near: Sequence[ReviewedSighting], species: list[str]
) -> Patch:
    """The reviewer's crop. Neighbours that are undecided or held back are painted out."""
    crop = np.clip(np.round(own.crop_xyxy_px or own.xyxy_px), 0, window.picture.shape[1::-1] * 2).astype(int)
    left, top, right, bottom = crop.tolist()
    picture = window.picture[top:bottom, left:right].copy()
    usable = [bool(one.verdict) and not is_held_back(one.animal_id) for one in near]
    whole = np.array([one.xyxy_px for one in near]) - np.tile(crop[:2], 2)
    boxes = whole.clip(0, picture.shape[1::-1] * 2)
    hidden = np.zeros(picture.shape[:2], bool)
    for wanted in (False, True):  # what is decided shows even where an undecided box lies over it
        for x1, y1, x2, y2 in boxes[np.equal(usable, wanted)].round().astype(int):
            hidden[y1:y2, x1:x2] = not wanted
    picture[hidden] = np.median(picture[~hidden], 0) if not hidden.all() else PADDING_GREY
    visible = areas(boxes) >= MIN_VISIBLE_SHARE * areas(whole)
    rows = [n for n, one in enumerate(near) if usable[n] and visible[n] and one.verdict == "confirmed"]
    species += dict.fromkeys(near[n].species for n in rows if near[n].species not in species)
    kinds = np.array([species.index(near[n].species) for n in rows], np.int64)
    tile = Tile(own.animal_id, picture, boxes[rows].astype(np.float32), kinds, own.animal_id)
    box, confirmed = np.array(own.xyxy_px), np.array([one.verdict == "confirmed" for one in near])
    on_animal = confirmed & (shared_areas(np.array([one.xyxy_px for one in near]), box) > areas(box) / 2)
    return Patch(tile, own.species, own.score, surroundings(window.picture, own.xyxy_px), bool(on_animal.any()))


def pack_tiles(lessons: Lessons) -> list[Tile]:
    """Patches side by side, since a training crop of one small patch would be mostly margin."""
    patches = _mixed(lessons.patches["confirmed"], lessons.patches["rejected"])
    for start in range(0, len(patches), SORTED_TOGETHER):
        some = slice(start, start + SORTED_TOGETHER)
        patches[some] = sorted(patches[some], key=lambda patch: -len(patch.picture))
    side_px = max(TILE_PX, *(max(patch.picture.shape[:2]) for patch in patches))
    return [_tile(placed, side_px, f"reviews-{n}") for n, placed in enumerate(_in_rows(patches, side_px))]


def _mixed(confirmed: Sequence[Patch], rejected: Sequence[Patch]) -> list[Tile]:
    """The rejections that fooled the model most repeat most. Confirmations outnumber them, or real animals are lost."""
    lots, mix = random.Random(0), [*confirmed, *rejected]
    if confirmed and rejected:
        total = max(REJECTED_REPEATS * len(rejected), len(confirmed) // CONFIRMED_PER_REJECTED)
        mix += lots.choices(rejected, [0.01 + patch.score**3 for patch in rejected], k=total - len(rejected))
        mix += lots.choices(confirmed, k=max(0, CONFIRMED_PER_REJECTED * total - len(confirmed)))
    lots.shuffle(mix)
    return [patch.tile for patch in mix]


def _in_rows(patches: Sequence[Tile], side_px: int) -> Iterator[list[tuple[int, int, Tile]]]:
    """Each tile's patches, with their top left corners."""
    placed: list[tuple[int, int, Tile]] = []
    left = top = bottom = 0
    for patch in patches:
        height, width = patch.picture.shape[:2]
        if left + width > side_px:
            left, top = 0, bottom
        if top + height > side_px:
            yield placed
            placed, left, top, bottom = [], 0, 0, 0
        placed.append((left, top, patch))
        left, bottom = left + width, max(bottom, top + height)
    yield placed


def _tile(placed: Sequence[tuple[int, int, Tile]], side_px: int, name: str) -> Tile:
    picture = np.full((side_px, side_px, 3), PADDING_GREY, np.uint8)
    for left, top, patch in placed:
        picture[top : top + patch.picture.shape[0], left : left + patch.picture.shape[1]] = patch.picture
    boxes = np.concatenate([patch.xyxy_px + np.array([left, top] * 2, np.float32) for left, top, patch in placed])
    return Tile(name, picture, boxes, np.concatenate([patch.species for *_, patch in placed]), name)
