from queue import SimpleQueue

from skycount_ground.base.changes import Change, Changes
from skycount_ground.operations.fleet.broker import Broker
from skycount_ground.operations.fleet.relay import relaying
from tests.servers import Redis, wait_until


def test_a_change_reaches_other_processes_and_is_not_echoed_even_after_redis_restarts():
    here, there, heard_here, heard_there = Changes(), Changes(), [], SimpleQueue()
    with (
        Redis() as server,
        relaying(here, Broker(server.url).redis) as near,
        relaying(there, Broker(server.url).redis),
        here.listening(heard_here.append),
        there.listening(heard_there.put),
    ):
        for survey_id in ("before", "after"):
            wait_until(lambda: near.redis.pubsub_numsub(near.channel)[0][1] == 2)
            near.redis.publish(near.channel, "not ours")
            here.publish(survey_id, "animals")
            assert heard_there.get(timeout=60) == Change(survey_id, "animals")
            there.publish(survey_id, "reviews")
            heard_there.get(timeout=60)
            wait_until(lambda survey_id=survey_id: Change(survey_id, "reviews") in heard_here)
            server.stop()
            server.start()
    assert [change.topic for change in heard_here] == ["animals", "reviews"] * 2
