from dataclasses import replace

import pytest

from skycount_core import pictures
from skycount_core.frames import WindowKind
from skycount_edge.agent import FlightOptions
from skycount_edge.reconcile import Reconciled, reconcile
from skycount_edge.screening import Screener
from skycount_edge.sources import SourceOptions, open_source
from skycount_ground.base.store.tables import Animal, Flight, FrameRow, Status, Verdict, WindowRow
from skycount_ground.review.verdicts.service import Opinion, record_reviews
from tests.toy_shots import Recording, toy_shot, write_card


def reconciled(ground, source, **options):
    return reconcile(source, ground.screener, ground.enrolment, FlightOptions(**options))


def test_what_a_slow_link_left_is_sent_and_reviews_stay(ground):
    shots = [toy_shot(index) for index in range(6)]
    ground.fly(Recording(shots), link_kbps=10, simulate_link=True)
    assert ground.count().windows_unsent > 0
    doubted = ground.rows(Animal)[0]
    with ground.run.station.write() as session:
        record_reviews(session, doubted.survey_id, "Ana", [Opinion(Verdict.REJECT, animal_id=doubted.id)])

    tally, progress = reconciled(ground, Recording(shots))
    assert (tally.added, tally.new_flights, progress.finished) == (0, 0, True)
    assert (ground.count().total, ground.count().windows_unsent) == (11, 0)
    assert len(ground.rows(Animal, Animal.status == Status.REJECTED)) == 1
    assert {window.probability for window in ground.rows(WindowRow, WindowRow.kind == WindowKind.AUDIT)} == {0.2}
    overviews = [ground.run.station.pictures.get(frame.overview) for frame in ground.rows(FrameRow)]
    assert {pictures.open_header(overview).size for overview in overviews} == {(480, 384)}

    tally, progress = reconciled(ground, Recording(shots))
    assert tally == Reconciled(complete=6)
    assert progress.link_bytes < 3000
    assert (ground.count().total, len(ground.rows(Flight))) == (11, 1)


@pytest.mark.parametrize(("options", "height_m", "cm_per_px"), [({}, 40, 4), ({"height_m": 20}, 20, 2)])
def test_the_pose_that_was_flown_holds_unless_an_option_corrects_it(ground, toy_files, options, height_m, cm_per_px):
    ground.screener = Screener(toy_files / "gate.onnx", "onnxruntime")
    shot = toy_shot(0)
    ground.fly(Recording([shot]))
    card = Recording([replace(shot, frame=replace(shot.frame, pose=replace(shot.frame.pose, height_m=20.0)))])
    card.options = SourceOptions(**options)
    assert reconciled(ground, card)[0].complete == (not options)
    assert [(frame.height_m, frame.screened_cm_per_px) for frame in ground.rows(FrameRow)] == [(height_m, cm_per_px)]
    assert (ground.count().total, ground.count().windows_unsent) == (2, 0)


def test_a_scale_that_the_station_would_refuse_sends_nothing_again(ground, toy_files):
    ground.screener = Screener(toy_files / "gate.onnx", "onnxruntime", audit_share=1.0)
    shot = toy_shot(0)
    ground.fly(Recording([shot]))
    flown = {window.id for window in ground.rows(WindowRow)}
    ground.screener = Screener(toy_files / "gate.onnx", "onnxruntime", scale=0.5, audit_share=1.0)
    card = Recording([replace(shot, frame=replace(shot.frame, pose=replace(shot.frame.pose, height_m=None)))])
    assert reconciled(ground, card)[0] == Reconciled(complete=1)
    assert {window.id for window in ground.rows(WindowRow)} == flown


def test_gaps_are_filled_from_the_card(ground, tmp_path):
    write_card(tmp_path / "card", range(3))
    (tmp_path / "card" / "00001.jpg").write_bytes((tmp_path / "card" / "00001.jpg").read_bytes()[:9000])
    assert ground.fly(open_source(tmp_path / "card"), max_outbox_mb=0.001).gaps == 3
    truth = write_card(tmp_path / "card", range(3))
    assert reconciled(ground, open_source(tmp_path / "card"))[0] == Reconciled(added=3)
    assert (ground.found(), ground.count().frames, ground.count().gaps) == (truth, 3, 0)


@pytest.mark.parametrize("survey", [None, "Reef"])
def test_unknown_frames_join_the_flight_of_their_neighbours(ground, survey):
    days = [[toy_shot(3 * day + index, time_s=86_400 * day + index) for index in range(3)] for day in range(3)]
    for day in days[:2]:
        ground.fly(Recording(day[1:2]))
    tally, _ = reconciled(ground, Recording([shot for day in days for shot in day]), survey=survey)
    assert tally == Reconciled(complete=2, added=7, new_flights=1)
    flights = [{frame.name for frame in ground.rows(FrameRow, FrameRow.flight_id == f.id)} for f in ground.rows(Flight)]
    assert sorted(flights, key=min) == [{shot.frame.name for shot in day} for day in days]
