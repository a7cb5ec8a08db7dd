import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from skycount_ground.base.cache import Cache

WAIT_S = 30


def test_an_entry_is_made_again_for_another_version_and_once_it_was_dropped():
    cache = Cache()
    first = cache.get("kind", "a", 1, object, keep=1)
    assert cache.get("kind", "a", 1, object, keep=1) is first
    assert (second := cache.get("kind", "a", 2, object, keep=1)) is not first
    cache.get("kind", "b", 2, object, keep=1)
    assert cache.get("kind", "a", 2, object, keep=1) is not second


def test_threads_share_the_making_of_an_entry_and_do_not_wait_for_other_entries():
    cache, begun, may_end = Cache(), threading.Event(), threading.Event()

    def make_slowly():
        begun.set()
        assert may_end.wait(WAIT_S)
        return "first"

    with ThreadPoolExecutor(3) as pool:
        first = pool.submit(cache.get, "kind", "a", 1, make_slowly)
        assert begun.wait(WAIT_S)
        second = pool.submit(cache.get, "kind", "a", 1, lambda: "second")
        assert pool.submit(cache.get, "kind", "b", 1, lambda: "other").result(WAIT_S) == "other"
        may_end.set()
        assert (first.result(WAIT_S), second.result(WAIT_S)) == ("first", "first")


def test_a_failure_is_not_kept():
    cache = Cache()
    with pytest.raises(ZeroDivisionError):
        cache.get("kind", "a", 1, lambda: 1 / 0)
    assert cache.get("kind", "a", 1, lambda: 2) == 2
