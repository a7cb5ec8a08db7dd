from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from skycount_training.augment.clutter import cut_clutter
from skycount_training.augment.coats import in_another_coat
from skycount_training.augment.crops import Crops, balanced_weights, cutout_weights
from skycount_training.augment.cutouts import cut_animals
from skycount_training.augment.distractors import make_distractors
from skycount_training.augment.rng import TensorRng
from skycount_training.losses.boxes import centres, sizes
from skycount_training.train.mining import mine_negatives
from tests.training.squares import square_dataset, square_tile

TILES = square_dataset().train


def crops_of(seed, zoom=1.0, paste_share=0.0):
    return Crops(TILES, zoom, paste_share, TensorRng(seed, torch.device("cpu")))


@settings(max_examples=15)
@given(seed=st.integers(0, 1000), side=st.sampled_from([64, 96, 320]))
def test_boxes_stay_on_their_animals(seed, side):
    scene = crops_of(seed)._mosaic(3, side)
    for picture, boxes, species in zip(*scene, strict=True):
        for box, kind in zip(boxes, species, strict=True):
            x1, y1, x2, y2 = (box + torch.tensor([2, 2, -2, -2])).round().int().tolist()
            if x2 > x1 and y2 > y1:
                assert picture[2 - 2 * kind, y1:y2, x1:x2].min() > 200


@pytest.mark.parametrize("zoom", [1.0, 0.5])
def test_batches_are_seeded_and_their_labels_lie_inside(zoom):
    first, again = (crops_of(1, zoom, 0.5).batches(2, 4, 64) for _ in range(2))
    for (pictures, labels), (repeated, _) in zip(first, again, strict=True):
        assert pictures.shape == (4, 3, 64, 64) and torch.equal(pictures, repeated)
        assert len(labels.crop) and labels.xyxy_px.min() >= 0 and labels.xyxy_px.max() <= 64


def test_rare_kinds_of_tile_are_drawn_more_often_than_their_number():
    weights = balanced_weights([square_tile(0, 0)] + [square_tile(0, 1)] * 9)
    assert weights[0] == pytest.approx(3 * weights[1])


def red_oval():
    tile = square_tile(0, 0)
    y, x = np.mgrid[:96, :96] - 48
    tile.picture[(x / 20) ** 2 + (y / 9) ** 2 < 1] = (20, 20, 240)
    return type(tile)("seal", tile.picture, np.array([[28.0, 39, 68, 57]]), np.array([1]), "")


def test_an_animal_is_cut_out_along_its_outline_in_two_coats():
    own, other = cut_animals([red_oval()], 10, np.random.default_rng(0), other_coats=True)
    for cutout in (own, other):
        alpha = cutout.picture[..., 3]
        assert cutout.species.tolist() == [1] and cutout.xyxy_px.tolist() == [[6, 6, 46, 24]]
        assert alpha[15, 26] > 250 and alpha[0, 0] == 0
    assert own.picture[15, 26, :3] == pytest.approx([20, 20, 240], abs=2)
    assert np.ptp(other.picture[15, 26, :3]) < 120


def test_other_coats_run_from_dark_to_pale_and_keep_the_shading():
    lit_from_the_left = np.broadcast_to(np.linspace(90, 30, 40)[None, :, None], (20, 40, 3))
    coats = [in_another_coat(lit_from_the_left, np.ones((20, 40)), np.random.default_rng(seed)) for seed in range(40)]
    assert min(map(np.mean, coats)) < 70 and max(map(np.mean, coats)) > 170
    assert all(coat[:, :10].mean() > coat[:, -10:].mean() and 0 <= coat.min() <= coat.max() <= 255 for coat in coats)


@settings(max_examples=10)
@given(seed=st.integers(0, 1000))
def test_nothing_is_pasted_over_the_middle_of_an_animal(seed):
    crops = Crops([*TILES[:4], red_oval()], 1.0, 1.0, TensorRng(seed, torch.device("cpu")))
    before = crops._mosaic(6, 160)
    after = crops._paste(before, 6)
    assert not torch.equal(before.pictures, after.pictures)
    crop, row = torch.nonzero(sizes(before.xyxy_px).amin(-1) > 8, as_tuple=True)
    x, y = centres(before.xyxy_px[crop, row]).long().T
    assert len(crop) and torch.equal(before.pictures[crop, :, y, x], after.pictures[crop, :, y, x])


def test_animals_keep_their_own_coats_unless_looks_are_varied():
    crops = Crops([red_oval()], 1.0, 1.0, TensorRng(0, torch.device("cpu")))
    [animal] = crops.cutouts.pixels[crops.cutouts.xyxy_px.flatten(1).amax(1) > 0]
    assert animal[15, 26, :3].tolist() == pytest.approx([20, 20, 240], abs=2)


def test_a_small_species_is_pasted_as_often_as_a_large_one():
    lengths_px = ((0, 10), (0, 20), (1, 50), (1, 80))
    cutouts = [replace(TILES[1], xyxy_px=np.array([[0, 0, px, 5]]), species=np.array([k])) for k, px in lengths_px]
    weights = cutout_weights(cutouts)
    assert weights / weights.sum() == pytest.approx([0.1, 0.4, 0.25, 0.25])


def test_distractors_are_visible_and_unlabelled():
    for distractor in make_distractors(TILES, 40, np.random.default_rng(0), objects=True):
        assert distractor.picture[..., 3].max() > 200 and not len(distractor.species)


def empty_tile(*stones):
    """Textured grey ground, with a pale round stone at each (x, y)."""
    picture = np.random.default_rng(0).integers(80, 100, (320, 320, 3), np.uint8)
    y, x = np.mgrid[:320, :320]
    for stone_x, stone_y in stones:
        depth = (1 - np.hypot(x - stone_x, y - stone_y) / 10).clip(0)[..., None]
        picture = np.where(depth > 0, 200 + 50 * depth, picture).astype(np.uint8)
    return replace(TILES[0], picture=picture, xyxy_px=np.zeros((0, 4), np.float32), species=np.zeros(0, np.int64))


def test_stones_are_cut_from_empty_tiles_alone():
    stony = empty_tile((60, 60), (200, 100), (2, 200))
    pieces = cut_clutter([stony] * 4, 100, np.random.default_rng(0))
    middles = [piece.picture[len(piece.picture) // 2, piece.picture.shape[1] // 2] for piece in pieces]
    assert len(pieces) >= 2 and np.min(middles) > 200 and not any(len(piece.species) for piece in pieces)
    labelled = replace(stony, xyxy_px=TILES[1].xyxy_px, species=TILES[1].species)
    assert cut_clutter([labelled], 100, np.random.default_rng(0)) == []


def test_the_seams_of_a_mosaic_cut_no_animal():
    y, x = np.mgrid[10:300:30, 10:300:30].reshape(2, -1)
    flock = replace(empty_tile(), xyxy_px=np.column_stack([x, y, x + 20, y + 20]), species=np.zeros(100, np.int64))
    boxes = Crops([flock], 1.0, 0.0, TensorRng(0, torch.device("cpu")))._mosaic(8, 320).xyxy_px.flatten(0, 1)
    inner = boxes[(boxes.amin(1) > 0.5) & (boxes.amax(1) < 319.5)]
    width, height = (inner[:, 2:] - inner[:, :2]).T
    assert len(inner) > 200 and torch.maximum(width / height, height / width).max() < 1.3  # a squash alone gives 1.21


@pytest.mark.parametrize("zoom", [1.0, 0.5])
def test_mining_draws_what_raises_alarms_more_often_and_animals_as_often(zoom):
    crops = Crops([empty_tile(), empty_tile((60, 60))] * 8 + TILES[1:2], zoom, 0.5, TensorRng(0, torch.device("cpu")))
    ground, cutouts = crops.ground.weights.clone(), crops.cutouts.weights.clone()
    mine_negatives(crops, lambda pictures: (pictures.amin(1).amax((1, 2)) > 200).float(), 4)
    assert crops.ground.weights[1] > 20 * crops.ground.weights[0] and crops.ground.weights[-1] == ground[-1]
    assert crops.cutouts.weights.max() > cutouts.max() and crops.cutouts.weights.sum() == pytest.approx(cutouts.sum())
