import pytest
from sqlalchemy import select

from skycount_core.counting import counts
from skycount_ground.animals.counts.audits import AuditTally, judge_audits
from skycount_ground.base.store.tables import Flight, FrameRow, WindowState
from skycount_ground.surveys.frames.windows import count_windows
from skycount_ground.surveys.service import set_species
from tests.ground.flying import LEFT, RIGHT, Still, opening, settle, window

HERD = [(60, 60), (160, 60), (60, 160), (160, 160)]


def verify_until_judged(station, survey, work):
    """Gives the id of the survey's one flight."""
    with station.read() as session:
        flight_id = session.scalars(select(Flight.id)).one()
    work(survey)
    while not judge_audits(station, flight_id):
        work(survey)
    return flight_id


@pytest.mark.parametrize(
    ("audits", "sightings", "missed", "failing"),
    [
        (0, 0, 0, False),
        (1, 1, 1, False),
        (70, 30, 3, False),
        (70, 30, 15, True),
        (5, 4, 4, True),
        (5000, 30, 25, False),
    ],
)
def test_only_misses_beyond_chance_call_for_widening(audits, sightings, missed, failing):
    assert AuditTally(audits, sightings, missed).screener_is_failing == failing


@pytest.fixture
def judged(aircraft, survey, work):
    """Sends audits alone, and gives the widening that the station then asks for."""

    def judged(candidates, widening=0):
        stills = [
            Still(number, HERD, [window(LEFT, "audit", 0.02), *map(window, candidates)], widening=widening)
            for number in (1, 2)
        ]
        reports = [report for still in stills for report in still.reports()[:2]]
        aircraft.send(opening(survey=survey.id, widen_at_settle=True), *reports)
        work(survey)
        return aircraft.send(opening(survey=survey.id, widen_at_settle=True), settle()).widening

    return judged


def test_a_blind_screener_is_widened_a_level_at_a_time(judged):
    assert judged([RIGHT]) == 1
    assert judged([RIGHT]) == 1  # nothing has been screened at that level yet
    assert judged([RIGHT], widening=1) == 2


def test_widening_stops_at_the_level_that_finds_the_animals(judged):
    assert judged([]) == 1
    assert judged([LEFT], widening=1) == 1


def test_an_unsent_candidate_is_not_the_screeners_fault(judged):
    assert judged([LEFT]) == 0


def test_species_that_the_survey_does_not_ask_about_widen_nothing(judged, station, survey):
    with station.write() as session:
        set_species(session, survey.id, ["Gull"])

    assert judged([]) == 0


def test_a_live_flight_is_widened_without_settling(aircraft, survey, work):
    aircraft.fly(survey, [Still(number, HERD, [window(LEFT, "audit", 0.02)]) for number in (1, 2)])
    work(survey)

    assert aircraft.send(opening(survey=survey.id), Still(3).record()).widening == 1


@pytest.mark.parametrize(
    ("sightings", "missed", "occupied", "sound"),
    [(0, 0, 0, False), (29, 0, 20, False), (90, 0, 9, False), (30, 4, 10, False), (30, 2, 10, True)],
)
def test_a_screener_is_sound_only_on_many_sightings_in_many_places(sightings, missed, occupied, sound):
    assert AuditTally(50, sightings, missed, occupied).screener_is_sound == sound


@pytest.mark.parametrize(
    ("missed", "spares", "per_audit", "futile"),
    [(0, 300, 0.05, True), (1, 300, 0.05, False), (0, 300, 0.02, False), (0, 300, 0.1, False)],
    ids=["nothing to learn", "a hint of failure", "it may be blind", "a verdict is in reach"],
)
def test_more_audits_are_futile_only_if_they_could_show_nothing(missed, spares, per_audit, futile):
    assert AuditTally(80, 4, missed, 2).more_is_futile(spares, per_audit) == futile


@pytest.mark.parametrize("database_url", [None])
@pytest.mark.parametrize(
    ("animals", "candidates", "verified", "widening"),
    [([], [], 24, 0), (HERD, [LEFT], 12, 0), (HERD, [], 1, 1)],
    ids=["empty ground", "a sound screener", "a blind screener"],
)
def test_spare_audits_are_verified_only_while_the_screener_is_in_doubt(
    aircraft, survey, work, station, animals, candidates, verified, widening
):
    stills = [Still(number, animals, [window(LEFT, "audit", 1.0), *map(window, candidates)]) for number in range(24)]
    aircraft.send(
        opening(survey=survey.id, widen_at_settle=True), *(r for still in stills for r in still.reports()[:2])
    )
    flight_id = verify_until_judged(station, survey, work)

    with station.read() as session:
        states = count_windows(session, survey.id)
        assert (states[WindowState.VERIFIED], states[WindowState.SPARE]) == (verified, 24 - verified)
        assert session.get(Flight, flight_id).widening == widening


@pytest.mark.parametrize("database_url", [None])
def test_spares_are_left_where_too_few_animals_live_for_a_verdict(aircraft, survey, work, station, make, monkeypatch):
    stills = [Still(number, HERD[:1], [window(LEFT, "audit", 1.0), window(LEFT)]) for number in range(24)]
    aircraft.fly(survey, stills)
    make.sighting(make.rows(FrameRow)[0], score=0.01)
    read = []
    monkeypatch.setattr(
        "skycount_ground.animals.counts.audits.counts", lambda *given: read.extend(given[2]) or counts(*given)
    )
    verify_until_judged(station, survey, work)

    with station.read() as session:
        assert count_windows(session, survey.id)[WindowState.SPARE] == 24 - 3
    assert min(read) > 0.01  # the faint sightings stay in the database
