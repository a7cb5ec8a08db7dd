import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from skycount_ground.detection.learning import Lesson, Mark
from skycount_ground.detection.learning.scenes import FOLDS, gather, sample
from skycount_ground.detection.learning.views import ORIENTATIONS, random_view, whole_view


def scattered(seed, marks, width=900, height=500):
    spots = np.random.default_rng(seed).uniform(0, (width, height), (marks, 2))
    return Lesson(np.zeros((height, width, 3), np.uint8), [Mark(x, y, "yak") for x, y in spots])


@given(st.integers(0, 99), st.integers(12, 60), st.sampled_from([0.3, 1.0, 3.0]))
def test_each_mark_and_each_searched_pixel_belongs_to_one_scene(seed, marks, zoom):
    scenes = gather([scattered(seed, marks)], lambda lesson: zoom).scenes
    by_fold = np.bincount([one.fold for one in scenes], [one.own_marks.sum() for one in scenes], FOLDS)
    ground = sum(np.prod(rect[2:] - rect[:2]) * one.zoom**2 for one in scenes for rect in one.searched_in_core)
    assert by_fold.sum() == marks and by_fold.max() <= marks / 2
    assert ground == pytest.approx(900 * 500 * zoom**2)


def test_a_source_is_held_out_whole():
    lessons = [Lesson(scattered(n, 5).pixels, scattered(n, 5).marks, source=str(n // 2)) for n in range(16)]
    assert len({(scene.source, scene.fold) for scene in gather(lessons, lambda lesson: 1).scenes}) == 8


def test_a_sample_stands_for_all_the_scenes():
    scenes = gather((scattered(n, n % 7, 64, 64) for n in range(100)), lambda lesson: 1).scenes
    samples = [sample(scenes, 30 * 64 * 64, np.random.default_rng(seed)) for seed in range(100)]
    totals = [np.sum([(one.weight, one.weight * len(one.marks)) for one in some], 0) for some in samples]
    assert max(map(len, samples)) <= 30
    assert np.mean(totals, 0) == pytest.approx([100, sum(n % 7 for n in range(100))], rel=0.08)


def test_a_few_marked_scenes_are_not_lost_among_many_alarms():
    scenes = gather((scattered(n, int(n < 4), 64, 64) for n in range(400)), lambda lesson: 1).scenes
    some = sample(scenes, 20 * 64 * 64, np.random.default_rng(0), [5.0] * len(scenes))
    assert sum(len(scene.marks) for scene in some) == 4


def test_marks_follow_the_pixels_into_every_view():
    picture = np.zeros((60, 90, 3), np.uint8)
    picture[18:22, 68:72] = 255
    [scene], rng = gather([Lesson(picture, [Mark(70, 20, "yak")])], lambda lesson: 2).scenes, np.random.default_rng(0)
    views = [whole_view(scene, turn) for turn in range(ORIENTATIONS)]
    assert len({view.pixels.tobytes() for view in views}) == ORIENTATIONS
    for view in views + [random_view(scene, scene.marks[0], 64, rng) for _ in range(8)]:
        bright = np.argwhere(view.pixels[..., 0] > 150).mean(0)[::-1] + 0.5
        assert view.from_scene(scene.marks)[0] == pytest.approx(bright, abs=0.5)
        assert view.to_scene(bright[None])[0] == pytest.approx((70, 20), abs=0.5)
