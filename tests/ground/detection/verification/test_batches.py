from concurrent.futures import ThreadPoolExecutor

import pytest

from skycount_ground.base.store.tables import Model, Sighting, WindowRow, WindowState
from skycount_ground.detection.verification import batches as verifying
from skycount_ground.detection.verification.batches import verify_batch
from skycount_ground.detection.verification.models import add_model, verify_with
from skycount_ground.operations.opening import open_station
from skycount_ground.operations.tasks.leases import end_leases
from skycount_ground.surveys.frames.rows import frame_row_id
from tests import toy_models
from tests.ground.flying import LEFT, RIGHT, Still, opening, window

GREEN_ON_THE_RIGHT = [(60, 60), (400, 100, "gull")]


def has_gull(pictures):
    return any((picture[..., 1].astype(int) - picture[..., 2]).max() > 200 for picture in pictures)


@pytest.fixture
def before_detecting(verifier, survey, monkeypatch):
    """Runs a function on each batch's pictures ahead of the model."""

    def before_detecting(function):
        detector = verifier.detector(survey.model_id)
        detect = detector.detect
        monkeypatch.setattr(
            detector, "detect", lambda pictures, score: (function(pictures), detect(pictures, score))[1]
        )

    return before_detecting


def test_a_damaged_picture_is_set_aside_and_shown(aircraft, survey, work, client):
    still = Still(1, [(60, 60)])
    aircraft.send(
        opening(survey=survey.id), still.record(), still.picture(window(LEFT)), still.picture(window(RIGHT), b"?")
    )

    count = work(survey)

    assert (count.total, count.windows_set_aside, count.windows_unverified) == (1, 1, 0)
    [shown] = client.get(f"/surveys/{survey.id}/windows?state=set_aside").json()["items"]
    assert shown["xyxy_px"] == list(RIGHT) and "not a JPEG" in shown["error"]


def test_a_missing_picture_is_set_aside_but_a_failing_store_blames_no_window(
    aircraft, survey, work, station, make, verifier, monkeypatch
):
    def fail(key):
        raise OSError("the store is away")

    aircraft.fly(survey, [Still(1, [(60, 60)])])
    station.pictures.delete(make.rows(WindowRow, WindowRow.x1 == RIGHT[0])[0].picture)
    with monkeypatch.context() as patch, pytest.raises(OSError, match="away"):
        patch.setattr(station.pictures, "get", fail)
        verify_batch(verifier)
    assert {row.state for row in make.rows(WindowRow)} == {WindowState.QUEUED}

    verifier.failed_at_s.clear()
    count = work(survey)
    assert (count.total, count.windows_set_aside) == (1, 1)


def test_a_window_that_breaks_the_model_spares_its_batch_and_can_be_tried_again(
    aircraft, survey, work, station, before_detecting, monkeypatch
):
    before_detecting(lambda pictures: 1 / (not has_gull(pictures)))
    aircraft.fly(survey, [Still(1, GREEN_ON_THE_RIGHT)])
    count = work(survey)
    assert (count.total, count.windows_set_aside) == (1, 1)

    monkeypatch.undo()
    assert verify_with(station, survey.id, survey.model_id) == 1
    assert work(survey).total == 2


def test_a_broken_verifier_blames_no_window(aircraft, survey, verifier, make, before_detecting):
    before_detecting(lambda pictures: 1 / 0)
    aircraft.fly(survey, [Still(1)])

    with pytest.raises(ZeroDivisionError):
        verify_batch(verifier)

    assert {(row.state, row.attempts, row.claim) for row in make.rows(WindowRow)} == {(WindowState.QUEUED, 0, None)}


def test_a_survey_whose_model_is_lost_holds_up_no_other(aircraft, survey, verifier, work, make, monkeypatch):
    monkeypatch.setattr(verifying, "PASS_OVER_S", 1000)
    lost = make.add(Model(id="1", name="lost", file="models/0", info={"species": []}))
    aircraft.fly(make.survey(model_id=lost.id), [Still(1)])
    aircraft.fly(survey, [Still(2, [(60, 60)])], flight=2)

    with pytest.raises(FileNotFoundError):
        verify_batch(verifier)

    assert work(survey).total == 1


def claim_of_the_dead(station):
    (station.settings.data_dir / "processes" / "dead.lock").touch()
    return "dead0"


def test_a_window_that_kills_its_process_is_set_aside_alone(aircraft, survey, verifier, station, work, make):
    aircraft.fly(survey, [Still(1, GREEN_ON_THE_RIGHT), Still(2, [(60, 60)])])
    [poison] = make.rows(
        WindowRow, WindowRow.x1 == RIGHT[0], WindowRow.frame_id == frame_row_id(survey.id, Still(1).frame.id)
    )
    deaths = 0
    while make.rows(WindowRow, WindowRow.state == WindowState.QUEUED):
        jobs = verifying._claim(station, survey, claim := claim_of_the_dead(station))
        if poison.id in (job.window_id for job in jobs):
            deaths += 1
            end_leases(station)
        else:
            verifying._commit(station, survey.id, claim, jobs, verifier.verify(survey.model_id, jobs))

    assert deaths == verifying.MAX_ATTEMPTS
    assert [row.id for row in make.rows(WindowRow, WindowRow.state == WindowState.SET_ASIDE)] == [poison.id]
    assert work(survey).counts["seal"] == 2


def test_claimed_work_is_left_alone_until_its_lease_ends(aircraft, survey, verifier, station, work):
    aircraft.fly(survey, [Still(1, [(60, 60)])])
    with open_station(station.settings) as living:
        verifying._claim(station, survey, living.owner.new_claim())
        end_leases(station)
        assert not verify_batch(verifier)
    (station.settings.data_dir / "processes" / f"{living.owner.id}.lock").touch()  # as if it had been killed
    end_leases(station)
    station.settings = station.settings.model_copy(update={"lease_s": 1e-6})
    verifying._claim(station, survey, "another that died")
    assert work(survey).total == 1


def test_verifiers_side_by_side_do_each_window_once(aircraft, survey, verifier, work, make, monkeypatch):
    monkeypatch.setattr(verifying, "BATCH_WINDOWS", 1)
    aircraft.fly(survey, [Still(number, [(60, 60), (256, 130)]) for number in range(6)])

    with ThreadPoolExecutor(3) as threads:
        list(threads.map(lambda _: list(iter(lambda: verify_batch(verifier), False)), range(3)))

    assert {(row.state, row.attempts) for row in make.rows(WindowRow)} == {(WindowState.VERIFIED, 1)}
    assert len(make.rows(Sighting)) == work(survey).total == 12


def test_live_flights_go_ahead_of_verifying_again(aircraft, survey, verifier, station, work, make, tmp_path):
    aircraft.fly(survey, [Still(1)])
    work(survey)
    verify_with(station, survey.id, add_model(station, toy_models.write_detector(tmp_path / "new.onnx", ["gull"])))
    live = make.survey(model_id=survey.model_id)
    aircraft.fly(live, [Still(2)], flight=2)

    verify_batch(verifier)

    assert {row.survey_id for row in make.rows(WindowRow, WindowRow.state == WindowState.VERIFIED)} == {live.id}


def test_work_in_hand_is_thrown_away_when_the_model_changes(
    aircraft, survey, station, work, before_detecting, tmp_path
):
    gulls_only = add_model(station, toy_models.write_detector(tmp_path / "new.onnx", ["gull"]))
    before_detecting(lambda pictures: verify_with(station, survey.id, gulls_only))
    aircraft.fly(survey, [Still(1, GREEN_ON_THE_RIGHT)])

    assert work(survey).counts == {"gull": 1, "seal": 0, "sheep": 0}
