"""Surveys of made-up herds by a made-up machine, corrected by the station's own draws and estimators."""

from dataclasses import dataclass, replace

import numpy as np

from skycount_ground.base.indices import NONE
from skycount_ground.estimates.statistics import expectations
from skycount_ground.estimates.statistics.difference import Observations, correct
from skycount_ground.estimates.statistics.findings import Classifications, weigh
from skycount_ground.estimates.statistics.intervals import add, interval
from skycount_ground.estimates.statistics.population import by_stratum, corrected_strata
from skycount_ground.geometry.effort.cover import Cover
from skycount_ground.geometry.effort.design import Design
from skycount_ground.review.samples.draws import Kind, freeze, upcoming

# Lengths are in windows: a frame is 8 across the line and 6 along it.
FRAME = np.array([8, 6])
THRESHOLD = 0.5
ONE_SPECIES = np.ones(1)


@dataclass(frozen=True)
class Setting:
    lines: int = 4
    frames: int = 12  # on each line
    step: tuple[float, float] = (4.8, 1.8)  # between lines, and between frames
    flown: int | None = None  # lines drawn from each of two strata; None is a total count
    animals: int = 600
    herd: float = 6.0  # mean size
    screener_misses: float = 0.05  # half of them whole herds
    verifier_misses: float = 0.08
    false_per_animal: float = 0.1
    duplicates: float = 0.02
    audit_share: float = 0.1
    reviews: int = 400
    rounds: int = 3
    stop_at: float | None = None  # the operator stops once the interval is this narrow

    @property
    def extent(self):
        return FRAME + np.array(self.step) * [self.lines - 1, self.frames - 1]


def scatter(rng, setting, number, herd):
    """Points in herds of geometric size, a third of them west of the middle; and each point's herd."""
    herds = np.repeat(np.arange(number), rng.geometric(1 / herd, number))[:number]
    centres = rng.random((number, 2))
    centres[:, 0] = (centres[:, 0] + (rng.random(number) > 1 / 3)) / 2
    return (centres[herds] * setting.extent + rng.normal(0, 0.4, (number, 2))) % setting.extent, herds


def cells_showing(setting, points):
    """Pairs of a point and a cell of a frame's grid, the cells numbered through the whole survey."""
    step = np.array(setting.step)
    back = np.stack(np.meshgrid(*map(np.arange, np.ceil(FRAME / step))), -1).reshape(-1, 2)
    frame = (points // step)[:, None] - back
    cell = (points[:, None] - frame * step) // 1
    point, view = np.nonzero(((frame >= 0) & (frame < [setting.lines, setting.frames]) & (cell < FRAME)).all(-1))
    index = np.hstack([frame[point, view], cell[point, view]]).astype(int)
    return point, np.ravel_multi_index(index.T, (setting.lines, setting.frames, *FRAME))


def cover_of(setting, points, cells, audit):
    point, cell = cells_showing(setting, points)
    pairs = []
    for kind in (False, True):
        window_at = np.full(setting.lines * setting.frames * FRAME.prod(), NONE)
        window_at[cells[audit == kind]] = np.flatnonzero(audit == kind)
        pairs.append(np.stack([point, window_at[cell]])[:, window_at[cell] != NONE])
    sent = np.where(audit, setting.audit_share, 1.0)
    return Cover(*np.hstack(pairs), np.bincount(point, minlength=len(points)), sent, audit, np.arange(len(cells)))


def design_of(rng, setting):
    """The design, and each line's transect."""
    if setting.flown is None:
        area = np.array([setting.extent.prod()])
        return Design(np.array([0]), area, area, sampled=False), np.zeros(setting.lines, int)
    half = setting.lines // 2
    flown = np.concatenate([first + rng.permutation(half)[: setting.flown] for first in (0, half)])
    transect = np.full(setting.lines, NONE)
    transect[flown] = np.arange(len(flown))
    strip = FRAME[0] * setting.extent[1]
    return Design(flown // half, np.full(len(flown), strip), np.full(2, half * strip), sampled=True), transect


def fly(rng, setting, line_transects):
    """What lay under the lines, and which windows were sent: points, whether each is real, its score, and its cells."""
    real, herds = scatter(rng, setting, setting.animals, setting.herd)
    rocks, _ = scatter(rng, setting, round(setting.animals * setting.false_per_animal), 3)
    twins = real[rng.random(len(real)) < setting.duplicates]
    points, true = np.vstack([real, rocks, twins]), np.arange(len(real) + len(rocks) + len(twins)) < len(real)
    screened = np.ones(len(points), bool)
    screened[true] = (rng.random((2, len(real))) > setting.screener_misses / 2)[
        [[0], [1]], [herds, range(len(real))]
    ].all(0)
    score = THRESHOLD + THRESHOLD * np.where(true, rng.beta(4, 1, len(points)), rng.beta(1.2, 2.5, len(points)))
    faint = true & (rng.random(len(points)) < setting.verifier_misses)
    score[faint] = THRESHOLD * rng.uniform(-0.5, 1, faint.sum()).clip(0)
    line = (points[:, 0] // setting.step[0]).astype(int).clip(0, setting.lines - 1)
    flown = line_transects[line] != NONE
    point, cell = cells_showing(setting, points[flown])
    chances = rng.random((2, setting.lines, setting.frames * FRAME.prod())) + (line_transects == NONE)[:, None]
    candidates = np.union1d(cell[screened[flown][point]], np.flatnonzero(chances[0] < 0.02))
    audits = np.flatnonzero(chances[1] < setting.audit_share)
    cells = np.concatenate([candidates, audits])
    return points[flown], true[flown], score[flown], line[flown], cells, np.arange(len(cells)) >= len(candidates)


def review(setting, seed):
    """The design, the observations once the reviews are done, and their correction and interval."""
    rng = np.random.default_rng(seed)
    design, line_transects = design_of(rng, setting)
    points, true, score, line, cells, audit = fly(rng, setting, line_transects)
    cover = cover_of(setting, points, cells, audit)
    score = score * (np.bincount(cover.point, minlength=len(points)) > 0)
    threshold = np.full(len(points), THRESHOLD)
    units = np.flatnonzero(score >= threshold)

    index = np.stack(np.unravel_index(cells, (setting.lines, setting.frames, *FRAME)), -1)
    corners = index[:, :2] * setting.step + index[:, 2:]
    probes = cover_of(setting, (corners[:, None] + expectations.PROBES).reshape(-1, 2), cells, audit)
    window_rate, window_share = expectations.window_rates(cover, score, threshold, probes, np.ones(len(cells)))
    share, sent = expectations.animal_shares(cover)
    stratum = design.transect_strata[line_transects[np.concatenate([line[units], index[:, 0]])]]
    pool = freeze(
        rng,
        kind=np.concatenate([np.full(len(units), Kind.ANIMAL), np.where(audit, Kind.AUDIT, Kind.CANDIDATE)]),
        stratum=stratum,
        species=np.concatenate([np.zeros(len(units), int), np.full(len(cells), NONE)]),
        rate=np.concatenate([expectations.animal_rates(score, threshold)[units], window_rate]),
        share=np.concatenate([share[units], window_share]),
        sent=np.concatenate([sent[units], cover.sent]),
        expansion=design.expansions[stratum],
        reviewed=np.zeros(len(stratum), bool),
    )
    unit = np.full(len(points), NONE)
    unit[units] = np.arange(len(units))
    machine = np.where(score >= THRESHOLD, 0, NONE)
    # Every verdict is filled in at once; the estimator may read only those of the units that were drawn and answered.
    nobody = np.zeros_like(true)
    animals = Classifications(
        unit, unit == NONE, line_transects[line], machine, np.where(true, 0, NONE), nobody, nobody
    )
    findings = weigh(animals, cover, len(units) + np.arange(len(cells)))

    def corrected():
        judged = np.isin(np.arange(len(true)), findings.animal[pool.answered[findings.unit]])
        observations = Observations(
            pool, replace(animals, judged=judged), findings, design.transect_strata, len(design.stratum_areas_m2)
        )
        correction = correct(observations, ONE_SPECIES)
        return observations, correction, interval(add(corrected_strata(design, correction)))

    observations, correction, result = corrected()
    for _ in range(setting.rounds):
        drawn = upcoming(pool, correction.variance.error_scales())[: setting.reviews // setting.rounds]
        # The operator leaves the last of each round for later, and leaves those of the last round undone.
        answered = pool.drawn.copy()
        answered[drawn[: round(len(drawn) * rng.uniform(0.8, 1))]] = True
        pool = replace(pool.with_drawn(drawn), answered=answered)
        observations, correction, result = corrected()
        if setting.stop_at and result.precision and result.precision <= setting.stop_at:
            break
    return design, observations, correction, result


def run(setting, seed):
    """The corrected interval, the uncorrected one, and the reviews spent."""
    design, observations, correction, result = review(setting, seed)
    uncorrected = interval(add(by_stratum(design, correction.machine, np.zeros(len(design.stratum_areas_m2)))))
    return result, uncorrected, int(observations.pool.answered.sum())


def summarise(setting, runs, first_seed=0):
    results, uncorrected, reviews = zip(*(run(setting, first_seed + n) for n in range(runs)), strict=True)
    truth, estimates = setting.animals, np.array([result.estimate for result in results])

    def coverage(intervals):
        bounds = [(span.low or span.estimate, span.high or span.estimate) for span in intervals]
        return float(np.mean([low <= truth <= high for low, high in bounds]))

    width = float(np.mean([result.high - result.low for result in results]))
    return {
        "bias": estimates.mean() / truth - 1,
        "coverage": coverage(results),
        "width": width / truth,
        "width_over_spread": width / (2 * 1.96 * estimates.std(ddof=1)),
        "uncorrected_bias": np.mean([span.estimate for span in uncorrected]) / truth - 1,
        "uncorrected_coverage": coverage(uncorrected),
        "reviews": float(np.mean(reviews)),
    }


STRIPS = Setting(lines=120, frames=20, step=(8, 4.8), flown=15, animals=4000, herd=8)
MOSTLY_FALSE = Setting(animals=100, false_per_animal=3.0, reviews=200, rounds=2)
SETTINGS = {
    "colony, screener misses 5%": Setting(),
    "colony, screener misses 30%": Setting(screener_misses=0.3),
    "colony, as many false as real": Setting(screener_misses=0.15, false_per_animal=1.0),
    "colony, stop at 10%": Setting(screener_misses=0.1, rounds=10, reviews=800, stop_at=0.1),
    "one line, screener misses 15%": Setting(lines=1, frames=100, step=(8, 4.8), screener_misses=0.15, reviews=600),
    "colony, three false to one real": MOSTLY_FALSE,
    "strips, screener misses 5%": STRIPS,
    "strips, screener misses 30%": replace(STRIPS, screener_misses=0.3),
    "strips, as many false as real": replace(STRIPS, screener_misses=0.15, false_per_animal=1.0),
    "strips, herds of 25": replace(STRIPS, herd=25, screener_misses=0.15),
    "strips, 2% audits": replace(STRIPS, screener_misses=0.15, audit_share=0.02),
    "rare errors": Setting(
        lines=1,
        frames=100,
        step=(8, 4.8),
        animals=400,
        herd=1.5,
        verifier_misses=0.02,
        false_per_animal=0.02,
        audit_share=0.05,
        reviews=900,
    ),
}
