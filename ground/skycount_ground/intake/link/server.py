"""The gRPC server that aircraft connect to."""

import errno
import logging
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import grpc
import sqlalchemy as sa

from skycount_core import wire
from skycount_core.errors import SkycountError
from skycount_ground.base.addresses import join_address, link_address, listen
from skycount_ground.base.errors import DiskFullError, StationError
from skycount_ground.base.settings import USUAL_LINK_PORT, Settings
from skycount_ground.base.station import Station
from skycount_ground.base.store.tables import Device
from skycount_ground.intake.enrolment.devices import find_device
from skycount_ground.intake.link.lookup import look_up
from skycount_ground.intake.link.stream import AuditJudge, FlightStream, Inbox, RevokedError, ScaleCheck
from skycount_ground.surveys.areas.shapes import Area
from skycount_proto.v1 import link_pb2 as pb

log = logging.getLogger(__name__)

MAX_STREAMS = 200  # further aircraft wait their turn
STOP_GRACE_S = 0.2  # a stream that is cut loses nothing
_OPTIONS = {
    "grpc.max_receive_message_length": wire.MAX_MESSAGE_BYTES,
    "grpc.max_concurrent_streams": 8,
    "grpc.so_reuseport": 0,  # or a second station would silently share the port
    "grpc.http2.min_ping_interval_without_data_ms": wire.KEEPALIVE_MS // 2,
    "grpc.http2.max_ping_strikes": 0,
    "grpc.keepalive_permit_without_calls": 1,
    # Frees the stream of an aircraft that has flown out of range. The answer may queue behind a slow radio's backlog.
    "grpc.keepalive_time_ms": 3 * wire.KEEPALIVE_MS,
    "grpc.keepalive_timeout_ms": 6 * wire.KEEPALIVE_MS,
    "grpc.http2.ping_timeout_ms": 6 * wire.KEEPALIVE_MS,
}


class Link:
    def __init__(
        self, station: Station, model_id: str, judge: AuditJudge, check: ScaleCheck, area: Area | None
    ) -> None:
        self._station, self._model_id, self._judge, self._check = station, model_id, judge, check
        self._area = area

    def handler(self) -> grpc.GenericRpcHandler:
        """Lookup's one request is taken as a stream too, so that the token is checked before it is waited for."""
        methods = {
            "Fly": grpc.stream_stream_rpc_method_handler(self.fly, pb.Report.FromString, pb.Reply.SerializeToString),
            "Lookup": grpc.stream_unary_rpc_method_handler(
                self.look_up, pb.LookupRequest.FromString, pb.LookupReply.SerializeToString
            ),
        }
        return grpc.method_handlers_generic_handler(pb.DESCRIPTOR.services_by_name["Link"].full_name, methods)

    def fly(self, reports: Iterator[pb.Report], context: grpc.ServicerContext) -> Iterator[pb.Reply]:
        with _statuses(context):
            device = self._device(context)
            if (first := next(reports, None)) is None:
                return
            stream = FlightStream(self._station, device, first, self._model_id, self._judge, self._check, self._area)
            with closing(Inbox(reports)) as inbox:
                yield from stream.replies(inbox, context.is_active)

    def look_up(self, requests: Iterator[pb.LookupRequest], context: grpc.ServicerContext) -> pb.LookupReply:
        with _statuses(context):
            device = self._device(context)
            request = next(requests, pb.LookupRequest())
            with self._station.read() as session:
                return look_up(session, self._station.pictures, device, request)

    def _device(self, context: grpc.ServicerContext) -> Device:
        token = str(dict(context.invocation_metadata()).get("authorization", "")).removeprefix("Bearer ")
        with self._station.read() as session:
            device = find_device(session, token)
        if device is None:
            raise RevokedError("the device token is unknown or revoked")
        return device


@contextmanager
def _statuses(context: grpc.ServicerContext) -> Iterator[None]:
    try:
        yield
    except RevokedError as error:
        context.abort(grpc.StatusCode.UNAUTHENTICATED, str(error))
    except wire.WireError as error:
        context.abort(grpc.StatusCode.INVALID_ARGUMENT, str(error))
    except DiskFullError as error:  # an outage to the aircraft, which keeps its reports and tries again
        log.warning("could not store an aircraft's reports: %s", error)
        context.abort(grpc.StatusCode.UNAVAILABLE, str(error))
    except StationError as error:
        context.abort(grpc.StatusCode.FAILED_PRECONDITION, str(error))
    except (OSError, sa.exc.OperationalError, sa.exc.TimeoutError) as error:
        log.warning("could not store an aircraft's reports: %s", getattr(error, "orig", error))
        context.abort(grpc.StatusCode.UNAVAILABLE, "the station cannot store anything just now")


@contextmanager
def link_server(
    station: Station,
    model_id: str,
    judge: AuditJudge,
    check: ScaleCheck,
    *,
    private: bool = False,
    area: Area | None = None,
) -> Iterator[int]:
    """Serve until the block ends, and give the port. `model_id` is the verifier for surveys that have none yet.

    A private server is for an agent in this process: plain, on a free port of loopback. Any other has TLS.
    `area` is as for `survey_for`.
    """
    threads = ThreadPoolExecutor(MAX_STREAMS, "link")
    link = Link(station, model_id, judge, check, area)
    server = grpc.server(threads, [link.handler()], options=list(_OPTIONS.items()))
    port = server.add_insecure_port("127.0.0.1:0") if private else _listen_with_tls(station, server)
    server.start()
    try:
        yield port
    finally:
        server.stop(STOP_GRACE_S).wait()
        threads.shutdown()


def _listen_with_tls(station: Station, server: grpc.Server) -> int:
    from skycount_ground.intake.enrolment.identity import station_identity

    settings = station.settings
    with station.write() as session:
        identity = station_identity(session)
        credentials = grpc.ssl_server_credentials([(identity.key_pem.encode(), identity.certificate_pem.encode())])
        address = join_address(settings.link_interface, _free_link_port(settings))
        try:
            port = server.add_secure_port(address, credentials)
        except RuntimeError:
            raise SkycountError(f"cannot listen for aircraft on {address}") from None
        identity.address = link_address(settings, port)
    return port


def _free_link_port(settings: Settings) -> int:
    """Tried here first, since gRPC would print its own account of a failure and not say why."""
    port = USUAL_LINK_PORT if settings.link_port is None else settings.link_port
    try:
        listen(settings.link_interface, port, "--link-host and --link-port").close()
    except SkycountError as error:
        if settings.link_port is not None or getattr(error.__cause__, "errno", None) != errno.EADDRINUSE:
            raise
        log.warning("port %d is taken, so aircraft enrolled at it will not find this station", port)
        return 0
    return port
