import threading
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from skycount.workflows.uploads import count_upload
from skycount_core.errors import SkycountError
from skycount_ground.intake.uploads import files
from skycount_ground.intake.uploads.counting import UploadProgress, _count_next, counting_uploads
from skycount_ground.intake.uploads.holding import holding_of
from tests.servers import wait_until


@pytest.fixture
def upload(client, make):
    return "/uploads/" + client.post(f"/surveys/{make.survey().id}/uploads", json={"name": "Card"}).json()["id"]


def put(client, upload, name, content=b"x"):
    return client.put(f"{upload}/files", params={"name": name}, content=content)


def stored(station):
    return sorted(path.name for path in holding_of(station).root.rglob("*") if path.is_file())


@pytest.mark.parametrize(
    "name",
    ["../a.jpg", "/a.jpg", "a/../../b", "a\\..\\b", "a//b", ".a", "a/" * 8 + "b", "é" * 128],
)
def test_a_name_that_is_not_plain_and_relative_is_refused(name):
    with pytest.raises(SkycountError):
        files.plain_name(name)


@given(st.text("a./\\: ", min_size=1, max_size=12))
def test_no_name_leads_out_of_the_upload(name):
    folder = Path("upload").resolve()
    try:
        path = folder / files.plain_name(name)
    except SkycountError:
        return
    assert folder in path.resolve().parents


def test_what_is_refused_leaves_nothing_behind(client, upload, station, monkeypatch):
    monkeypatch.setattr(files, "MAX_FILE_BYTES", 10)
    monkeypatch.setattr(files, "MAX_FILES", 2)
    sent = [
        ("a/1.jpg", b"old"),
        ("a/1.jpg", b"newer"),
        ("../2.jpg", b""),
        ("big.jpg", b"x" * 11),
        ("a", b""),
        ("09:30:02.jpg", b"x"),
        ("3.jpg", b"x"),
    ]

    assert [put(client, upload, *file).status_code for file in sent] == [200, 200, 422, 413, 409, 200, 413]
    assert stored(station) == ["09:30:02.jpg", "1.jpg"]
    assert (client.get(upload).json()["files"], client.get(upload).json()["size_bytes"]) == (2, 6)


def test_a_full_disk_is_named(client, upload, monkeypatch):
    monkeypatch.setattr(files, "SPARE_DISK_BYTES", 1 << 60)
    assert "disk" in put(client, upload, "1.jpg").json()["detail"]


def test_an_upload_with_nothing_to_count_says_why_and_is_kept_until_it_is_removed(client, upload, station):
    assert client.post(f"{upload}/count").status_code == 409
    put(client, upload, "notes.txt")
    client.post(f"{upload}/count")
    assert put(client, upload, "late.jpg").status_code == 409

    with counting_uploads(station, count_upload):
        assert wait_until(lambda: client.get(upload).json()["state"] == "failed")
    answer = client.get(upload).json()
    assert answer["notes"][0].startswith("Card: holds no stills")
    assert (answer["kept"], answer["size_bytes"], stored(station)) == (True, 1, ["notes.txt"])
    client.delete(upload)
    assert (client.get(upload).status_code, stored(station)) == (404, [])


def test_an_upload_that_a_stop_interrupts_is_counted_at_the_next_start(client, upload, station):
    put(client, upload, "1.jpg")
    client.post(f"{upload}/count")

    def endless(station, upload, folder, on_frames):
        wait_until(lambda: on_frames(UploadProgress(1, 2)))

    with counting_uploads(station, endless):
        assert wait_until(lambda: client.get(upload).json()["frames"] == 1)
    assert (client.get(upload).json()["state"], stored(station)) == ("counting", ["1.jpg"])
    with counting_uploads(station, lambda *_: []):
        assert wait_until(lambda: client.get(upload).json()["state"] == "done")


@pytest.mark.parametrize("database_url", ["postgresql"], indirect=True)
def test_of_two_stations_only_one_counts_an_upload(client, upload, station):
    put(client, upload, "1.jpg")
    client.post(f"{upload}/count")
    counted = []

    def counter(station, upload, folder, on_frames):
        counted.append(upload.id)
        assert not _count_next(station, lambda *_: counted.append("again") or [], threading.Event())
        return []

    assert _count_next(station, counter, threading.Event())
    assert (len(counted), client.get(upload).json()["state"]) == (1, "done")


def test_a_message_names_the_consoles_fields_for_options(client, upload, station):
    def counter(station, upload, folder, on_progress):
        return [f"{folder / 'a.srt'}: no height; --height-m supplies one"]

    put(client, upload, "1.jpg")
    client.post(f"{upload}/count")
    _count_next(station, counter, threading.Event())
    assert client.get(upload).json()["notes"] == [
        'a.srt: no height; the correction "Height above the ground" supplies one'
    ]
