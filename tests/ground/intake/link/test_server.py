import queue
import socket
import ssl
from dataclasses import replace

import grpc
import pytest
from cryptography import x509

from skycount_core import wire
from skycount_core.enrolment import parse_enrolment
from skycount_core.errors import SkycountError
from skycount_ground.animals.association.service import check_scales
from skycount_ground.animals.counts.audits import judge_audits
from skycount_ground.base.store.tables import Device, Flight
from skycount_ground.intake.enrolment.devices import enrol
from skycount_ground.intake.link.server import link_server
from skycount_ground.operations.opening import open_station
from skycount_proto.v1 import link_pb2 as pb
from tests.ground.flying import LEFT, Aircraft, Still, close, opening, over_tls, window


@pytest.fixture
def port(station, survey):
    with link_server(station, survey.model_id, judge_audits, check_scales) as port:
        yield port


def refusal(aircraft, *reports):
    with pytest.raises(grpc.RpcError) as error:
        aircraft.send(*reports)
    return error.value.code()


def test_one_string_lets_an_aircraft_into_its_survey(port, client, survey, make):
    enrolled = client.post("/devices", json={"name": "Heron", "survey_id": survey.id}).json()
    enrolment = parse_enrolment(enrolled["enrolment"])

    assert over_tls(enrolment).send(opening(), close()).committed == 2
    assert [(flight.survey_id, flight.device_id) for flight in make.rows(Flight)] == [
        (survey.id, enrolled["device"]["id"])
    ]
    assert enrolment.token not in str(vars(make.rows(Device)[0])) + client.get("/devices").text


def test_an_aircraft_is_held_to_the_survey_that_it_was_enrolled_for(port, client, station, survey, make):
    other = make.survey("Other")
    device, enrolment = enrol(station, "Heron", survey.id)
    aircraft = over_tls(enrolment)
    for name in (other.id, other.name, "A new one"):
        assert refusal(aircraft, opening(survey=name)) == grpc.StatusCode.FAILED_PRECONDITION
        with pytest.raises(grpc.RpcError, match="is enrolled for"):
            aircraft.link.Lookup(pb.LookupRequest(survey=name), metadata=aircraft.metadata)
    aircraft.send(opening(1, survey=survey.name))

    client.patch(f"/devices/{device.id}", json={"survey_id": other.id})
    aircraft.send(opening(1, survey=survey.name), close())  # a flight in the air stays whole
    aircraft.send(opening(2), close())
    assert {flight.edge_id[-1]: flight.survey_id for flight in make.rows(Flight)} == {"1": survey.id, "2": other.id}

    client.delete(f"/surveys/{other.id}")
    assert refusal(aircraft, opening(3, survey=survey.id)) == grpc.StatusCode.UNAUTHENTICATED


def test_the_certificate_holds_at_any_clock_and_outlives_a_restart(port, station):
    certificate = x509.load_pem_x509_certificate(ssl.get_server_certificate(("127.0.0.1", port)).encode())

    assert certificate.not_valid_before_utc.year < 1970 and certificate.not_valid_after_utc.year == 9999
    with open_station(station.settings) as restarted:
        assert enrol(restarted, "Heron")[1].fingerprint == enrol(station, "Tern")[1].fingerprint


def test_refusals_leave_the_station_serving(port, station, make):
    enrolment = enrol(station, "Heron")[1]
    aircraft = over_tls(enrolment)
    oversized = Still(1).picture(window(LEFT), bytes(wire.MAX_MESSAGE_BYTES))

    assert refusal(over_tls(replace(enrolment, token="wrong")), opening()) == grpc.StatusCode.UNAUTHENTICATED
    assert refusal(Aircraft(enrolment), opening()) == grpc.StatusCode.UNAVAILABLE
    assert refusal(aircraft, Still(1).record()) == grpc.StatusCode.INVALID_ARGUMENT
    with pytest.raises(grpc.RpcError, match="UNAUTHENTICATED"):
        aircraft.link.Lookup(pb.LookupRequest())
    assert make.rows(Flight) == []
    assert refusal(aircraft, opening(), pb.Report()) == grpc.StatusCode.INVALID_ARGUMENT
    assert refusal(aircraft, opening(), oversized) == grpc.StatusCode.RESOURCE_EXHAUSTED
    assert aircraft.send(opening(), close()).committed == 2


def test_revoking_ends_an_open_stream(port, station, client):
    device, enrolment = enrol(station, "Heron")
    outbox = queue.Queue()
    outbox.put(opening())
    aircraft = over_tls(enrolment)
    replies = aircraft.stream(iter(outbox.get, None))
    next(replies)

    assert client.delete(f"/devices/{device.id}").status_code == 204
    outbox.put(Still(1).record())
    with pytest.raises(grpc.RpcError, match="revoked"):
        next(replies)
    outbox.put(None)
    assert refusal(aircraft, opening()) == grpc.StatusCode.UNAUTHENTICATED


@pytest.mark.parametrize("database_url", [None])
@pytest.mark.parametrize(
    ("address", "expected"),
    [("radio.test:7000", "radio.test:7000"), ("[::1]:9", "[::1]:9"), ("Radio.test", "radio.test:50051")],
)
def test_an_address_can_be_named(station, address, expected):
    assert enrol(station, "Heron", address=address)[1].address == expected


@pytest.mark.parametrize("database_url", [None])
@pytest.mark.parametrize("address", ["http://radio.test", "radio.test:port", "a@b", "two words", "[", "a/b"])
def test_a_bad_address_is_named(station, address):
    with pytest.raises(SkycountError, match="is not an address"):
        enrol(station, "Heron", address=address)


@pytest.mark.parametrize("database_url", [None])
def test_a_taken_port_is_named(station, survey):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        station.settings = station.settings.model_copy(update={"link_port": taken.getsockname()[1]})
        with (
            pytest.raises(SkycountError, match=r"already in use.*--link-port"),
            link_server(station, survey.model_id, judge_audits, check_scales),
        ):
            pass
