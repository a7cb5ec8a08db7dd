import json

import numpy as np
import pytest

from skycount import main
from skycount_core import pictures
from tests import toy_models
from tests.cameras import write_still


@pytest.fixture
def card(tmp_path, monkeypatch):
    """One good still with a gull at (200, 100), one cut short, and both toy models."""
    monkeypatch.chdir(tmp_path)
    toy_models.write_gate("gate.onnx")
    toy_models.write_detector("detector.onnx")
    picture = np.full((200, 400, 3), 120, np.uint8)
    toy_models.paint(picture, "gull", (188, 88, 212, 112))
    (tmp_path / "card").mkdir()
    (tmp_path / "card/good.jpg").write_bytes(pictures.encode(picture, 95))
    (tmp_path / "card/cut.jpg").write_bytes(pictures.encode(picture, 95)[:-200])
    return tmp_path


def skycount(line):
    with pytest.raises(SystemExit) as ended:
        main.run(line.split())
    return ended.value.code or 0


def images(path):
    return {image["file"]: image for image in json.loads(path.read_text())["images"]}


def test_detect_writes_species_boxes_and_names_the_file_that_it_could_not_read(card, capsys):
    assert skycount("detect card --out found.json --model detector.onnx --scale 1") == 0
    [gull] = images(card / "found.json")["good.jpg"]["detections"]
    assert json.loads((card / "found.json").read_text())["detection_categories"][gull["category"]] == "gull"
    assert gull["bbox"] == pytest.approx([0.47, 0.44, 0.06, 0.12], abs=0.01)
    assert "cut short" in images(card / "found.json")["cut.jpg"]["failure"]
    assert "cut.jpg" in capsys.readouterr().err


@pytest.mark.parametrize("screener", ["gate.onnx", "detector.onnx"])
def test_screen_writes_a_window_round_the_animal_and_states_its_assumed_scale(card, capsys, screener):
    assert skycount(f"screen card --out new/windows.json --screener {screener}") == 0
    [window] = images(card / "new/windows.json")["good.jpg"]["detections"]
    x, y, width, height = window["bbox"]
    assert x < 0.47 < 0.53 < x + width < 0.7 and y < 0.44 < 0.56 < y + height
    assert json.loads((card / "new/windows.json").read_text())["info"]["seconds"] > 0
    assert "assumed 4 cm per pixel" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("card/cut.jpg --out old.json", "no picture could be searched"),
        ("absent --out old.json", "no such file"),
        ("card --out old.json --scale 0", "scale must lie between"),
        ("card --out old.json --runtime vulkan", "no runtime is called"),
        ("card --out card/good.jpg", "would overwrite a picture"),
        ("card --out card", "name"),
    ],
)
@pytest.mark.parametrize("command", ["screen --screener gate.onnx", "detect --model detector.onnx"])
def test_a_failure_names_its_cause_and_changes_no_file(card, capsys, command, arguments, cause):
    (card / "old.json").write_text("earlier work")
    before = {path: path.read_bytes() for path in card.rglob("*") if path.is_file()}
    code = skycount(f"{command} {arguments}")
    assert code and cause in f"{code}{capsys.readouterr().err}"
    assert {path: path.read_bytes() for path in card.rglob("*") if path.is_file()} == before


def test_models_describes_a_users_file(card, capsys):
    assert skycount("models detector.onnx --json") == 0
    [model] = json.loads(capsys.readouterr().out)
    assert [species["name"] for species in model["species"]] == ["seal", "gull", "sheep"]
    assert skycount("models detector.onnx") == 0
    assert "screener or verifier" in capsys.readouterr().out


def test_doctor_names_the_runtime_that_it_would_choose(card, capsys):
    assert skycount("doctor gate.onnx --json") == 0
    [chosen] = [check for check in json.loads(capsys.readouterr().out)["runtimes"] if check["chosen"]]
    assert chosen["verdict"] == "ok" and chosen["ms_per_megapixel"] > 0


def test_doctor_fails_when_the_runtime_asked_for_cannot_run(card, capsys):
    assert skycount("doctor gate.onnx --runtime vulkan")
    assert "cannot start" in capsys.readouterr().out


@pytest.mark.parametrize(("option", "windows"), [("", 1), ("--confident", 0)])
def test_screen_writes_weak_candidates_unless_told_not_to(card, option, windows):
    toy_models.write_gate("doubting.onnx", confident_score=0.99)
    assert skycount(f"screen card --out windows.json --screener doubting.onnx {option}") == 0
    assert len(images(card / "windows.json")["good.jpg"]["detections"]) == windows


@pytest.mark.parametrize("command", ["detect card --model thermal.onnx", "screen card --model thermal.onnx"])
def test_a_thermal_model_searches_the_thermal_twin(card, command):
    toy_models.write_detector("thermal.onnx", band="thermal")
    write_still(card / "card/DJI_0001_V.JPG")
    write_still(card / "card/DJI_0001_T.JPG", seed=1, xmp={"ImageSource": "InfraredCamera"})
    assert skycount(f"{command} --out found.json") == 0
    assert [name for name in images(card / "found.json") if "DJI" in name] == ["DJI_0001_T.JPG"]
