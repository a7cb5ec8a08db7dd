"""An upload of several days lies with one of its surveys, and serves them all."""

import pytest

from skycount_ground.base.store.tables import Flight, Survey
from skycount_ground.intake.uploads.tables import Upload, UploadState
from tests.ground.intake.link.test_routing import sortie


@pytest.fixture
def second_day(aircraft, survey, make):
    """The survey split off from an upload that was stopped in it, beside a namesake that had only the first day."""
    stopped = {"state": UploadState.STOPPED, "frames": 4, "total_frames": 9}
    make.add(Upload(id="first", survey_id=survey.id, name="Morning", state=UploadState.DONE, edge_ids=["another"]))
    aircraft.fly(survey, sortie(1) + sortie(3, 24 * 60))
    make.add(Upload(id="both", survey_id=survey.id, name="Morning", edge_ids=[make.rows(Flight)[0].edge_id], **stopped))
    [later] = make.rows(Survey, Survey.id != survey.id)
    return f"/surveys/{later.id}"


def test_a_stopped_upload_is_told_in_each_survey_that_it_reached(client, survey, make, second_day):
    make.add(Upload(id="later", survey_id=survey.id, name="Morning", state=UploadState.COUNTING))
    told = [line for line in client.get(f"{second_day}/counts").json()["caveats"] if "Morning" in line]
    assert told == ["Morning was not counted to its end: 5 of its 9 frames were not searched"]
    assert [one["id"] for one in client.get(f"{second_day}/uploads").json()["items"]] == ["both"]


def test_deleting_one_day_keeps_the_originals_of_the_other(client, survey, make, second_day):
    client.delete(f"/surveys/{survey.id}").raise_for_status()
    assert [one.id for one in make.rows(Upload)] == ["both"]
    client.delete(second_day).raise_for_status()
    assert make.rows(Upload) == []
