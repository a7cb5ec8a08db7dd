from sqlalchemy import func, select

from skycount_ground.base.store.tables import Animal
from skycount_ground.operations.schema.tables import all_tables
from tests.ground.flying import Still, opening


def test_surveys_are_listed_newest_first_with_their_names_as_given(client):
    names = ["<script>alert(1)</script>", "=SUM(A1)", "Île d'Yeu'; --"]
    for name in names:
        assert client.post("/surveys", json={"name": name}).status_code == 201

    first = client.get("/surveys?limit=2").json()
    rest = client.get("/surveys", params={"cursor": first["next_cursor"]}).json()

    assert [item["name"] for item in first["items"] + rest["items"]] == names[::-1]
    assert rest["next_cursor"] is None


def test_changing_the_species_changes_the_count(client, aircraft, survey, work):
    aircraft.fly(survey, [Still(1, [(60, 60), (400, 100, "gull")])])
    work(survey)

    assert client.patch(f"/surveys/{survey.id}", json={"species": ["Gull"]}).json()["name"] == survey.name
    assert work(survey).counts == {"gull": 1}


def test_deleting_a_survey_takes_its_rows_and_pictures_and_no_others(client, station, aircraft, survey, work, make):
    def holdings():
        with station.read() as session:
            rows = {
                table.name: session.scalar(select(func.count()).select_from(table))
                for table in all_tables().sorted_tables
            }
        return rows, sorted(station.pictures.keys())

    stills = [Still(1, [(300, 60)], east_m=0), Still(2, [(44, 60)], east_m=10.24)]
    aircraft.fly(survey, stills)
    work(survey)
    before = holdings()
    doomed = make.survey(model_id=survey.model_id)
    aircraft.fly(doomed, stills)
    work(doomed)
    animal = make.rows(Animal, Animal.survey_id == doomed.id)[0]
    client.post(f"/animals/{animal.id}/reviews", json={"verdict": "confirm"}, headers={"Idempotency-Key": "1"})

    assert client.delete(f"/surveys/{doomed.id}").status_code == 204
    assert holdings() == before
    assert client.get(f"/surveys/{doomed.id}").status_code == 404


def test_an_operator_can_ask_for_more_and_close_a_lost_flight(client, aircraft, survey):
    aircraft.send(opening(survey=survey.id), Still(1).record())
    [flight] = client.get(f"/surveys/{survey.id}/flights").json()["items"]

    assert (flight["frames"], flight["closed_at"]) == (1, None)
    assert client.patch(f"/flights/{flight['id']}", json={"widening": 2}).json()["widening"] == 2
    assert client.patch(f"/flights/{flight['id']}", json={"widening": 0, "closed": True}).json()["closed_at"]
    assert aircraft.send(opening(survey=survey.id)).widening == 2
