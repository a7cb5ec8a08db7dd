from fastapi import APIRouter
from pydantic import BaseModel, Field

from skycount_ground.base.accounts.roles import Operator, Viewer
from skycount_ground.base.rest.fields import Body, Id, StationDep
from skycount_ground.base.store.database import fetch
from skycount_ground.base.store.tables import Sighting, Survey
from skycount_ground.review.queues.agreement import Agreement, agreements
from skycount_ground.review.queues.contents import Queue, size_of, waiting
from skycount_ground.review.queues.leases import lease
from skycount_ground.review.queues.merges import PossibleMerge, possible_merges
from skycount_ground.review.queues.tasks import Task, tasks_of

router = APIRouter(tags=["reviews"])

MAX_KEPT, MAX_TAKEN = 2000, 500


class Holding(Body):
    queue: Queue
    keep: list[Id] = Field([], max_length=MAX_KEPT, description="The desk gives back all its other items")
    take: int = Field(0, ge=0, le=MAX_TAKEN, description="How many more to hand it")
    ahead: int = Field(0, ge=0, le=MAX_TAKEN, description="And this many besides, if other desks have enough")
    again: list[Id] = Field([], max_length=MAX_TAKEN, description="Kept items to describe as they now are")


class Handout(BaseModel):
    tasks: list[Task]
    again: list[Task]
    lost: list[str] = Field(description="Of `keep`, those that another desk took or judged, or that were merged")
    elsewhere: int = Field(description="If the queue ran out, how many of its items other desks hold")


@router.get("/surveys/{survey_id}/queues")
def get_queue_sizes(station: StationDep, caller: Operator, survey_id: Id) -> dict[Queue, int]:
    """How many items wait in each queue, those that desks hold included."""
    with station.read() as session:
        fetch(session, Survey, survey_id)
        return {queue: size_of(session, waiting(session, survey_id, queue, caller.name)) for queue in Queue}


@router.put("/surveys/{survey_id}/desks/{desk_id}")
def hold_tasks(station: StationDep, caller: Operator, survey_id: Id, desk_id: Id, body: Holding) -> Handout:
    """Take items that no other desk is handed for the next three minutes. A client makes up its own desk's id."""
    with station.write() as session:
        leased = lease(session, survey_id, caller.name, desk_id, body.queue, body.keep, body.take, body.ahead)
    with station.read() as session:
        tasks = tasks_of(session, fetch(session, Survey, survey_id), body.queue, [*leased.taken, *body.again])
    taken = set(leased.taken)
    new, again = ([task for task in tasks if (task.id in taken) == is_new] for is_new in (True, False))
    return Handout(tasks=new, again=again, lost=leased.lost, elsewhere=leased.elsewhere)


@router.get("/sightings/{sighting_id}/merges")
def list_possible_merges(station: StationDep, _: Operator, sighting_id: Id) -> list[PossibleMerge]:
    """The nearest animals that its animal can be merged with, and where they lie in its frame."""
    with station.read() as session:
        return possible_merges(session, fetch(session, Sighting, sighting_id))


@router.get("/surveys/{survey_id}/agreement")
def get_agreement(station: StationDep, _: Viewer, survey_id: Id) -> list[Agreement]:
    """For each pair of operators, from blind reviews."""
    with station.read() as session:
        return agreements(session, fetch(session, Survey, survey_id).id)
