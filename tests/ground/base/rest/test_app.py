import base64

import pytest

from skycount_ground.base.rest.limits import MAX_BODY_BYTES


def cursor(text):
    return base64.urlsafe_b64encode(text.encode()).decode()


def test_each_refusal_is_a_problem_that_names_its_cause(client, client_as, make):
    survey = f"/surveys/{make.survey().id}"
    json_type = {"Content-Type": "application/json"}
    refusals = [
        (client_as(None).get("/surveys"), 401, "token"),
        (client_as("viewer").delete(survey), 403, "admin"),
        (client.get("/surveys/abc"), 404, "no survey has the id abc"),
        (client.get("/nothing"), 404, "Not Found"),
        (client.post("/surveys", json={"name": "Reef", "specie": []}), 422, "body.specie"),
        (client.post("/surveys", json={"name": " "}), 422, "body.name"),
        (client.post("/surveys", content='{"name": "\\ud800"}', headers=json_type), 422, "body.name"),
        (client.post("/surveys", content="[" * 100_000, headers=json_type), 400, "body"),
        (client.post("/surveys", content=bytes(MAX_BODY_BYTES + 1), headers=json_type), 413, "at most 8 MiB"),
        (client.post("/surveys", content=iter([bytes(MAX_BODY_BYTES), b" "]), headers=json_type), 413, "at most"),
        (client.get("/surveys?limit=1001"), 422, "query.limit"),
        (client.get("/surveys?cursor=%C3%A9"), 422, "cursor"),
        (client.get("/surveys", params={"cursor": cursor('["0001-01-01T00:00:00+14:00", "a"]')}), 422, "cursor"),
        (client.get(f"{survey}/animals", params={"cursor": cursor('["a\\u0000"]')}), 422, "cursor"),
        (client.get(f"{survey}/animals?species=a%00"), 422, "NUL"),
        (client.get(f"{survey}/counts?bbox=53,8"), 422, "west,south,east,north"),
        (client.get(f"{survey}/counts?since=0001-01-01T00:00:00%2B14:00"), 422, "out of range"),
    ]
    for answer, status, cause in refusals:
        assert answer.headers["content-type"] == "application/problem+json"
        assert (answer.status_code, answer.json()["status"]) == (status, status), answer.text
        assert cause in answer.json()["detail"]


@pytest.mark.parametrize("database_url", [None])
def test_every_route_describes_its_refusals(client):
    paths = client.get("/openapi.json").json()["paths"]
    operations = [operation for methods in paths.values() for operation in methods.values()]
    for operation in operations:
        assert "application/problem+json" in operation["responses"]["4XX"]["content"]
