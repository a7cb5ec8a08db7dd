"""What a station keeps in memory between requests. Each entry names the stored revisions that it was made from."""

import threading
from collections import OrderedDict, defaultdict
from collections.abc import Callable, Hashable
from typing import Any, TypeVar
from weakref import WeakValueDictionary

from sqlalchemy.orm import Session

Made = TypeVar("Made")


class Cache:
    """The least recently used entries of each kind are dropped first. Any thread may use it."""

    def __init__(self) -> None:
        self._kinds: dict[str, OrderedDict[Hashable, tuple[object, Any]]] = defaultdict(OrderedDict)
        self._making: WeakValueDictionary[Hashable, threading.RLock] = WeakValueDictionary()
        self._lock = threading.Lock()

    def get(self, kind: str, key: Hashable, version: object, make: Callable[[], Made], keep: int = 2) -> Made:
        """What `make` gave last time, if that was for an equal `version`.

        A page sends several requests at once, so a thread waits for an entry that another is making.
        """
        with self._lock:
            entries, making = self._kinds[kind], self._making.setdefault((kind, key), threading.RLock())
        with making:
            entry = entries.get(key)
            if entry is None or entry[0] != version:
                entry = version, make()
            with self._lock:
                entries[key] = entry
                entries.move_to_end(key)
                while len(entries) > keep:
                    entries.popitem(last=False)
        return entry[1]


def cache_of(session: Session) -> Cache:
    """That of the station which opened the session."""
    return session.info["cache"]
