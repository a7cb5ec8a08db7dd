"""Pictures, stored by content in a folder or a bucket. A key is "GROUP/DIGEST", and a group is a survey's id."""

import errno
import hashlib
import os
import secrets
import shutil
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from skycount_core.errors import SkycountError
from skycount_core.overlap import overlapped
from skycount_ground.base.errors import DiskFullError

SYNC_THREADS = READ_THREADS = 8


def picture_key(group: str, content: bytes) -> str:
    return f"{group}/{hashlib.sha256(content).hexdigest()[:32]}"


class Pictures(ABC):
    def put(self, group: str, content: bytes) -> str:
        return self.put_many(group, [content])[0]

    def put_many(self, group: str, contents: Sequence[bytes]) -> list[str]:
        """The keys, once the pictures would survive a power cut."""
        keys = [picture_key(group, content) for content in contents]
        if keys:
            self._write(dict(zip(keys, contents, strict=True)))
        return keys

    @abstractmethod
    def _write(self, contents: dict[str, bytes]) -> None: ...

    @abstractmethod
    def get(self, key: str) -> bytes:
        """Raises FileNotFoundError."""

    def get_each(self, keys: Sequence[str]) -> Iterator[bytes | None]:
        """In order, with None for one that is missing or cannot be read."""
        return overlapped(self._get_if_readable, keys, READ_THREADS)

    def _get_if_readable(self, key: str) -> bytes | None:
        with suppress(OSError):
            return self.get(key)
        return None

    @abstractmethod
    def keys(self) -> list[str]: ...

    @abstractmethod
    def delete(self, key: str) -> None: ...

    @abstractmethod
    def delete_group(self, group: str) -> None: ...


class FolderPictures(Pictures):
    def __init__(self, root: Path) -> None:
        self.root = root
        self._threads = ThreadPoolExecutor(SYNC_THREADS, "pictures")

    def _path(self, key: str) -> Path:
        group, digest = key.split("/")
        return self.root / group / digest[0] / digest

    def _write(self, contents: dict[str, bytes]) -> None:
        self.root.mkdir(mode=0o700, parents=True, exist_ok=True)
        # Side by side, so that the file system commits them together.
        paths = [self._path(key) for key in contents]
        try:
            list(self._threads.map(_write_whole, paths, contents.values()))
        except OSError as error:
            if error.errno in (errno.ENOSPC, errno.EDQUOT):
                raise DiskFullError(self.root) from None
            raise OSError(error.errno, error.strerror, error.filename or str(self.root)) from None
        if os.name == "posix":
            list(self._threads.map(_sync_folder, {path.parent for path in paths}))

    def get(self, key: str) -> bytes:
        return self._path(key).read_bytes()

    def keys(self) -> list[str]:
        return [f"{path.parts[-3]}/{path.name}" for path in self.root.glob("*/?/*") if not path.suffix]

    def delete(self, key: str) -> None:
        self._path(key).unlink(missing_ok=True)

    def delete_group(self, group: str) -> None:
        if (self.root / group).exists():
            shutil.rmtree(self.root / group)


def _write_whole(path: Path, content: bytes) -> None:
    if path.exists() and path.read_bytes() == content:
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_suffix(f".{secrets.token_hex(4)}")
    try:
        with partial.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError:
        partial.unlink(missing_ok=True)
        if not path.exists():  # Windows replaces no file that is open, as when another thread has just written it
            raise


def _sync_folder(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


class BucketPictures(Pictures):
    """The server and the credentials come from the usual AWS_ variables."""

    def __init__(self, url: str) -> None:
        import fsspec

        try:
            self.files, root = fsspec.url_to_fs(url, use_listings_cache=False)
        except ImportError:
            raise SkycountError('pictures in a bucket need the extra: pip install "skycount[s3]"') from None
        self.root = root.rstrip("/")

    def _write(self, contents: dict[str, bytes]) -> None:
        self.files.pipe({f"{self.root}/{key}": content for key, content in contents.items()})

    def get(self, key: str) -> bytes:
        return self.files.cat_file(f"{self.root}/{key}")

    def keys(self) -> list[str]:
        names = (path.removeprefix(f"{self.root}/") for path in self.files.find(self.root))
        return [name for name in names if name.count("/") == 1]  # uploads wait deeper down

    def delete(self, key: str) -> None:
        self.files.rm_file(f"{self.root}/{key}")

    def delete_group(self, group: str) -> None:
        if paths := self.files.find(f"{self.root}/{group}"):
            self.files.rm(paths)


def open_pictures(location: str | Path) -> Pictures:
    if "://" not in str(location):
        return FolderPictures(Path(location))
    if not str(location).startswith("s3://"):
        raise SkycountError("pictures are kept in a folder or at an s3:// URL")
    return BucketPictures(str(location))
