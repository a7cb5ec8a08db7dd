import numpy as np
import pytest

from skycount_core.pictures import decode
from tests.ground.making import grey


def test_a_frames_picture_is_its_windows_over_its_overview(client, make):
    frame = make.frame(make.flight(make.survey()), overview_bgr=grey(400, 300))
    window = make.window(frame, (2000, 0, 3000, 1000), pixels_bgr=np.full((500, 500, 3), 250, np.uint8))

    whole = decode(client.get(f"/frames/{frame.id}/picture?size_px=200").content)
    corner = decode(client.get(f"/frames/{frame.id}/picture?x1=2500&y1=500&x2=3500&y2=1000&size_px=100").content)

    assert (whole.shape, corner.shape) == ((150, 200, 3), (50, 100, 3))
    assert [whole[25, 125, 0], whole[25, 90, 0], corner[25, 40, 0], corner[25, 60, 0]] == pytest.approx(
        [250, 128] * 2, abs=3
    )
    assert decode(client.get(f"/windows/{window.id}/picture").content).shape == (500, 500, 3)
    assert [item["id"] for item in client.get(f"/frames/{frame.id}").json()["windows"]] == [window.id]


def test_gaps_are_listed_and_have_no_pictures(client, make):
    flight = make.flight(make.survey())
    make.frame(flight)
    gap = make.frame(flight, camera=None, gap="cut short")

    listed = client.get(f"/surveys/{flight.survey_id}/frames?gap=true").json()["items"]

    assert [(item["id"], item["gap"], item["has_overview"]) for item in listed] == [(gap.id, "cut short", False)]
    assert (
        client.get(f"/frames/{gap.id}/overview").status_code
        == client.get(f"/frames/{gap.id}/picture").status_code
        == 404
    )
    assert client.post(f"/frames/{gap.id}/whole").status_code == 409
