import json

import pytest

from tests.ground.animals.labels.shore import SEALS_PX, Shore, megadetector, views


@pytest.fixture
def shore(make, client):
    return Shore(make, client, SEALS_PX[:3])


def test_boxes_replace_the_verifiers_where_they_searched_and_undoing_keeps_reviews(shore, client):
    reviewed = next(one for one in shore.animals() if one.views == 2)
    client.post(f"/animals/{reviewed.id}/reviews", json={"verdict": "reject"}).raise_for_status()
    file = megadetector(SEALS_PX)
    assert shore.bring("boxes", file, confirm=False, species="seal")["changes"]
    assert shore.counts() == {"gull": 1, "seal": 3}

    made = shore.bring("boxes", file, species="seal", name="other.json")
    assert shore.counts() == {"gull": 1, "seal": 6}  # the failed frame keeps its seal, and the person is no animal
    assert "imported from other.json" in client.get(f"{shore.path}/counts").text
    estimate = client.get(f"{shore.path}/estimate")
    assert (estimate.json()["total"]["count"], "imported from other.json" in estimate.text) == (7, True)
    assert not shore.bring("boxes", file, species="seal")["changes"]

    client.delete(f"/imports/{made['import_id']}").raise_for_status()
    assert shore.counts() == {"gull": 1, "seal": 3}
    assert "imported from" not in client.get(f"{shore.path}/counts").text


@pytest.mark.parametrize("database_url", [None])
class TestFiles:
    @pytest.mark.parametrize(("threshold", "seals"), [(0.1, 7), (0.7, 1)])
    def test_the_threshold_is_the_other_models(self, shore, threshold, seals):
        shore.bring("boxes", megadetector(SEALS_PX, 0.3, "Seal"), threshold=threshold)
        assert shore.counts()["seal"] == seals

    def test_coco_of_smaller_copies_and_a_new_species(self, shore):
        images = [{"id": n, "file_name": f"{n:04}.png", "width": 2000, "height": 1500} for n in (0, 1)]
        boxes = [
            {"image_id": n, "category_id": 7, "bbox": [x / 2 - 18, y / 2 - 10, 37, 20]} for n, x, y in views(SEALS_PX)
        ]
        file = json.dumps({"images": images, "annotations": boxes, "categories": [{"id": 7, "name": "walrus"}]})
        assert "species are gull, seal, and not 'walrus'" in shore.send("boxes", file).text
        shore.bring("boxes", file, species="walrus")
        assert shore.counts() == {"gull": 1, "seal": 1, "walrus": 6}

    def test_a_bad_file_is_refused_with_its_cause(self, shore):
        good = megadetector(SEALS_PX, name="seal")
        for file, words in [
            (good[:200], "not valid JSON"),
            ("[]", "names no pictures"),
            (good.replace("0.9,", "90,"), "images.0.detections.0.conf"),
            (good.replace("[0.1, 0.1,", "[400, 300,"), "lies outside"),
            (good.replace("000", "x"), "this survey's pictures are"),
            (good.replace("card\\\\0001", "other\\\\0000"), "could be the survey's 0000.jpg"),
        ]:
            assert words in shore.send("boxes", file).json()["detail"]
        assert shore.client.get("/imports").json() == []
