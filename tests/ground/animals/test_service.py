from dataclasses import replace

import numpy as np
import pytest
from sqlalchemy import delete, event, func, select, update

from skycount_core.frames import Camera, Pose
from skycount_ground.animals.association import service
from skycount_ground.animals.association.service import associate_survey
from skycount_ground.animals.decisions.service import split_animal
from skycount_ground.base.store.tables import Animal, FrameRow, Sighting
from skycount_ground.geometry.placement import pipeline
from tests.ground.geometry.surveys import Made, store
from tests.ground.making import ORIGIN, pose_at

PICTURED = Made(lines=2, per_line=4, animals=60, moved=0.2, pictured=True)
BOX = (2000, 1500, 2070, 1540)


def animals(station, survey):
    with station.read() as session:
        return list(session.scalars(select(Animal).where(Animal.survey_id == survey.id).order_by(Animal.id)))


def outcome(station, survey):
    """All that linking wrote, free of ids."""
    with station.read() as session:
        frames = (
            select(FrameRow.name, FrameRow.footprint).where(FrameRow.survey_id == survey.id).order_by(FrameRow.name)
        )
        views = select(FrameRow.name, Sighting.x1, Animal.lat, Animal.lon, Animal.score, Animal.views, Animal.counted)
        views = views.join(Sighting).join(Animal, Animal.id == Sighting.animal_id).where(Animal.survey_id == survey.id)
        return session.execute(frames).all(), sorted(session.execute(views))


def test_a_flight_becomes_its_animals_whatever_order_its_frames_came_in(station, make):
    known = PICTURED.fly()
    in_order = store(make, known)
    associate_survey(station, in_order.id)
    assert sum(animal.counted for animal in animals(station, in_order)) == known.animals

    piecemeal = make.survey()
    flight = make.flight(piecemeal)
    for frames in ([6, 1], [7, 3, 0], [4, 2, 5]):
        store(make, known, flight, frames)
        associate_survey(station, piecemeal.id)
    assert outcome(station, piecemeal) == outcome(station, in_order)


def test_linking_again_registers_and_writes_nothing(station, make, monkeypatch):
    survey = store(make, PICTURED.fly())
    associate_survey(station, survey.id)
    monkeypatch.delattr(pipeline, "register")
    statements = []
    event.listen(station.database.engine, "before_cursor_execute", lambda *call: statements.append(call[2].split()[0]))
    associate_survey(station, survey.id)
    assert "SELECT" in statements
    assert not {"INSERT", "UPDATE", "DELETE"} & set(statements)


def test_two_flights_over_the_same_ground_count_its_animals_once(station, make):
    known, survey = PICTURED.fly(), make.survey()
    for line in ([0, 1, 2, 3], [4, 5, 6, 7]):
        store(make, known, make.flight(survey), line)
    associate_survey(station, survey.id)
    assert len(animals(station, survey)) == known.animals


def test_a_lost_or_damaged_overview_costs_no_animal(station, make):
    known = PICTURED.fly()
    survey = store(make, replace(known, overviews=[b"not a picture", *known.overviews[1:]]))
    with station.write() as session:
        session.execute(update(FrameRow).where(FrameRow.name == "00005.jpg").values(overview=f"{survey.id}/{'0' * 32}"))
    associate_survey(station, survey.id)
    assert len(animals(station, survey)) == known.animals


def test_a_survey_with_nothing_searched_has_no_animals(station, make):
    survey = make.survey()
    associate_survey(station, survey.id)
    make.frame(make.flight(survey), camera=None, gap="cut short")
    associate_survey(station, survey.id)
    assert animals(station, survey) == []


@pytest.mark.parametrize(
    "frame",
    [{"pose": Pose()}, {"pose": replace(pose_at(), pitch_deg=-5.0)}, {"camera": Camera(4000, 3000)}],
    ids=["no pose", "horizon", "no focal length"],
)
def test_animals_count_in_a_frame_that_cannot_be_placed(station, make, frame):
    survey = make.survey()
    flight = make.flight(survey)
    make.frame(flight, 500)
    unplaced = make.frame(flight, **frame)
    make.sighting(unplaced, BOX)
    associate_survey(station, survey.id)
    assert [(animal.counted, animal.lat, animal.lon) for animal in animals(station, survey)] == [(True, None, None)]
    with station.read() as session:
        assert session.scalars(select(FrameRow.id).where(FrameRow.footprint.is_(None))).all() == [unplaced.id]


def seen_thrice(make, survey, species=("seal",) * 3):
    flight = make.flight(survey)
    frames = [make.frame(flight, 0, 10 * step) for step in range(3)]
    return [make.sighting(frames[step], np.add(BOX, [0, 500 * step] * 2), species[step]) for step in range(3)]


def test_views_that_disagree_on_species_are_one_animal_of_the_likelier(station, make):
    survey = make.survey()
    seen_thrice(make, survey, ("gull", "seal", "seal"))
    associate_survey(station, survey.id)
    [animal] = animals(station, survey)
    assert (animal.species, animal.views, animal.counted, animal.length_m) == ("seal", 3, True, pytest.approx(1.4))
    assert ORIGIN.to_metres([animal.lat, animal.lon]) == pytest.approx([0.7, -0.4], abs=0.01)


def test_a_species_that_the_survey_does_not_ask_about_is_not_counted(station, make):
    survey = make.survey(species=["Gull"])
    seen_thrice(make, survey)
    associate_survey(station, survey.id)
    assert [animal.counted for animal in animals(station, survey)] == [False]


def test_an_animal_keeps_its_id_and_its_review_when_an_earlier_view_arrives(station, make, client):
    survey = make.survey()
    first, *_ = seen_thrice(make, survey)
    with station.write() as session:
        session.execute(delete(Sighting).where(Sighting.id == first.id))
    associate_survey(station, survey.id)
    [before] = animals(station, survey)
    client.post(f"/animals/{before.id}/reviews", json={"verdict": "reject"}).raise_for_status()
    make.add(Sighting(**{column.key: getattr(first, column.key) for column in Sighting.__table__.columns}))
    associate_survey(station, survey.id)
    assert [(animal.id, animal.views, animal.counted) for animal in animals(station, survey)] == [(before.id, 3, False)]


def test_a_split_made_while_linking_runs_is_not_overwritten(station, make, monkeypatch):
    survey = make.survey()
    sightings = seen_thrice(make, survey)
    associate_survey(station, survey.id)

    def split_meanwhile(*arguments):
        monkeypatch.undo()
        with station.write() as session:
            split_animal(session, sightings[0].id, [sightings[2].id], "Ada")
        return service.associate_sightings(*arguments)

    monkeypatch.setattr(service, "associate_sightings", split_meanwhile)
    associate_survey(station, survey.id)
    assert sorted(animal.views for animal in animals(station, survey)) == [1, 2]
    with station.read() as session:
        assert session.scalar(select(func.count(Sighting.animal_id.distinct()))) == 2
