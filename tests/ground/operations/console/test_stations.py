"""The console of stations unlike the one that the other tests share."""

import queue
from contextlib import closing

from playwright.sync_api import expect

from skycount_ground.base.settings import Settings
from skycount_ground.base.store.tables import Status
from skycount_ground.intake.enrolment.identity import station_identity
from skycount_ground.intake.link import presence
from skycount_ground.operations.http_server import http_server
from skycount_ground.operations.opening import open_station
from skycount_ground.operations.serving import counting, serving
from tests.browser import Console, link_for
from tests.ground.flying import Aircraft, Still, opening, settle
from tests.ground.making import Maker
from tests.ground.operations.console.test_review import judged


def settings_in(folder, model, **more):
    return Settings(data_dir=folder, port=0, link_port=0, model=str(model), runtime="onnxruntime", **more)


def test_animals_are_reviewed_and_reported_over_tls_on_postgresql(browser, postgres, toy_verifier, tmp_path):
    pem = tmp_path / "station.pem"
    settings = settings_in(tmp_path, toy_verifier, database_url=postgres.new_database(), tls_certificate=pem)
    with open_station(settings) as station:
        with station.write() as session:
            identity = station_identity(session)
        pem.write_text(identity.key_pem + identity.certificate_pem)
        make = Maker(station)
        frame = make.frame(make.flight(survey := make.survey()))
        make.window(frame, (0, 0, 4000, 3000))
        animals = [make.animal(frame, (x, 100, x + 75, 140), score=0.9 + x / 1e5) for x in (100, 900, 1700)]
        with serving(station) as served, closing(Console(browser, served.url, ignore_https_errors=True)) as console:
            console.sign_in(link_for(station, served.url, "ann"))
            console.open(survey.id, "review")
            console.look()
            console.press("x", "x", "z", "Enter")
            expect(console.count).to_have_text("2")
            console.settle()
            console.open(survey.id, "results")
            with console.page.expect_download() as download:
                console.page.get_by_role("link", name="Download the report").click()

            assert "<h1>Sandbank</h1>" in download.value.path().read_text(encoding="utf-8")
            assert [cookie["secure"] for cookie in console.context.cookies()] == [True]
            assert (served.url[:6], console.errors, console.strays) == ("https:", [], [])
        assert judged(make, survey, Status.REJECTED) == {animals[0].id}


def test_an_aircraft_that_waits_for_the_verifier_is_not_called_silent(browser, toy_verifier, tmp_path, monkeypatch):
    monkeypatch.setattr(presence, "NOTE_EVERY_S", 0.0)
    with (
        open_station(settings_in(tmp_path, toy_verifier)) as station,
        counting(station, verify=False) as run,
        http_server(station) as url,
        closing(Console(browser, url)) as console,
    ):
        survey, radio, aircraft = Maker(station).survey(), queue.SimpleQueue(), Aircraft(run.enrolment)
        for report in opening(survey=survey.id), *Still(1, [(60, 60)]).reports(), settle():
            radio.put(report)
        replies = aircraft.stream(iter(radio.get, None))
        console.sign_in(link_for(station, url, "ann"))
        console.open(survey.id, "live")
        expect(console.page.get_by_text("Waiting for the verifier")).to_be_visible()
        replies.cancel()
        radio.put(None)
        expect(console.page.get_by_text("Waiting for the verifier")).to_have_count(0)
