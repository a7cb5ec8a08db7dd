"""The station's refusals. REST answers each with its `status`, and any other SkycountError with 422."""

from typing import ClassVar

from skycount_core.errors import SkycountError


class StationError(SkycountError):
    status: ClassVar[int] = 422


class NotFoundError(StationError):
    status = 404


class ConflictError(StationError):
    status = 409


class TooLargeError(StationError):
    status = 413


class DiskFullError(StationError):
    status = 507

    def __init__(self, folder: object) -> None:
        super().__init__(f"the disk that holds {folder} is full; make room there, and nothing stored so far is lost")
