"""A mark on a known animal is that animal, whatever the mark's size."""

import pytest

from skycount_ground.base.store.tables import FrameRow
from tests.ground.flying import Still, window

# The second still lies 256 px to the east. Its window with the seals was never sent.
STILLS = [Still(1, [(330, 60), (400, 180)], east_m=0), Still(2, east_m=10.24, windows=[window((256, 0, 512, 256))])]


@pytest.mark.parametrize(
    ("still", "x", "y", "side_px", "total"),
    [
        (1, 330, 60, 6, 2),
        (1, 339, 69, 2, 2),
        (1, 332, 62, 100, 2),
        (2, 78, 62, 6, 2),
        (1, 352, 60, 24, 3),
        (1, 60, 60, 6, 3),
    ],
    ids=[
        "a dot",
        "a dot at its end",
        "a large box",
        "a dot in another frame",
        "its neighbour",
        "a dot on a missed one",
    ],
)
def test_a_mark_doubles_no_animal(aircraft, survey, work, make, client, still, x, y, side_px, total):
    aircraft.fly(survey, STILLS)
    assert work(survey).total == 2
    [frame] = make.rows(FrameRow, FrameRow.name == f"{still:04}.jpg")
    box = [x - side_px / 2, y - side_px / 2, x + side_px / 2, y + side_px / 2]
    for _ in range(2):
        assert client.post(f"/frames/{frame.id}/sightings", json={"xyxy_px": box, "species": "seal"}).is_success
        assert work(survey).total == total
