import json
import shutil
import tarfile
from itertools import count

import pytest
from typer.testing import CliRunner

from skycount.main import build_app
from skycount_ground.base.accounts.service import issue_token
from skycount_ground.base.accounts.tables import Role
from skycount_ground.base.settings import Settings
from skycount_ground.base.store.ids import derived_id
from skycount_ground.base.store.pictures import picture_key
from skycount_ground.base.store.tables import Device, Review, Verdict, WindowRow
from skycount_ground.operations.backup.archive import END, MANIFEST, BackupError, add_member
from skycount_ground.operations.backup.backup import back_up, is_station_wide
from skycount_ground.operations.backup.restore import SHARED, restore
from skycount_ground.operations.opening import open_station
from skycount_ground.operations.schema import migrating as schema
from skycount_ground.operations.schema.migrating import known_versions
from skycount_ground.operations.schema.tables import all_tables
from skycount_ground.surveys.service import delete_survey
from tests.ground.making import Maker, grey


def contents(station):
    with station.read() as session:
        rows = {
            table.name: session.execute(table.select().order_by(*table.primary_key)).all()
            for table in all_tables().sorted_tables
        }
    return rows | {"pictures": {key: station.pictures.get(key) for key in sorted(station.pictures.keys())}}


def fill(station, name="Sandbank"):
    make = Maker(station)
    survey = make.survey(name)
    device = make.add(Device(id=survey.id, name="Tern", token_hash=survey.id, survey_id=survey.id))
    frame = make.frame(make.flight(survey, device_id=device.id), overview_bgr=grey(64, 48))
    make.window(frame)
    seen = {"survey_id": survey.id, "sighting_id": make.animal(frame).id}
    make.add(Review(id=derived_id(survey.id, 1), verdict=Verdict.CONFIRM, operator="Åsa", **seen))
    with station.write() as session:
        issue_token(session, name, Role.ADMIN)
    return survey


@pytest.fixture
def laptop(tmp_path):
    with open_station(Settings(data_dir=tmp_path / "laptop")) as laptop:
        yield laptop


@pytest.fixture
def path(tmp_path):
    return tmp_path / "station.backup"


@pytest.mark.linux
def test_a_backup_restores_to_the_same_rows_and_pictures_there_and_back(laptop, station, path, tmp_path):
    fill(laptop)
    back_up(laptop, path)
    assert restore(station, path).accounts
    assert contents(station) == contents(laptop)

    back_up(station, tmp_path / "back")
    with open_station(Settings(data_dir=tmp_path / "another")) as another:
        restore(another, tmp_path / "back")
        assert contents(another) == contents(laptop)
    assert path.stat().st_mode & 0o077 == 0


LATER_MIGRATION = """
import sqlalchemy as sa
from alembic import op

from skycount_ground.base.store.base import TEXT

revision, down_revision = "9998", "{}"


def upgrade():
    op.execute("UPDATE surveys SET name = upper(name)")
    with op.batch_alter_table("surveys") as surveys:
        surveys.alter_column("name", existing_type=TEXT, nullable=False)
    op.add_column("reviews", sa.Column("mood", TEXT))
"""


def test_a_later_release_migrates_a_backup_as_it_does_a_station(laptop, station, path, tmp_path, monkeypatch):
    fill(laptop)
    back_up(laptop, path)
    before = contents(laptop)
    later = shutil.copytree(schema.MIGRATIONS_DIR, tmp_path / "migrations")
    (later / "versions" / "9998_later.py").write_text(LATER_MIGRATION.format(known_versions()[-1]))
    monkeypatch.setattr(schema, "MIGRATIONS_DIR", later)

    restore(station, path)
    schema.migrate(laptop.database)

    after = contents(station)
    assert after == contents(laptop)
    assert [survey.name for survey in after["surveys"]] == ["SANDBANK"]
    assert after | {"surveys": None} == before | {"surveys": None}
    assert not list(station.settings.data_dir.glob("restore-*"))


@pytest.mark.parametrize("table", all_tables().sorted_tables, ids=str)
def test_every_table_can_move_between_stations(table):
    assert table.autoincrement_column is None
    if not is_station_wide(table):
        assert (
            any(key.ondelete == "CASCADE" and not key.parent.nullable for key in table.foreign_keys)
            or table.name == "surveys"
        )
        left_behind = [key for key in table.foreign_keys if is_station_wide(key.column.table)]
        assert all(key.parent.nullable or key.column.table in SHARED for key in left_behind)


def test_a_station_in_use_gains_the_surveys_and_keeps_its_own_accounts(laptop, station, path):
    fill(station, "Park")
    before = contents(station)
    survey = fill(laptop)
    back_up(laptop, path)
    assert restore(station, path).surveys == {survey.id: "Sandbank"}
    after = contents(station)
    assert (after["tokens"], after["devices"]) == (before["tokens"], before["devices"])
    assert sorted(row.name for row in after["surveys"]) == ["Park", "Sandbank"]
    assert len(after["reviews"]) == 2

    again = restore(station, path)
    assert (again.surveys, again.already_there) == ({}, {survey.id: "Sandbank"})
    assert contents(station) == after


def test_what_arrives_during_a_backup_is_left_out_whole(station, laptop, path):
    survey = fill(station)
    before = contents(station)
    make = Maker(station)
    make.serial = count(100)
    back_up(station, path, lambda _: make.animal(make.frame(make.flight(survey))))
    restore(laptop, path)
    assert contents(laptop) == before != contents(station)


def test_a_survey_deleted_meanwhile_fails_the_backup_and_leaves_no_file(laptop, path):
    doomed = [fill(laptop).id]
    with pytest.raises(BackupError, match="deleted during the backup"):
        back_up(laptop, path, lambda _: doomed and delete_survey(laptop, doomed.pop()))
    assert not list(path.parent.glob("station.backup*"))


def test_a_backup_never_replaces_a_file(laptop, path):
    path.write_text("notes")
    with pytest.raises(BackupError, match="already exists"):
        back_up(laptop, path)
    assert path.read_text() == "notes"


def flip_byte_after(marker):
    def damage(content):
        at = content.index(marker) + 30
        return content[:at] + bytes([content[at] ^ 0xFF]) + content[at + 1 :]

    return damage


@pytest.mark.parametrize("database_url", [None])
@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda content: b"", "not a whole Skycount backup"),
        (lambda content: b"species,count\n" * 100, "not a whole Skycount backup"),
        (lambda content: content[:3000], "cut short"),
        (lambda content: content[: content.index(b"pictures/")], "cut short"),
        (lambda content: content[: content.index(b"JFIF") + 20], "damaged"),
        (flip_byte_after(b"rows/reviews"), "damaged"),
        (flip_byte_after(b"\x1f\x8b\x08"), "fail their checksum"),
        (lambda content: content.replace(b'"schema": "0', b'"schema": "9'), "newer Skycount"),
    ],
)
def test_a_damaged_backup_is_named_and_adds_no_row(laptop, station, path, damage, cause):
    fill(laptop)
    back_up(laptop, path)
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(BackupError, match=cause):
        restore(station, path)
    assert not any(rows for name, rows in contents(station).items() if name != "pictures")


def damage_a_window(station, survey):
    [window] = Maker(station).rows(WindowRow, WindowRow.survey_id == survey.id)
    pack = station.settings.data_dir / "pictures" / survey.id / "pictures.db"
    pack.write_bytes(flip_byte_after(station.pictures.get(window.picture)[140:200])(pack.read_bytes()))
    return window.picture


def test_a_damaged_stored_picture_is_named_and_the_rest_is_saved(laptop, path, tmp_path):
    survey = fill(laptop)
    back_up(laptop, earlier := tmp_path / "earlier.backup")
    whole, key = contents(laptop), damage_a_window(laptop, survey)

    result = CliRunner().invoke(build_app("backup"), ["backup", str(path), "--data-dir", str(laptop.settings.data_dir)])
    assert "1 damaged item could not be copied" in str(result.exception)
    with open_station(Settings(data_dir=tmp_path / "another")) as another:
        assert restore(another, path).damage == ["Sandbank: a window of 0001.jpg is damaged or missing"]
        assert contents(another) == whole | {"pictures": {k: v for k, v in whole["pictures"].items() if k != key}}

    assert restore(laptop, earlier).damage == []
    assert contents(laptop) == whole


def test_a_ruined_pack_of_pictures_costs_only_its_own(laptop, path):
    ruined, _ = fill(laptop), fill(laptop, "Reef")
    (laptop.settings.data_dir / "pictures" / ruined.id / "pictures.db").write_bytes(b"ruined" * 1000)
    copied = back_up(laptop, path)
    assert (copied.pictures, [line.split(":")[0] for line in copied.damage]) == (2, ["Sandbank"] * 2)


@pytest.mark.parametrize("database_url", [None])
@pytest.mark.parametrize("in_header", [False, True])
def test_a_flipped_bit_in_a_backups_picture_costs_only_that_picture(laptop, station, path, in_header):
    fill(laptop)
    back_up(laptop, path)
    content = bytearray(path.read_bytes())
    content[content.rindex(b"pictures/" if in_header else b"JFIF") + 30] ^= 1
    path.write_bytes(content)
    copied = restore(station, path)
    assert (copied.pictures, len(copied.damage)) == (1, 1) and "0001.jpg is damaged" in copied.damage[0]
    assert contents(station)["reviews"] == contents(laptop)["reviews"]


@pytest.mark.parametrize("database_url", [None])
def test_damaged_records_cost_only_their_survey(laptop, station, path):
    lost, kept = fill(laptop), fill(laptop, "Reef")
    back_up(laptop, path)
    content = bytearray(path.read_bytes())
    content[content.index(f"rows/reviews/{lost.id}".encode()) + 540] ^= 1
    path.write_bytes(content)
    copied = restore(station, path)
    assert copied.surveys == {kept.id: "Reef"}
    assert copied.damage == ["Sandbank: its records are damaged, so this survey was left out"]
    assert [review.survey_id for review in Maker(station).rows(Review)] == [kept.id]


def test_a_picture_cannot_be_restored_outside_the_store(laptop, path):
    with tarfile.open(path, "w") as archive:
        add_member(archive, MANIFEST, json.dumps({"schema": known_versions()[-1], "surveys": {}}).encode())
        add_member(archive, f"pictures/{picture_key('..', b'stray')}", b"stray")
        add_member(archive, END, b"")
    with pytest.raises(BackupError, match="damaged"):
        restore(laptop, path)


def test_the_commands_copy_a_station_and_refuse_a_folder_that_holds_none(laptop, path, tmp_path):
    def run(command, data_dir):
        return CliRunner().invoke(build_app("backup"), [command, str(path), "--data-dir", str(data_dir), "--json"])

    survey = fill(laptop)
    assert "holds no station" in str(run("backup", tmp_path / "typo").exception)
    assert not (tmp_path / "typo").exists()
    saved = json.loads(run("backup", laptop.settings.data_dir).stdout)
    assert saved["surveys"] == {survey.id: "Sandbank"}
    assert json.loads(run("restore", tmp_path / "another").stdout) == saved
