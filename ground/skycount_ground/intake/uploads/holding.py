"""Where uploads are kept: beside the pictures, so that every process of a station finds them."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from skycount_ground.base.station import Station
from skycount_ground.base.store.ids import random_id
from skycount_ground.base.store.pictures import BucketPictures

UPLOADS = "uploads"
FILES_IN_SCRATCH = 16


class FolderHolding:
    def __init__(self, root: Path) -> None:
        self.root = root.absolute()

    def folder(self, upload_id: str) -> Path:
        """On this machine; files arrive in it."""
        self.root.mkdir(mode=0o700, parents=True, exist_ok=True)
        (self.root / upload_id).mkdir(exist_ok=True)
        return self.root / upload_id

    def size_bytes(self, upload_id: str, name: str) -> int | None:
        path = self.root / upload_id / name
        return path.stat().st_size if path.is_file() else None

    def keep(self, upload_id: str, name: str, whole: Path) -> None:
        target = self.root / upload_id / name
        target.parent.mkdir(parents=True, exist_ok=True)
        whole.replace(target)

    @contextmanager
    def opened(self, upload_id: str) -> Iterator[Path]:
        """A folder on this machine with all the upload's files."""
        yield self.folder(upload_id)

    def with_file(self, upload_id: str, name: str) -> Path:
        """A folder on this machine that has this file if the upload does."""
        return self.root / upload_id

    def ids(self) -> set[str]:
        return {folder.name for folder in self.root.glob("*")}

    def remove(self, upload_id: str) -> None:
        shutil.rmtree(self.root / upload_id, ignore_errors=True)


class BucketHolding(FolderHolding):
    """The folder holds files only while they arrive or are counted. `scratch` holds the last that were read singly."""

    def __init__(self, root: Path, bucket: BucketPictures, scratch: Path) -> None:
        super().__init__(root)
        self._scratch = scratch
        self._files, self._prefix = bucket.files, f"{bucket.root}/{UPLOADS}"

    def size_bytes(self, upload_id: str, name: str) -> int | None:
        path = f"{self._prefix}/{upload_id}/{name}"
        return self._files.size(path) if self._files.isfile(path) else None

    def keep(self, upload_id: str, name: str, whole: Path) -> None:
        self._files.put_file(str(whole), f"{self._prefix}/{upload_id}/{name}")

    @contextmanager
    def opened(self, upload_id: str) -> Iterator[Path]:
        with TemporaryDirectory(dir=self.folder(upload_id)) as copy:
            for name in self._names(upload_id):
                self._fetch(upload_id, name, Path(copy))
            yield Path(copy)

    def with_file(self, upload_id: str, name: str) -> Path:
        """A VRT needs the files beside it."""
        copy = self._scratch / upload_id
        if not (copy / name).exists() and name in (names := self._names(upload_id)):
            held = sorted((path for path in self._scratch.rglob("*") if path.is_file()), key=os.path.getmtime)
            for path in held[:-FILES_IN_SCRATCH]:
                path.unlink(missing_ok=True)
            for one in sorted(names, key=name.__eq__) if name.lower().endswith(".vrt") else [name]:
                self._fetch(upload_id, one, copy)
        return copy

    def _names(self, upload_id: str) -> list[str]:
        prefix = f"{self._prefix}/{upload_id}"
        return [path.removeprefix(f"{prefix}/") for path in self._files.find(prefix)]

    def _fetch(self, upload_id: str, name: str, folder: Path) -> None:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        partial = self.folder(upload_id) / f".{random_id()}.part"
        self._files.get_file(f"{self._prefix}/{upload_id}/{name}", str(partial))
        partial.replace(folder / name)

    def ids(self) -> set[str]:
        held = super().ids()
        with suppress(FileNotFoundError):
            held |= {path.rpartition("/")[2] for path in self._files.ls(self._prefix, detail=False)}
        return held

    def remove(self, upload_id: str) -> None:
        super().remove(upload_id)
        shutil.rmtree(self._scratch / upload_id, ignore_errors=True)
        for path in self._files.find(f"{self._prefix}/{upload_id}"):  # one by one, since `rm` reads [ ] as a pattern
            self._files.rm_file(path)


def holding_of(station: Station) -> FolderHolding:
    settings = station.settings
    if isinstance(station.pictures, BucketPictures):
        return BucketHolding(settings.data_dir / UPLOADS, station.pictures, station.owner.scratch() / UPLOADS)
    return FolderHolding(Path(settings.pictures_url or settings.data_dir, UPLOADS))
