import asyncio
import json
from collections.abc import AsyncIterator
from dataclasses import asdict

from fastapi import APIRouter, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import StreamingResponse

from skycount_ground.base.accounts.roles import Secret, Viewer, identify
from skycount_ground.base.changes import Change
from skycount_ground.base.rest.fields import Id, StationDep

router = APIRouter(tags=["events"])

MEDIA_TYPE = "text/event-stream"
TICK_S = 0.2  # like changes within a tick become one event
TICKS_PER_CHECK = 25


@router.get("/events", response_class=StreamingResponse, responses={200: {"content": {MEDIA_TYPE: {}}}})
async def follow_events(
    station: StationDep, _: Viewer, secret: Secret, request: Request, survey_id: Id | None = None
) -> StreamingResponse:
    """Each event's data is `{"survey_id", "topic"}`: survey, flight, frames, sightings, animals or reviews changed.

    Nothing is replayed, so after connecting, read what you need once. Revoking the token ends the stream.
    """
    changed: set[Change] = set()

    def note(change: Change) -> None:
        if survey_id in (None, change.survey_id):
            changed.add(change)

    async def events() -> AsyncIterator[str]:
        with station.changes.listening(note):
            while await run_in_threadpool(identify, station, secret):
                yield ": listening\n\n"
                for _ in range(TICKS_PER_CHECK):
                    await asyncio.sleep(TICK_S)
                    if getattr(request.app.state, "stopping", False):
                        return
                    for change in [changed.pop() for _ in range(len(changed))]:
                        yield f"data: {json.dumps(asdict(change))}\n\n"

    headers = {"Cache-Control": "no-store", "X-Accel-Buffering": "no"}
    return StreamingResponse(events(), media_type=MEDIA_TYPE, headers=headers)
