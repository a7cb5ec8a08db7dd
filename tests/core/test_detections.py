import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from skycount_core.detections import Detections, iou, nms, touching_pairs

corner, side = st.integers(-50, 200), st.integers(1, 90)
box_lists = st.lists(st.tuples(corner, corner, side, side), max_size=40).map(
    lambda rows: np.float32([(x, y, x + width, y + height) for x, y, width, height in rows]).reshape(-1, 4)
)


@pytest.mark.parametrize(
    ("other", "expected"), [((20, 0, 30, 10), 0), ((10, 0, 20, 10), 0), ((5, 0, 15, 10), 1 / 3), ((0, 0, 10, 10), 1)]
)
def test_iou_is_shared_area_over_joint_area(other, expected):
    assert iou(np.float32([(0, 0, 10, 10)]), np.float32([other])) == pytest.approx(expected)


@given(box_lists)
def test_touching_pairs_are_those_that_comparing_every_pair_finds(boxes):
    expected = np.argwhere(np.triu(iou(boxes, boxes) > 0, 1)).tolist()
    assert sorted(np.column_stack(touching_pairs(boxes)).tolist()) == expected


@given(box_lists, st.randoms(use_true_random=False))
def test_suppression_is_greedy_by_score_across_species(boxes, random):
    scores = np.float32(random.sample(range(1000), len(boxes)))
    expected = []
    for k in np.argsort(-scores):
        if not (iou(boxes[[k]], boxes[expected]) > 0.3).any():
            expected.append(k)
    kept = nms(Detections.of(boxes, scores, np.arange(len(boxes)) % 3), 0.3)
    assert kept.scores.tolist() == scores[expected].tolist()


def test_near_twins_vote_on_the_edges_and_looser_rivals_do_not():
    found = Detections.of([(0, 0, 20, 20), (0, 0, 22, 20), (0, 0, 32, 20)], [0.8, 0.4, 0.7], [0, 0, 0])
    kept = nms(found, 0.6, 0.7)
    assert kept.xyxy_px.ravel() == pytest.approx([0, 0, 20.4, 20])
    assert kept.scores == pytest.approx([0.8])


def test_a_colony_of_ninety_thousand_keeps_one_box_each():
    corners = 30 * np.indices((300, 300)).reshape(2, -1).T
    boxes = np.hstack([corners, corners + 20])
    doubled = Detections.of([*boxes, *(boxes + 1)], np.repeat([0.9, 0.8], len(boxes)), np.zeros(2 * len(boxes)))
    assert nms(doubled, 0.5).scores.tolist() == pytest.approx([0.9] * len(boxes))


def test_boxes_move_and_are_cut_to_the_picture():
    found = Detections.of([(0, 0, 10, 10), (40, 40, 50, 50)], [0.5, 0.6], [0, 1]).moved((-5, 0), (2, 3)).clipped(60, 20)
    assert found.xyxy_px.tolist() == [[0, 0, 15, 20]]
    assert len(Detections.concatenate([])) == 0
