"""Where uploads wait to be counted: beside the pictures, so that every process of a station finds them."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from skycount_ground.base.station import Station
from skycount_ground.base.store.pictures import BucketPictures

UPLOADS = "uploads"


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

    def ids(self) -> set[str]:
        return {folder.name for folder in self.root.glob("*")}

    def remove(self, upload_id: str) -> None:
        shutil.rmtree(self.root / upload_id, ignore_errors=True)


class BucketHolding(FolderHolding):
    """The folder holds files only while they arrive or are counted."""

    def __init__(self, root: Path, bucket: BucketPictures) -> None:
        super().__init__(root)
        self._files, self._prefix = bucket.files, f"{bucket.root}/{UPLOADS}"

    def size_bytes(self, upload_id: str, name: str) -> int | None:
        path = f"{self._prefix}/{upload_id}/{name}"
        return self._files.size(path) if self._files.isfile(path) else None

    def keep(self, upload_id: str, name: str, whole: Path) -> None:
        self._files.put_file(str(whole), f"{self._prefix}/{upload_id}/{name}")

    @contextmanager
    def opened(self, upload_id: str) -> Iterator[Path]:
        with TemporaryDirectory(dir=self.folder(upload_id)) as copy:
            for path in self._files.find(prefix := f"{self._prefix}/{upload_id}"):
                target = Path(copy, path.removeprefix(f"{prefix}/"))
                target.parent.mkdir(parents=True, exist_ok=True)
                self._files.get_file(path, str(target))
            yield Path(copy)

    def ids(self) -> set[str]:
        held = super().ids()
        with suppress(FileNotFoundError):
            held |= {path.rpartition("/")[2] for path in self._files.ls(self._prefix, detail=False)}
        return held

    def remove(self, upload_id: str) -> None:
        super().remove(upload_id)
        for path in self._files.find(f"{self._prefix}/{upload_id}"):  # one by one, since `rm` reads [ ] as a pattern
            self._files.rm_file(path)


def holding_of(station: Station) -> FolderHolding:
    settings = station.settings
    if isinstance(station.pictures, BucketPictures):
        return BucketHolding(settings.data_dir / UPLOADS, station.pictures)
    return FolderHolding(Path(settings.pictures_url or settings.data_dir, UPLOADS))
