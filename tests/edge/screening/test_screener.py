from dataclasses import replace

import numpy as np
import pytest

from skycount_core import pictures
from skycount_core.detector import Detector
from skycount_core.errors import SkycountError
from skycount_core.frames import Camera, Frame, Pose, Window, WindowKind, piece_name
from skycount_core.scale import frame_scale
from skycount_core.seams import merge_windows
from skycount_core.widening import MAX_WIDENING
from skycount_edge.screening import Screener, shrink_overview
from skycount_edge.screening.cutting import window_picture
from skycount_edge.screening.grids import audit_windows
from skycount_edge.sources import Shot
from tests import toy_models

GROUND_M = np.array([36, 24])
ANIMALS_M = {"seal": (0.1, 0.1, 1.1, 1.1), "gull": (17.6, 11.6, 18.4, 12.4), "sheep": (34.8, 22.8, 35.9, 23.9)}


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    return {
        "gate": toy_models.write_gate(folder / "gate.onnx"),
        "blind": toy_models.write_gate(folder / "blind.onnx", species=["seal"]),
        "detector": toy_models.write_detector(folder / "detector.onnx"),
    }


@pytest.fixture(scope="module")
def verifier(models):
    return Detector(models["detector"], "onnxruntime")


def shot(cm_per_px=2.0, animals=ANIMALS_M, encoded=True):
    width, height = (GROUND_M * 100 / cm_per_px).round().astype(int).tolist()
    pixels = np.full((height, width, 3), 120, np.uint8)
    for species, box_m in animals.items():
        toy_models.paint(pixels, species, np.array(box_m) * 100 / cm_per_px)
    frame = Frame("a" * 32, "a.jpg", pose=Pose(height_m=30 * cm_per_px), camera=Camera(width, height, 3000))
    return Shot(frame, pictures.encode(pixels, 95)) if encoded else Shot(frame, pixels=pixels)


def verified(screened, verifier):
    factors = [frame_scale(screened.frame, verifier.info).to_model] * len(screened.windows)
    shown = [window.context_xyxy_px for window in screened.windows]
    found = verifier.detect_in_frames([pictures.decode(data) for data in screened.pictures], shown, factors, 0.5)
    sightings, _ = merge_windows(screened.windows, found)
    return sightings[np.argsort(sightings.species)]


@pytest.mark.parametrize("model", ["gate", "detector"])
@pytest.mark.parametrize(("cm_per_px", "encoded"), [(1.3, True), (2, True), (2.9, False), (4, True), (6.1, True)])
def test_the_verifier_finds_each_animal_once_in_the_windows_of_any_camera(models, verifier, model, cm_per_px, encoded):
    screened = Screener(models[model], "onnxruntime", audit_share=0.3).screen(shot(cm_per_px, encoded=encoded))
    boxes_m = verified(screened, verifier).xyxy_px * cm_per_px / 100
    assert boxes_m == pytest.approx(np.array(list(ANIMALS_M.values())), abs=0.15)
    assert sum(window.kind is WindowKind.CANDIDATE for window in screened.windows) == 3


def test_an_empty_frame_still_gives_an_overview(models):
    screened = Screener(models["gate"], audit_share=0).screen(shot(animals={}))
    assert (screened.frame.gap, screened.windows) == (None, ())
    assert pictures.decode(screened.overview).shape == (341, 512, 3)


def test_widening_to_whole_frames_finds_what_a_blind_screener_missed(models, verifier):
    screener = Screener(models["blind"], audit_share=0)
    normal, widest = screener.screen(shot()), screener.screen(shot(), MAX_WIDENING)
    assert verified(normal, verifier).species.tolist() == [0]
    assert verified(widest, verifier).species.tolist() == [0, 1, 2]
    assert widest.windows[: len(normal.windows)] == normal.windows


def test_the_first_widening_lowers_the_floor(tmp_path):
    doubting = toy_models.write_gate(tmp_path / "gate.onnx", confident_score=0.99, floor_score=0.95)
    screener = Screener(doubting, audit_share=0)
    assert screener.screen(shot()).windows == ()
    assert [screener.is_confident(window) for window in screener.screen(shot(), 1).windows] == [False] * 3


def test_sending_frames_sends_the_whole_of_a_candidate_frame_and_none_of_an_empty_one(models):
    screener = Screener(models["gate"], audit_share=0, send_frames=True)
    windows = screener.screen(shot()).windows
    assert sum((x2 - x1) * (y2 - y1) for x1, y1, x2, y2 in (window.xyxy_px for window in windows)) == 1800 * 1200
    assert all(map(screener.is_confident, windows))
    assert screener.screen(shot(animals={})).windows == ()


def test_black_and_cut_pictures_become_gaps_in_their_place_in_the_stream(models):
    good = shot()
    black = replace(good, encoded=pictures.encode(np.full((1200, 1800, 3), 16, np.uint8)))
    cut = replace(good, encoded=good.encoded[:9000])
    lost = Shot(Frame("b" * 32, "b.jpg", gap="stalled"))
    results = list(Screener(models["gate"]).stream([good, black, cut, lost, good]))
    gaps = [None, "the picture is black", "the picture is cut short or damaged", "stalled", None]
    assert [screened.frame.gap for screened in results] == gaps
    assert results[0] == results[-1]


def test_each_point_of_a_frame_is_audited_with_the_stated_probability():
    draws = np.zeros((500, 700))
    for k in range(1000):
        for window in audit_windows(f"{k:032x}", (700, 500), 0.2, 16):
            x1, y1, x2, y2 = window.xyxy_px
            draws[y1:y2, x1:x2] += 1 / window.probability
    assert (draws.min() / 1000, draws.max() / 1000) == pytest.approx((1, 1), abs=0.2)
    few, more = ({window.xyxy_px for window in audit_windows("a", (2000, 1500), share, 16)} for share in (0.1, 0.3))
    assert few < more


def test_an_overview_shrinks_to_fit_but_stays_large_enough_to_register(models):
    textured = np.random.default_rng(0).integers(0, 256, (300, 450, 3), np.uint8)
    overview = (
        Screener(models["gate"]).screen(replace(shot(encoded=False), pixels=pictures.resize(textured, 4))).overview
    )
    assert shrink_overview(overview, len(overview)) == overview
    assert len(shrink_overview(overview, len(overview) * 2 // 3)) <= len(overview) * 2 // 3
    assert pictures.decode(shrink_overview(overview, 0)).shape[1] == 256


def test_an_impossible_audit_share_is_refused(models):
    with pytest.raises(SkycountError, match="audit share"):
        Screener(models["gate"], audit_share=1.5)


def test_a_window_that_the_verifier_will_enlarge_keeps_more_detail():
    grain = np.random.default_rng(0).integers(100, 140, (64, 64, 1), np.uint8).repeat(3, 2)
    window = Window(WindowKind.CANDIDATE, (0, 0, 64, 64), (0, 0, 64, 64))
    reduced, as_is, enlarged = (
        np.abs(pictures.decode(window_picture(grain, window, zoom)) - grain.astype(int)).mean() for zoom in (0.5, 1, 3)
    )
    assert reduced == as_is > 2 * enlarged


def test_a_pieces_audits_follow_its_place_and_a_stills_its_content(models):
    screener, empty = Screener(models["gate"], "onnxruntime", audit_share=0.5), shot(animals={})

    def audits(digit, name, lat=40.0):
        frame = replace(empty.frame, id=digit * 32, name=name, pose=replace(empty.frame.pose, lat=lat, lon=10.0))
        return screener.screen(replace(empty, frame=frame)).windows

    west, east = (0, 0, 1800, 1200), (1600, 0, 3400, 1200)
    assert audits("a", piece_name("striped.tif", west)) == audits("b", piece_name("tiled.tif", west))
    assert audits("a", piece_name("striped.tif", west)) != audits("a", piece_name("striped.tif", east))
    assert audits("a", piece_name("block.tif", west)) != audits("a", piece_name("block.tif", west), lat=40.001)
    assert audits("a", "a.jpg") != audits("b", "a.jpg")
