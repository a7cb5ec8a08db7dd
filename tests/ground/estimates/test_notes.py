"""The estimate, which the report prints, tells the flaws of the search as the count does."""

import pytest

from skycount_ground.geometry.joins.tables import Break
from skycount_ground.intake.uploads.tables import Upload, UploadState
from tests.ground.estimates.site import Site

WRONG_SCALE = {"cm_per_px": 2.0, "basis_cm_per_px": 8.0, "screened_cm_per_px": 8.0, "height_unchecked": False}


@pytest.mark.parametrize("database_url", [None])
@pytest.mark.parametrize(
    ("columns", "words", "provisional"),
    [
        ({"to_rescreen": True}, "1 of the frames not yet screened", True),
        (WRONG_SCALE, "1 frame searched at a wrong scale", True),
        ({"height_unchecked": True}, "no overlap could check", False),
        (Upload, "7 of its 9 frames were not searched", True),
        (Break, "Up to 3 of the animals may be counted twice", True),
    ],
)
def test_a_flaw_of_the_search_outlasts_a_full_review(make, client, columns, words, provisional):
    site = Site(make, client)
    first, _ = site.frame(0, 0, [(0, 0)], **(columns if isinstance(columns, dict) else {}))
    second, _ = site.frame(80, 0)
    if columns is Upload:
        make.add(
            Upload(id="a", survey_id=site.survey.id, name="A", state=UploadState.STOPPED, frames=2, total_frames=9)
        )
    if columns is Break:
        make.add(Break(survey_id=site.survey.id, first_id=first.id, second_id=second.id, animals=3))
    client.patch(f"/flights/{site.flight.id}", json={"closed": True}).raise_for_status()
    site.answer(site.draw())

    estimate = site.get("/estimate")
    assert estimate["provisional"] == site.get("/counts")["provisional"] == provisional
    assert any(words in note for note in estimate["notes"])
    assert words in client.get(f"{site.url}/report").text
