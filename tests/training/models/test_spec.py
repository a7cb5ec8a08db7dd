import json
from dataclasses import asdict

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from skycount_training.models import NetworkSpec, kmeans_anchors
from skycount_training.models.spec import SpecError


def test_a_spec_survives_json():
    spec = NetworkSpec("ieca-yolov7", 3, "resnet18", 0.5, ("carafe",), kmeans_anchors([[10, 20], [30, 15]], 9))
    assert NetworkSpec.from_dict(json.loads(json.dumps(asdict(spec)))) == spec


def test_a_change_is_on_only_in_its_own_paper_and_unless_turned_off():
    assert NetworkSpec("ieca-yolov7", 1).has("nwd")
    assert not NetworkSpec("ieca-yolov7", 1, without=("nwd",)).has("nwd")
    assert not NetworkSpec("uav-yolov7", 1).has("nwd")


@pytest.mark.parametrize("architecture", ["ieca-yolov7", "uav-yolov7"])
def test_a_baseline_keeps_the_k_means_anchors_unless_they_are_turned_off(architecture):
    assert NetworkSpec(architecture, 1).baseline().has("kmeans-anchors")
    assert not NetworkSpec(architecture, 1, without=("kmeans-anchors",)).has("kmeans-anchors")


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"architecture": "yolo"}, "choose from ff-yolov10"),
        ({"without": ("carafe",)}, "its changes are stride-4-head, partial-conv"),
        ({"width": float("nan")}, "width"),
        ({"classes": 0}, "at least one species"),
        ({"anchors_px": ((1, 1),) * 9}, "takes 12 anchors, not 9"),
    ],
)
def test_a_wrong_spec_names_the_cause(fields, cause):
    with pytest.raises(SpecError, match=cause):
        NetworkSpec(**{"architecture": "pp-yolov7", "classes": 1} | fields)


def test_anchors_find_the_clusters_of_sizes():
    centres = np.array([[10, 12], [40, 18], [50, 90]])
    sizes = centres.repeat(200, 0) * np.random.default_rng(0).uniform(0.9, 1.1, (600, 2))
    np.testing.assert_allclose(kmeans_anchors(sizes, 3), centres, rtol=0.02)


@given(st.lists(st.tuples(st.integers(0, 300), st.integers(0, 300)), min_size=1, max_size=30))
def test_any_labels_give_nine_anchors_by_area_whatever_their_order(sizes):
    anchors = kmeans_anchors(sizes, 9)
    areas = [width * height for width, height in anchors]
    assert len(anchors) == 9 and areas == sorted(areas) and areas[0] >= 1
    assert anchors == kmeans_anchors(sizes[::-1], 9)
