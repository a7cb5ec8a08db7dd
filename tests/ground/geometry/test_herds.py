"""Frames without tags, over bare ground, of a herd that walks."""

from dataclasses import replace

import numpy as np
import pytest

from skycount_ground.geometry.placement.pipeline import OverviewRegistrar
from skycount_ground.geometry.tags import read_tags
from tests.ground.geometry.steppe import HEIGHT_M, Steppe


@pytest.mark.parametrize(
    "steppe",
    [
        Steppe(frames=8),
        Steppe(frames=8, pictured=False, missed=0.1, box_error=0.05, seed=1),
        Steppe(frames=5, pictured=False, spacing=1.3, animals_per_frame=150, seed=2),
        Steppe(frames=6, walk=2.5, contrast=0.6),
    ],
    ids=["bare", "missed", "dense", "trotting over ground that registers"],
)
def test_a_walking_herd_is_counted_once(steppe):
    known = steppe.fly()
    assert len(known.boxes) > 1.3 * known.animals
    assert known.associate()[1].counted.sum() == pytest.approx(known.animals, rel=0.05)


def test_frames_without_times_are_taken_for_a_sequence_when_most_of_them_join():
    known = Steppe(frames=8, pictured=False).fly()
    untimed = replace(known, frames=[replace(frame, time=None) for frame in known.frames])
    assert untimed.associate()[1].counted.sum() == pytest.approx(known.animals, rel=0.05)


def test_pictures_of_different_herds_are_not_joined():
    flights = [Steppe(frames=1, pictured=False, seed=seed).fly() for seed in range(10)]
    boxes = np.concatenate([one.boxes + np.array([n, 1000 * n, 0, 0, 0, 0]) for n, one in enumerate(flights)])
    known = replace(
        flights[0], frames=[replace(flights[0].frames[0], time=None)] * 10, overviews=[None] * 10, boxes=boxes
    )
    assert known.associate()[1].counted.sum() == len(boxes)


def test_ground_is_registered_when_the_camera_looks_well_ahead_and_does_not_say_so():
    known = Steppe(frames=6, tilts_deg=(42, 50), contrast=0.8, animals_per_frame=5, overlap=0.45).fly()
    registrar = OverviewRegistrar(read_tags(known.frames, [""] * 6), np.arange(6), known.grey)
    assert all(map(len, registrar.ties([(n, n + 1) for n in range(5)]).values()))


def test_a_herd_that_walks_over_blank_ground_does_not_overrule_a_true_height():
    steady = Steppe(12, 0.92, 0, yaw_change_deg=1, stray=0.04, standing=0, contrast=0, animals_per_frame=90, seed=2)
    known = replace(steady, tagged=True).fly()
    placement, animals = known.associate()
    assert placement.pairs and not placement.height_checked.any()
    assert placement.height_m == pytest.approx([HEIGHT_M] * 12, rel=0.08)
    assert animals.counted.sum() == pytest.approx(known.animals, rel=0.02)


@pytest.mark.parametrize("seed", range(3))
def test_pictures_of_different_evenly_spaced_colonies_are_not_joined(seed):
    flight, rng = Steppe(frames=1, pictured=False, seed=seed).fly(), np.random.default_rng(seed)
    camera, length_px = flight.frames[0].camera, np.median(flight.boxes[:, 4] - flight.boxes[:, 2])
    nests = np.mgrid[-2:3, -2:3].reshape(2, -1).T * 2.5 * length_px + [camera.width_px / 2, camera.height_px / 2]
    boxes = np.array(
        [
            [frame, 100 * frame + n, *(nest - length_px / 2), *(nest + length_px / 2)]
            for frame in range(8)
            for n, nest in enumerate(rng.permutation(nests)[:12])
        ]
    )
    known = replace(flight, frames=[replace(flight.frames[0], time=None)] * 8, overviews=[None] * 8, boxes=boxes)
    assert known.associate()[1].counted.sum() == len(boxes)
