import sqlite3
from contextlib import closing

import pytest

from skycount_edge.outbox import Lane, Outbox, OutboxError
from skycount_edge.outbox.database import FORMAT_VERSION, Database, DiskError
from skycount_edge.outbox.store import DISK_RESERVE_BYTES
from tests.edge.outbox.filling import bundle, waiting


def begin(outbox):
    return outbox.open_flight("ab" * 16, "camera", "Morning", "Reef")


def test_only_what_was_delivered_is_gone_after_a_restart(tmp_path):
    with closing(Outbox(tmp_path, "station")) as outbox:
        flight = begin(outbox)
        outbox.add(flight, bundle(1, (Lane.CONFIDENT, 0.9, 500), (Lane.OVERVIEW, 0, 500)))
        [record] = outbox.queue.first(flight.number, Lane)
        waiting(outbox, flight)
        outbox.queue.delivered([record.id])
    with closing(Outbox(tmp_path, "station")) as outbox:
        [flight] = outbox.flights
        assert waiting(outbox, flight) == [(Lane.CONFIDENT, 0.9), (Lane.OVERVIEW, 0)]
        assert outbox.queue.size() == (2, 1000)


def test_another_stations_flights_are_left_alone(tmp_path):
    with closing(Outbox(tmp_path, "north")) as outbox:
        outbox.add(begin(outbox), bundle(1))
        assert outbox.find_frame(f"{1:032x}", "Reef") and not outbox.find_frame(f"{1:032x}", "Another survey")
    with closing(Outbox(tmp_path, "south")) as outbox:
        assert (outbox.flights, outbox.flights_for_other_stations()) == ([], 1)
        assert not outbox.find_frame(f"{1:032x}", "Reef")


def test_two_agents_cannot_share_an_outbox(tmp_path):
    with closing(Outbox(tmp_path, "station")), pytest.raises(OutboxError, match="another agent is using it"):
        Outbox(tmp_path, "station")


def format_version(folder, new=None):
    with closing(sqlite3.connect(folder / "outbox.sqlite")) as file:
        return file.execute("PRAGMA user_version" + ("" if new is None else f" = {new}")).fetchone()


def test_an_outbox_without_a_format_version_opens_whole_and_gains_one(tmp_path):
    with closing(Outbox(tmp_path, "station")) as outbox:
        outbox.add(begin(outbox), bundle(1, (Lane.CONFIDENT, 0.9, 500)))
    with closing(sqlite3.connect(tmp_path / "outbox.sqlite")) as database:
        database.executescript("DROP INDEX items_of_frame; ALTER TABLE items DROP COLUMN frame")
    format_version(tmp_path, 0)
    with closing(Outbox(tmp_path, "station")) as outbox:
        assert waiting(outbox, outbox.flights[0]) == [(Lane.RECORD, 0), (Lane.CONFIDENT, 0.9)]
    assert format_version(tmp_path) == (FORMAT_VERSION,)


def test_a_newer_outbox_is_refused_and_left_as_it_is(tmp_path):
    Outbox(tmp_path, "station").close()
    format_version(tmp_path, FORMAT_VERSION + 1)
    before = (tmp_path / "outbox.sqlite").read_bytes()
    with pytest.raises(OutboxError, match="a newer Skycount wrote it"):
        Outbox(tmp_path, "station")
    assert (tmp_path / "outbox.sqlite").read_bytes() == before


def test_a_damaged_outbox_is_named_and_kept(tmp_path):
    (tmp_path / "outbox.sqlite").write_bytes(b"not a database" * 100)
    with pytest.raises(OutboxError, match="not a database"):
        Outbox(tmp_path, "station")
    assert (tmp_path / "outbox.sqlite").stat().st_size == 1400


def test_whole_frames_are_shed_first_then_the_weakest_candidates_and_never_backlog(tmp_path):
    with closing(Outbox(tmp_path, "station", max_bytes=10_000)) as outbox:
        flight = begin(outbox)
        first = bundle(1, (Lane.REMAINING, 0.2, 1000), (Lane.REMAINING, 0.1, 1000), kept_bytes=4000)
        second = bundle(2, (Lane.AUDIT, 0, 1000), kept_bytes=4000)
        outbox.add(flight, first)
        outbox.add(flight, second)
        assert [outbox.kept.read(flight.number, p.record) is not None for p in (first, second)] == [False, True]
        outbox.add(flight, bundle(3, (Lane.CONFIDENT, 0.9, 7000)))
        with pytest.raises(DiskError):
            outbox.add(flight, bundle(4, (Lane.CONFIDENT, 0.9, 2000)))
        assert waiting(outbox, flight)[3:] == [(Lane.AUDIT, 0), (Lane.CONFIDENT, 0.9), (Lane.REMAINING, 0.2)]
        assert outbox.losses == {"whole frames": 3, "candidates": 1}
        assert list((tmp_path / "frames").rglob("*.jpg")) == []


def test_the_last_of_the_disk_is_left_free(tmp_path, monkeypatch):
    with closing(Outbox(tmp_path, "station")) as outbox:
        flight = begin(outbox)
        monkeypatch.setattr(Database, "disk_free_bytes", lambda self: DISK_RESERVE_BYTES + 1000)
        outbox.add(flight, bundle(1, kept_bytes=2000))
        assert outbox.losses == {"whole frames": 1}
        with pytest.raises(DiskError):
            outbox.add(flight, bundle(2, (Lane.OVERVIEW, 0, 2000)))


def test_a_write_that_fails_changes_nothing_and_frees_the_ballast(tmp_path):
    with closing(Outbox(tmp_path, "station")) as outbox:
        flight = begin(outbox)
        assert (tmp_path / "ballast").exists()
        outbox._database.rows("PRAGMA max_page_count = 40")
        with pytest.raises(DiskError, match="full"):
            outbox.add(flight, bundle(1, (Lane.OVERVIEW, 0, 1_000_000)))
        assert (outbox.queue.size(), outbox.kept.total_bytes) == ((0, 0), 0)
        assert not outbox.find_frame(f"{1:032x}", "Reef") and not (tmp_path / "ballast").exists()


def test_closing_the_last_flight_gives_the_disk_back(tmp_path):
    with closing(Outbox(tmp_path, "station", durable=False)) as outbox:
        flight = begin(outbox)
        outbox.add(flight, bundle(1, (Lane.REMAINING, 0.1, 5_000_000), kept_bytes=1_000_000))
        outbox.close_flight(flight)
    assert sum(path.stat().st_size for path in tmp_path.rglob("*")) < 200_000


@pytest.mark.linux
def test_other_users_cannot_read_it_in_a_folder_that_is_open_to_them(tmp_path):
    tmp_path.chmod(0o755)
    with closing(Outbox(tmp_path, "station")) as outbox:
        outbox.add(begin(outbox), bundle(1))
        private = [*tmp_path.glob("outbox.sqlite*"), *tmp_path.glob("frames/*")]
        assert [path.stat().st_mode & 0o077 for path in private] == [0, 0, 0]
