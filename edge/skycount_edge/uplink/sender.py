"""Keeps trying the station until the outbox is empty and its flights are closed."""

import threading
from collections.abc import Callable

import grpc

from skycount_core.enrolment import Enrolment
from skycount_edge.outbox import Flight
from skycount_edge.uplink.channel import FlightRefusedError, LinkError, RefusedError, connection_on, open_channel
from skycount_edge.uplink.pacing import Pacer
from skycount_edge.uplink.schedule import Schedule
from skycount_edge.uplink.stream import FlightStream
from skycount_proto.v1 import link_pb2 as pb

FIRST_RETRY_S = 0.1
LAST_RETRY_S = 3.0


class Uplink:
    """`fault` is why the last attempt failed, and `failures` how many have failed in a row."""

    def __init__(
        self,
        schedule: Schedule,
        pacer: Pacer,
        enrolment: Enrolment,
        opening: Callable[[Flight], pb.Open],
        heartbeat: Callable[[], pb.Heartbeat] | None,
        on_event: Callable[[str], None],
    ) -> None:
        self._schedule, self._pacer, self._enrolment = schedule, pacer, enrolment
        self._opening, self._heartbeat, self._on_event = opening, heartbeat, on_event
        self._changed = schedule.outbox.changed
        self._stopping = threading.Event()
        self._channel: grpc.Channel | None = None
        self._serving: Flight | None = None
        self.connected = False
        self.fault: LinkError | None = None
        self.failures = 0

    def run(self) -> None:
        """Returns only when stopped."""
        while not self._stopping.is_set():
            try:
                self._serve()
            except ValueError:  # gRPC's answer to a call on the channel that `stop` has just closed
                if not self._stopping.is_set():
                    raise
            except LinkError as error:
                if not self._stopping.is_set():
                    self._note_failure(error)
                    self._stopping.wait(min(FIRST_RETRY_S * 2 ** min(self.failures, 10), LAST_RETRY_S))

    def stop(self) -> None:
        with self._changed:
            self._stopping.set()
            self._changed.notify_all()
        if self._channel is not None:
            self._channel.close()

    def _serve(self) -> None:
        self._channel = open_channel(self._enrolment)
        with connection_on(self._channel, self._enrolment) as connection:
            if not self._stopping.is_set() and not self._schedule.flights:
                connection.lookup([])  # so that a wrong token shows on the bench, before the first frame
                self._note_reply()
            while flight := self._wait_for_flight():
                self._serving = flight
                stream = FlightStream(flight, self._opening(flight), self._schedule, self._pacer, self._heartbeat)
                stream.run(connection, self._note_reply)

    def _wait_for_flight(self) -> Flight | None:
        with self._changed:
            while not self._stopping.is_set():
                if transmission := self._schedule.next():
                    return transmission.flight
                self._changed.wait()
        return None

    def _note_reply(self) -> None:
        if self.fault is not None:
            self._on_event("the link is up")
        self.connected, self.fault, self.failures = True, None, 0

    def _note_failure(self, error: LinkError) -> None:
        if isinstance(error, FlightRefusedError) and self._serving and not self._serving.own:
            self._schedule.set_aside.add(self._serving.number)
            self._on_event(f"the earlier flight {self._serving.name} stays in the outbox: {error}")
            return
        if type(error) is not type(self.fault):
            self._on_event(str(error) if isinstance(error, RefusedError) else f"{error}; trying again")
        self.connected, self.fault = False, error
        self.failures += 1
