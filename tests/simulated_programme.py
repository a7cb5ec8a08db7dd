"""Monitoring programmes whose true trend is known."""

import numpy as np

from skycount_ground.estimates.statistics.programme import SiteCount, programme_trend


def simulate(rng, rate, sites=8, years=6, visits=2, missing=0.2, day_cv=0.15, own_cv=0.0):
    """Colonies of 30 to 3,000. Each day shows another share of them, and each count is Poisson's."""
    counts = []
    for site, size in enumerate(np.exp(rng.uniform(np.log(30), np.log(3000), sites))):
        for year in np.flatnonzero(rng.random(years) >= missing).tolist():
            for _ in range(visits):
                seen = rng.poisson(size * np.exp(rate * year + rng.normal(0, day_cv) + rng.normal(0, own_cv)))
                counts.append(SiteCount(f"Site {site}", 2000 + year, float(seen), own_cv * seen))
    return counts


def coverage(programmes, rate, summary="mean", seed=0, **design):
    """The share of the slopes' 95% intervals that hold the true rate."""
    rng = np.random.default_rng(seed)
    slopes = [programme_trend(simulate(rng, rate, **design), summary).slope for _ in range(programmes)]
    return float(np.mean([slope is not None and slope.low <= rate <= slope.high for slope in slopes]))
