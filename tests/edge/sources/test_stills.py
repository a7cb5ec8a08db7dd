import os
import struct
import threading
from datetime import timedelta

import pytest
from PIL import Image

from skycount_core.errors import SkycountError
from skycount_edge.sources import SourceOptions, open_source
from tests.cameras import START, packet, position_packet, still_bytes, time_packet, write_still, write_tlog

THERMAL = {"ImageSource": "InfraredCamera"}


def read(folder, **options):
    source = open_source(folder, SourceOptions(**options))
    return [shot.frame for shot in source], source


def names(frames):
    return [frame.name for frame in frames]


def test_stills_come_in_flight_order_when_numbers_wrap_and_repeat(tmp_path):
    flown = {"100/DJI_9998.JPG": 0, "100/DJI_9999.JPG": 1, "100/DJI_0001.JPG": 1, "099/DJI_0001.JPG": 2}
    for seed, (name, second) in enumerate(flown.items()):
        write_still(tmp_path / name, second, seed=seed)
    frames, source = read(tmp_path)
    assert names(frames) == list(flown)
    assert len({frame.id for frame in frames}) == source.total == 4
    assert source.source_bytes == sum(path.stat().st_size for path in tmp_path.glob("*/*"))


def test_twins_and_copies_are_left_out_and_named(tmp_path):
    whole = write_still(tmp_path / "DJI_0001_V.JPG", size=(128, 96)).read_bytes()
    write_still(tmp_path / "DJI_0001_T.JPG", 1, xmp=THERMAL)
    write_still(tmp_path / "DJI_0001_Z.JPG", seed=5, size=(256, 192))
    write_still(tmp_path / "small/a.jpg")
    for name in ("DJI_0001_V.DNG", "._DJI_0001_V.JPG", "z copy.jpg"):
        (tmp_path / name).write_bytes(whole)
    write_still(tmp_path / ".Trashes/old.jpg", 50)
    frames, source = read(tmp_path)
    assert names(frames) == ["DJI_0001_V.JPG"] and source.total == 1
    assert {left.name: left.reason for left in source.left_out} == {
        "DJI_0001_T.JPG": "thermal twin of DJI_0001_V.JPG",
        "DJI_0001_Z.JPG": "zoom twin of DJI_0001_V.JPG",
        "DJI_0001_V.DNG": "DNG twin of DJI_0001_V.JPG",
        "small/a.jpg": "smaller or converted copy of DJI_0001_V.JPG",
        "z copy.jpg": "copy of DJI_0001_V.JPG",
    }
    assert names(read(tmp_path, lens="thermal")[0]) == ["DJI_0001_T.JPG"]


def test_a_shot_whose_visible_still_is_missing_is_a_gap(tmp_path):
    write_still(tmp_path / "100MEDIA/DJI_0001_V.JPG")
    write_still(tmp_path / "100MEDIA/DJI_0002_T.JPG", 9, xmp=THERMAL)
    write_still(tmp_path / "101MEDIA/DJI_0001.DNG", 20)
    assert [frame.gap for frame in read(tmp_path)[0]] == [
        None,
        "a thermal picture whose visible twin is missing",
        "DNG files are not read; export it as a JPEG",
    ]


@pytest.mark.linux
def test_bad_files_are_named_gaps_and_the_rest_is_read(tmp_path):
    huge = bytearray(still_bytes(4))
    struct.pack_into(">HH", huge, huge.index(b"\xff\xc0") + 5, 15_000, 15_000)
    files = [still_bytes(0)[:-100], b"", b"", b"not a picture", huge, still_bytes(5)[:60], still_bytes(6)]
    for number, data in enumerate(files):
        (tmp_path / f"{number}.jpg").write_bytes(data)
    (tmp_path / "7.jpg").symlink_to("nowhere")
    frames, _ = read(tmp_path)
    reasons = ["cut short", "empty", "empty", "not a readable", "200 megapixels", "cut short", "searched", "link"]
    assert all(reason in (frame.gap or "searched") for reason, frame in zip(reasons, frames, strict=True))
    assert frames[0].pose.lat == 53.5 and len({frame.id for frame in frames}) == 8


def test_a_name_that_is_not_utf8_can_be_sent(tmp_path):
    write_still(tmp_path / os.fsdecode(b"\xe9.jpg"))
    assert read(tmp_path)[0][0].name.encode() == "\ufffd.jpg".encode()


@pytest.mark.linux
def test_linked_folders_are_read_once(tmp_path):
    write_still(tmp_path / "card/a.jpg")
    (tmp_path / "flight").mkdir()
    (tmp_path / "flight/day").symlink_to(tmp_path / "card")
    (tmp_path / "card/loop").symlink_to(tmp_path / "flight")
    assert names(read(tmp_path / "flight")[0]) == ["day/a.jpg"]


def test_done_frames_are_skipped_and_a_stop_ends_the_run(tmp_path):
    for second in range(3):
        write_still(tmp_path / f"{second}.jpg", second)
    done, stop = {read(tmp_path)[0][0].id}, threading.Event()
    shots = iter(open_source(tmp_path, skip=done.__contains__, stop=stop))
    assert next(shots).frame.name == "1.jpg"
    stop.set()
    assert list(shots) == []


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("absent", {}, "no such file"),
        ("", {}, "no stills or videos"),
        ("", {"camera": "box"}, "phantom-3"),
        ("", {"height_m": float("nan")}, "--height-m must be"),
        ("", {"telemetry": "udp:127.0.0.1:0"}, ".tlog"),
    ],
)
def test_a_wrong_request_is_explained(tmp_path, name, options, message):
    with pytest.raises(SkycountError, match=message):
        read(tmp_path / name, **options)


def test_a_table_places_stills_by_name(tmp_path):
    for second in range(3):
        write_still(tmp_path / f"IMG_{second}.JPG", second, lat_lon=None)
    table = tmp_path / "positions.csv"
    table.write_text("Flight 3\n\nImage;Latitude;Longitude;Height (m)\nimg_0.jpg;53,5;-1,25;60\nIMG_1;53,6;-1,25;61\n")
    frames, source = read(tmp_path, telemetry=table)
    assert [(frame.pose.lat, frame.pose.height_m) for frame in frames] == [(53.5, 60), (53.6, 61), (None, None)]
    assert "no position for some stills" in source.notes[0]


def test_a_name_that_fits_two_stills_is_refused(tmp_path):
    write_still(tmp_path / "100/a.jpg", 0)
    write_still(tmp_path / "101/a.jpg", 5)
    (tmp_path / "p.csv").write_text("file,lat,lon\na.jpg,53,1\n")
    with pytest.raises(SkycountError, match="several stills"):
        read(tmp_path, telemetry=tmp_path / "p.csv")


def fly_north(path, shutters_s=()):
    """A thousandth of a degree each second, from START."""
    packets = [time_packet(100, START)]
    for second in range(40):
        packets.append(position_packet(100 + second, 50 + second / 1000, 1))
        for shutter_s in (s for s in shutters_s if int(s) == second):
            place = {"lat": round((50 + shutter_s / 1000) * 1e7), "lng": 10**7, "alt_rel": 50}
            packets.append(packet("CAMERA_FEEDBACK", time_usec=round((START.timestamp() + shutter_s) * 1e6), **place))
    return write_tlog(path, packets)


@pytest.mark.parametrize(
    ("ahead_s", "shutters_s", "logged", "options"),
    [
        (0, (10, 20, 30), False, {}),
        (5.5 * 3600, (10, 20, 30), False, {}),
        (77, (10, 20, 30), False, {"clock_offset_s": -77}),
        (86_400 * 300 + 777, (5.9, 11.2, 14.6, 26.1), True, {}),
    ],
)
def test_a_log_places_stills_whose_clock_is_wrong(tmp_path, ahead_s, shutters_s, logged, options):
    for number, shutter_s in enumerate(shutters_s):
        write_still(tmp_path / f"{number}.jpg", int(shutter_s + ahead_s), lat_lon=None)
    log = fly_north(tmp_path / "a.tlog", (2.0, *shutters_s) if logged else ())
    frames, _ = read(tmp_path, telemetry=log, **options)
    assert [frame.pose.lat for frame in frames] == pytest.approx([50 + s / 1000 for s in shutters_s], abs=1e-7)
    assert frames[0].pose.pitch_deg == pytest.approx(-90)


def test_another_flights_log_is_refused(tmp_path):
    write_still(tmp_path / "a.jpg", int(timedelta(days=67).total_seconds()))
    with pytest.raises(SkycountError, match=r"runs from 2026-04-12 09:30:00 .* --clock-offset-s"):
        read(tmp_path, telemetry=fly_north(tmp_path / "a.tlog"))


@pytest.mark.parametrize("copy", ["x/z copy.jpg", "x/z (1).jpg", "x/z - Copy.jpg", "x/Copy of z.jpg", "x copy/z.jpg"])
def test_the_original_is_never_called_the_copy(tmp_path, copy):
    for name in ("x/z.jpg", copy):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        Image.new("RGB", (64, 48), "grey").save(tmp_path / name)
    source = open_source(tmp_path)
    assert [shot.frame.name for shot in source] == ["x/z.jpg"]
    assert [(one.name, one.reason) for one in source.left_out] == [(copy, "copy of x/z.jpg")]
