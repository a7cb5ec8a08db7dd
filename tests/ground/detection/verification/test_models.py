import pytest

from skycount_ground.base.store.tables import Animal, FrameRow, Review, Sighting
from tests import toy_models
from tests.ground.flying import Still


@pytest.fixture
def upload(client, tmp_path):
    def upload(write, *species):
        content = write(tmp_path / "model.onnx", species).read_bytes()
        return client.post("/models", params={"name": "new"}, content=content)

    return upload


def test_a_model_is_deleted_with_its_file_unless_it_is_in_use(survey, station, client, client_as, upload):
    usual, path = survey.model_id, f"/surveys/{survey.id}/verification"
    new = upload(toy_models.write_detector, "gull").json()["id"]
    client.put(path, json={"model_id": new}).raise_for_status()
    assert "the survey 'Sandbank' uses" in client.delete(f"/models/{new}").text
    assert "new surveys use" in client.delete(f"/models/{usual}").text
    client.put(path, json={"model_id": usual}).raise_for_status()
    assert client_as("operator").delete(f"/models/{new}").status_code == 403
    assert [client.delete(f"/models/{new}").status_code for _ in range(2)] == [204, 404]
    assert len(station.pictures.keys()) == 1 and client.get(f"/models/{usual}/file").is_success


def test_another_verifier_keeps_every_review(aircraft, survey, work, client, make, upload):
    aircraft.fly(survey, [Still(1, [(60, 60), (160, 160), (330, 60, "gull"), (430, 160, "gull")])])
    work(survey)
    seal, _, gull, other_gull = sorted(make.rows(Animal), key=lambda animal: animal.lon)
    verdicts = [{"animal_id": seal.id, "verdict": "confirm"}, {"animal_id": gull.id, "verdict": "reject"}]
    client.post(f"/surveys/{survey.id}/reviews", json={"reviews": verdicts})
    client.post(f"/frames/{seal.frame_id}/sightings", json={"xyxy_px": [20, 200, 44, 224], "species": "sheep"})

    def verify_again(model_id):
        started = client.put(f"/surveys/{survey.id}/verification", json={"model_id": model_id}).json()
        assert started["windows"]["queued"] == 2
        assert client.get(f"/surveys/{survey.id}/counts").json()["windows_unverified"] == 2
        return work(survey).counts

    assert verify_again(upload(toy_models.write_detector, "gull").json()["id"]) == {"gull": 1, "seal": 1, "sheep": 1}
    assert client.get(f"/animals/{other_gull.id}").json()["counted"]
    assert client.get(f"/animals/{seal.id}/crop").status_code == 200
    assert verify_again(survey.model_id) == {"gull": 1, "seal": 2, "sheep": 1}
    assert (len(make.rows(Review)), len(make.rows(Sighting))) == (3, 5)


def test_a_review_follows_its_animal_when_another_view_arrives(aircraft, survey, work, client, make):
    herd = [(300, 60), (400, 90), (340, 190)]
    aircraft.fly(survey, [Still(2, [(x - 256, y) for x, y in herd], east_m=10.24)])
    work(survey)
    rejected = make.rows(Animal)[0]
    client.post(f"/animals/{rejected.id}/reviews", json={"verdict": "reject"})
    aircraft.fly(survey, [Still(1, herd, east_m=0)])

    assert work(survey).total == 2
    animal = client.get(f"/animals/{rejected.id}").json()
    assert (animal["views"], animal["status"], len(make.rows(FrameRow))) == (2, "rejected", 2)


@pytest.mark.parametrize("database_url", [None])
def test_only_a_verifier_can_be_uploaded(client, upload):
    assert "a gate only screens" in upload(toy_models.write_gate, "seal").json()["detail"]
    assert client.post("/models?name=notes", content=b"some text").json()["detail"].startswith("notes: not a")
    assert client.get("/models").json()["items"] == []
