"""The parts of an estimate agree with its whole, and with what is said of it."""

import numpy as np
import pytest

from tests.ground.estimates.site import box_at, rectangle
from tests.ground.estimates.test_reviews import SPOTS


@pytest.fixture
def database_url():
    return None


def test_species_share_the_allowance_for_unseen_misses_and_stay_within_the_total(site, make):
    frame, _ = site.frame(seals=SPOTS)
    for east, north in SPOTS[:7]:
        make.animal(frame, box_at(east + 5, north + 5), species="gull")
    make.window(make.frame(site.flight, 200), (1900, 1400, 2200, 1700), "audit", probability=0.01)
    site.answer(site.draw())
    estimate = site.get("/estimate")
    gulls, seals, total = (one["population"] for one in (*estimate["species"], estimate["total"]))
    assert [gulls["se"] ** 2, seals["se"] ** 2] == pytest.approx(np.sqrt([8 / 39, 31 / 39]) * total["se"] ** 2)
    for limit in ("high", "symmetric_high"):
        assert 7 < gulls[limit] < seals[limit] <= total[limit]


def test_an_aim_out_of_reach_is_answered_first_with_one_that_is_not(site, make):
    for east_m in range(0, 6000, 200):
        frame = make.frame(site.flight, east_m)
        make.window(frame, (1900, 1400, 2200, 1700))
        make.animal(frame, box_at(0, 0))
        make.window(frame, (0, 0, 300, 300), "audit", probability=0.5)
    site.answer(site.draw(kinds=["animal"]))
    site.answer(site.draw(3))
    needed = site.get("/draws/needed", precision=0.01)
    aim = next(aim for aim in (0.05, 0.1, 0.2, 0.3) if aim >= needed["best"])
    first, why, limit, *_ = needed["advice"].split(". ")
    assert first == f"About {site.get('/draws/needed', precision=aim)['reviews']} more to review for ±{aim:.0%}"
    assert f"searched only {site.get('/estimate')['reviews']['ground_audited']:.1%} of the ground" in why
    assert limit.startswith("±1% is out of reach") and needed["reviews"] is None


def test_a_renamed_animal_is_not_missed_and_each_step_adds_up_across_species(site):
    _, seals = site.frame(seals=SPOTS[:3])
    site.answer(site.draw(), false={seals[1].id})
    site.review([seals[0].id], "change_species", species="gull")
    estimate = site.get("/estimate")
    steps = [[step["change"] for step in one["steps"]] for one in (*estimate["species"], estimate["total"])]
    assert steps == [[0, 1, 0, 0], [3, -2, 0, 0], [3, -1, 0, 0]]


def test_review_effort_tells_counted_faint_and_unmarked_animals_apart(site, make):
    frame, seals = site.frame(seals=SPOTS[:2])
    faint = [make.animal(frame, box_at(*spot), score=0.2).id for spot in SPOTS[2:7]]
    site.review([seal.id for seal in seals] + faint[:1], "confirm")
    site.review(faint[1:4], "reject")
    [item] = site.draw()
    site.answer([item], missed={item["window_id"]: [box_at(20, 20)]})
    reviews = site.get("/estimate")["reviews"]
    names = "animals_reviewed", "faint_reviewed", "faint_confirmed", "animals_added"
    assert [reviews[name] for name in names] == [2, 4, 1, 2]
    assert reviews["animal"] == {"units": 2, "certain": 2, "drawn": 0, "used": 0}
    report = " ".join(site.client.get(f"{site.url}/report").text.split())
    assert (
        "6 animals: 2 that the machine counted, and 4 too faint for it to count, of which they confirmed 1." in report
    )
    assert "added 1 animal that the machine had not marked." in report


def test_a_stratum_with_few_animals_stays_within_the_total(site, make):
    site.set_area(rectangle(-40, -30, 40, 30, "Beach"), rectangle(160, -30, 240, 30, "Rock"))
    site.frame(seals=SPOTS)
    frame = make.frame(site.flight, 200)
    make.window(frame, (1500, 1000, 2500, 2000))
    for east_m in range(-6, 7, 3):
        make.animal(frame, box_at(east_m, 0))
    make.window(frame, (300, 300, 600, 600), "audit", probability=0.05)
    site.answer(site.draw())
    for figures in (site.seals(), site.get("/estimate")["total"]):
        rock, whole = figures["strata"][1]["population"], figures["population"]
        assert (rock["estimate"], whole["estimate"]) == (5, 35) and rock["high"] == whole["high"]
