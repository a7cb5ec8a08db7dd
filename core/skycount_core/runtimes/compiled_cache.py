"""Compiled networks kept on disk, since compiling one takes several times as long as loading it."""

import hashlib
import os
from collections.abc import Callable
from contextlib import suppress
from itertools import accumulate
from pathlib import Path
from uuid import uuid4

from skycount_core.runtimes.session import cache_dir

MAX_BYTES = 300 << 20  # beyond this, the files that were used longest ago go
DIGEST_BYTES = hashlib.sha256().digest_size
_NO_FOLDER = OSError, RuntimeError  # the latter where the user has no home


def cached(runtime: str, key: str, make: Callable[[], bytes]) -> bytes:
    """A file that is damaged is made again, and a folder that cannot be written costs only time."""
    name = hashlib.sha256(key.encode()).hexdigest()
    with suppress(*_NO_FOLDER), (cache_dir(runtime) / name).open("rb") as file:
        digest, content = file.read(DIGEST_BYTES), file.read()
        if hashlib.sha256(content).digest() == digest:
            os.utime(file.name)
            return content
    content = make()
    with suppress(*_NO_FOLDER):
        _keep(cache_dir(runtime) / name, hashlib.sha256(content).digest() + content)
    return content


def _keep(path: Path, content: bytes) -> None:
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    partial = path.with_name(uuid4().hex)
    partial.write_bytes(content)
    partial.replace(path)
    files = sorted(path.parent.iterdir(), key=os.path.getmtime, reverse=True)
    for file, total_bytes in zip(files, accumulate(map(os.path.getsize, files)), strict=True):
        if total_bytes > MAX_BYTES:
            file.unlink()
