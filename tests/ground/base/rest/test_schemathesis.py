"""Generated requests, valid and not, to every route. They name real rows, so that they get past the 404s."""

import os

import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import response_schema_conformance

from skycount_ground.base.store.tables import Animal, WindowRow
from skycount_ground.intake.enrolment.devices import add_device
from tests.ground.flying import Still

EXAMPLES = int(os.environ.get("SKYCOUNT_TEST_EXAMPLES", 3))

schemathesis.serializer.alias("image/tiff", "application/octet-stream")


@pytest.fixture
def ids(station, aircraft, survey, work, make, client):
    aircraft.fly(survey, [Still(1, [(300, 60), (100, 100)], east_m=0), Still(2, [(44, 60)], east_m=10.24)])
    work(survey)
    with station.write() as session:
        device, _ = add_device(session, "Heron")
    animal = make.rows(Animal)[0]
    of_animal = {name: getattr(animal, name) for name in ("survey_id", "flight_id", "frame_id", "sighting_id")}
    others = {"window_id": make.rows(WindowRow)[0].id, "device_id": device.id, "model_id": survey.model_id}
    others["upload_id"] = client.post(f"/surveys/{survey.id}/uploads", json={"name": "Card"}).json()["id"]
    others["account_id"] = client.post("/accounts", json={"name": "Ann", "role": "viewer"}).json()["account"]["id"]
    return {"animal_id": animal.id, **of_animal, **others}


def with_real_ids(value, ids):
    if isinstance(value, dict):
        return {name: ids[name] if name in ids and item else with_real_ids(item, ids) for name, item in value.items()}
    return [with_real_ids(item, ids) for item in value] if isinstance(value, list) else value


def turn(operation):
    """What freezes, deletes or signs out goes last."""
    return operation.method.upper() == "DELETE", "final" in operation.path, -len(operation.path)


def is_endless(operation):
    return "text/event-stream" in str(operation.definition.raw["responses"])


def fuzz(app, operation, headers, ids):
    statuses = set()

    @settings(max_examples=EXAMPLES, suppress_health_check=list(HealthCheck), phases=[Phase.generate])
    @given(st.one_of([operation.as_strategy(generation_mode=mode) for mode in schemathesis.GenerationMode]))
    def send(case):
        case.path_parameters, case.body = (with_real_ids(part, ids) for part in (case.path_parameters, case.body))
        response = case.call(app=app, headers=headers)
        case.validate_response(response, checks=[not_a_server_error, response_schema_conformance])
        statuses.add(response.status_code)

    send()
    return statuses


@pytest.mark.timeout(300 * EXAMPLES)
def test_no_request_causes_a_server_error_or_an_undocumented_answer(app, client_as, ids):
    schema = schemathesis.openapi.from_dict(app.openapi())
    operations = [result.ok() for result in schema.get_all_operations()]
    statuses = set()
    for operation in sorted((operation for operation in operations if not is_endless(operation)), key=turn):
        statuses |= fuzz(app, operation, dict(client_as("admin").headers), ids)

    assert {200, 201, 422} <= statuses
