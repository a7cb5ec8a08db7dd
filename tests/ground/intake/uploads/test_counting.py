"""Uploads counted for real, on a station that is served."""

import shutil
import threading
from dataclasses import replace
from datetime import timedelta
from itertools import islice
from pathlib import Path

import pytest

from skycount.simulator.card import write_stills
from skycount.simulator.flight import TAKE_OFF
from skycount.workflows.count_job import CountJob
from skycount.workflows.one_machine import count_source, open_recording
from skycount.workflows.uploads import count_upload
from skycount_core import pictures
from skycount_core.errors import SkycountError
from skycount_core.learnt_screener import ScreenerWeights, carry, gate_digest, weights_id
from skycount_core.model_file import described, read_model, write_model
from skycount_edge.sources.stills import Stills
from skycount_ground.base.store.tables import Animal, Flight, FrameRow, Model, Survey
from skycount_ground.detection.verification.models import add_model, verify_with
from skycount_ground.intake.uploads.counting import _count_next
from skycount_ground.intake.uploads.originals import OriginalGoneError, original_pixels
from skycount_ground.operations.serving import Counting
from skycount_ground.publishing.exports.formats import FORMATS
from tests import toy_mosaic as toy
from tests.cameras import write_clip
from tests.toy_models import red_head, write_gate
from tests.toy_shore import toy_shore
from tests.toy_shots import toy_pixels, write_card


@pytest.fixture
def gate(tmp_path):
    return str(write_gate(tmp_path / "gate.onnx"))


@pytest.fixture
def counted(station, make, gate):
    """Counts what is queued, and calls `watch` with each report of progress before the station hears it."""

    def counted(watch=lambda progress: None):
        def counter(station, upload, folder, on_progress):
            screener = None if make.rows(Model, Model.name == "taught") else gate
            return count_upload(station, upload, folder, lambda now: (watch(now), on_progress(now)), screener, True)

        while _count_next(station, counter, threading.Event()):
            pass

    return counted


@pytest.fixture
def send(client, survey):
    def send(folder, **corrections):
        made = client.post(f"/surveys/{survey.id}/uploads", json={"name": "Card", "corrections": corrections})
        upload = f"/uploads/{made.json()['id']}"
        for path in filter(Path.is_file, folder.rglob("*")):
            name = path.relative_to(folder).as_posix()
            client.put(f"{upload}/files", params={"name": name}, content=path.read_bytes())
        client.post(f"{upload}/count")
        return upload

    return send


@pytest.fixture
def card(tmp_path):
    write_card(tmp_path / "card", range(3))
    return tmp_path / "card"


def write_days(folder, days, monkeypatch):
    for day in range(days):
        monkeypatch.setattr("skycount.simulator.card.TAKE_OFF", TAKE_OFF + timedelta(days=day))
        write_stills(toy_shore(seed=day)[0], folder / str(day))


def test_uploads_of_one_name_serve_their_own_days(client, survey, make, send, counted, tmp_path, monkeypatch):
    write_stills(toy_shore()[0], tmp_path / "one")
    monkeypatch.setattr("skycount.simulator.card.TAKE_OFF", TAKE_OFF + timedelta(days=1))
    write_stills(toy_shore(seed=1)[0], tmp_path / "two")
    first, second = send(tmp_path / "one"), send(tmp_path / "two")
    counted()
    [later] = make.rows(Survey, Survey.id != survey.id)
    for flown in make.rows(Flight):
        client.patch(f"/flights/{flown.id}", json={"name": "Renamed"}).raise_for_status()
    assert [f"/uploads/{one['id']}" for one in client.get(f"/surveys/{later.id}/uploads").json()["items"]] == [second]

    client.put(f"/surveys/{survey.id}/final").raise_for_status()
    assert [client.post(f"{one}/count", json={}).status_code for one in (first, second)] == [409, 202]
    counted()
    assert client.get(second).json()["state"] == "done"


def test_an_upload_serves_its_other_day_when_the_first_is_deleted_during_the_count(
    client, survey, make, send, counted, tmp_path, monkeypatch
):
    write_days(tmp_path / "days", 2, monkeypatch)
    upload, finish = send(tmp_path / "days"), Counting.finish

    def deleting(counting, survey_id):
        client.delete(f"/surveys/{survey.id}")
        finish(counting, survey_id)

    monkeypatch.setattr(Counting, "finish", deleting)
    counted()
    [later] = make.rows(Survey)
    uploads = client.get(f"/surveys/{later.id}/uploads").json()["items"]
    assert [(f"/uploads/{one['id']}", one["state"]) for one in uploads] == [(upload, "done")]


def test_broken_stills_are_not_called_counted_and_originals_stay(client, station, make, send, counted, card):
    for name in "a.jpg", "b.jpg":
        (card / name).write_bytes(b"not a picture")
    upload, devices, reports = send(card), [], []

    counted(lambda now: (reports.append(now), devices.extend(client.get("/devices").json()["items"])))

    answer = client.get(upload).json()
    assert (answer["state"], answer["frames"], answer["gaps"], answer["kept"], devices) == ("done", 5, 2, True, [])
    assert [note.partition(":")[0] for note in answer["notes"][:2]] == [f"{n}.jpg was not searched" for n in "ab"]
    assert reports[-1].windows == reports[-1].total_windows == answer["windows"] > 0
    [frame] = make.rows(FrameRow, FrameRow.name == "00001.jpg")
    assert (original_pixels(station, frame) == pictures.decode((card / frame.name).read_bytes())).all()
    client.delete(upload)
    with pytest.raises(OriginalGoneError, match=r"00001\.jpg is not at hand; upload"):
        original_pixels(station, frame)


@pytest.mark.parametrize("stop", [("POST", "/stop"), ("DELETE", "")])
def test_a_stopped_upload_lands_and_says_what_was_not_searched(
    client, make, survey, send, counted, card, stop, monkeypatch
):
    write_card(card, range(3, 40))
    upload = send(card)
    shots = Stills._shots

    def first_half(source):
        yield from islice(shots(source), 20)
        source.stopping.wait()

    with monkeypatch.context() as patch:
        patch.setattr(Stills, "_shots", first_half)
        counted(lambda now: make.rows(FrameRow) and client.request(stop[0], upload + stop[1]))

    count = client.get(f"/surveys/{survey.id}/counts").json()
    assert (count["open_flights"], client.get(upload).json()["state"]) == (0, "stopped")
    assert 20 <= (rest := 40 - count["frames"]) < 40
    assert f"Card was not counted to its end: {rest} of its 40 frames were not searched" in count["caveats"]
    if stop[0] == "POST":
        client.post(f"{upload}/count")
        counted()
        count = client.get(f"/surveys/{survey.id}/counts").json()
        assert (count["frames"], count["total"], [line for line in count["caveats"] if "Card" in line]) == (40, 80, [])


def test_an_upload_that_is_resumed_after_its_first_day_is_finalised_tells_its_shortfall_in_the_others(
    client, make, survey, send, counted, work, tmp_path, monkeypatch
):
    write_days(tmp_path / "days", 3, monkeypatch)
    upload, shots = send(tmp_path / "days"), Stills._shots

    def count_until(surveys, stills):
        def some(source):
            yield from islice(shots(source), stills)
            source.stopping.wait()

        monkeypatch.setattr(Stills, "_shots", some)
        counted(lambda now: len({one.survey_id for one in make.rows(FrameRow)}) == surveys and client.post(stop))

    stop = f"{upload}/stop"
    count_until(2, 8)
    work(survey)
    client.put(f"/surveys/{survey.id}/final").raise_for_status()
    client.post(f"{upload}/count").raise_for_status()
    count_until(3, 14)

    told = f"Card was not counted to its end: {18 - len(make.rows(FrameRow))} of its 18 frames were not searched"
    later = make.rows(Survey, Survey.id != survey.id)
    assert [told in client.get(f"/surveys/{one.id}/counts").json()["caveats"] for one in later] == [True, True]


@pytest.mark.parametrize("ending", ["stopped while linking", "failed while linking", "stopped at the next start"])
def test_a_recount_that_leaves_out_a_finalised_day_and_ends_early_lacks_no_frames(
    client, make, survey, send, counted, tmp_path, monkeypatch, ending
):
    write_days(tmp_path / "days", 2, monkeypatch)
    upload, finish = send(tmp_path / "days"), Counting.finish
    counted()
    client.put(f"/surveys/{survey.id}/final").raise_for_status()

    def linking(counting, survey_id):
        if ending == "failed while linking":
            raise SkycountError("the verifier failed")
        if ending == "stopped while linking":
            client.post(f"{upload}/stop").raise_for_status()
        finish(counting, survey_id)

    monkeypatch.setattr(Counting, "finish", linking)
    client.post(f"{upload}/count", json={}).raise_for_status()
    counted()
    if ending == "stopped at the next start":
        client.post(f"{upload}/count", json={}).raise_for_status()
        counted(lambda now: client.post(f"{upload}/stop"))

    [later] = make.rows(Survey, Survey.id != survey.id)
    assert [line for line in client.get(f"/surveys/{later.id}/counts").json()["caveats"] if "Card" in line] == []
    answer = client.get(upload).json()
    assert (answer["state"], answer["frames"], answer["total_frames"]) == (ending.split()[0], 12, 12)


def test_a_card_that_holds_other_pictures_now_takes_nothing_from_its_count(client, station, counted, card, gate):
    job = CountJob(str(card), screener=gate)
    path = f"/surveys/{count_source(station, open_recording(job), job).survey_id}"
    [listed] = client.get(f"{path}/uploads").json()["items"]
    shutil.rmtree(card)
    write_card(card, [7])
    client.post(f"/uploads/{listed['id']}/count", json={}).raise_for_status()
    counted()
    assert "holds other pictures now" in client.get(f"/uploads/{listed['id']}").json()["notes"][0]
    assert [line for line in client.get(f"{path}/counts").json()["caveats"] if "to its end" in line] == []


@pytest.mark.parametrize("database_url", [None])
def test_corrections_are_taken_and_messages_name_them_and_no_path(client, make, send, counted, tmp_path):
    (tmp_path / "video").mkdir()
    write_clip(tmp_path / "video" / "clip.mp4", [toy_pixels(0)] * 3)
    upload = send(tmp_path / "video", telemetry="log.csv")
    counted()
    assert client.get(upload).json()["notes"] == ["it holds no flight log named log.csv"]

    assert client.post(f"{upload}/count", json={"height_m": 0}).status_code == 422
    assert client.post(f"{upload}/count", json={"camera": "box brownie"}).status_code == 422
    client.post(f"{upload}/count", json={"height_m": 40, "focal_px": 1000})
    counted()
    notes = " ".join(client.get(upload).json()["notes"])
    assert "clip.mp4: no usable telemetry" in notes
    assert str(tmp_path) not in notes
    assert {(frame.height_m, frame.focal_px) for frame in make.rows(FrameRow)} == {(40, 1000)}


def test_a_card_is_counted_again_with_a_taught_model_and_keeps_its_reviews(
    client, station, make, counted, card, gate, toy_verifier, tmp_path
):
    job = CountJob(str(card), screener=gate)
    path = f"/surveys/{count_source(station, open_recording(job), job).survey_id}"
    client.post(f"/animals/{make.rows(Animal)[0].id}/reviews", json={"verdict": "reject"}).raise_for_status()
    toy, base = read_model(toy_verifier), read_model(gate)
    weights = ScreenerWeights(base.info, gate_digest(base.onnx), [red_head()], keeps_gate=True).to_bytes()
    carry(toy.onnx, base.onnx, weights)
    info = replace(toy.info, screener_id=weights_id(weights).hex())
    taught = write_model(described(toy.onnx, info, toy.path), tmp_path / "taught.onnx")
    [listed] = client.get(f"{path}/uploads").json()["items"]
    assert (listed["on_card"], listed["kept"], str(tmp_path) in str(listed)) == (True, True, False)

    def outdated():
        return [line for line in client.get(f"{path}/counts").json()["caveats"] if "not yet screened" in line]

    verify_with(station, path.rpartition("/")[2], add_model(station, taught))  # as `count --model` does
    assert outdated()[0].startswith("3 of the frames")

    shutil.move(card, tmp_path / "away")
    client.put(f"{path}/verification", json={"model_id": add_model(station, taught)})
    counted()
    assert "put the card back" in client.get(f"/uploads/{listed['id']}").json()["notes"][0]
    assert outdated()[0].startswith("3 of the frames")

    shutil.move(tmp_path / "away", card)
    write_card(card, [7])  # another flight's
    client.post(f"/uploads/{listed['id']}/count")
    counted()
    count = client.get(f"{path}/counts").json()
    assert (count["frames"], count["total"], outdated()) == (3, 5, [])


@pytest.mark.parametrize("database_url", [None])
def test_a_card_that_can_no_longer_be_read_keeps_its_survey(station, make, card, gate, monkeypatch):
    job = CountJob(str(card), screener=gate)
    count_source(station, open_recording(job), job)
    monkeypatch.setattr("skycount_edge.sources.stills._read_whole", lambda still: "cannot be read")
    with pytest.raises(SkycountError, match="nothing could be searched"):
        count_source(station, open_recording(job), job)
    assert len(make.rows(Animal)) == 6


def test_an_uploaded_mosaic_is_reviewed_estimated_and_exported(client, survey, send, counted, tmp_path, monkeypatch):
    toy.small_pieces(monkeypatch)
    (folder := tmp_path / "files").mkdir()
    toy.write_mosaic(folder / "tile.tif")
    toy.write_vrt(folder / "shore.vrt", {"C:\\Survey\\tile.tif": (0, 0, toy.SIDE_PX, toy.SIDE_PX)})
    upload, url = send(folder), f"/surveys/{survey.id}"
    counted()
    assert client.get(upload).json()["notes"] == ["tile.tif was left out: part of shore.vrt"]

    for _ in range(2):  # the second round is cut from the mosaic itself
        client.post(f"{url}/draws", json={"size": 1000}).raise_for_status()
        drawn = client.get(f"{url}/draws/queue", params={"limit": 1000}).json()["items"]
        reviews = [{"sighting_id": one["sighting_id"], "verdict": "confirm"} for one in drawn if one["sighting_id"]]
        looks = [{"window_id": one["window_id"]} for one in drawn if one["window_id"]]
        for route, body in (("reviews", reviews), ("looks", looks)):
            if body:
                client.post(f"{url}/{route}", json={route: body}).raise_for_status()
    estimate = client.get(f"{url}/estimate").json()
    assert (estimate["provisional"], estimate["total"]["population"]["estimate"]) == (False, len(toy.ANIMALS_PX))
    assert estimate["reviews"]["ground_audited"] == pytest.approx(1, abs=0.02)
    for route in ("report", *(f"export/{name}" for name in FORMATS)):
        assert client.get(f"{url}/{route}").status_code == 200

    shown = client.get(f"{url}/map").json()
    assert shown["tracks"] == []
    part = {"x1": 462, "y1": 462, "x2": 486, "y2": 486}
    for _ in range(2):  # from the original, and then from the station's own windows
        seal = pictures.decode(client.get(f"/frames/{shown['frames'][-1]['id']}/original", params=part).content)
        assert seal.mean((0, 1)) == pytest.approx((0, 0, 255), abs=20)
        client.delete(upload)
