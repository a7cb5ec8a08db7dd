import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace

import pytest

from skycount_core.frames import Pose, WindowKind
from skycount_core.widening import MAX_WIDENING
from skycount_edge.sources import open_source
from skycount_edge.uplink import LinkError, RefusedError
from skycount_ground.base.store.base import now
from skycount_ground.base.store.tables import Flight, FrameRow, Survey, WindowRow, WindowState
from tests.radio import Radio
from tests.servers import wait_until
from tests.toy_shots import INTERVAL_S, LiveCamera, Recording, toy_shot, write_card

HERD = ("seal", "gull") * 4


def shots(count, **options):
    return [toy_shot(index, **options) for index in range(count)]


@contextmanager
def in_the_air(ground, camera, **options):
    """Lands when the block ends, and waits for the flight to finish."""
    stop = threading.Event()
    with ThreadPoolExecutor(1) as thread:
        flying = thread.submit(ground.fly, camera, stop=stop, **options)
        try:
            yield flying
            camera.stop()
            flying.result()
        finally:
            stop.set()


def fly_out_of_range(ground, source, frames, **options):
    """Stop the agent once it has stored this many frames, with nothing sent."""
    stop = threading.Event()
    with Radio(ground.enrolment.port) as radio:
        radio.up = False
        return ground.fly(
            source,
            enrolment=radio.reroute(ground.enrolment),
            stop=stop,
            on_progress=lambda progress: progress.frames >= frames and stop.set(),
            **options,
        )


def test_a_card_is_delivered_verified_and_closed(ground, tmp_path):
    truth = write_card(tmp_path / "card", range(4))
    (tmp_path / "card" / "00009.jpg").write_bytes((tmp_path / "card" / "00000.jpg").read_bytes()[:5000])
    events = []
    progress = ground.fly(open_source(tmp_path / "card"), on_event=events.append)
    assert (progress.frames, progress.gaps, progress.waiting_bytes, progress.finished) == (5, 1, 0, True)
    assert [event.split(":")[0] for event in events] == ["00009.jpg is a gap"]
    assert ground.found() == truth
    [flight] = ground.rows(Flight)
    assert flight.closed_at and flight.edge_id == progress.flight_id
    assert {window.state for window in ground.rows(WindowRow)} == {WindowState.VERIFIED}
    assert not (ground.outbox_dir / "frames").exists()


def test_the_same_stills_from_a_fresh_outbox_double_nothing(ground, tmp_path):
    truth = write_card(tmp_path / "card", range(3))
    for outbox in ("first", "second"):
        ground.outbox_dir = tmp_path / outbox
        ground.fly(open_source(tmp_path / "card"), simulate_link=True)
    assert ground.found() == truth
    assert (len(ground.rows(Flight)), len(ground.rows(FrameRow))) == (1, 3)


def test_stills_left_on_the_card_are_not_sent_with_the_next_flight(ground, tmp_path):
    write_card(tmp_path / "card", range(2))
    ground.fly(open_source(tmp_path / "card"))
    truth = write_card(tmp_path / "card", range(5))
    progress = ground.fly(open_source(tmp_path / "card"))
    assert (progress.frames, progress.skipped) == (3, 2)
    assert ground.found() == truth


def test_a_restarted_agent_resumes_its_flight(ground):
    assert not fly_out_of_range(ground, LiveCamera(shots(3)), 3).finished
    assert ground.rows(FrameRow) == []
    ground.fly(Recording(shots(5)[3:]))
    assert ground.found() == {"seal": 5, "gull": 5}
    assert len(ground.rows(Flight)) == 1


@pytest.mark.parametrize(("time_s", "location"), [(7200, "camera"), (9, "another camera")])
def test_an_unfinished_flight_is_delivered_and_closed_beside_the_next(ground, time_s, location):
    fly_out_of_range(ground, LiveCamera(shots(3)), 3, location="camera")
    ground.fly(Recording([toy_shot(3, time_s=time_s)]), location=location)
    assert ground.found() == {"seal": 4, "gull": 4}
    assert [bool(flight.closed_at) for flight in ground.rows(Flight)] == [True, True]


def test_an_earlier_flight_that_is_refused_does_not_hold_up_the_next(ground):
    ground.fly(Recording([toy_shot(9)]), survey="Last year")
    fly_out_of_range(ground, LiveCamera(shots(1)), 1, survey="Last year")
    with ground.run.station.write() as session:
        session.get(Survey, ground.rows(Survey)[0].id).finalised_at = now()
    events = []
    assert ground.fly(Recording([toy_shot(5)]), on_event=events.append).finished
    assert "stays in the outbox" in events[0]
    assert sorted(frame.name for frame in ground.rows(FrameRow)) == ["frame 5", "frame 9"]


def test_cuts_lose_and_double_nothing(ground):
    camera = LiveCamera()
    with (
        Radio(ground.enrolment.port, kbps=8000, delay_s=0.01) as radio,
        in_the_air(ground, camera, enrolment=radio.reroute(ground.enrolment)),
    ):
        for shot in shots(6):
            before = radio.sent_bytes
            camera.taken.put(shot)
            wait_until(lambda: radio.sent_bytes > before + 1000)  # noqa: B023
            radio.cut()
    assert ground.found() == {"seal": 6, "gull": 6}
    assert ground.count().windows_unsent == 0


def test_a_link_that_is_behind_sends_stand_ins_and_then_the_overviews_themselves(ground, monkeypatch):
    monkeypatch.setattr("skycount_edge.uplink.schedule.BEHIND_S", 0)
    camera = LiveCamera(shots(3))
    camera.stop()
    progress = ground.fly(camera, link_kbps=1e6)
    held = [ground.run.station.pictures.get(frame.overview) for frame in ground.rows(FrameRow)]
    assert set(held) == {ground.screener.screen(shot).overview for shot in shots(3)}
    ground.outbox_dir = ground.outbox_dir.with_name("second")
    assert progress.link_bytes > ground.fly(Recording(shots(3)), simulate_link=True).link_bytes + 3 * 3000


def test_audits_that_find_missed_animals_widen_frames_already_screened(ground, toy_screener):
    progress = ground.fly(Recording(shots(6, animals=HERD)), toy_screener("blind", 0.5), simulate_link=True)
    assert progress.widening == MAX_WIDENING
    assert ground.found() == {"seal": 24, "gull": 24}


def test_widening_reaches_a_live_flight_before_it_lands(ground, toy_screener, monkeypatch):
    for rest in ("MIN_JUDGING_REST_S", "JUDGING_REST_PER_WORK"):
        monkeypatch.setattr(f"skycount_ground.intake.link.stream.{rest}", 0)
    camera = LiveCamera(shots(6, animals=HERD))
    with in_the_air(ground, camera, screener=toy_screener("blind", 0.5)):
        wait_until(lambda: len(ground.rows(FrameRow, FrameRow.widening == MAX_WIDENING)) == 6)
        camera.taken.put(toy_shot(6, HERD))
    assert ground.found() == {"seal": 28, "gull": 28}


def test_the_station_can_ask_for_one_whole_frame(ground, toy_screener):
    with in_the_air(ground, LiveCamera(shots(2, animals=("gull",))), screener=toy_screener("blind", 0)):
        [frame] = wait_until(lambda: ground.rows(FrameRow, FrameRow.name == "frame 1"))
        with ground.run.station.write() as session:
            session.get(FrameRow, frame.id).whole_wanted = True
        wait_until(lambda: ground.rows(WindowRow))
    assert {(window.frame_id, window.xyxy_px) for window in ground.rows(WindowRow)} == {(frame.id, (0, 0, 480, 384))}
    assert ground.found() == {"gull": 1}


def test_a_still_that_was_replaced_is_not_widened_from_the_wrong_picture(ground, toy_screener, tmp_path):
    write_card(tmp_path / "card", range(6), HERD)
    fly_out_of_range(ground, open_source(tmp_path / "card"), 6, screener=toy_screener("blind", 0.5))
    (tmp_path / "card" / "00000.jpg").write_bytes((tmp_path / "card" / "00001.jpg").read_bytes())
    progress = ground.fly(Recording([]), toy_screener("blind", 0.5))
    assert [frame.name for frame in ground.rows(FrameRow, FrameRow.widening == 0)] == ["00000.jpg"]
    assert "no longer kept" in progress.notes[0]


@pytest.mark.parametrize("kbps", [4, 20])
def test_a_simulated_radio_carries_only_what_the_flight_had_time_for(ground, kbps):
    progress = ground.fly(Recording(shots(6, animals=HERD)), link_kbps=kbps, simulate_link=True)
    budget_bytes = kbps * 125 * 5 * INTERVAL_S
    assert budget_bytes - 30_000 < progress.link_bytes <= budget_bytes
    assert ground.count().frames == 6
    assert ground.count().windows_unsent == progress.unsent_windows > 0
    unsent = ground.rows(WindowRow, WindowRow.state == WindowState.UNSENT)
    assert {window.kind for window in unsent} == {WindowKind.CANDIDATE}


def test_a_full_outbox_turns_frames_into_reported_gaps(ground):
    progress = fly_out_of_range(ground, LiveCamera(shots(6)), 6, max_outbox_mb=0.08)
    assert 0 < progress.gaps < 6
    ground.fly(Recording([]))
    count = ground.count()
    assert (count.frames, count.gaps, count.total) == (6, progress.gaps, 2 * (6 - progress.gaps))
    assert {gap.reason for gap in count.first_gaps} == {"the aircraft's disk was full"}


def test_an_impossible_pose_costs_the_frame_only_its_place(ground):
    shot = toy_shot(0)
    ground.fly(Recording([replace(shot, frame=replace(shot.frame, pose=Pose(lat=float("nan"), lon=400.0)))]))
    assert (ground.count().total, ground.count().unplaced_frames) == (2, 1)


def test_heartbeats_say_where_the_aircraft_is(ground):
    with in_the_air(ground, LiveCamera(shots(1))):
        wait_until(lambda: any((flight.heartbeat or {}).get("lat") for flight in ground.rows(Flight)))
    heartbeat = ground.rows(Flight)[0].heartbeat
    assert (heartbeat["lat"], heartbeat["lon"], heartbeat["height_m"]) == (54, 8, 40)
    assert heartbeat["disk_free_bytes"] > 0


def test_a_wrong_token_stops_a_recording(ground):
    with pytest.raises(RefusedError, match="refused this device's token"):
        ground.fly(Recording(shots(1)), enrolment=replace(ground.enrolment, token="wrong"))
    assert ground.fly(Recording(shots(1))).finished


def test_a_refusal_does_not_stop_a_live_camera(ground):
    camera, events, seen = LiveCamera(), [], []
    wrong = replace(ground.enrolment, token="wrong")
    with (
        pytest.raises(RefusedError),
        in_the_air(ground, camera, enrolment=wrong, on_event=events.append, on_progress=seen.append),
    ):
        wait_until(lambda: events)
        camera.taken.put(toy_shot(0))
        wait_until(lambda: seen and seen[-1].frames)
    assert "refused this device's token" in events[0]
    assert seen[-1].waiting_bytes > 0


def test_a_station_on_the_same_machine_is_not_awaited_for_ever(ground, monkeypatch):
    monkeypatch.setattr("skycount_edge.uplink.sender.LAST_RETRY_S", 0.01)
    with Radio(ground.enrolment.port) as radio, pytest.raises(LinkError, match="no link to the station"):
        radio.up = False
        ground.fly(Recording(shots(1)), enrolment=radio.reroute(ground.enrolment), simulate_link=True)
