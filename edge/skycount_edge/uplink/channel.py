"""A connection to the enrolled station, and no other."""

import ssl
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import grpc

from skycount_core import wire
from skycount_core.enrolment import CERTIFICATE_NAME, Enrolment, fingerprint_of
from skycount_core.errors import SkycountError
from skycount_proto.v1 import link_pb2 as pb
from skycount_proto.v1.link_pb2_grpc import LinkStub

CONNECT_TIMEOUT_S = 5.0
LOOKUP_TIMEOUT_S = 30.0
PING_TIMEOUT_MS = 15_000

_REFUSALS = {
    grpc.StatusCode.UNAUTHENTICATED: "the station refused this device's token",
    grpc.StatusCode.UNIMPLEMENTED: "this is not the link port of a Skycount station",
    grpc.StatusCode.INVALID_ARGUMENT: "the station refused the flight",
    grpc.StatusCode.FAILED_PRECONDITION: "the station refused the flight",
}
_OPTIONS = (
    ("grpc.enable_http_proxy", 0),
    ("grpc.use_local_subchannel_pool", 1),  # so that each attempt is free of the last one's back-off
    ("grpc.keepalive_time_ms", wire.KEEPALIVE_MS),
    ("grpc.keepalive_timeout_ms", PING_TIMEOUT_MS),
    ("grpc.http2.ping_timeout_ms", PING_TIMEOUT_MS),
    ("grpc.http2.max_pings_without_data", 0),
    ("grpc.http2.bdp_probe", 0),  # replies are tiny, and each probe costs the radio a ping
)


class LinkError(SkycountError):
    """The station could not be reached, or the connection broke."""


class RefusedError(LinkError):
    """Trying again will not help until a person acts."""


class FlightRefusedError(RefusedError):
    """The refusal concerns one flight, as when its survey has been finalised."""


class Connection:
    def __init__(self, channel: grpc.Channel, token: str) -> None:
        self._stub = LinkStub(channel)
        self._metadata = (("authorization", f"Bearer {token}"),)

    def fly(self, reports: Iterator[pb.Report]) -> Iterator[pb.Reply]:
        return self._stub.Fly(reports, metadata=self._metadata)

    def lookup(self, frame_ids: Sequence[bytes], survey: str = "", brief: bool = False) -> Sequence[pb.HeldFrame]:
        request = pb.LookupRequest(frame_ids=frame_ids, survey=survey, brief=brief)
        return self._stub.Lookup(request, metadata=self._metadata, timeout=LOOKUP_TIMEOUT_S).frames


def open_channel(enrolment: Enrolment) -> grpc.Channel:
    if enrolment.fingerprint is None:
        return grpc.insecure_channel(enrolment.address, _OPTIONS)
    credentials = grpc.ssl_channel_credentials(_pinned_certificate(enrolment).encode())
    options = (*_OPTIONS, ("grpc.ssl_target_name_override", CERTIFICATE_NAME))
    return grpc.secure_channel(enrolment.address, credentials, options)


def _pinned_certificate(enrolment: Enrolment) -> str:
    """The station's certificate, which becomes the only root of trust once its fingerprint has matched."""
    try:
        pem = ssl.get_server_certificate((enrolment.host, enrolment.port), timeout=CONNECT_TIMEOUT_S)
    except OSError as error:
        raise LinkError(f"cannot reach the station at {enrolment.address}: {error.strerror or error}") from None
    if fingerprint_of(ssl.PEM_cert_to_DER_cert(pem)) != enrolment.fingerprint:
        raise RefusedError(f"the certificate at {enrolment.address} is not the enrolled station's; nothing was sent")
    return pem


@contextmanager
def connection_on(channel: grpc.Channel, enrolment: Enrolment) -> Iterator[Connection]:
    """Closes the channel afterwards, and turns gRPC's statuses into LinkErrors."""
    try:
        with channel:
            yield Connection(channel, enrolment.token)
    except grpc.RpcError as error:
        code, details = error.code(), (error.details() or "").rpartition("last error: ")[2]
        if code not in _REFUSALS:
            raise LinkError(f"no link to the station at {enrolment.address}: {details}") from None
        of_flight = code in (grpc.StatusCode.INVALID_ARGUMENT, grpc.StatusCode.FAILED_PRECONDITION)
        raise (FlightRefusedError if of_flight else RefusedError)(f"{_REFUSALS[code]}: {details}") from None
