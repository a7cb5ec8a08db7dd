import pytest

from benchmarks.scripted_operator import touched_animals


@pytest.mark.parametrize(
    ("xyxy_px", "known", "status", "is_apart"),
    [
        pytest.param([15, 15, 25, 25], True, "unreviewed", True, id="a counted animal that it overlaps"),
        pytest.param([20, 10, 30, 20], True, "confirmed", True, id="one that shares its edge"),
        pytest.param([21, 10, 30, 20], True, "unreviewed", False, id="one beside it"),
        pytest.param([10, 0, 20, 9], True, "unreviewed", False, id="one above it"),
        pytest.param([15, 15, 25, 25], False, "unreviewed", False, id="a faint hint"),
        pytest.param([15, 15, 25, 25], False, "rejected", True, id="one that was rejected"),
    ],
)
def test_a_mark_is_kept_apart_only_from_the_animals_that_it_touches(xyxy_px, known, status, is_apart):
    marks = [{"animal_id": "a", "xyxy_px": xyxy_px, "known": known, "status": status}]
    assert touched_animals([10, 10, 20, 20], marks) == ["a"] * is_apart
