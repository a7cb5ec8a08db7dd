import json
import signal
import subprocess
from dataclasses import replace

import pytest

from skycount import main
from skycount.workflows.landing import locate
from skycount_ground.base.store.tables import Flight, FrameRow, WindowRow
from tests.fault_drill import DISK_FAULTS, LINK_FAULTS, SKYCOUNT, ServedStation, drill, prepare
from tests.radio import Radio
from tests.servers import wait_until
from tests.toy_shots import rows, write_card


@pytest.fixture(scope="module")
def prepared(tmp_path_factory):
    folder = tmp_path_factory.mktemp("drill")
    return folder, prepare(folder, 0, 2, 7)


@pytest.fixture(scope="module")
def ground(prepared):
    with ServedStation("--model", prepared[0] / "verifier.onnx", "--runtime=onnxruntime") as served:
        yield served


@pytest.fixture
def words(prepared, ground, tmp_path):
    """A command line for the card in this test's folder, and a survey of its own."""

    def words(command, *options, enrolment=ground.enrolment):
        outbox = ["--outbox", tmp_path / "outbox"] if command == "fly" else []
        model = "--screener", prepared[0] / "gate.onnx", "--runtime=onnxruntime", "--survey", tmp_path.name
        return [
            str(word)
            for word in (command, tmp_path / "card", "--ground", enrolment.to_url(), *outbox, *model, *options)
        ]

    return words


def run(words):
    with pytest.raises(SystemExit) as ending:
        main.run(words)
    return ending.value.code


def flight_of(ground, progress):
    [flight] = rows(ground.station, Flight, Flight.edge_id == progress["flight_id"])
    return flight


@pytest.mark.linux
def test_kills_cuts_stalls_and_refused_writes_lose_and_double_nothing(prepared):
    folder, truth = prepared
    outcome = drill(folder, LINK_FAULTS + DISK_FAULTS)
    assert outcome.frames == [(path.name, None) for path in sorted((folder / "stills").glob("*.JPG"))]
    assert (outcome.counts, outcome.unsent_windows) == (truth, 0)


def test_whole_candidate_frames_go_over_tls(ground, words, tmp_path, capsys):
    write_card(tmp_path / "card", [0])
    write_card(tmp_path / "card", [1], animals=())
    assert not run(words("fly", "--send=frames", "--audit-share=0", "--json"))
    flight = flight_of(ground, json.loads(capsys.readouterr().out))
    assert (flight.name, bool(flight.closed_at)) == ("card", True)
    windows = rows(ground.station, WindowRow, WindowRow.survey_id == flight.survey_id)
    assert [window.xyxy_px for window in windows] == [(0, 0, 480, 384)]


def test_reconcile_says_what_it_added(words, tmp_path, capsys):
    write_card(tmp_path / "card", range(2))
    assert not run(words("fly", "--audit-share=0.1"))
    write_card(tmp_path / "card", range(3))
    capsys.readouterr()
    assert not run(words("reconcile", "--json"))
    result = json.loads(capsys.readouterr().out)
    assert [result[name] for name in ("complete", "completed", "added", "new_flights")] == [2, 0, 1, 0]


@pytest.mark.parametrize("command", ["fly", "reconcile"])
@pytest.mark.parametrize(
    ("change", "cause"),
    [({"token": "wrong"}, "refused this device's token"), ({"fingerprint": "0" * 64}, "not the enrolled station's")],
)
def test_a_wrong_enrolment_is_named_and_sends_nothing(ground, words, tmp_path, capsys, command, change, cause):
    write_card(tmp_path / "card", [0])
    frames = len(rows(ground.station, FrameRow))
    status = run(words(command, enrolment=replace(ground.enrolment, **change)))
    said = capsys.readouterr().err + str(status)
    assert status and cause in said and ground.enrolment.token not in said
    assert len(rows(ground.station, FrameRow)) == frames


@pytest.mark.parametrize(("in_range", "status"), [(True, 0), (False, 130)])
@pytest.mark.linux
def test_ctrl_c_finishes_a_live_flight_only_while_the_link_is_up(ground, words, tmp_path, in_range, status):
    write_card(tmp_path / "card", [20 + in_range])
    with Radio(ground.port) as radio:
        radio.up = in_range
        command = [*SKYCOUNT, *words("fly", "--watch", "--json", enrolment=radio.reroute(ground.enrolment))]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as agent:
            try:
                if in_range:
                    wait_until(lambda: rows(ground.station, FrameRow, FrameRow.name == "00021.jpg"))
                    write_card(tmp_path / "card", range(22, 25))
                else:
                    next(line for line in agent.stderr if "cannot reach the station" in line)
                agent.send_signal(signal.SIGINT)
                progress = json.loads(agent.communicate(timeout=120)[0])
            finally:
                agent.kill()
    assert (agent.returncode, progress["finished"]) == (status, in_range)
    if in_range:
        assert progress["frames"] == 4 and flight_of(ground, progress).closed_at


def test_a_streams_password_is_not_in_its_flights_name():
    assert locate("rtsp://admin:secret@camera.test:554/main?key=secret") == ("camera.test:554/main", "camera.test")


def test_a_full_outbox_fails_the_flight_and_a_run_with_room_mends_it(words, tmp_path, capsys):
    write_card(tmp_path / "card", range(30, 32))
    status = run(words("fly", "--max-outbox-mb=0.001"))
    said = capsys.readouterr()
    assert status and "2 frames were not searched" in said.err + str(status) and "verified" not in said.out
    assert not run(words("fly"))
    assert "2 frames searched, 0 gaps" in capsys.readouterr().out
