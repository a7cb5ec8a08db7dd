import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from skycount_core.detections import Detections, iou
from skycount_training.datasets import read_split
from skycount_training.evaluate.metrics import match, score
from skycount_training.evaluate.mistakes import CountError, confusion_matrix, count_errors, plainest_cases


def squares(*rows):
    """Each row is the left edge of a 10 px square, its score and its species."""
    return Detections.of([(x, 0, x + 10, 10) for x, _, _ in rows], [r[1] for r in rows], [r[2] for r in rows])


def test_finding_nothing_scores_nothing():
    scores = score([squares((0, 1, 0)), squares()], [squares(), squares()], ["seal"])
    assert (scores.map50, scores.map50_95, scores.false_per_empty_tile) == (0, 0, 0)


def test_a_species_without_labels_is_left_out_of_the_mean():
    scores = score([squares((0, 1, 1))], [squares((0, 0.9, 1), (50, 0.9, 0))], ["seal", "gull"])
    assert (scores.map50, list(scores.species), scores.false_per_empty_tile) == (1, ["gull"], None)


def test_false_boxes_are_counted_where_boxes_equal_labels():
    truth = [squares((0, 1, 0), (20, 1, 0), (40, 1, 0)), squares(), squares()]
    found = [squares((0, 0.9, 0), (20, 0.6, 0), (40, 0.2, 0)), squares((0, 0.7, 0), (20, 0.5, 0)), squares()]
    scores = score(truth, found, ["seal"])
    assert (scores.balanced_score, scores.false_per_empty_tile) == (pytest.approx(0.6), 0.5)


def test_a_colony_of_more_than_a_hundred_is_not_capped():
    colony = squares(*((20 * n, 0.9, 0) for n in range(350)))
    assert score([colony], [colony], ["seal"]).map50_95 == 1


def average_precision(tiles, found, kind, min_iou):
    """By COCO's definition: the mean, over 101 recalls, of the best precision at that recall or a higher one."""
    right = np.concatenate([match(tile, boxes, min_iou) >= 0 for tile, boxes in zip(tiles, found, strict=True)])
    boxes = Detections.concatenate(found)
    own = boxes.species == kind
    hits = right[own][np.argsort(-boxes.scores[own])].cumsum()
    precision, recall = hits / np.arange(1, len(hits) + 1), hits / sum((tile.species == kind).sum() for tile in tiles)
    return np.mean([precision[recall >= least].max(initial=0) for least in np.linspace(0, 1, 101)])


def test_scores_on_real_labels_agree_with_cocos_definition(real_data):
    species, tiles = read_split(real_data("tiles"), "val")
    rng, tiles, found = np.random.default_rng(0), tiles[::4], []
    for tile in tiles:
        boxes = np.concatenate([tile.xyxy_px + rng.normal(0, 1.5, tile.xyxy_px.shape), [[1, 1, 20, 20]]])
        found.append(Detections.of(boxes, rng.random(len(boxes)), [*tile.species, 1]))
    by_iou = [
        np.mean([average_precision(tiles, found, kind, min_iou) for kind in range(len(species))])
        for min_iou in np.linspace(0.5, 0.95, 10)
    ]
    scores = score(tiles, found, species)
    assert (scores.map50, scores.map50_95) == pytest.approx((by_iou[0], np.mean(by_iou)), abs=1e-4)


rows = st.lists(st.tuples(st.floats(0, 30), st.floats(0, 1), st.integers(0, 1)), max_size=8)


@given(rows, rows)
def test_each_box_best_first_takes_the_nearest_free_label_of_its_species(labelled, boxed):
    labels, found = squares(*labelled), squares(*boxed)
    matches = match(labels, found)
    overlaps = iou(found.xyxy_px, labels.xyxy_px) * (found.species[:, None] == labels.species)
    for box in np.argsort(-found.scores, kind="stable"):
        best = overlaps[box].max(initial=0)
        assert (matches[box] >= 0) == (best >= 0.5)
        if matches[box] >= 0:
            assert overlaps[box, matches[box]] == best
            overlaps[:, matches[box]] = 0


TRUTH = [squares((0, 1, 0), (20, 1, 0), (40, 1, 1)), squares(), squares((0, 1, 0))]
FOUND = [squares((0, 0.9, 0), (20, 0.8, 1)), squares((0, 0.7, 0), (20, 0.95, 0)), squares((7, 0.3, 0))]
KEPT = [boxes[boxes.scores > 0.5] for boxes in FOUND]


def test_the_confusion_matrix_has_misses_in_its_last_column_and_false_alarms_in_its_last_row():
    assert confusion_matrix(TRUTH, KEPT, 2).tolist() == [[1, 1, 1], [0, 0, 1], [2, 0, 0]]


def test_misses_and_false_boxes_are_given_although_they_cancel_in_the_count():
    assert count_errors(TRUTH, KEPT, 2) == [CountError(3, 3, 2, 2, 4 / 3), CountError(1, 1, 1, 1, 0)]


def test_the_worst_cases_come_first_and_one_from_a_picture():
    cases = plainest_cases(TRUTH, FOUND, np.array([0.5, 0.5]), 5)
    places = {outcome: [(c.picture, c.xyxy_px[0], round(c.score, 2)) for c in some] for outcome, some in cases.items()}
    assert places == {"found": [(0, 0, 0.9)], "missed": [(0, 40, 0), (2, 0, 0.3)], "false": [(1, 20, 0.95)]}
