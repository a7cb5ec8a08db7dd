import csv
import json

import pytest
from typer.testing import CliRunner

from skycount.main import build_app
from skycount_core.errors import SkycountError
from tests.cameras import still_bytes, write_still


def inspect(*arguments):
    return CliRunner().invoke(build_app("inspect"), ["inspect", *map(str, arguments)], catch_exceptions=False)


def items(path):
    return json.loads(inspect(path, "--json").stdout)


def expected(folder):
    return list(csv.DictReader((folder / "expected.csv").read_text().splitlines()))


def assert_agrees(item, row, columns):
    wanted = {key: float(row[column]) if row[column] else None for key, column in columns.items()}
    assert {key: item[key] for key in columns} == pytest.approx(wanted, abs=1e-6), row["file"]


POSE = {"lat": "lat", "lon": "lon", "yaw_deg": "gimbal_yaw", "pitch_deg": "gimbal_pitch", "roll_deg": "gimbal_roll"}


@pytest.mark.parametrize("name", ["flight", "stills"])
def test_real_stills_agree_with_exiftool(real_data, name):
    found = {item["file"]: item for item in items(real_data(name))}
    for row in expected(real_data(name)):
        if row["pitch_tag"] == "PitchAngle":
            row["gimbal_pitch"] = float(row["gimbal_pitch"]) - 90
        item = found.pop(row["file"])
        assert_agrees(item, row, POSE | {"height_m": "rel_alt", "width_px": "width", "focal_35mm": "focal_35mm"})
        assert item["time"][:19] == row["time"][:19].replace(":", "-", 2).replace(" ", "T")
    assert not found


def test_real_subtitles_agree_at_their_listed_cues(real_data):
    for row in expected(folder := real_data("srt")):
        if row["note"] == "no records":
            with pytest.raises(SkycountError, match="no usable telemetry"):
                inspect(folder / row["file"])
            continue
        item = items(folder / row["file"])[0]
        row["cue_start_s"] = row["cue_start_s"] or "0"
        assert_agrees(
            item, row, POSE | {"height_m": "rel_alt_m", "offset_s": "cue_start_s", "focal_35mm": "focal_35mm"}
        )
        assert (item["time"] or "").rstrip("0") == row["time_as_written"].rstrip("0")
    assert "no usable telemetry" in inspect(folder / "mavic_air.SRT").stderr


def test_a_real_log_gives_every_position_on_the_receivers_clock(real_data):
    found = items(real_data("logs/flight.tlog"))
    first = [found[0][key] for key in ("lat", "lon", "height_m", "yaw_deg")]
    assert (len(found), first) == (1098, [-35.3624264, 149.1653047, 0.089, 328.82])
    assert found[0]["time"].startswith("2016-09-07T00:14:08")


def test_a_bad_still_is_named_beside_the_rest(tmp_path):
    write_still(tmp_path / "[red]a.jpg")
    (tmp_path / "cut.jpg").write_bytes(still_bytes(3)[:-99])
    result = inspect(tmp_path)
    assert "[red]a.jpg" in result.stdout and "53.500000" in result.stdout
    assert "cut.jpg: the file is cut short" in result.stderr
    with pytest.raises(SkycountError, match="cut short"):
        inspect(tmp_path / "cut.jpg")
