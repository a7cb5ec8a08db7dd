import errno
import threading

import pytest

from skycount_edge.outbox.database import Database, DiskError
from skycount_edge.sources import SourceOptions, open_source
from skycount_ground.base.store.tables import Device, Flight, FrameRow, Survey
from skycount_ground.surveys.service import create_survey, delete_survey
from tests.cameras import ground as mottled
from tests.cameras import write_still
from tests.radio import Radio
from tests.toy_shots import write_card


@pytest.fixture
def card(tmp_path):
    write_card(tmp_path / "card", range(3))
    return lambda **options: open_source(tmp_path / "card", SourceOptions(**options))


def assign(ground, name):
    with ground.run.station.write() as session:
        survey = create_survey(session, name)
        session.flush()
        session.query(Device).one().survey_id = survey.id


@pytest.mark.parametrize("options", [{}, {"watch": True, "idle_s": 0}])
@pytest.mark.parametrize("survey", ["Reef", None])
def test_frames_that_a_full_disk_made_gaps_go_with_the_next_run(ground, card, monkeypatch, options, survey):
    with monkeypatch.context() as full:
        full.setattr(Database, "disk_free_bytes", lambda self: 0)
        held = ground.fly(card(**options), survey=survey).held
    assert (held.searched, held.disk_full_gaps, held.is_short) == (0, 3, True)
    assert str(ground.outbox_dir) in held.describe_shortfall(ground.outbox_dir)
    held = ground.fly(card(**options), survey=survey).held
    assert (held.searched, held.gaps, held.is_short) == (3, 0, False)
    assert ground.found() == {"seal": 3, "gull": 3} and len(ground.rows(Flight)) == 1


def test_a_recording_waits_for_the_link_to_make_room(ground, card):
    held = ground.fly(card(), max_outbox_mb=0.06).held
    assert (held.searched, held.gaps, held.unsent_windows) == (3, 0, 0)


def test_a_count_without_room_names_the_folder(ground, card):
    with pytest.raises(DiskError, match=str(ground.outbox_dir)):
        ground.fly(card(), max_outbox_mb=0.001, simulate_link=True)


def test_windows_that_were_shed_go_with_the_next_run(ground, card, toy_screener):
    doubtful = toy_screener("doubtful", 0)
    overview_mb = max(len(doubtful.screen(shot).overview) for shot in card()) / 1e6
    assert ground.fly(card(), doubtful, max_outbox_mb=overview_mb + 0.001).held.unsent_windows
    assert ground.fly(card(), doubtful).held.unsent_windows == 0
    assert ground.found() == {"seal": 3, "gull": 3}


def test_a_folder_flown_into_a_second_survey_arrives_there_and_only_once(ground, card):
    for name, sent in (("North", 3), ("South", 3), (None, 0)):
        if name:
            assign(ground, name)
        progress = ground.fly(card(), survey=None)
        assert (progress.frames, progress.held.searched, progress.held.surveys) == (sent, 3, (name or "South",))
    assert len(ground.rows(FrameRow)) == 6


def test_stills_left_in_a_watched_folder_stay_out_of_the_next_survey(ground, card, tmp_path):
    assign(ground, "North")
    ground.fly(card(), survey=None)
    assign(ground, "South")
    assert ground.fly(card(watch=True, idle_s=0), survey=None).held.is_short
    write_card(tmp_path / "card", [7])
    held = ground.fly(card(watch=True, idle_s=0), survey=None).held
    assert (held.searched, held.sent_elsewhere, held.is_short) == (1, 3, False)


def test_a_survey_that_the_station_lost_is_sent_again_once_it_answers(ground, card):
    ground.fly(card())
    assert ground.found()
    delete_survey(ground.run.station, ground.rows(Survey)[0].id)
    stop = threading.Event()
    with Radio(ground.enrolment.port) as radio:
        radio.up = False
        waiting = {"stop": stop, "on_event": lambda line: "waiting to ask" in line and stop.set()}
        assert not ground.fly(card(), enrolment=radio.reroute(ground.enrolment), **waiting).finished
    assert ground.fly(card()).held.searched == 3


def test_a_night_flight_is_gaps_and_says_where_its_thermal_twins_went(ground, tmp_path):
    night = (mottled(320, 240) // 8).astype("uint8")
    night[:30, :30] = 255
    write_still(tmp_path / "night/DJI_0001_V.JPG", pixels=night)
    write_still(tmp_path / "night/DJI_0001_T.JPG", pixels=night // 2, xmp={"ImageSource": "InfraredCamera"})
    source = open_source(tmp_path / "night")
    assert ground.fly(source).held.searched == 0 and "thermal twins were left out" in source.notes[0]
    assert [frame.gap.partition(";")[0] for frame in ground.rows(FrameRow)] == ["the picture is too dark to search"]
    assert ground.fly(open_source(tmp_path / "night", SourceOptions(lens="thermal"))).held.searched == 1


def test_a_station_whose_disk_is_full_names_its_folder_and_gets_the_flight_later(ground, card, monkeypatch):
    def refuse(path, content):
        raise OSError(errno.ENOSPC, "No space left on device")

    def make_room(line):
        if f"{ground.run.station.settings.data_dir}" in line and "is full" in line:
            monkeypatch.undo()

    monkeypatch.setattr("skycount_ground.base.store.pictures._write_whole", refuse)
    assert ground.fly(card(), on_event=make_room).held.searched == 3
    assert ground.found() == {"seal": 3, "gull": 3}
