"""Show a frozen network the scenes: in random views to learn from, and whole to be tested on."""

from collections.abc import Callable, Iterator, Sequence
from itertools import product
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from skycount_core.overlap import overlapped
from skycount_core.tiling import round_up
from skycount_ground.detection.learning.accuracy import matched_marks
from skycount_ground.detection.learning.features import Maps, Network
from skycount_ground.detection.learning.scenes import Points, Scene
from skycount_ground.detection.learning.views import ORIENTATIONS, View, random_view, whole_view

VIEW_LENGTHS, VIEW_SIDES_PX = 4, (64, 192)
BATCH_PIXELS = 192 * 192
SPOT_LENGTHS = 0.5  # a mark, or a rejected thing, tells what lies this near it

Result = TypeVar("Result")
Spot = tuple[Scene, NDArray[np.float64]]


def is_known(scene: Scene, points: Points, length_px: float | NDArray[np.floating]) -> NDArray[np.bool_]:
    """Whether a person has said what lies at each position. Other ground is never taken as empty.

    `length_px` is at the working scale, and broadcasts to (points, 1).
    """
    spots = np.vstack([scene.marks, scene.rejected])
    spots = spots[scene.in_core(spots) & ~scene.is_searched(spots)]
    near = np.linalg.norm(points[:, None] - spots, axis=2) * scene.zoom <= SPOT_LENGTHS * length_px
    return np.asarray(scene.is_searched(points) | near.any(1))


def judge(
    scene: Scene, points: Points, reach_px: NDArray[np.floating], length_px: float | NDArray[np.floating]
) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """Of points ranked best first, which are right, and which the scene answers for at all."""
    marks = matched_marks(points, scene.marks, reach_px)
    return marks >= 0, np.where(
        marks >= 0, np.append(scene.own_marks, False)[marks], is_known(scene, points, length_px)
    )


def draw_spots(
    scenes: Sequence[Scene], count: int, rng: np.random.Generator, mistakes: Sequence[tuple[Spot, float]] = ()
) -> list[Spot]:
    """Where to look: half at marks, and the rest at searched ground and at things that were taken for animals.

    A mark in a crowd, or of a common species, is drawn less often.
    """
    kinds = np.bincount(np.concatenate([scene.species[scene.own_marks] for scene in scenes]))
    marks, wrong, ground = [], list(mistakes), []
    for scene in scenes:
        own = scene.own_marks
        chances = (own.sum() * kinds[scene.species[own]]) ** -0.5
        marks += [((scene, mark), chance) for mark, chance in zip(scene.marks[own], chances, strict=True)]
        wrong += [((scene, spot), 1.0) for spot in scene.rejected[scene.in_core(scene.rejected)]]
        for rect in scene.searched_in_core:
            ground.append(((scene, rect), np.prod(rect[2:] - rect[:2]) * scene.zoom**2 * scene.weight))
    others = [pool for pool in (wrong, ground) if pool]
    spots = []
    for pool, share in [(marks, 1 / 2), *((pool, 1 / 2 / len(others)) for pool in others)]:
        weights = np.array([weight for _, weight in pool])
        for n in rng.choice(len(pool), round(count * share), p=weights / weights.sum()) if pool else ():
            scene, place = pool[n][0]
            spots.append((scene, rng.uniform(place[:2], place[2:]) if pool is ground else place))
    return spots


def in_random_views(
    network: Network,
    spots: Sequence[Spot],
    length_px: float,
    rng: np.random.Generator,
    read: Callable[[View, Maps, np.random.Generator], Result],
) -> list[Result]:
    """Each batch has a generator of its own, so the result does not depend on the number of cores."""
    side_px = view_side_px(length_px)
    size = max(1, BATCH_PIXELS // side_px**2)
    batches = [spots[start : start + size] for start in range(0, len(spots) - size + 1, size)]

    def work(job: tuple[Sequence[Spot], np.random.Generator]) -> list[Result]:
        batch, own_rng = job
        views = [random_view(scene, centre, side_px, own_rng) for scene, centre in batch]
        return [read(*seen, own_rng) for seen in zip(views, network([view.pixels for view in views]), strict=True)]

    jobs = zip(batches, rng.spawn(len(batches)), strict=True)
    return [result for results in overlapped(work, jobs, network.workers) for result in results]


def view_side_px(length_px: float) -> int:
    return int(np.clip(round_up(VIEW_LENGTHS * length_px - 8), *VIEW_SIDES_PX))


def in_whole_views(
    network: Network, scenes: Sequence[Scene], working_pixels: float, read: Callable[[int, View, Maps, float], Result]
) -> Iterator[Result]:
    """In as many orientations as `working_pixels` allows. `read` also gets the scene's number and the view's weight."""
    turns = int(np.clip(working_pixels // sum(scene.working_pixels for scene in scenes), 1, ORIENTATIONS))

    def work(job: tuple[int, int]) -> Result:
        number, turn = job
        view = whole_view(scenes[number], 3 * turn % ORIENTATIONS)
        return read(number, view, network([view.pixels])[0], view.scene.weight / turns)

    return overlapped(work, product(range(len(scenes)), range(turns)), network.workers)
