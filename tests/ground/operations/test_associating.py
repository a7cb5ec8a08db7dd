import pytest
from sqlalchemy import update

from skycount_ground.animals.association import service
from skycount_ground.animals.counts.service import count_survey
from skycount_ground.base.store.tables import Survey
from skycount_ground.operations.tasks.associating import associate_due
from skycount_ground.surveys.service import want_association


@pytest.fixture
def survey(make):
    survey = make.survey(revision=1)
    frame = make.frame(make.flight(survey))
    make.window(frame)
    make.sighting(frame)
    return survey


def count(station, survey):
    with station.read() as session:
        return count_survey(session, survey.id)


def test_a_survey_is_linked_once_per_change(station, survey):
    assert count(station, survey).linking
    assert associate_due(station)
    assert not associate_due(station, survey.id)
    assert (count(station, survey).total, count(station, survey).linking) == (1, False)


def test_one_process_links_at_a_time_and_a_change_meanwhile_is_not_lost(station, survey, monkeypatch):
    others = []

    def associate_survey(station, survey_id):
        with station.write() as session:
            want_association(session, survey_id)
        others.append(associate_due(station, survey_id))

    monkeypatch.setattr(service, "associate_survey", associate_survey)
    associate_due(station)

    assert others == [False]
    assert count(station, survey).linking


def test_a_process_that_lost_its_lease_has_the_survey_linked_again(station, survey, monkeypatch):
    def overtaken(station, survey_id):
        monkeypatch.undo()
        with station.write() as session:
            session.execute(update(Survey).values(link_claim=None, link_after=None))
        assert associate_due(station)

    monkeypatch.setattr(service, "associate_survey", overtaken)
    associate_due(station)

    assert count(station, survey).linking


def test_a_failure_is_stated_beside_the_count_until_linking_succeeds(station, survey, monkeypatch):
    monkeypatch.setattr(service, "associate_survey", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        associate_due(station)
    assert "association failed: ZeroDivisionError; the log has the cause" in count(station, survey).caveats

    monkeypatch.undo()
    associate_due(station, survey.id)
    assert [line for line in count(station, survey).caveats if "height" not in line] == [
        "1 counted animal not confirmed by a person"
    ]
