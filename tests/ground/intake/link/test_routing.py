"""Another day or another site is another survey."""

from datetime import timedelta

import pytest

from skycount_ground.base.store.tables import Flight, FrameRow, Survey, SurveyKind
from skycount_proto.v1 import link_pb2 as pb
from tests.ground.estimates.site import geojson, rectangle
from tests.ground.flying import Still, close, opening
from tests.ground.making import TAKE_OFF


def sortie(first, minutes=0.0, east_m=0.0, seals=1, folder=""):
    """Two stills, each with its own seals."""
    animals = [(60 + 80 * seal, 60) for seal in range(seals)]
    times = [None if minutes is None else TAKE_OFF + timedelta(minutes=minutes, seconds=2 * n) for n in (0, 1)]
    return [Still(first + n, animals, east_m=east_m + 50 * n, time=times[n], folder=folder) for n in (0, 1)]


def totals(make, work):
    return [work(survey).total for survey in sorted(make.rows(Survey), key=lambda survey: survey.created_at)]


@pytest.mark.parametrize(
    ("minutes", "east_m", "counts"),
    [(6, 100, [6]), (8 * 60, 100, [6]), (1, 9000, [6]), (24 * 60, 0, [2, 4]), (40, 9000, [2, 4])],
    ids=["a new battery", "the afternoon", "a long transit", "the next day", "another site"],
)
def test_a_card_is_split_by_day_and_site_however_often_it_is_sent(
    aircraft, survey, work, make, minutes, east_m, counts
):
    for flight in (1, 2):
        aircraft.fly(survey, sortie(1) + sortie(3, minutes, east_m, seals=2), flight)
        assert totals(make, work) == counts
    assert all(flight.closed_at for flight in make.rows(Flight))


@pytest.mark.parametrize("minutes", [0, None])
def test_sites_are_told_apart_when_their_times_are_alike_or_unknown(aircraft, survey, work, make, minutes):
    here, there = sortie(1, minutes, folder="a/"), sortie(3, minutes, 50_000, seals=2, folder="b/")
    aircraft.fly(survey, [here[0], there[0], here[1], there[1]])
    assert totals(make, work) == [2, 4]


def test_pictures_find_their_frames_after_the_link_breaks(aircraft, survey, work, make):
    stills = sortie(1) + sortie(3, 24 * 60, seals=2)
    aircraft.send(opening(survey=survey.id), *(still.record() for still in stills))
    aircraft.send(opening(survey=survey.id), *(report for still in stills for report in still.reports()[1:]))
    aircraft.send(opening(survey=survey.id), close())
    assert totals(make, work) == [2, 4] and all(flight.closed_at for flight in make.rows(Flight))
    request = pb.LookupRequest(frame_ids=[bytes.fromhex(still.frame.id) for still in stills], survey=survey.id)
    assert len(aircraft.link.Lookup(request, metadata=aircraft.metadata).frames) == 4


def test_the_next_days_flight_leaves_the_survey_alone_and_takes_its_area(aircraft, survey, work, make, client):
    client.put(f"/surveys/{survey.id}/area", content=geojson(rectangle(-20, -20, 20, 20, "Beach")))
    aircraft.fly(survey, sortie(1))
    first = work(survey)
    aircraft.fly(survey, sortie(3, 24 * 60, seals=2), flight=2)

    [later] = make.rows(Survey, Survey.id != survey.id)
    assert work(survey) == first and len(make.rows(Flight, Flight.survey_id == survey.id)) == 1
    assert (later.name, work(later).total, work(later).outside) == ("Sandbank, 2026-06-02", 2, {"seal": 2})


def test_a_sample_of_transects_may_take_days(aircraft, survey, make):
    strips = make.survey(model_id=survey.model_id, kind=SurveyKind.SAMPLE)
    aircraft.fly(strips, sortie(1) + sortie(3, 48 * 60, 9000))
    assert {frame.survey_id for frame in make.rows(FrameRow)} == {strips.id}


def test_the_next_day_is_published_as_the_first_until_it_has_details_of_its_own(aircraft, survey, work, make, client):
    details = {"authors": ["Ann Berg"], "licence": "CC-BY-4.0", "scientific_names": {"seal": "Phoca vitulina"}}
    client.put(f"/surveys/{survey.id}/publication", json=details)
    aircraft.fly(survey, sortie(1) + sortie(3, 24 * 60))
    [later] = make.rows(Survey, Survey.id != survey.id)
    work(later)
    assert client.get(f"/surveys/{later.id}/publication").json() == details | {"saved": True}
    assert "Ann Berg" in client.get(f"/surveys/{later.id}/report").text
    client.put(f"/surveys/{later.id}/publication", json={"authors": ["Bo Ek"]})
    assert ["Ann Berg" in client.get(f"/surveys/{one.id}/report").text for one in (survey, later)] == [True, False]
