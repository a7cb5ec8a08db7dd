import os

import pytest

from skycount_core.runtimes import compiled_cache
from skycount_core.runtimes.compiled_cache import cached


@pytest.fixture(autouse=True)
def folder(monkeypatch, tmp_path):
    monkeypatch.setenv("SKYCOUNT_CACHE_DIR", str(tmp_path))
    return tmp_path / "runtime"


def test_each_key_is_made_once():
    assert cached("runtime", "one", lambda: b"first") == b"first"
    assert cached("runtime", "one", lambda: b"second") == b"first"
    assert cached("runtime", "two", lambda: b"third") == b"third"


@pytest.mark.parametrize("damage", [lambda held: held[:-1], lambda held: held[:-1] + b"!", lambda held: b""])
def test_a_damaged_file_is_made_again(folder, damage):
    cached("runtime", "one", lambda: b"first")
    [file] = folder.iterdir()
    file.write_bytes(damage(file.read_bytes()))

    assert cached("runtime", "one", lambda: b"second") == b"second"
    assert cached("runtime", "one", lambda: b"third") == b"second"


def test_a_folder_that_cannot_be_made_costs_only_time(folder):
    folder.write_text("a file is in the way")

    assert [cached("runtime", "one", lambda made=made: made) for made in (b"a", b"b")] == [b"a", b"b"]


def test_the_file_used_longest_ago_makes_room(folder, monkeypatch):
    monkeypatch.setattr(compiled_cache, "MAX_BYTES", 2500)
    for key in ("old", "used"):
        cached("runtime", key, lambda: bytes(1000))
    for file in folder.iterdir():
        os.utime(file, (0, 0))
    cached("runtime", "used", bytes)
    cached("runtime", "new", lambda: bytes(1000))

    assert [len(cached("runtime", key, bytes)) for key in ("used", "new", "old")] == [1000, 1000, 0]
