import math
import queue
import random
import threading
from dataclasses import replace
from datetime import datetime, timezone

import grpc
import pytest
from sqlalchemy import update

from skycount_core import wire
from skycount_core.frames import Frame, Pose
from skycount_core.widening import MAX_WIDENING
from skycount_ground.base.store.base import now
from skycount_ground.base.store.tables import Animal, Device, Flight, FrameRow, Sighting, Survey, WindowRow, WindowState
from skycount_ground.intake.link import stream
from skycount_proto.v1 import link_pb2 as pb
from tests.ground.flying import LEFT, RIGHT, Still, close, opening, settle, window

# The second still lies 256 px east of the first, so they share two seals. One sits on the seam between windows.
PAIR = [
    Still(1, [(60, 60), (256, 130), (400, 70), (330, 200)], east_m=0),
    Still(2, [(144, 70), (74, 200), (400, 100, "gull")], east_m=10.24),
]


def gap(number, name=None):
    return pb.Report(frame=wire.frame_record(Frame(f"{number:032x}", name or f"{number:04}.jpg", gap="cut short")))


def test_a_flight_is_counted_once_however_often_it_is_sent(aircraft, survey, work, make):
    reply = aircraft.fly(survey, PAIR)
    first = work(survey)
    aircraft.fly(survey, PAIR)
    aircraft.fly(survey, PAIR, flight=2)

    assert reply.committed == 10
    assert first.counts == {"gull": 1, "seal": 4, "sheep": 0}
    assert work(survey) == first
    assert [len(make.rows(table)) for table in (FrameRow, WindowRow, Sighting)] == [2, 4, 7]


@pytest.mark.parametrize("seed", range(2))
def test_order_and_batching_change_nothing(aircraft, survey, work, make, seed):
    piecemeal = make.survey(model_id=survey.model_id)
    aircraft.fly(survey, PAIR)
    work(survey)
    pictures = [report for still in PAIR for report in still.reports()[1:]]
    random.Random(seed).shuffle(pictures)
    for report in [PAIR[1].record(), PAIR[0].record(), *pictures]:
        aircraft.send(opening(survey=piecemeal.id), report)
        work(piecemeal)

    def animals(of):
        return sorted((a.species, a.score, a.views, a.lat, a.lon) for a in make.rows(Animal, Animal.survey_id == of.id))

    assert animals(piecemeal) == animals(survey)
    assert len(animals(survey)) == 5


def test_a_count_says_what_it_rests_on(aircraft, survey, work):
    sent, unsent = Still(1, [(60, 60)]), Still(2, [(60, 60)])
    unplaced = pb.Report(frame=wire.frame_record(replace(Still(3).frame, pose=Pose())))
    aircraft.send(opening(survey=survey.id), *sent.reports(), unsent.record(), unplaced, gap(4))

    count = work(survey)

    assert (count.total, count.frames, count.first_unplaced) == (1, 4, ["0003.jpg"])
    assert [(gap.name, gap.reason) for gap in count.first_gaps] == [("0004.jpg", "cut short")]
    assert count.caveats == [
        "1 counted animal not confirmed by a person",
        "1 frame not searched",
        "1 frame searched but not placed on the map",
        "2 windows not sent by the aircraft",
        "1 flight still open",
        "2 frames scaled by a height above take-off that no overlap could check",
    ]


@pytest.mark.parametrize("gap_first", [True, False])
@pytest.mark.parametrize("gap_id", [1, 99])
def test_a_screened_frame_fills_its_gap(aircraft, survey, make, gap_first, gap_id):
    reports = [gap(gap_id, "0001.jpg"), Still(1).record()]
    for report in reports if gap_first else reversed(reports):
        aircraft.send(opening(survey=survey.id), report)

    assert [(frame.name, frame.gap) for frame in make.rows(FrameRow)] == [("0001.jpg", None)]


@pytest.mark.parametrize(("flight", "second", "gaps"), [(1, 0, 0), (2, 0, 0), (1, 5, 1), (2, 5, 1)])
def test_a_gap_is_filled_by_the_picture_of_its_name_and_time_alone(aircraft, survey, make, flight, second, gaps):
    taken = datetime(2026, 4, 13, 9, tzinfo=timezone.utc)
    cut = Frame(f"{99:032x}", "0001.jpg", taken, gap="cut short")
    whole = replace(Still(1).frame, time=taken.replace(second=second))
    for number, frame in [(1, cut), (flight, whole)]:
        aircraft.send(opening(number, survey=survey.id), pb.Report(frame=wire.frame_record(frame)))

    assert sum(frame.gap is not None for frame in make.rows(FrameRow)) == gaps


def test_a_frame_takes_a_fuller_pose_and_never_loses_one(aircraft, survey, make):
    bare = wire.frame_record(replace(Still(1).frame, pose=Pose()))
    for record in (pb.Report(frame=bare), Still(1).record(), pb.Report(frame=bare)):
        aircraft.send(opening(survey=survey.id), record)

    assert make.rows(FrameRow)[0].record == Still(1).frame


@pytest.mark.parametrize(
    ("name", "card", "day", "filled"),
    [
        ("0001.jpg", ["0001.jpg", "0002.jpg"], 0, True),
        ("0001.DNG", ["0001.jpg"], 0, True),
        ("DCIM/0001.jpg", ["0001.jpg"], 0, True),
        ("0001.mp4", ["0001.mp4@0.000s"], 0, True),
        ("100/0001.jpg", ["101/0001.jpg"], 0, False),
        ("0001.jpg", ["0001.jpg"], 1, False),
        ("0001.jpg", ["0001.jpg", "another 0002.jpg"], 0, False),
    ],
)
def test_a_gap_without_a_time_is_filled_from_its_own_card_alone(aircraft, survey, make, name, card, day, filled):
    def record(number, name, day=0):
        time = datetime(2026, 4, 13 + day, 9, 0, number, tzinfo=timezone.utc)
        return pb.Report(frame=wire.frame_record(replace(Still(number).frame, name=name, time=time)))

    aircraft.send(opening(1, survey=survey.id), gap(99, name), record(2, "0002.jpg"), close())
    numbers = {"0002.jpg": 2, "another 0002.jpg": 3}
    again = [record(numbers.get(name, 1), name.removeprefix("another "), day) for name in card]
    aircraft.send(opening(2, survey=survey.id), *again, close())

    assert len(make.rows(FrameRow, FrameRow.gap.is_not(None))) == (not filled)


def test_an_audit_keeps_its_first_picture_and_its_highest_chance(aircraft, survey, make, station):
    for probability, content in [(0.01, b"first"), (0.02, b"second"), (0.005, b"third")]:
        still = Still(1, windows=[window(LEFT, "audit", probability)])
        aircraft.send(opening(survey=survey.id), still.record(), still.picture(still.windows[0], content))

    [audit] = make.rows(WindowRow)
    assert (station.pictures.get(audit.picture), audit.probability) == (b"first", 0.02)


def test_a_stand_in_overview_gives_way_and_replaces_nothing(aircraft, survey, make, station):
    full, small = Still(1).overview(), Still(1, [(60, 60)]).overview()
    small.overview.stand_in = True
    for sent, held in [(small, small), (full, full), (small, full)]:
        aircraft.send(opening(survey=survey.id), Still(1).record(), sent)

        assert station.pictures.get(make.rows(FrameRow)[0].overview) == held.overview.picture


def test_reports_before_a_malformed_one_are_kept_and_acknowledged(aircraft, survey, make):
    malformed = Still(2).overview()
    malformed.overview.picture = b"not a picture"
    replies = []
    with pytest.raises(grpc.RpcError) as refusal:
        replies.extend(aircraft.stream([opening(survey=survey.id), Still(2).record(), malformed, Still(3).record()]))

    assert refusal.value.code() == grpc.StatusCode.INVALID_ARGUMENT
    assert replies[-1].committed == 2
    assert [frame.name for frame in make.rows(FrameRow)] == ["0002.jpg"]


def test_settle_is_acknowledged_only_once_all_is_verified(aircraft, survey, work, make):
    replies = aircraft.stream([opening(survey=survey.id), *Still(1, [(60, 60)]).reports(), settle()])
    next(reply for reply in replies if reply.committed == 5)
    assert {row.state for row in make.rows(WindowRow)} == {WindowState.QUEUED}
    assert not replies.done()

    work(survey)

    assert list(replies)[-1].committed == 6


def test_a_whole_frame_is_asked_for_until_it_comes(aircraft, survey, client, make):
    outbox = queue.Queue()
    replies = aircraft.stream(iter(outbox.get, None))
    outbox.put(opening(survey=survey.id))
    outbox.put(Still(1).record())
    next(reply for reply in replies if reply.committed == 2)

    assert client.post(f"/frames/{make.rows(FrameRow)[0].id}/whole").json()["whole_wanted"]
    assert next(replies).whole_frames == [bytes.fromhex(Still(1).frame.id)]
    outbox.put(Still(1, widening=MAX_WIDENING).record())
    outbox.put(None)
    assert list(replies)[-1].whole_frames == []


def test_the_latest_heartbeat_is_shown_and_blurred_for_viewers(aircraft, survey, client_as):
    beat = pb.Heartbeat(lat=53.5123, lon=8.1234, frames_per_s=2, backlog_bytes=900, temperature_c=math.nan)
    aircraft.send(opening(survey=survey.id), pb.Report(heartbeat=pb.Heartbeat()), pb.Report(heartbeat=beat))

    exact, blurred = (
        client_as(role).get(f"/surveys/{survey.id}/flights").json()["items"][0]["heartbeat"]
        for role in ("operator", "viewer")
    )
    assert (exact["lat"], exact["backlog_bytes"], exact["temperature_c"]) == (53.5123, 900, None)
    assert (blurred["lat"], blurred["lon"]) == (None, None)  # the survey has no frame yet to give it a cell


def test_flights_find_their_survey_by_name_or_get_one_of_their_own(aircraft, make):
    aircraft.send(opening(1, survey="Reef"), close())
    aircraft.send(opening(2, survey="Reef"), close())
    aircraft.send(opening(3, name="Evening"), close())
    aircraft.send(opening(3, name="Evening"), close())

    names = {survey.id: survey.name for survey in make.rows(Survey)}
    assert sorted(names[flight.survey_id] for flight in make.rows(Flight)) == ["Evening", "Reef", "Reef"]
    assert len(names) == 2


def test_a_flight_stays_whole_when_its_survey_is_renamed_in_the_air(aircraft, client, make):
    aircraft.send(opening(survey="Reef"), Still(1).record())
    client.patch(f"/surveys/{make.rows(Survey)[0].id}", json={"name": "North reef"})
    aircraft.send(opening(survey="Reef"), Still(2).record())

    assert (len(make.rows(Survey)), len(make.rows(Flight)), len(make.rows(FrameRow))) == (1, 1, 2)


def test_a_finalised_survey_takes_no_frames(aircraft, make):
    survey = make.survey(finalised_at=now())
    with pytest.raises(grpc.RpcError, match="finalised"):
        aircraft.fly(survey, [Still(1)])

    assert make.rows(FrameRow) == []


def test_lookup_tells_what_is_held_of_a_card(aircraft, survey):
    still = Still(1)
    aircraft.send(opening(7, survey=survey.id), still.record(), still.picture(window(RIGHT)), gap(2))

    def look_up(**fields):
        request = pb.LookupRequest(frame_ids=[number.to_bytes(16, "big") for number in (1, 2, 3)], **fields)
        return sorted(aircraft.link.Lookup(request, metadata=aircraft.metadata).frames, key=lambda held: held.id)

    screened, missing = look_up()
    assert (screened.flight_id[-1], screened.overview_px, missing.record.gap) == (7, 0, "cut short")
    assert wire.read_record(screened.record) == (still.frame, [])
    assert [tuple(held.xyxy_px) for held in screened.windows] == [RIGHT]
    assert look_up(survey=survey.name) == [screened, missing]
    assert look_up(survey="another") == []


@pytest.mark.parametrize("enrolled_for_it", [True, False])
def test_lookup_passes_over_a_count_of_the_same_card(aircraft, survey, make, station, enrolled_for_it):
    quick_look = make.survey(model_id=survey.model_id)
    aircraft.send(opening(7, survey=survey.id), Still(1).record())
    aircraft.fly(quick_look, [Still(1), Still(2)], flight=8)
    with station.write() as session:
        if enrolled_for_it:
            session.execute(update(Device).values(survey_id=survey.id))
        else:
            session.execute(update(Flight).where(Flight.survey_id == quick_look.id).values(device_id=None))

    request = pb.LookupRequest(frame_ids=[number.to_bytes(16, "big") for number in (1, 2)])
    [held] = aircraft.link.Lookup(request, metadata=aircraft.metadata).frames
    assert (held.flight_id[-1], len(held.windows)) == (7, 0)


def test_reports_that_never_pause_are_taken_in_time_and_a_lone_one_at_its_lull(monkeypatch):
    monkeypatch.setattr(stream, "BATCH_REPORTS", math.inf)
    ended = threading.Event()

    def reports(pause_s):
        yield gap(1)
        while not ended.wait(pause_s):
            yield gap(1)

    try:
        monkeypatch.setattr(stream, "LULL_S", 600)
        assert len(stream.Inbox(reports(0.01)).take()) > 1
        monkeypatch.setattr(stream, "LULL_S", 0.01)
        monkeypatch.setattr(stream, "MAX_GATHER_S", 600)
        assert stream.Inbox(reports(600)).take() == [gap(1)]
    finally:
        ended.set()
