from hypothesis import given
from hypothesis import strategies as st

from skycount_core.frames import WindowKind
from skycount_ground.base.store.tables import WindowRow
from skycount_ground.surveys.frames.rows import window_values
from skycount_ground.surveys.frames.sightings import Box, merged_boxes, same_spots
from tests.ground.flying import LEFT, RIGHT, window

near_the_seam = st.builds(
    lambda x, y, score, species, look: Box(x, y, x + 24, y + 24, score, species, look),
    st.integers(230, 260),
    st.integers(100, 130),
    st.sampled_from([0.3, 0.9]),
    st.sampled_from(["seal", "gull"]),
    st.sampled_from(["808080", "707070"]),
)


@given(st.lists(st.lists(near_the_seam, max_size=3), min_size=3, max_size=3), st.permutations(range(3)))
def test_a_frames_boxes_do_not_depend_on_the_order_of_its_windows(found, order):
    windows = [window(LEFT), window(RIGHT), window((200, 50, 300, 200), WindowKind.AUDIT)]
    rows = [WindowRow(**window_values("", "", part), boxes=boxes) for part, boxes in zip(windows, found, strict=True)]

    merged = merged_boxes(rows)

    assert merged == merged_boxes([rows[index] for index in order])
    assert set(merged) <= {box for boxes in found for box in boxes}


def test_each_old_box_passes_to_the_closest_new_one():
    old = [(0, 0, 20, 20), (100, 100, 120, 120)]

    assert same_spots([], old) == {}
    assert same_spots([(4, 0, 24, 20), (1, 0, 21, 20), (115, 100, 135, 120)], old) == {1: 0}
