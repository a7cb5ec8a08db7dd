"""Heights that are tagged wrongly, and the scale that the station measures in their place."""

from dataclasses import replace
from datetime import timedelta

import pytest

from skycount.simulator.flight import TAKE_OFF
from skycount_core.frames import Frame
from skycount_edge.agent import FlightOptions
from skycount_edge.outbox.kept import KeptFrames
from skycount_edge.reconcile import reconcile
from skycount_edge.screening import Screener
from skycount_edge.sources import Shot
from skycount_ground.base.store.tables import FrameRow, WindowRow
from skycount_ground.operations.tasks.associating import associate_due
from tests.edge.test_agent import in_the_air
from tests.servers import wait_until
from tests.toy_models import CM_PER_PX
from tests.toy_shore import toy_shore
from tests.toy_shots import LiveCamera, Recording

FLIGHT, COUNTS = toy_shore()
TRUTH = {name: number for name, number in COUNTS.items() if number}


def shots(*errors):
    """Each still's height is tagged so many times the truth. The last error goes on."""
    return [
        Shot(
            Frame(
                f"{n:032x}",
                f"{n}.jpg",
                TAKE_OFF + timedelta(seconds=2 * n),
                replace(tagged, height_m=error * tagged.height_m),
                FLIGHT.camera,
            ),
            pixels=FLIGHT.photograph(true),
        )
        for n, ((true, tagged), error) in enumerate(zip(FLIGHT.still_poses(), errors + 6 * errors[-1:], strict=False))
    ]


class Counted(Screener):
    screenings = 0

    def screen(self, *arguments, **options):
        self.screenings += 1
        return super().screen(*arguments, **options)


@pytest.fixture
def screener(toy_files):
    return Counted(toy_files / "gate.onnx", "onnxruntime", audit_share=0.1)


def scales(ground):
    return [frame.screened_cm_per_px / CM_PER_PX for frame in ground.rows(FrameRow)]


@pytest.mark.parametrize(
    ("errors", "screenings", "options"),
    [
        ((1,), 6, {}),
        ((0.3,), 12, {}),
        ((1.3,), 12, {}),
        ((1, 1, 1, 2), 9, {}),
        ((0.3,), 12, {"link_kbps": 400, "simulate_link": True}),
    ],
    ids=["true", "from a cliff", "a little", "doubling", "on a slow link"],
)
def test_only_frames_with_wrong_heights_are_screened_again(ground, screener, errors, screenings, options):
    progress = ground.fly(Recording(shots(*errors)), screener, **options)
    assert (ground.found(), screener.screenings, progress.notes) == (TRUTH, screenings, ())
    assert scales(ground) == pytest.approx([1] * 6)
    assert (ground.count().unchecked_height_frames, ground.count().wrong_scale_frames) == (0, 0)


def test_the_same_wrong_heights_again_do_not_undo_the_measured_scale(ground, screener):
    ground.fly(Recording(shots(0.3)), screener)
    windows = [(window.id, window.queued_at) for window in ground.rows(WindowRow)]
    ground.outbox_dir /= "another"
    ground.fly(Recording(shots(0.3)), screener)
    assert [(window.id, window.queued_at) for window in ground.rows(WindowRow)] == windows


def test_a_scale_that_the_user_set_stands(ground, toy_files):
    ground.fly(Recording(shots(3)), Screener(toy_files / "gate.onnx", "onnxruntime", scale=0.5))
    assert (scales(ground), ground.count().wrong_scale_frames) == (pytest.approx([0.5] * 6), 0)


def test_in_flight_later_frames_are_screened_at_the_measured_scale_at_once(ground, screener):
    taken = shots(0.3)
    camera = LiveCamera(taken[:5])
    with in_the_air(ground, camera, screener=screener):
        wait_until(lambda: sum(frame.overview is not None for frame in ground.rows(FrameRow)) == 5)
        wait_until(lambda: associate_due(ground.run.station) or scales(ground) == pytest.approx([1] * 5))
        wait_until(lambda: scales(ground) == pytest.approx([1] * 5))
        camera.taken.put(taken[5])
    assert (ground.found(), screener.screenings) == (TRUTH, 11)


def test_frames_that_the_aircraft_no_longer_has_are_named_until_the_card_is_reconciled(ground, screener, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(KeptFrames, "read", lambda *_: None)
        ground.fly(Recording(shots(0.3)), screener)
    assert "6 frames searched at a wrong scale; count them again from the card" in ground.count().caveats
    reconcile(Recording(shots(0.3)), screener, ground.enrolment, FlightOptions(survey="Reef"))
    assert (ground.found(), ground.count().wrong_scale_frames) == (TRUTH, 0)


def test_a_height_that_nothing_could_check_is_stated(ground, screener):
    ground.fly(Recording(shots(0.3)[:1]), screener)
    assert "1 frame scaled by a height above take-off that no overlap could check" in ground.count().caveats
