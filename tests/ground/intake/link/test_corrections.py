"""A frame that comes again at another scale has one grid of audits, and its seal counts once."""

from dataclasses import replace

import pytest

from skycount_core.model_file import described, read_model, write_model
from skycount_core.widening import MAX_WIDENING
from skycount_ground.base.store.tables import Animal, FrameRow, WindowRow, WindowState
from skycount_ground.detection.verification.models import add_model, verify_with
from skycount_ground.surveys.service import set_species
from tests import toy_models
from tests.ground.estimates.site import Site
from tests.ground.flying import LEFT, Still, close, opening, window

CORNER = (0, 0, 200, 200)
FIRST = Still(1, [(60, 60)], windows=[window(LEFT, "audit", 0.5)])
AGAIN = replace(FIRST, windows=[window(CORNER, "audit", 0.5)])


@pytest.fixture
def site(make, client, survey, aircraft, work):
    site = Site(make, client)
    site.survey, site.url = survey, f"/surveys/{survey.id}"
    aircraft.fly(survey, [FIRST])
    return site


def windows(make):
    return sorted((row.kind.value, row.xyxy_px) for row in make.rows(WindowRow))


@pytest.fixture(autouse=True)
def every_audit_is_verified(monkeypatch):
    monkeypatch.setattr("skycount_ground.intake.link.spares.FIRST_SHARE", 1.0)


@pytest.mark.parametrize(
    ("step", "kept", "seals"), [("none", [], 2), ("drawn", [], 2), ("answered", [("candidate", LEFT)], 1)]
)
def test_a_corrected_scale_replaces_the_audits_and_the_sample(site, aircraft, work, make, step, kept, seals):
    """In an audit with the chance of a half, the seal stands for two; on ground that a person searched, for one."""
    work(site.survey)
    items = site.draw() if step != "none" else []
    site.answer(items if step == "answered" else [])
    record, *pictures = AGAIN.reports()
    record.frame.pose.height_m, record.frame.cm_per_px = 62.5, 5.0
    aircraft.send(opening(survey=site.survey.id), record, *pictures, FIRST.picture(FIRST.windows[0]), close())

    assert work(site.survey).total == 1
    assert windows(make) == [("audit", CORNER), *kept]
    assert {row.state for row in make.rows(WindowRow)} == {WindowState.VERIFIED}
    assert make.rows(Animal)[0].length_m == pytest.approx(1.2, rel=0.15)
    estimate = site.get("/estimate")
    assert estimate["total"]["population"]["estimate"] == seals
    assert estimate["reviews"]["windows_searched"] == len(kept)
    assert any("starts afresh" in note for note in estimate["notes"]) == (step != "none")
    assert site.get("/draws/queue")["items"] == []
    site.answer(site.draw())
    assert site.seals()["population"]["estimate"] == seals


def test_the_windows_of_a_refused_scale_are_dropped_and_the_sample_stands(site, aircraft, work, make):
    work(site.survey)
    site.answer(site.draw())
    record, *pictures = replace(AGAIN, widening=MAX_WIDENING).reports()
    record.frame.pose.ClearField("height_m")
    record.frame.cm_per_px = 5.0
    for reports in ([record], [*pictures, close()]):
        aircraft.send(opening(survey=site.survey.id), *reports)
    work(site.survey)

    assert windows(make) == [("audit", LEFT)]
    assert [(frame.screened_cm_per_px, frame.widening) for frame in make.rows(FrameRow)] == [(4, 0)]
    estimate = site.get("/estimate")
    assert (estimate["total"]["population"]["estimate"], estimate["reviews"]["restarts"]) == (2, 0)


@pytest.mark.parametrize(
    ("asked", "known", "searched"),
    [([], "yak", 0), ([], "Sheep", 1), (["seal"], "yak", 1), (["seal", "yak"], "yak", 0)],
    ids=["a model of a new species", "a model of the same", "one that is not counted", "one that is asked for"],
)
def test_a_window_was_not_searched_for_a_species_that_came_later(site, station, work, tmp_path, asked, known, searched):
    work(site.survey)
    site.answer(site.draw())
    toy = read_model(toy_models.write_detector(tmp_path / "new.onnx"))
    species = tuple(replace(one, name=known) if one.name == "sheep" else one for one in toy.info.species)
    model_id = add_model(
        station, write_model(described(toy.onnx, replace(toy.info, species=species), toy.path), toy.path)
    )
    with station.write() as session:
        set_species(session, site.survey.id, asked)
    verify_with(station, site.survey.id, model_id)
    work(site.survey)
    assert site.get("/estimate")["reviews"]["windows_searched"] == searched
