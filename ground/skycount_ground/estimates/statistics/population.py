"""Corrected counts on transects, scaled to their strata."""

from dataclasses import replace

import numpy as np

from skycount_ground.estimates.statistics.difference import Correction
from skycount_ground.estimates.statistics.intervals import Quantity
from skycount_ground.estimates.statistics.jolly import jolly
from skycount_ground.geometry.effort.design import Design


def by_stratum(design: Design, animals: np.ndarray, counting_variances: np.ndarray) -> list[Quantity]:
    """`animals` are by transect. A sample's stratum that was not flown has no variance."""
    quantities = []
    for stratum, variance in enumerate(counting_variances.tolist()):
        flown, area_m2 = design.transect_strata == stratum, float(design.stratum_areas_m2[stratum])
        if not design.sampled:
            quantities.append(Quantity(float(animals[flown].sum()), variance))
        elif flown.any():
            quantities.append(jolly(animals[flown], design.transect_areas_m2[flown], area_m2, variance))
        else:
            quantities.append(Quantity(0.0, None))
    return quantities


def corrected_strata(design: Design, correction: Correction, variances: np.ndarray | None = None) -> list[Quantity]:
    """`variances` are as from `VarianceModel.variances`; the present ones unless given."""
    variances = correction.variance.variances() if variances is None else variances
    full, below = (by_stratum(design, correction.corrected, own) for own in variances)
    confirmed = np.bincount(design.transect_strata, correction.confirmed, len(full)).tolist()
    return [
        replace(one, least=least, upward=(one.variance or 0.0) - (low.variance or 0.0))
        for one, low, least in zip(full, below, confirmed, strict=True)
    ]
