import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from skycount_core.frames import Pose
from skycount_ground.animals.maps import service


@given(st.integers(1, 500), st.floats(-80, 80), st.sampled_from([0.0, 8.1, 180.0]), st.sampled_from([0, 1e-4, 0.5]))
def test_clusters_hold_every_animal_and_stay_among_them(animals, lat, lon, spread_deg):
    lat_lon = np.random.default_rng(0).uniform(-spread_deg, spread_deg, (animals, 2)) + np.array([lat, lon])
    lat_lon[:, 1] = (lat_lon[:, 1] + 180) % 360 - 180
    clusters = service.clusters_of(lat_lon)

    assert sum(cluster.animals for cluster in clusters) == animals
    assert len(clusters) <= service.CLUSTERS_ACROSS**2
    assert all(abs((cluster.at[1] - lon + 180) % 360 - 180) <= spread_deg + 1e-9 for cluster in clusters)


def test_the_map_shows_what_is_in_view_and_clusters_a_crowd(client, make, monkeypatch):
    survey = make.survey()
    flight = make.flight(survey)
    here, far = make.frame(flight), make.frame(flight, pose=Pose(53.5, 180.0, 50.0, 0.0, -90.0, 0.0))
    make.frame(flight, 200, gap="black")
    animals = [make.animal(here), make.animal(far), make.animal(here, score=0.2)]

    def shown(**query):
        found = client.get(f"/surveys/{survey.id}/map", params=query).json()
        return [sorted(one["id"] for one in found[layer]) for layer in ("frames", "animals")], found

    assert shown(bbox="8,53,9,54")[0] == [[here.id], [animals[0].id]]
    assert shown(bbox="179.9,53,-179.9,54")[0] == [[far.id], [animals[1].id]]
    monkeypatch.setattr(service, "MAX_ANIMALS", 1)
    (_, singles), found = shown()
    assert (singles, [one["animals"] for one in found["clusters"]]) == ([], [1, 1])
    assert ([gap["reason"] for gap in found["gaps"]], list(map(len, found["tracks"]))) == (["black"], [3])


def test_a_viewer_gets_blurred_clusters_alone(client_as, make):
    survey = make.survey()
    make.animal(make.frame(make.flight(survey)))
    viewer = client_as("viewer")

    clusters = [{"at": [53.45, 8.05], "animals": 1}]
    assert viewer.get(f"/surveys/{survey.id}/map").json() == {
        "animals": [],
        "clusters": clusters,
        "frames": [],
        "gaps": [],
        "tracks": [],
    }
    assert viewer.get(f"/surveys/{survey.id}/map?bbox=8,53,9,54").status_code == 403
