import pytest
from hypothesis import given
from hypothesis import strategies as st

from skycount_core.errors import SkycountError
from skycount_core.frames import Camera, Frame, Ortho, Pose
from skycount_core.model_file import ModelInfo
from skycount_core.scale import frame_scale
from tests.toy_models import SPECIES

GATE = ModelInfo("toy", "gate", SPECIES, 8, 4, 0.5, 0.1, 8)


def frame(height_m=None, size_px=(4000, 3000), pitch_deg=-90):
    return Frame("0" * 32, "a.jpg", pose=Pose(height_m=height_m, pitch_deg=pitch_deg), camera=Camera(*size_px, 3000))


@pytest.mark.parametrize("height_m", [55, 60, 66])
def test_heights_near_two_centimetres_a_pixel_decode_at_exactly_a_quarter(height_m):
    scale = frame_scale(frame(height_m), GATE)
    assert (scale.to_model, scale.to_training, scale.caveat) == (0.25, 0.5, None)


@given(st.floats(5, 200))
def test_animals_reach_the_model_within_an_eighth_of_their_trained_size(height_m):
    assert frame_scale(frame(height_m), GATE).to_model / (height_m / 30 / 8) == pytest.approx(1, abs=0.125)


@pytest.mark.parametrize(("cm_per_px", "tolerance"), [(1.08, 0.015), (2.16, 0.015), (4.32, 0.015), (2.0008, 0.0005)])
def test_a_mosaics_animals_reach_the_model_at_their_trained_size(cm_per_px, tolerance):
    camera = Camera(4000, 3000, ortho=Ortho((cm_per_px / 100, 0, 0, -cm_per_px / 100)))
    scale = frame_scale(Frame("0" * 32, "a.tif", camera=camera), GATE)
    assert scale.to_training == pytest.approx(cm_per_px / 4, rel=tolerance)


@pytest.mark.parametrize(
    ("untagged", "to_training"),
    [
        (frame(), 0.5),
        (frame(-3), 0.5),
        (frame(60, pitch_deg=-10), 0.5),
        (frame(size_px=(320, 320)), 1),
        (frame(size_px=(16000, 9000)), 0.25),
    ],
)
def test_without_geometry_the_assumption_is_stated(untagged, to_training):
    scale = frame_scale(untagged, GATE)
    assert scale.to_training == to_training
    assert f"assumed {4 * to_training:g} cm per pixel" in scale.caveat


def test_an_absurd_height_does_not_blow_the_picture_up():
    scale = frame_scale(frame(5880, size_px=(8000, 6000)), GATE)
    assert scale.to_training < 1.1
    assert "may be missed" in scale.caveat


def test_a_given_scale_overrides_the_tags():
    assert frame_scale(frame(60), GATE, 1).to_model == 0.5


@pytest.mark.parametrize("scale", [0, -1, 50, float("nan")])
def test_an_impossible_scale_is_refused(scale):
    with pytest.raises(SkycountError, match="scale must lie between"):
        frame_scale(frame(60), GATE, scale)
