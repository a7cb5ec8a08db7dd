from dataclasses import replace

import numpy as np
import pytest
import shapely

from skycount_core.geometry import LocalPlane
from skycount_ground.base.errors import StationError
from skycount_ground.estimates.plans.design import Request, design_survey
from skycount_ground.surveys.areas.reading import read_area
from tests.ground.estimates.site import geojson, rectangle
from tests.ground.making import CAMERA

AREA = read_area(geojson(rectangle(0, 0, 5000, 1000, "Moor", LocalPlane(75, 179.95))))
TOTAL = Request(CAMERA, 4.0)
SAMPLE = replace(TOTAL, coverage=0.2)


def test_a_total_count_covers_all_of_the_area_the_long_way():
    plan = design_survey(AREA, TOTAL)
    [stratum] = plan.strata
    assert (plan.height_m, plan.cm_per_px, plan.swath_m) == pytest.approx((75, 3, 120))
    assert (stratum.searched_m2, stratum.heading_deg) == (pytest.approx(stratum.area_m2), pytest.approx(90, abs=1))
    assert (len(plan.lines_m), plan.distance_m) == (14, pytest.approx(14 * 5100, rel=0.05))
    assert plan.precision(1000, 5) is None


def test_a_random_start_gives_all_ground_the_same_chance():
    west, south, east, north = AREA.strata_m()["Moor"].bounds
    points = shapely.points([[west + 25, 0], [0, 0], [east - 25, 0]])
    plans = [design_survey(AREA, replace(SAMPLE, seed=seed)) for seed in range(250)]
    seen = [shapely.dwithin(shapely.multilinestrings(plan.lines_m), points, plan.swath_m / 2) for plan in plans]
    assert np.mean(seen, 0) == pytest.approx([0.2] * 3, abs=0.07)
    assert north - south < east - west


def test_the_expected_precision_is_that_of_herds_placed_at_random():
    plan, rng = design_survey(AREA, SAMPLE), np.random.default_rng(0)
    share = plan.strata[0].searched_m2 / plan.strata[0].area_m2
    herds = rng.geometric(1 / 5, 2000)
    estimates = (rng.random((500, 2000)) < share) @ herds / share
    t = 2.31 if len(plan.lines_m) == 9 else 2.36
    assert plan.precision(10_000, 5) == pytest.approx(t * estimates.std() / 10_000, rel=0.1)


@pytest.mark.parametrize(("wrong", "cause"), [({"height_m": 110}, "under 100 m"), ({"coverage": 0.002}, "in percent")])
def test_a_plan_that_cannot_work_is_refused(wrong, cause):
    with pytest.raises(StationError, match=cause):
        design_survey(AREA, replace(SAMPLE, **wrong))
