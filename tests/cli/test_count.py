import json
import shutil
import subprocess
import sys
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta
from types import SimpleNamespace

import pytest
from PIL import Image
from sqlalchemy import select, update

import skycount
from skycount import SourceOptions, main
from skycount.simulator.card import write_stills, write_video
from skycount.simulator.flight import TAKE_OFF
from skycount_core.errors import SkycountError
from skycount_core.geometry import LocalPlane
from skycount_core.learnt_screener import ScreenerWeights, carry, gate_digest, weights_id
from skycount_core.model_file import described, read_model, write_model
from skycount_ground.base.settings import Settings
from skycount_ground.base.store.base import now
from skycount_ground.base.store.tables import Animal, FrameRow, Survey, Verdict, WindowRow
from skycount_ground.estimates.population.service import finalise
from skycount_ground.geometry.placement.service import StoredRegistrar
from skycount_ground.operations.opening import open_station
from skycount_ground.review.verdicts.service import Opinion, record_reviews
from skycount_ground.surveys.service import delete_survey
from tests.ground.estimates.site import geojson, rectangle
from tests.toy_models import red_head, write_detector, write_gate
from tests.toy_shore import toy_shore
from tests.toy_shots import rows, write_card


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    folder = tmp_path_factory.mktemp("made")
    flight, truth = toy_shore()
    write_stills(flight, folder / "card")
    models = {"screener": write_gate(folder / "gate.onnx"), "model": write_detector(folder / "toy.onnx")}
    return SimpleNamespace(card=folder / "card", flight=flight, truth=truth, models=models)


@pytest.fixture
def card(made, tmp_path):
    return shutil.copytree(made.card, tmp_path / "Sandbank")


@pytest.fixture
def settings(made, tmp_path):
    return made.models | {"data_dir": tmp_path / "the station", "runtime": "onnxruntime"}


@pytest.fixture
def count(settings):
    return lambda path, **options: skycount.count(path, **settings | options)


@pytest.fixture
def command(settings, monkeypatch, capsys):
    for name, value in settings.items():
        monkeypatch.setenv(f"SKYCOUNT_{name.upper()}", str(value))

    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main.run([str(word) for word in arguments])
        return stop.value.code, *capsys.readouterr()

    return run


def survey_names(settings):
    with open_station(Settings(data_dir=settings["data_dir"])) as station, station.read() as session:
        return sorted(session.scalars(select(Survey.name)))


def test_a_zero_and_an_unknown_species_lead_to_teaching(command, card, tmp_path):
    write_card(tmp_path / "Yaks", [0], ())
    out = " ".join(command("count", tmp_path / "Yaks")[1].split())
    assert "It looked for gull, seal, sheep, and counted none" in out
    assert "Teach page" in out
    assert "Teach page" in command("count", card, "--species", "yak")[2]


def test_a_model_that_the_station_holds_is_taken_by_name(count, card, tmp_path):
    toy = read_model(write_detector(tmp_path / "Plateau.onnx"))
    renamed = replace(toy.info, species=(replace(toy.info.species[0], name="yak"), *toy.info.species[1:]))
    count(card, model=write_model(described(toy.onnx, renamed, toy.path), toy.path).path)
    (tmp_path / "Plateau.onnx").unlink()

    with pytest.raises(SkycountError, match="--model Plateau knows it"):
        count(card, species="Yak")
    with pytest.raises(SkycountError, match=r"no such model file; the station's models are .*Plateau"):
        count(card, model="plain")
    assert count(card, model="plateau", species="yak").counts["yak"] > 0


def test_json_holds_each_animal_once_and_no_position(command, card, made):
    status, out, err = command("count", card, "--json")
    result = json.loads(out)
    assert (status, err) == (0, "")
    assert (result["counts"], result["frames"], result["provisional"]) == (made.truth, 6, True)
    assert result["sightings"] > 2 * sum(made.truth.values())
    assert 0 < result["link_bytes"] < result["source_bytes"] == sum(path.stat().st_size for path in card.glob("*.JPG"))
    assert "animals" not in result


def test_the_summary_is_labelled_provisional_and_says_how_to_open_the_console(command, card, made, settings):
    status, out, _ = command("count", card, "--species", " Seal")
    lines = [line.split() for line in out.splitlines()]
    assert status == 0
    assert "Sandbank: provisional count" in out and "gull" not in out
    assert ["seal", str(made.truth["seal"])] in [line[:2] for line in lines]
    assert f"skycount serve --data-dir '{settings['data_dir']}'" in out


def test_counting_again_doubles_nothing_and_keeps_reviews(count, card, made, settings, tmp_path):
    first = count(card)
    with open_station(Settings(data_dir=settings["data_dir"])) as station, station.write() as session:
        record_reviews(session, first.survey_id, "Åsa", [Opinion(Verdict.REJECT, animal_id=first.animals[0].id)])
    again = count(card.rename(tmp_path / "moved"))
    assert (again.survey_id, again.frames, again.animals) == (first.survey_id, 6, first.animals[1:])
    audited = count(tmp_path / "moved", audit_share=1)
    assert (audited.survey_id, audited.counts) == (first.survey_id, again.counts)
    assert audited.link_bytes > again.link_bytes
    assert survey_names(settings) == ["Sandbank"]


def test_another_flight_at_the_same_path_is_another_survey_unless_one_is_named(count, card, made, settings):
    count(card)
    count(card, survey="Season")
    flight, truth = toy_shore(seed=1, lat=53.1)
    write_stills(flight, card)
    assert count(card).counts == truth
    both = count(card, survey="Season")
    assert (both.frames, both.counts) == (12, {name: truth[name] + made.truth[name] for name in truth})
    assert survey_names(settings) == ["Sandbank", "Sandbank (2)", "Season"]


def test_a_card_of_two_sites_is_two_surveys(command, count, card, made, settings):
    flight, truth = toy_shore(seed=1, lat=41.0)
    write_stills(flight, card / "Spain")
    result = json.loads(command("count", card, "--json")[1])
    assert (result["survey_id"], result["counts"], result["frames"]) == (None, None, 12)
    assert [(one["frames"], one["counts"]) for one in result["surveys"]] == [(6, made.truth), (6, truth)]
    assert result["surveys"][0]["source_bytes"] == sum(path.stat().st_size for path in card.glob("*.JPG"))
    assert sum(one["link_bytes"] for one in result["surveys"]) == result["link_bytes"]
    assert [one.survey_id for one in count(card).surveys] == [one["survey_id"] for one in result["surveys"]]
    assert survey_names(settings) == ["Sandbank", "Sandbank, 2026-01-15"]


@pytest.fixture
def two_days(card, monkeypatch):
    monkeypatch.setattr("skycount.simulator.card.TAKE_OFF", TAKE_OFF + timedelta(days=1))
    write_stills(toy_shore(seed=1)[0], card / "next")
    return card


@pytest.mark.parametrize("day", [0, 1])
def test_a_card_is_counted_again_though_one_of_its_days_is_finalised(count, two_days, settings, day):
    before = count(two_days).surveys
    ids = [one.survey_id for one in before]
    with open_station(Settings(data_dir=settings["data_dir"])) as station:

        def windows():
            return [len(rows(station, WindowRow, WindowRow.survey_id == one)) for one in ids]

        with station.write() as session:
            finalise(session, ids[day])
        held, again = windows(), count(two_days, audit_share=1).surveys
        assert [(one.survey_id, one.counts) for one in again] == [(one.survey_id, one.counts) for one in before]
        assert windows()[day] == held[day] and windows()[1 - day] > held[1 - day]
        with station.write() as session:
            finalise(session, ids[1 - day])
    with pytest.raises(SkycountError, match="is finalised"):
        count(two_days)


@pytest.mark.parametrize("day", [0, 1])
def test_deleting_one_day_while_it_is_registered_leaves_the_other_to_be_counted(
    count, two_days, made, monkeypatch, day
):
    ties, met = StoredRegistrar.ties, []

    def deleting(registrar, wanted):
        if registrar._survey_id not in met:
            met.append(registrar._survey_id)
            if len(met) == day + 1:
                delete_survey(registrar._station, met[day])
        return ties(registrar, wanted)

    monkeypatch.setattr(StoredRegistrar, "ties", deleting)
    result = count(two_days)
    assert (result.survey_id, result.counts) == (met[1 - day], made.truth if day else toy_shore(seed=1)[1])


@pytest.mark.parametrize("finalised", [False, True])
def test_a_taught_model_leaves_the_cards_other_day_alone(count, card, made, settings, tmp_path, monkeypatch, finalised):
    monkeypatch.setattr("skycount.simulator.card.TAKE_OFF", TAKE_OFF + timedelta(days=1))
    write_stills(toy_shore(seed=1)[0], card / "next")
    first, second = (one.survey_id for one in count(card).surveys)
    toy, gate = read_model(made.models["model"]), read_model(made.models["screener"])
    weights = ScreenerWeights(gate.info, gate_digest(gate.onnx), [red_head()], keeps_gate=True).to_bytes()
    carry(toy.onnx, gate.onnx, weights)
    info = replace(toy.info, screener_id=weights_id(weights).hex())
    taught = write_model(described(toy.onnx, info, toy.path), tmp_path / "taught.onnx").path

    def held(survey_id):
        with open_station(Settings(data_dir=settings["data_dir"])) as station:
            frames, windows = (rows(station, table, table.survey_id == survey_id) for table in (FrameRow, WindowRow))
            [survey] = rows(station, Survey, Survey.id == survey_id)
        screened = {(one.screener_id, one.to_rescreen, one.basis_cm_per_px) for one in frames}
        return screened, survey.model_id, [one.id for one in windows]

    before = held(second)
    if finalised:
        with open_station(Settings(data_dir=settings["data_dir"])) as station, station.write() as session:
            session.execute(update(Survey).where(Survey.id == second).values(finalised_at=now()))
    assert count(card, survey=first, model=taught, screener=None).surveys[0].counts == made.truth
    assert {one[:2] for one in held(first)[0]} == {(info.screener_id, False)}
    assert held(second) == before


@pytest.mark.parametrize("elsewhere_first", [False, True])
def test_sorties_far_apart_in_one_area_are_one_survey(count, made, tmp_path, monkeypatch, elsewhere_first):
    plan, truths = made.flight.plan, []
    for number, north_deg in enumerate([-1, 0, 0.1] if elsewhere_first else [0, 0.1]):
        monkeypatch.setattr("skycount.simulator.card.TAKE_OFF", TAKE_OFF + timedelta(hours=number))
        flight, truth = toy_shore(number, lat=plan.lat + north_deg)
        write_stills(flight, tmp_path / "card" / str(number))
        truths.append(sum(truth.values()))
    area = tmp_path / "coast.geojson"
    area.write_bytes(geojson(rectangle(-500, -500, 500, 12_000, plane=LocalPlane(plan.lat, plan.lon))))
    assert [one.total for one in count(tmp_path / "card", area=area).surveys] == [*truths[:-2], sum(truths[-2:])]


@pytest.mark.parametrize(
    ("wrong", "video"),
    [({"height_m": 25}, False), ({"height_m": 25}, True), ({"focal_px": 3000, "pitch_deg": -70}, False)],
)
def test_counting_again_corrects_the_pose(count, card, made, settings, tmp_path, wrong, video):
    if video:
        write_video(made.flight, card := tmp_path / "flight.mp4")
    right = count(card)
    first = count(card, survey="Season", source_options=SourceOptions(override_tags=True, **wrong))
    again = count(card, survey="Season")
    assert again.counts == right.counts
    with open_station(Settings(data_dir=settings["data_dir"])) as station:
        frames, wanted = (rows(station, FrameRow, FrameRow.survey_id == one.survey_id) for one in (first, right))
        windows, expected = (rows(station, WindowRow, WindowRow.survey_id == one.survey_id) for one in (first, right))
        animals = rows(station, Animal, Animal.survey_id == first.survey_id)
    assert {frame.screened_cm_per_px for frame in frames} == {frame.screened_cm_per_px for frame in wanted}
    assert {frame.record for frame in frames} >= {frame.record for frame in wanted}
    assert video or sorted(one.xyxy_px for one in windows) == sorted(one.xyxy_px for one in expected)
    assert [one.length_m for one in animals] == pytest.approx([0.96] * right.total, rel=0.2)


def test_a_review_outlives_a_correction_of_the_scale(count, card, made, settings):
    first = count(card, survey="Season", source_options=SourceOptions(override_tags=True, height_m=25))
    with open_station(Settings(data_dir=settings["data_dir"])) as station, station.write() as session:
        record_reviews(session, first.survey_id, "Åsa", [Opinion(Verdict.REJECT, animal_id=first.animals[0].id)])
    assert count(card, survey="Season").total == sum(made.truth.values()) - 1


@pytest.mark.parametrize(("name", "kept_share"), [("SIM_0001.JPG", 0), ("flight.mp4", 0), ("flight.avi", 0.6)])
def test_a_repaired_file_leaves_no_gap(count, card, made, name, kept_share):
    path = card / name
    if not path.exists():
        write_video(made.flight, path)
    source, whole = card if name.endswith("JPG") else path, path.read_bytes()
    path.write_bytes(whole[: int(kept_share * len(whole))])
    with suppress(SkycountError):
        assert count(source, survey="Season").gaps
    path.write_bytes(whole)
    result = count(source, survey="Season")
    assert (result.gaps, result.counts) == ([], made.truth)


def test_a_slow_link_carries_only_its_bytes_and_gains_nothing_from_an_earlier_run(count, card, made):
    count(card)
    slow = count(card, link_kbps=10)
    assert slow.link_bytes <= 10_000 / 8 * made.flight.waypoint_times_s[-1]
    assert slow.frames == 6 and slow.windows_unsent > 0 and slow.total < sum(made.truth.values())
    assert any("not sent" in caveat for caveat in slow.caveats)


def test_bad_files_are_named_as_gaps_and_the_rest_is_counted(command, card, made):
    still = (card / "SIM_0002.JPG").read_bytes()
    (card / "SIM_0002.JPG").write_bytes(still[: len(still) // 2])
    (card / "empty.jpg").touch()
    Image.new("1", (15_000, 15_000)).save(card / "huge.png")
    status, out, err = command("count", card, "--json")
    result = json.loads(out)
    reasons = {gap["name"]: gap["reason"] for gap in result["gaps"]}
    assert (status, result["counts"], result["frames"]) == (0, made.truth, 8)
    assert sorted(reasons) == ["SIM_0002.JPG", "empty.jpg", "huge.png"]
    assert "200 megapixels" in reasons["huge.png"]
    assert all(f"{name} was not searched" in err for name in reasons)


def test_stills_without_tags_are_linked_by_their_pixels_and_said_to_be_unplaced(count, card, made):
    for path in card.glob("*.JPG"):
        Image.frombytes("RGB", (640, 480), Image.open(path).tobytes()).save(path, quality=92)
    result = count(card)
    assert result.counts == made.truth
    assert result.unplaced == sorted(path.name for path in card.glob("*.JPG"))
    assert any(line.startswith("SIM_0001.JPG and 5 more: no usable height") for line in result.warnings)
    assert {animal.lat for animal in result.animals} == {None}


def test_a_still_that_shows_the_horizon_is_searched_but_not_placed(count, card):
    still = card / "SIM_0001.JPG"
    still.write_bytes(still.read_bytes().replace(b'PitchDegree="-90.00"', b'PitchDegree="-10.00"'))
    result = count(still)
    assert result.unplaced == ["SIM_0001.JPG"] and result.total > 0
    assert any(line.startswith("SIM_0001.JPG: no usable height") for line in result.warnings)
    assert {animal.lat for animal in result.animals} == {None}


def test_a_video_gives_the_count_of_the_stills(count, made, tmp_path):
    write_video(made.flight, tmp_path / "flight.mp4")
    result = count(tmp_path / "flight.mp4")
    assert (result.counts, result.unplaced) == (made.truth, [])


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["missing"], "missing: no such file or folder"),
        (["Sandbank/truth.json"], "not a still or a video"),
        (["cut.jpg"], "nothing could be searched (cut.jpg: "),
        (["/dev/video0"], "use `skycount fly`"),
        (["Sandbank", "--species", "walrus"], "'walrus' is not a species of the model 'toy', which knows seal, gull"),
        (["Sandbank", "--link-kbps", "inf"], "rate must be a number"),
        (["Sandbank", "--audit-share", "2"], "between 0 and 1"),
        (["Sandbank", "--model", "cut.jpg"], "cut.jpg: not a"),
    ],
)
def test_bad_input_fails_in_one_line_and_leaves_no_survey(command, card, settings, monkeypatch, arguments, cause):
    monkeypatch.chdir(card.parent)
    (card.parent / "cut.jpg").write_bytes((card / "SIM_0001.JPG").read_bytes()[:5000])
    status, out, err = command("count", *arguments)
    assert (status, out, err.count("\n")) == (1, "", 1)
    assert cause in err
    assert survey_names(settings) == []


@pytest.mark.usefixtures("command")
@pytest.mark.linux
def test_ctrl_c_stops_cleanly_and_the_next_run_completes_the_survey(count, card, made, settings):
    script = (
        "import os, signal, skycount.main, skycount_ground.detection.verification.batches as task\n"
        "commit = task._commit\n"
        "def interrupted(*arguments):\n"
        "    task._commit = commit\n"
        "    os.kill(os.getpid(), signal.SIGINT)\n"
        "    commit(*arguments)\n"
        "task._commit = interrupted\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "skycount.main.run()"
    )
    stopped = subprocess.run([sys.executable, "-c", script, "count", card], capture_output=True, text=True)
    assert (stopped.returncode, stopped.stdout, stopped.stderr) == (
        130,
        "",
        "skycount: stopped; the same command completes the survey\n",
    )
    assert not list(settings["data_dir"].glob("outbox*"))
    assert count(card).counts == made.truth
    assert survey_names(settings) == ["Sandbank"]


def test_a_count_joins_its_site_and_the_past_totals_there(made, card, command, tmp_path):
    (old := tmp_path / "old.csv").write_text("site,year,count\nThe Bank,2001,4\nThe Bank,2002,5\n")
    said = "import", old, "--species", next(iter(made.truth)), "--method", "boat"
    assert "Nothing was imported" in command(*said)[1]
    imported = json.loads(command(*said, "--yes", "--json")[1])["import_id"]
    assert json.loads(command("count", card, "--json")[1])["site"] == "Site 1"
    assert json.loads(command("count", card, "--site", "the bank", "--json")[1])["site"] == "The Bank"
    options = "--species", next(iter(made.truth)), "--out", tmp_path / "all.html", "--json"
    programme = json.loads(command("programme", *options)[1])
    assert programme["trend"]["sites"][0]["methods"] == ["boat", "boat", "drone"] and len(programme["sites"]) == 1
    assert "The Bank" in (tmp_path / "all.html").read_text() and "The Bank" in command("programme")[1]
    assert command("export", "--all", "--out", tmp_path)[0] == 0 and (tmp_path / "programme.csv.zip").exists()
    assert imported in command("import")[1] and command("import", "--undo", imported)[0] == 0
