import re

import pytest

import skycount
from skycount import SourceOptions, main
from skycount_core.errors import SkycountError
from tests.cameras import write_still
from tests.toy_models import write_detector, write_gate
from tests.toy_shots import toy_pixels


@pytest.fixture
def count(tmp_path):
    """Of a night flight, whose thermal twin shows one seal."""
    warm = toy_pixels(0, ["seal"])[..., ::-1]
    write_still(tmp_path / "card/DJI_0001_V.JPG", pixels=warm // 8)
    write_still(tmp_path / "card/DJI_0001_T.JPG", pixels=warm)

    def count(band, **options):
        screener, model = write_gate(tmp_path / "gate.onnx", band=band), write_detector(tmp_path / "m.onnx", band=band)
        settings = {"screener": screener, "model": model, "data_dir": tmp_path / "station", "runtime": "onnxruntime"}
        return skycount.count(tmp_path / "card", **settings, **options)

    return count


def test_a_night_flight_is_not_counted_as_empty(count):
    with pytest.raises(SkycountError, match=r"too dark to search.*--lens thermal"):
        count("visible")


@pytest.mark.parametrize("band", ["visible", "thermal"])
def test_the_count_and_the_report_name_the_band_and_a_model_of_another(count, tmp_path, band):
    result = count(band, source_options=SourceOptions(lens="thermal")) if band == "visible" else count(band)
    with pytest.raises(SystemExit):
        main.run(["report", "--data-dir", str(tmp_path / "station"), "--out", str(tmp_path / "r.html")])
    report, mismatch = (tmp_path / "r.html").read_text(), "1 thermal frame searched by a model of visible pictures"
    assert result.total == 1 and re.search(r">Band</th><td[^>]*>thermal<", report)
    assert (mismatch in report) == any(mismatch in caveat for caveat in result.caveats) == (band == "visible")
