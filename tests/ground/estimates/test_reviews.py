"""The conditions under which the difference estimator holds, through REST."""

import numpy as np
import pytest
from sqlalchemy import delete, update

from skycount_core.frames import Pose
from skycount_ground.base.store.tables import Animal, Sighting, Survey, WindowRow
from skycount_ground.detection.verification.models import add_model, verify_with
from skycount_ground.estimates.sampling.review_sample import read_sample
from tests import toy_models
from tests.ground.estimates.site import Site, box_at, rectangle

SPOTS = [(east, north) for east in range(-30, 31, 12) for north in range(-20, 21, 10)]


@pytest.fixture
def database_url():
    return None


def chances(site):
    with site.make.station.read() as session:
        sample = read_sample(session, session.get(Survey, site.survey.id))
    return dict(zip(sample.frozen.units.subject_id.astype(str), sample.observations.pool.chances(), strict=True))


def test_before_any_draw_a_total_count_is_provisional_and_has_no_interval(site):
    _, seals = site.frame(seals=SPOTS[:3])
    site.review([seals[0].id], "reject")
    estimate = site.get("/estimate")
    assert estimate["provisional"] and "No reviews have been drawn" in estimate["notes"][0]
    assert (estimate["total"]["population"]["estimate"], estimate["total"]["population"]["low"]) == (2, None)
    report = site.client.get(f"{site.url}/report").text
    assert "No reviews have been drawn at random" in report and "Frozen for the draw" not in report


def test_a_false_animal_stands_for_those_that_were_not_drawn(site):
    site.frame(seals=SPOTS)
    items = site.draw(10, kinds=["animal"])
    site.answer(items, false={items[0]["sighting_id"]})
    chance = chances(site)[items[0]["sighting_id"]]
    assert chance == pytest.approx(items[0]["probability"]) and chance < 1
    assert site.steps()["false"] == pytest.approx(-30 / 10)


def test_an_estimate_is_never_below_the_animals_that_a_person_confirmed(site):
    site.frame(seals=SPOTS)
    items = site.draw(10, kinds=["animal"])
    site.answer(items, false={item["sighting_id"] for item in items[1:]})
    span = site.seals()["population"]
    assert span["estimate"] == pytest.approx(3) and span["low"] >= span["symmetric_low"] == 1


def test_animals_confirmed_out_of_turn_raise_an_estimate_that_is_below_them(site):
    _, seals = site.frame(seals=SPOTS)
    items = site.draw(10, kinds=["animal"])
    drawn = {item["sighting_id"] for item in items}
    site.answer(items, false=drawn)
    site.review([seal.id for seal in seals if seal.id not in drawn][:4], "confirm")
    site.call("PUT", "/availability/seal", json={"share": 0.5, "se": 0.3, "source": "tags"})
    figures = site.seals()
    assert site.steps() == pytest.approx(
        {"machine": 30, "false": -30, "missed": 0, "unsent": 0, "confirmed": 4, "availability": 4}
    )
    assert [(figures[name]["estimate"], figures[name]["low"]) for name in ("in_sight", "population")] == [
        (4, 4),
        (8, 4),
    ]
    assert "Raised to the number that a person confirmed" in site.client.get(f"{site.url}/report").text


def test_each_species_errors_are_predicted_from_its_own_and_the_species_add_up(site, make):
    frame, seals = site.frame(seals=SPOTS)
    for east, north in SPOTS:
        make.animal(frame, box_at(east + 5, north + 5), species="gull")
    items = site.draw(40, kinds=["animal"])
    site.answer(items)
    drawn = [item["sighting_id"] for item in items if item["species"] == "seal"]
    site.review(drawn[:1], "reject")
    site.review(drawn[1:3], "change_species", species="gull")
    estimate, each = site.get("/estimate"), len(seals) / len(drawn)
    found = [one["population"]["estimate"] for one in (*estimate["species"], estimate["total"])]
    assert found == pytest.approx([30 + 2 * each, 30 - 3 * each, 60 - each])


def test_species_that_are_raised_to_their_confirmed_animals_still_add_up(site, make):
    frame, seals = site.frame(seals=SPOTS)
    for east, north in SPOTS:
        make.animal(frame, box_at(east + 5, north + 5), species="gull")
    items = site.draw(25, kinds=["animal"])
    drawn = {item["sighting_id"] for item in items if item["species"] == "seal"}
    site.answer(items, false=drawn)
    site.review([seal.id for seal in seals if seal.id not in drawn][:4], "confirm")
    site.call("PUT", "/availability/seal", json={"share": 0.5, "se": 0.1, "source": "tags"})
    estimate = site.get("/estimate")
    figures = *estimate["species"], estimate["total"]
    assert [one["in_sight"]["estimate"] for one in figures] == pytest.approx([30, 4, 34])
    assert [one["population"]["estimate"] for one in figures] == pytest.approx([30, 8, 38])
    assert [one["steps"][-1]["total"] for one in figures] == pytest.approx([30, 8, 38])


def test_strata_that_are_raised_to_their_confirmed_animals_still_add_up(site):
    site.set_area(rectangle(-40, -30, 40, 30, "Beach"), rectangle(160, -30, 240, 30, "Rock"))
    _, seals = site.frame(seals=SPOTS)
    items = site.draw(10, kinds=["animal"])
    drawn = {item["sighting_id"] for item in items}
    site.answer(items, false=drawn)
    site.review([seal.id for seal in seals if seal.id not in drawn][:4], "confirm")
    site.frame(200, seals=SPOTS[:7])
    total = site.seals()
    assert [one["population"]["estimate"] for one in (*total["strata"], total)] == pytest.approx([4, 7, 11])


def test_another_verifier_starts_the_sample_afresh_so_that_no_error_is_taken_off_twice(site, station, tmp_path):
    _, seals = site.frame(seals=SPOTS)
    items = site.draw(10, kinds=["animal"])
    drawn = [item["sighting_id"] for item in items]
    site.answer(items, false=drawn[:5])
    site.draw(1, kinds=["candidate"])
    verify_with(station, site.survey.id, site.survey.model_id)
    assert site.seals()["population"]["estimate"] == pytest.approx(15)

    for number, species in enumerate((["gull"], ["seal"])):
        verify_with(
            station, site.survey.id, add_model(station, toy_models.write_detector(tmp_path / f"{number}.onnx", species))
        )
    false = [seal.id for seal in seals if seal.id not in drawn][:10]
    with station.write() as session:
        session.execute(delete(Sighting).where(Sighting.id.in_(false)))
        session.execute(delete(Animal).where(Animal.id.in_(false)))
        session.execute(update(WindowRow).values(state="verified"))
        session.execute(update(Survey).values(linked_revision=Survey.revision))
    estimate = site.get("/estimate")
    assert estimate["total"]["population"]["estimate"] == 15 and estimate["provisional"]
    assert any("starts afresh" in note for note in estimate["notes"]) and site.get("/draws/queue")["items"] == []
    assert "since the verifier or the scale changed" in site.client.get(f"{site.url}/report").text

    site.answer(site.draw(5, kinds=["animal"]))
    estimate = site.get("/estimate")
    reviews = estimate["reviews"]
    assert estimate["total"]["population"]["estimate"] == 15
    assert (reviews["rounds"], reviews["restarts"]) == (3, 1)
    assert reviews["animal"] == {"units": 20, "certain": 10, "drawn": 5, "used": 5}


def test_misses_that_may_have_gone_unseen_widen_the_interval_upwards_alone(site, make):
    site.frame(seals=SPOTS)
    make.window(make.frame(site.flight, 200), (1900, 1400, 2200, 1700), "audit", probability=0.1)
    site.answer(site.draw())
    span = site.seals()["population"]
    assert span["low"] == span["estimate"] == 30 and span["high"] > 50
    assert "Upload the flight's pictures" in site.get("/draws/needed")["advice"]


def test_a_sample_with_no_errors_still_has_an_interval(site):
    site.frame(seals=SPOTS)
    site.answer(site.draw(12))
    span = site.seals()["population"]
    assert span["estimate"] == 30 and span["low"] < 29.5 and span["high"] > 30.5


def test_doubtful_animals_are_drawn_more_often(site, make):
    frame, [sure] = site.frame(seals=SPOTS[:1])
    doubtful = make.animal(frame, box_at(5, 5), score=0.52)
    site.draw(1, kinds=["candidate"])
    assert chances(site)[doubtful.id] > chances(site)[sure.id] > 0


def test_a_review_before_the_draw_is_certain(site):
    _, seals = site.frame(seals=SPOTS)
    site.review([seals[0].id], "reject")
    items = site.draw(8, kinds=["animal"])
    site.answer(items)
    assert seals[0].id not in [item["sighting_id"] for item in items]
    assert site.steps()["false"] == -1


def test_a_chosen_review_after_the_draw_waits_for_it_or_for_a_restart(site):
    _, seals = site.frame(seals=SPOTS)
    items = site.draw(8, kinds=["animal"])
    site.answer(items)
    site.review([min({seal.id for seal in seals} - {item["sighting_id"] for item in items})], "reject")
    assert (site.seals()["count"], site.steps()["false"]) == (29, 0)
    site.draw(1, restart=True)
    assert site.steps()["false"] == -1


@pytest.mark.parametrize("how", [{"seen": False}, {"blind": True}])
def test_unseen_and_second_opinions_answer_nothing(site, how):
    site.frame(seals=SPOTS[:5])
    ids = [item["sighting_id"] for item in site.draw(kinds=["animal"])]
    site.review(ids, "confirm", **how)
    assert len(site.get("/draws/queue")["items"]) == 5
    assert site.get("/estimate")["reviews"]["animal"]["used"] == 0


def test_undoing_puts_units_back_in_the_queue(site, client):
    site.frame(seals=SPOTS[:1])
    items = site.draw()
    site.answer(items)
    assert site.get("/draws/queue")["items"] == []
    site.review([item["sighting_id"] for item in items if item["sighting_id"]], "undo")
    assert client.delete(f"/windows/{max(item['window_id'] or '' for item in items)}/looks").status_code == 204
    assert [item["position"] for item in site.get("/draws/queue")["items"]] == [0, 1]


def test_the_machines_opinion_is_frozen_at_the_draw(site, station):
    _, seals = site.frame(seals=SPOTS[:4])
    site.draw(1)
    with station.write() as session:
        session.execute(update(Animal).where(Animal.id == seals[0].id).values(machine_counted=False, counted=False))
        session.execute(update(Survey).values(revision=1, linked_revision=1))
    assert (site.seals()["count"], site.steps()["machine"]) == (3, 4)


def test_later_animals_join_the_draw_without_costing_earlier_answers(site):
    site.frame(seals=SPOTS)
    site.answer(site.draw(15, kinds=["animal"]))
    site.frame(200, seals=SPOTS)
    assert any("came after the last draw" in note for note in site.get("/estimate")["notes"])
    site.draw(1, kinds=["candidate"])
    estimate = site.get("/estimate")
    assert estimate["reviews"]["animal"]["units"] == 60 and estimate["reviews"]["animal"]["used"] >= 15
    assert any("lacks" in note for note in estimate["notes"]) and estimate["provisional"]


def test_of_two_units_of_one_individual_exactly_one_counts(site, make, client):
    _, [first] = site.frame(seals=[(10, 0)])
    second = make.animal(site.frame(20)[0], box_at(10.5, 0, (20, 0)), score=0.7)
    items = {item["sighting_id"]: item for item in site.draw()}
    assert [(mark["animal_id"], mark["outranks"], mark["projected"]) for mark in items[second.id]["marks"]] == [
        (first.id, True, True)
    ]
    assert not items[first.id]["marks"][0]["outranks"]
    assert client.post("/animals/merge", json={"animal_ids": [second.id, first.id]}).is_success
    site.answer(site.get("/draws/queue")["items"])
    assert site.steps() == {"machine": 2, "false": -1, "missed": 0, "unsent": 0}


def test_a_miss_in_overlapping_frames_counts_once_and_is_shown_in_both(site, client):
    frames = [site.frame(east_m)[0] for east_m in (0, 20)]
    items = site.draw()
    window = next(item["window_id"] for item in items if item["frame_id"] == frames[0].id)
    site.answer(items, missed={window: [box_at(10, 0)]})
    assert site.steps()["missed"] == 1
    [mark] = client.get(f"/frames/{frames[1].id}/marks").json()
    assert mark["known"] and mark["xyxy_px"] == pytest.approx(box_at(10, 0, (20, 0)), abs=1)


def test_a_miss_counts_only_if_no_view_found_the_animal(site):
    site.frame(seals=[(10, 0)])
    items = site.draw()
    site.answer(items, missed={item["window_id"]: [box_at(10, 0)] for item in items})
    assert site.seals()["population"]["estimate"] == 1


def test_a_faint_animal_is_a_hint_and_counts_as_missed_once_marked(site, make):
    make.animal(site.frame()[0], box_at(3, 3), score=0.3)
    [item] = site.draw()
    assert [mark["known"] for mark in item["marks"]] == [False]
    site.answer([item], missed={item["window_id"]: [box_at(3, 3)]})
    assert site.steps() == {"machine": 0, "false": 0, "missed": 1, "unsent": 0}


@pytest.mark.parametrize(
    ("by_verifier", "frames", "expected"), [(True, 1, 10), (False, 1, 10), (True, 2, 5), (False, 2, 5)]
)
def test_an_animal_in_an_audit_stands_for_the_ground_not_sent(site, make, by_verifier, frames, expected):
    frame, *_ = [make.frame(site.flight, east_m) for east_m in (0, 20)[:frames]]
    audit = make.window(frame, (1900, 1400, 2200, 1700), "audit", probability=0.1)
    if by_verifier:
        make.animal(frame, box_at(0, 0))
    site.answer(site.draw(), missed={} if by_verifier else {audit.id: [box_at(0, 0)]})
    assert site.seals()["population"]["estimate"] == pytest.approx(expected)


def test_an_audit_adds_nothing_where_a_candidate_shows_the_ground(site, make):
    site.frame(20)
    frame = make.frame(site.flight)
    make.window(frame, (1900, 1400, 2200, 1700), "audit", probability=0.1)
    make.animal(frame, box_at(0, 0))
    site.answer(site.draw())
    assert site.seals()["population"]["estimate"] == 1


def test_audits_that_are_missing_or_absent_keep_it_provisional(site, make):
    frame = make.frame(site.flight)
    make.window(frame)
    assert any("no audit window" in note for note in site.get("/estimate")["notes"])
    make.window(frame, (1900, 1400, 2200, 1700), "audit", probability=0.1)
    make.window(frame, (0, 0, 300, 300), "audit", probability=0.1, state="unsent", picture=None)
    make.animal(frame, box_at(0, 0))
    estimate = site.get("/estimate")
    assert estimate["total"]["population"]["estimate"] == pytest.approx(20)
    assert any("1 audit window not here" in note for note in estimate["notes"])


def test_a_change_of_species_moves_an_animal_and_unsure_counts_half(site):
    _, seals = site.frame(seals=SPOTS[:3])
    site.answer(site.draw())
    site.review([seals[0].id], "change_species", species="gull")
    site.review([seals[1].id], "unsure")
    estimate = site.get("/estimate")
    assert [one["population"]["estimate"] for one in (*estimate["species"], estimate["total"])] == [1, 1.5, 2.5]
    assert estimate["total"]["population"]["se"] == pytest.approx(np.sqrt(1 / 12))


def test_the_forecast_asks_for_more_reviews_for_a_narrower_interval(site):
    site.frame(seals=SPOTS)
    wide, narrow = (site.get("/draws/needed", precision=precision)["reviews"] for precision in (0.3, 0.05))
    assert 0 < wide < narrow <= 31
    site.answer(site.draw())
    assert site.get("/draws/needed", precision=0.05)["reviews"] == 0


@pytest.mark.parametrize(("kinds", "left"), [(["animal", "candidate", "audit"], 25), (["animal"], 24), (["audit"], 0)])
def test_the_forecast_says_how_many_a_draw_can_give(site, kinds, left):
    _, seals = site.frame(seals=SPOTS)
    site.review([seals[0].id], "confirm")
    assert site.get("/draws/needed")["drawable"] == 30
    site.draw(5, kinds=["animal"])
    assert site.get("/draws/needed", kind=kinds)["drawable"] == left
    assert site.call("POST", "/draws", json={"size": 200, "kinds": kinds})["drawn"] == left
    assert site.get("/draws/needed", kind=kinds)["drawable"] == 0


def test_a_draw_with_no_answers_measures_nothing(site, make):
    site.frame(seals=SPOTS)
    for left in range(0, 3600, 300):
        make.window(make.frame(site.flight, 200), (left, 0, left + 300, 300), "audit", probability=0.1)
    items = site.draw()
    seals, report = site.seals(), site.client.get(f"{site.url}/report").text
    assert [step["measured"] for step in seals["steps"]] == [True, False, False, False]
    assert seals["population"]["high"] is None
    assert "not measured" in report and "was corrected" not in report

    site.answer([item for item in items if item["kind"] == "animal"])
    seals = site.seals()
    assert [step["measured"] for step in seals["steps"]] == [True, True, False, False]
    assert seals["population"]["high"] is None


def test_the_first_round_holds_enough_of_each_kind_to_end_provisional(site, make):
    for east_m in range(0, 1500, 100):
        frame, _ = site.frame(east_m, seals=SPOTS[:4])
        make.window(frame, (0, 0, 50, 50), "audit", probability=0.1)
    assert site.get("/draws/needed", precision=5)["reviews"] == 30
    site.answer(site.draw(30))
    assert site.get("/draws/needed", precision=5)["done"] and not site.get("/estimate")["provisional"]
    assert site.get("/counts")["provisional"]
    site.call("PUT", "/final")
    assert not site.get("/counts")["provisional"]


@pytest.mark.parametrize("flaw", [None, "later frames", "a skipped window"])
def test_the_count_and_the_estimate_agree_on_whether_misses_are_sampled(site, flaw):
    seals = [site.frame(east_m, seals=SPOTS[:1])[1][0].id for east_m in range(0, 2000, 100)]
    items = site.draw(34)
    windows = [item for item in items if not item["sighting_id"]]
    assert 10 < len(windows) < 20
    site.answer(windows[flaw == "a skipped window" :])
    if flaw == "later frames":
        seals.append(site.frame(3000, seals=SPOTS[:1])[1][0].id)
    site.review(seals, "confirm")
    assert site.get("/counts")["provisional"] == site.get("/estimate")["provisional"] == bool(flaw)


def test_a_finalised_report_has_caveats_but_is_not_provisional(site):
    site.frame(seals=SPOTS[:3])
    site.call("PUT", "/final")
    report = site.client.get(f"{site.url}/report").text
    assert "Provisional" not in report and "Read these caveats" in report and "No reviews have been drawn" in report


@pytest.mark.parametrize("kind", ["total", "sample"])
def test_an_area_does_not_lose_the_animals_of_unplaced_frames(make, client, kind):
    site = Site(make, client, kind=kind)
    site.frame(seals=SPOTS[:5], pose=Pose())
    site.set_area(rectangle(-40, -30, 40, 30, "Beach"))
    assert site.get("/counts")["total"] == site.seals()["population"]["estimate"] == 5
    site.answer(site.draw())
    assert site.seals()["population"]["estimate"] == 5
    for path in ("report", "coverage", "density", "export/geojson", "export/kml", "export/csv", "export/gpkg"):
        assert client.get(f"{site.url}/{path}").is_success, path


def test_one_note_says_what_an_unanswered_sample_needs(make, client):
    site = Site(make, client)
    site.frame(0, 0, [(0, 0), (5, 5)])
    site.draw()
    [note] = [note for note in site.get("/estimate")["notes"] if "at least" in note]
    assert note.startswith("The drawn sample needs answers for at least 2 animals (0 so far)")
