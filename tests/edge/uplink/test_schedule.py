from contextlib import closing

import pytest

from skycount_edge.outbox import Lane, Outbox
from skycount_edge.uplink.schedule import Schedule
from tests.edge.outbox.filling import bundle


@pytest.fixture
def outbox(tmp_path):
    with closing(Outbox(tmp_path, "station", durable=False)) as outbox:
        yield outbox


def flight_of(outbox, name, *bundles):
    flight = outbox.open_flight("ab" * 16, "camera", name, "")
    for one in bundles:
        outbox.add(flight, one)
    return flight


def sent(schedule, max_bytes=0):
    turns = []
    while (transmission := schedule.next(max_bytes)).items:
        schedule.note_sent(sum(item.size_bytes for item in transmission.items), transmission.items[0].lane)
        schedule.outbox.queue.take(transmission.items)
        turns += [(transmission.flight.name, item.lane, item.score) for item in transmission.items]
    return turns


def test_records_audits_confident_candidates_overviews_then_the_rest_best_first(outbox):
    items = [(Lane.REMAINING, 0.2), (Lane.OVERVIEW, 0), (Lane.CONFIDENT, 0.6), (Lane.AUDIT, 0)]
    later = [(Lane.REMAINING, 0.3), (Lane.CONFIDENT, 0.9)]
    flight_of(outbox, "", *(bundle(k, *((*item, 500) for item in some)) for k, some in enumerate((items, later))))
    assert [transmission[1:] for transmission in sent(Schedule(outbox, audits_fitted=True))] == [
        *[(Lane.RECORD, 0)] * 2,
        (Lane.AUDIT, 0),
        *((Lane.CONFIDENT, score) for score in (0.9, 0.6)),
        (Lane.OVERVIEW, 0),
        *((Lane.REMAINING, score) for score in (0.3, 0.2)),
    ]


def test_unthinned_audits_take_their_share_and_none_is_dropped(outbox):
    flight_of(
        outbox, "", bundle(1, *[(Lane.AUDIT, 0, 1000), (Lane.CONFIDENT, 0.9, 1000)] * 20, (Lane.REMAINING, 0, 99))
    )
    lanes = [lane for _, lane, _ in sent(Schedule(outbox, audits_fitted=False))]
    assert lanes[:26].count(Lane.AUDIT) == 5
    assert (lanes.count(Lane.AUDIT), lanes[-1]) == (20, Lane.REMAINING)


def test_an_earlier_flights_backlog_goes_between_the_backlog_and_the_rest_of_this_one(outbox):
    for number, name in enumerate(("earlier", "now")):
        flight_of(outbox, name, bundle(number, (Lane.REMAINING, 0.2, 500)))
    assert [name for name, _, _ in sent(Schedule(outbox, audits_fitted=True))] == ["now", "earlier", "now", "earlier"]


def test_every_frame_reports_whatever_the_budget(outbox):
    outbox.land(flight_of(outbox, "", bundle(1, (Lane.CONFIDENT, 0.9, 500)), bundle(2)))
    schedule = Schedule(outbox, audits_fitted=True, budget_bytes=10)
    assert [lane for _, lane, _ in sent(schedule)] == [Lane.RECORD] * 2
    assert schedule.next().finish


@pytest.mark.parametrize("max_bytes", [0, 2500, 1e6])
def test_a_budget_buys_the_same_windows_however_they_are_grouped(outbox, max_bytes):
    flight_of(outbox, "", bundle(1, *((Lane.REMAINING, tenths / 10, 1000) for tenths in range(10))))
    turns = sent(Schedule(outbox, audits_fitted=True, budget_bytes=6500), max_bytes)
    assert [score for _, _, score in turns[1:]] == [0.9, 0.8, 0.7, 0.6, 0.5]


def test_a_flight_does_not_finish_while_widening_is_owed(outbox):
    only = bundle(1)
    flight = flight_of(outbox, "", only)
    schedule = Schedule(outbox, audits_fitted=True)
    sent(schedule)
    assert not schedule.next().finish
    outbox.land(flight)
    flight.widening = 1
    assert not schedule.next().finish
    outbox.widen(flight, only.record.id, 1, None)
    assert schedule.next().finish
