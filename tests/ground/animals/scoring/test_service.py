"""Seals and stones that the verifier scores alike, and that only their embeddings tell apart."""

import numpy as np
import pytest
from sqlalchemy import update

from skycount_ground.animals.association.service import associate_survey
from skycount_ground.animals.records.inventory import survey_inventory
from skycount_ground.animals.scoring import service
from skycount_ground.base.store.database import insert_new
from skycount_ground.base.store.tables import Animal, Model, Sighting, Survey
from skycount_ground.geometry.effort.service import survey_ground
from skycount_ground.surveys.service import want_association

SEALS, STONES = 30, 30


@pytest.fixture
def shore(station, make):
    """The survey, and the ids of its seals and of its stones. All of them are counted."""
    survey, rng = make.survey(), np.random.default_rng(0)
    frame = make.frame(make.flight(survey))
    make.window(frame, (0, 0, 4000, 3000), score=0.9)
    looks, ids = rng.normal(0, 16, (2, 32)), [f"{frame.id}{number:012x}" for number in range(SEALS + STONES)]
    rows = []
    for number, sighting_id in enumerate(ids):
        x, y = 200 + 350 * (number % 10), 200 + 400 * (number // 10)
        embedding = (looks[int(number >= SEALS)] + rng.normal(0, 4, 32)).astype(np.int8).tobytes()
        values = {"id": sighting_id, "survey_id": survey.id, "frame_id": frame.id, "species": "seal", "score": 0.6}
        rows.append({**values, "x1": x, "y1": y, "x2": x + 70, "y2": y + 40, "embedding": embedding})
    with station.write() as session:
        insert_new(session, Sighting, rows)
    associate_survey(station, survey.id)
    return survey, ids[:SEALS], ids[SEALS:]


@pytest.fixture
def review(client, shore):
    def post(confirm=(), reject=(), undo=(), **fields):
        given = {"confirm": confirm, "reject": reject, "undo": undo}
        reviews = [{"animal_id": one, "verdict": verdict, **fields} for verdict, ids in given.items() for one in ids]
        answer = client.post(f"/surveys/{shore[0].id}/reviews", json={"reviews": reviews})
        assert answer.status_code == 201, answer.text
        return answer.json()["count"]

    return post


def counted(make):
    return [animal.id for animal in make.rows(Animal, Animal.counted)]


def opinions(make):
    return [(animal.score, animal.machine_counted, animal.counted) for animal in make.rows(Animal)]


def test_a_page_of_verdicts_scores_the_rest_and_association_keeps_that(station, make, shore, review):
    survey, seals, stones = shore
    count = review(seals[:5], stones[:5])
    assert (count["total"], count["verdicts_learnt_from"], counted(make)) == (SEALS, 10, seals)
    assert "10 verdicts used to score the unreviewed animals again" in count["caveats"]
    learnt = opinions(make)
    associate_survey(station, survey.id)
    assert opinions(make) == learnt


def test_a_page_of_verdicts_changes_the_inventorys_scores_and_reads_no_sighting_again(station, make, shore, review):
    survey, seals, stones = shore

    def inventory():
        with station.read() as session:
            return survey_inventory(session, now := session.get(Survey, survey.id), survey_ground(session, now))

    before = inventory()
    review(seals[:5], stones[:5])
    after = inventory()
    assert after.views is before.views and inventory() is after
    assert list(zip(after.score, after.drawable, strict=True)) == [one[:2] for one in opinions(make)]
    assert before.drawable.all() and not after.drawable[-1]


def test_undoing_the_page_gives_the_old_scores_back(make, shore, review):
    _, seals, stones = shore
    before = opinions(make)
    review(seals[:5], stones[:5])
    assert review(undo=seals[:5] + stones[:5])["verdicts_learnt_from"] == 0
    assert opinions(make) == before


@pytest.mark.parametrize("database_url", [None])
class TestOnSqlite:
    def test_a_verdict_is_never_overruled(self, make, shore, review):
        _, seals, stones = shore
        review(confirm=stones[-1:])
        review(reject=seals[-1:])
        review(seals[:8], stones[:8])
        assert counted(make) == [*seals[:-1], stones[-1]]

    def test_verdicts_that_follow_no_pattern_change_no_score(self, make, shore, review):
        _, seals, stones = shore
        before = [score for score, *_ in opinions(make)]
        count = review(seals[:3] + stones[:3], seals[3:5] + stones[3:5])
        assert (count["total"], count["verdicts_learnt_from"]) == (SEALS + STONES - 4, 0)
        assert [score for score, *_ in opinions(make)] == before

    @pytest.mark.parametrize("fields", [{"seen": False}, {"blind": True}])
    def test_unseen_and_blind_verdicts_teach_nothing(self, shore, review, fields):
        assert review(shore[1][:5], shore[2][:5], **fields)["verdicts_learnt_from"] == 0

    def test_mistakes_picked_out_one_by_one_teach_nothing(self, make, shore, review):
        for stone in shore[2][:10]:
            count = review(reject=[stone])
        assert count["total"] == SEALS + STONES - 10

    def test_a_queues_animals_teach_even_one_by_one(self, client, shore, review):
        survey, seals, stones = shore
        client.put(f"/surveys/{survey.id}/desks/abc", json={"queue": "counted", "take": 60}).raise_for_status()
        for seal, stone in zip(seals[:5], stones[:5], strict=True):
            review(confirm=[seal])
            count = review(reject=[stone])
        assert count["total"] == SEALS

    def test_a_draw_freezes_what_was_learnt(self, station, make, client, shore, review):
        survey, seals, stones = shore
        assert client.get(f"/surveys/{survey.id}/estimate").json()["total"]["steps"][0]["total"] == SEALS + STONES
        review(seals[:5], stones[:5])
        assert client.get(f"/surveys/{survey.id}/estimate").json()["total"]["steps"][0]["total"] == SEALS + 5
        client.post(f"/surveys/{survey.id}/draws", json={"size": 5}).raise_for_status()
        at_the_draw = [opinion[:2] for opinion in opinions(make)]
        review(confirm=stones[5:25])
        with station.write() as session:
            want_association(session, survey.id)
        associate_survey(station, survey.id)
        assert [opinion[:2] for opinion in opinions(make)] == at_the_draw

    def test_another_verifier_is_not_corrected_for_the_old_ones_errors(self, station, make, shore, review):
        survey, seals, stones = shore
        review(seals[:5], stones[:5])
        other = make.add(Model(id="1" * 12, name="other", file="", info=make.rows(Model)[0].info))
        with station.write() as session:
            session.execute(update(Survey).values(model_id=other.id))
        associate_survey(station, survey.id)
        assert counted(make) == seals + stones[5:]

    def test_the_count_is_whole_however_few_scores_are_written(self, make, shore, review, monkeypatch):
        monkeypatch.setattr(service, "MAX_SCORES_WRITTEN", 2)
        monkeypatch.setattr(service, "MAX_VERDICTS", 10)
        review(shore[1][:10], shore[2][:10])
        assert counted(make) == shore[1]
