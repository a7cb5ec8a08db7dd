"""Types for routes' arguments and bodies."""

from datetime import datetime, timezone
from typing import Annotated

from fastapi import Depends, Request
from pydantic import AfterValidator, BaseModel, ConfigDict, StringConstraints

from skycount_ground.base.station import Station

Id = Annotated[str, StringConstraints(pattern=r"^[0-9a-f]{1,64}$")]
Name = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200, pattern=r"^[^\x00-\x1f\x7f]*$")
]


def _in_utc(time: datetime) -> datetime:
    try:
        return time.astimezone(timezone.utc) if time.tzinfo else time.replace(tzinfo=timezone.utc)
    except OverflowError:
        raise ValueError("the time is out of range") from None


Time = Annotated[datetime, AfterValidator(_in_utc)]  # UTC unless it names a zone


class Body(BaseModel):
    """What a client sends. A misspelt field is refused, not ignored."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class View(BaseModel):
    """What a client is sent, made from a row with `model_validate`."""

    model_config = ConfigDict(from_attributes=True)


async def _station(request: Request) -> Station:
    return request.app.state.station


StationDep = Annotated[Station, Depends(_station)]


PREFIX = "/api/v1"
