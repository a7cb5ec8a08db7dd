"""The processes that have a station's folder open. Each holds a file lock, which the system frees when it dies."""

import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

from skycount_ground.base.store.ids import random_id


class Owner:
    """This process, as the holder of leases and of scratch files."""

    def __init__(self, folder: Path) -> None:
        self.id = random_id()
        self._folder = folder
        self._lock = FileLock(folder / f"{self.id}.lock", thread_local=False)
        self._lock.acquire()

    def new_claim(self) -> str:
        return self.id + random_id()

    def scratch(self) -> Path:
        """A folder that goes when this process does, even if it is killed."""
        (self._folder / self.id).mkdir(mode=0o700, exist_ok=True)
        return self._folder / self.id

    def dead_others(self) -> Iterator[str]:
        """The id of each owner that died. Its files go once the caller has dealt with it."""
        for path in self._folder.glob("*.lock"):
            if path.stem != self.id:
                with suppress(Timeout), FileLock(path, timeout=0) as lock:
                    yield path.stem
                    self._remove(path.stem, lock)

    def close(self) -> None:
        self._remove(self.id, self._lock)

    def _remove(self, owner_id: str, lock: BaseFileLock) -> None:
        shutil.rmtree(self._folder / owner_id, ignore_errors=True)
        lock.release()
        with suppress(OSError):  # Windows refuses while another process is trying the lock
            Path(lock.lock_file).unlink()
