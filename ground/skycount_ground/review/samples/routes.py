from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import Field

from skycount_ground.animals.records.neighbours import Neighbour
from skycount_ground.base.accounts.roles import Operator
from skycount_ground.base.rest.fields import Body, Id, StationDep
from skycount_ground.base.rest.paging import Page, PagingDep
from skycount_ground.base.store.database import fetch
from skycount_ground.base.store.tables import Drawn, FrameRow, Survey
from skycount_ground.review.samples import queue
from skycount_ground.review.samples.queue import Item, KindName, Round, kinds_named
from skycount_ground.review.verdicts.service import NewSighting
from skycount_ground.review.verdicts.stale import MAX_SHOWN

router = APIRouter(tags=["estimates"])


MAX_SEARCHES_PER_REQUEST = 1000
MAX_MISSED_PER_WINDOW = 1000


class NewSearch(Body):
    window_id: Id
    missed: list[NewSighting] = Field([], max_length=MAX_MISSED_PER_WINDOW, description="Empty: looked, nothing new")
    apart_from: list[Id] | None = Field(
        None, max_length=MAX_SHOWN, description="The animals that were shown as known; else the frame's counted ones"
    )


class NewSearches(Body):
    looks: list[NewSearch] = Field(min_length=1, max_length=MAX_SEARCHES_PER_REQUEST)


@router.get("/surveys/{survey_id}/draws/queue")
def list_drawn(
    station: StationDep,
    _: Operator,
    survey_id: Id,
    paging: PagingDep,
    kinds: Annotated[list[KindName] | None, Query(alias="kind", max_length=3)] = None,
) -> Page[Item]:
    """The drawn units with no answer. Answer each kind in this order: its answers count up to the first gap."""
    with station.read() as session:
        survey = fetch(session, Survey, survey_id)
        query = queue.pending(session, survey_id).where(Drawn.kind.in_(map(int, kinds_named(kinds))))
        rows, cursor = paging.rows(session, query, Drawn.position)
        return Page(items=queue.describe(session, survey, rows) if rows else [], next_cursor=cursor)


@router.post("/surveys/{survey_id}/looks", status_code=201)
def record_looks(station: StationDep, caller: Operator, survey_id: Id, body: NewSearches) -> Round:
    """Say that windows were searched, and add the animals missed in them. Sending it again doubles nothing."""
    with station.write() as session:
        for search in body.looks:
            missed = [(one.xyxy_px, one.species) for one in search.missed]
            queue.record_search(session, survey_id, search.window_id, missed, caller.name, search.apart_from)
        left = queue.progress(session, survey_id)
    station.changes.publish(survey_id, "reviews")
    return left


@router.delete("/windows/{window_id}/looks", status_code=204)
def undo_looks(station: StationDep, caller: Operator, window_id: Id) -> None:
    """Take back your word that you searched it. Animals added in it stay until their own reviews are undone."""
    with station.write() as session:
        survey_id = queue.undo_searches(session, window_id, caller.name)
    station.changes.publish(survey_id, "reviews")


@router.get("/frames/{frame_id}/marks")
def list_marks(station: StationDep, _: Operator, frame_id: Id) -> list[Neighbour]:
    """The animals that lie in this frame, those found only in other frames included."""
    with station.read() as session:
        frame = fetch(session, FrameRow, frame_id)
        whole_px = (0, 0, frame.width_px or 0, frame.height_px or 0)
        return queue.marks_in(session, fetch(session, Survey, frame.survey_id), frame_id, whole_px)
