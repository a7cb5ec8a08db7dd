from itertools import count, islice

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from skycount_core.detector import Detector
from skycount_core.reviewed import ReviewedSighting, ReviewedWindow
from skycount_training.learn.compare import Standing, standing
from skycount_training.learn.lessons import gather_lessons, is_held_back, pack_tiles
from tests.toy_models import COLOURS_BGR, paint, write_detector

TRAINED = list(islice((name for name in map(str, count()) if not is_held_back(name)), 60))
HELD = list(islice(filter(is_held_back, map(str, count())), 9))
GROUND = 100


def sighting(animal_id, x, y, verdict, species="seal", half=10):
    crop = (x - 2 * half, y - 2 * half, x + 2 * half, y + 2 * half) if verdict else None
    return ReviewedSighting(animal_id, (x - half, y - half, x + half, y + half), species, 0.8, verdict, crop)


def window(*shown):
    """Each is a sighting and the species whose colour is painted there, if any."""
    picture = np.full((200, 300, 3), GROUND, np.uint8)
    for one, colour in shown:
        if colour:
            paint(picture, colour, one.xyxy_px)
    return ReviewedWindow(picture, [one for one, _ in shown])


def painted(tile, species):
    return (tile.picture == COLOURS_BGR[species]).all(-1)


def test_a_rejection_is_empty_ground_and_a_confirmation_is_a_label():
    shown = window(
        (sighting(TRAINED[0], 50, 50, "rejected"), "gull"), (sighting(TRAINED[1], 5, 150, "confirmed", "tern"), "seal")
    )
    lessons = gather_lessons([shown], ["seal"])
    rejected, confirmed = (lessons.patches[verdict][0].tile for verdict in ("rejected", "confirmed"))
    assert (len(rejected.species), painted(rejected, "gull").sum()) == (0, 400)
    assert confirmed.xyxy_px.tolist() == [[0, 10, 15, 30]]
    assert lessons.species[confirmed.species[0]] == "tern"


def test_undecided_and_held_back_neighbours_and_ground_beyond_the_crop_are_never_shown():
    shown = window(
        (sighting(TRAINED[0], 50, 50, "confirmed"), "seal"),
        (sighting(TRAINED[1], 72, 50, None), "gull"),
        (sighting(HELD[0], 50, 72, "confirmed"), "sheep"),
    )
    paint(shown.picture, "gull", (200, 100, 220, 120))  # which nothing found
    (tile,) = pack_tiles(gather_lessons([shown], ["seal"]))
    assert [painted(tile, name).sum() for name in ("seal", "gull", "sheep")] == [400, 0, 0]
    assert len(tile.species) == 1


def test_a_rejected_double_of_a_confirmed_animal_does_not_teach_that_it_is_ground():
    shown = window(
        (sighting(TRAINED[0], 50, 50, "confirmed"), "seal"), (sighting(TRAINED[1], 54, 50, "rejected"), None)
    )
    assert gather_lessons([shown], ["seal"]).patches["rejected"][0].tile.xyxy_px.tolist() == [[6, 10, 26, 30]]


@given(st.lists(st.tuples(st.integers(3, 45), st.booleans()), min_size=1, max_size=12))
def test_packing_keeps_every_patch_whole_with_its_label_on_its_animal(sizes):
    shown = [
        window((sighting(name, 100, 100, "confirmed" if real else "rejected", half=half), "seal" if real else "gull"))
        for name, (half, real) in zip(TRAINED, sizes, strict=False)
    ]
    tiles = pack_tiles(gather_lessons(shown, ["seal"]))
    for tile in tiles:
        labelled = np.zeros(tile.picture.shape[:2], bool)
        for x1, y1, x2, y2 in tile.xyxy_px.astype(int):
            labelled[y1:y2, x1:x2] = True
        assert np.array_equal(labelled, painted(tile, "seal"))
    assert sum(painted(tile, "seal").sum() for tile in tiles) >= sum(4 * half**2 for half, real in sizes if real)
    assert sum(painted(tile, "gull").sum() for tile in tiles) >= sum(4 * half**2 for half, real in sizes if not real)


def test_a_model_is_judged_on_held_back_animals_by_all_their_views(tmp_path):
    first = window(
        (sighting(HELD[0], 40, 40, "confirmed"), "seal"),
        (sighting(HELD[1], 120, 40, "confirmed"), "gull"),
        (sighting(HELD[2], 200, 40, "confirmed"), None),
        (sighting(HELD[3], 40, 140, "rejected"), "seal"),
        (sighting(HELD[4], 120, 140, "rejected"), "seal"),
        (sighting(TRAINED[0], 200, 140, "rejected"), "seal"),
    )
    later = window((sighting(HELD[4], 40, 40, "rejected"), None))
    result = standing(Detector(write_detector(tmp_path / "toy.onnx"), "onnxruntime"), [first, later, later])
    assert result == Standing(confirmed=3, found=2, misnamed=1, rejected=2, false=1)


def test_fewer_false_animals_do_not_make_up_for_losing_real_ones():
    old = Standing(confirmed=100, found=100, misnamed=0, rejected=50, false=50)
    assert Standing(100, 98, 0, 50, 10).improves_on(old)
    assert not Standing(100, 97, 0, 50, 0).improves_on(old)
    assert not old.improves_on(old)


def test_a_rejected_double_is_marked_even_when_its_animal_is_held_back():
    shown = window(
        (sighting(HELD[0], 50, 50, "confirmed"), "seal"),
        (sighting(TRAINED[0], 54, 50, "rejected"), None),
        (sighting(TRAINED[1], 68, 50, "rejected"), None),
    )
    assert [patch.on_animal for patch in gather_lessons([shown], ["seal"]).patches["rejected"]] == [True, False]
