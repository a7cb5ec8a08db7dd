from dataclasses import replace

import numpy as np
import pytest
from sqlalchemy import select

from skycount_ground.animals.association.service import associate_survey
from skycount_ground.base.store.tables import Animal, Survey
from skycount_ground.geometry.effort.service import survey_ground
from tests.core.test_lens import CAMERA as WIDE
from tests.core.test_lens import photographed
from tests.ground.geometry.surveys import HEIGHT_M, Made
from tests.ground.making import ORIGIN

ALONG = np.linspace(0, 1, 12)


def tagged(known, errors):
    errors = np.broadcast_to(errors, len(known.frames))
    frames = zip(known.frames, errors, strict=True)
    return replace(known, frames=[replace(one, pose=replace(one.pose, height_m=HEIGHT_M * n)) for one, n in frames])


@pytest.mark.parametrize(
    "errors", [0.2, 0.75, 3, 1 + ALONG, 1 + (ALONG > 0.5)], ids=["0.2", "0.75", "3", "ramp", "step"]
)
def test_overlap_measures_the_true_height(errors):
    placement, _ = tagged(Made(lines=2, per_line=6, animals=30).fly(), errors).associate()
    assert placement.height_checked.all()
    assert placement.height_m == pytest.approx([HEIGHT_M] * 12, rel=0.04)


def test_a_hovering_aircraft_checks_no_height():
    placement, _ = Made(lines=1, per_line=30, step_m=0.02, animals=30).fly().associate()
    assert not placement.height_checked.any()


def test_frames_over_water_take_the_error_that_was_measured_over_land():
    known = tagged(Made(lines=1, per_line=12, animals=1).fly(), 0.4)
    known.registrar.frames = np.arange(8)
    assert known.associate()[0].height_m == pytest.approx([HEIGHT_M] * 12, rel=0.05)


def test_a_distorted_frame_searches_the_ground_that_it_shows_and_places_its_animals_there(station, make):
    survey = make.survey()
    frame = make.frame(make.flight(survey), camera=WIDE)
    [centre_px] = photographed(np.array([[0.8, -0.5]]))
    make.sighting(frame, (*(centre_px - 40), *(centre_px + 40)))
    associate_survey(station, survey.id)
    with station.read() as session:
        searched_m2 = survey_ground(session, session.get(Survey, survey.id)).frames.footprints[0].area
        lat_lon = tuple(session.execute(select(Animal.lat, Animal.lon)).one())
    rays = np.random.default_rng(0).uniform([-1, -0.7], [1, 0.7], (20_000, 2))
    pixels = photographed(rays)
    shown = ((pixels > 0) & (pixels < [WIDE.width_px, WIDE.height_px])).all(1)
    assert searched_m2 == pytest.approx(shown.mean() * 2.8 * HEIGHT_M**2, rel=0.015)
    assert ORIGIN.to_metres(lat_lon) == pytest.approx([40, 25], abs=0.05)
