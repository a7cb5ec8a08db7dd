"""Passes changes between a fleet's processes through Redis, so that each one's live events show them all."""

import json
import logging
import secrets
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from redis import Redis, RedisError

from skycount_ground.base.changes import Change, Changes

log = logging.getLogger(__name__)

GATHER_S = 0.05
RECONNECT_S = 0.5


class Relay:
    """A publisher never waits for Redis. While that is down, each distinct change is held once."""

    def __init__(self, changes: Changes, redis: Redis) -> None:
        self.changes, self.redis = changes, redis
        # Channels, unlike keys, are shared by all the databases of one Redis.
        self.channel = f"skycount.changes.{redis.get_connection_kwargs().get('db', 0)}"
        self.origin = secrets.token_hex(8)
        self.stop = threading.Event()
        self._unsent: set[Change] = set()
        self._wake = threading.Condition()

    def hold(self, change: Change) -> None:
        with self._wake:
            self._unsent.add(change)
            self._wake.notify()

    def send(self) -> None:
        while self._unsent or not self.stop.is_set():
            with self._wake:
                self._wake.wait_for(lambda: self._unsent, RECONNECT_S)
                batch, self._unsent = self._unsent, set()
            if not batch:
                continue
            try:
                self.redis.publish(self.channel, json.dumps([self.origin, [[c.survey_id, c.topic] for c in batch]]))
                self.stop.wait(GATHER_S)
            except RedisError:
                if self.stop.wait(RECONNECT_S):
                    return
                for change in batch:
                    self.hold(change)

    def receive(self) -> None:
        while not self.stop.is_set():
            with suppress(RedisError), self.redis.pubsub() as subscription:
                subscription.subscribe(self.channel)
                while not self.stop.is_set():
                    if message := subscription.get_message(ignore_subscribe_messages=True, timeout=RECONNECT_S):
                        self._deliver(message["data"])
            self.stop.wait(RECONNECT_S)

    def _deliver(self, message: bytes) -> None:
        try:
            origin, changes = json.loads(message)
            for survey_id, topic in changes if origin != self.origin else []:
                self.changes.deliver(Change(survey_id, topic))
        except (TypeError, ValueError):
            log.warning("a message on %s was not a station's", self.channel)


@contextmanager
def relaying(changes: Changes, redis: Redis) -> Iterator[Relay]:
    relay = Relay(changes, redis)
    threads = [threading.Thread(target=run, name="relay", daemon=True) for run in (relay.send, relay.receive)]
    for thread in threads:
        thread.start()
    changes.relay = relay.hold
    try:
        yield relay
    finally:
        changes.relay = None
        relay.stop.set()
        for thread in threads:
            thread.join()
