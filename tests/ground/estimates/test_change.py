"""Two surveys are compared on the ground and the species that they share."""

from datetime import timedelta

import pytest

from tests.ground.estimates.site import Site, box_at
from tests.ground.making import TAKE_OFF


def flown(make, client, days, frames=6, north_m=0, **columns):
    """Frames side by side, each with three seals and a gull, all reviewed but for one seal that is in doubt."""
    site = Site(make, client, **columns)
    for number in range(frames):
        time = TAKE_OFF + timedelta(days=days, seconds=number)
        frame, _ = site.frame(80 * number, north_m, seals=[(-20, 0), (0, 0), (20, 0)], time=time)
        if "species" not in columns:
            make.animal(frame, box_at(0, 20), "gull")
    site.answer(items := site.draw())
    # Answers count only up to the first that is lacking.
    site.review([item["sighting_id"] for item in items if item["species"] == "seal"][-1:], "undo")
    return site


def test_a_survey_that_lacks_some_stills_shows_no_decline(make, client):
    whole, part = flown(make, client, 0), flown(make, client, 365, frames=5)
    [found] = part.get("/trend", species="seal")["changes"]
    assert found["change"]["ratio"] == pytest.approx(1) and not found["change"]["detected"]
    assert (found["before"]["in_sight"]["estimate"], found["shared_ground"]) == pytest.approx((15, 5 / 6), rel=1e-3)
    assert whole.seals()["in_sight"]["estimate"] == pytest.approx(18)


def test_visits_three_days_apart_are_no_trend(make, client):
    first, second = flown(make, client, 0, frames=2), flown(make, client, 3, frames=2)
    found = second.get(f"/change/{first.survey.id}")
    assert found["change"] is None and "3 days apart are replicates" in found["note"]


def test_species_lists_are_compared_on_what_they_share_and_the_left_out_say_why(make, client):
    flown(make, client, 0, frames=3)
    seals, scrap = flown(make, client, 365, frames=3, species=["Seal"]), flown(make, client, 730, frames=1)
    trend = seals.get("/trend")
    [found], [left_out] = trend["changes"], trend["left_out"]
    assert (found["species"], found["species_left_out"]) == (["seal"], ["gull"])
    assert found["change"]["ratio"] == pytest.approx(1)
    assert left_out["survey_id"] == scrap.survey.id and "share only 33% of their ground" in left_out["reason"]
