"""Where each frame lies on the ground, from its tags and its ties."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from skycount_core.geometry import MIN_HEIGHT_M, Floats
from skycount_core.scale import SCALE_TOLERANCE
from skycount_ground.geometry.placement.adjustment import (
    LOG_FACTOR,
    SHIFT,
    Priors,
    TieSample,
    adjust,
    homographies,
    misfits,
)
from skycount_ground.geometry.placement.first_guess import fill_runs, first_guess, fresh_fixes, stood_still
from skycount_ground.geometry.placement.pieces import with_pieces_fixed
from skycount_ground.geometry.plane import Flags, Indices, Points, mapped, sum_by
from skycount_ground.geometry.registration.ties import Ties
from skycount_ground.geometry.tags import Tags

Pair = tuple[int, int]  # two frames, the earlier first

TIES_PER_PAIR = 24
MAX_MISFIT = 0.04  # of a span: a pair whose ties lie further apart than this contradicts the others

# The errors of a drone without RTK, and how much they change from one frame to the next.
POSITION_ERROR_M, POSITION_CHANGE_M = 3.0, 1.0
LOG_HEIGHT_ERROR, LOG_HEIGHT_CHANGE = 0.15, 0.02
HEADING_ERROR_RAD, HEADING_CHANGE_RAD = np.radians([12.0, 3.0])
TILT_ERROR_RAD, TILT_CHANGE_RAD, UNKNOWN_TILT_RAD = np.radians([2.0, 2.0, 15.0])
HELD_WEIGHT = 100.0  # of a tagged height that the ties are not to overrule
STRETCH_PER_TILT = 0.15


@dataclass(frozen=True)
class Placement:
    """Frames joined by ties form a *component*. Datum 0 is the Earth; an unplaced component has one of its own."""

    to_ground: Floats  # (n, 3, 3), from pixels to east and north metres
    nadir_m: Points
    span_m: Floats
    component: Indices
    datum: Indices
    scaled: Flags  # its metres are real ones
    measured: Flags  # its heading and scale are measured, from ties and positions
    height_checked: Flags  # its scale rests on more than a height above take-off
    height_m: Floats
    heading_error_rad: Floats
    misfit: Floats  # how far apart its ties typically lie, in spans
    pairs: list[Pair]  # whose ties were believed

    @property
    def placed(self) -> Flags:
        return self.datum == 0


def place(tags: Tags, ties: Mapping[Pair, Ties], checkable: Flags | bool = True) -> Placement:
    """Where a flight's heights prove wrong, frames that nothing could check take the error of the nearest that was.

    Only `checkable` frames may have their tagged height overruled by their positions and ties.
    """
    placement = _place(tags, ties, checkable)
    error_m = np.where(placement.height_checked, placement.height_m - tags.height_m, np.nan)
    carried_m = np.maximum(tags.height_m + fill_runs(error_m, tags.flight, 0.0), MIN_HEIGHT_M)
    wrong = np.abs(np.log(carried_m / tags.height_m)) > np.log(SCALE_TOLERANCE)
    wrong &= ~placement.height_checked & ~tags.above_ground
    if wrong.any():
        placement = _place(
            replace(tags, height_m=np.where(tags.above_ground, tags.height_m, carried_m)), ties, checkable
        )
    return replace(placement, height_checked=placement.height_checked | wrong | tags.above_ground)


def _place(tags: Tags, ties: Mapping[Pair, Ties], checkable: Flags | bool) -> Placement:
    count = len(tags)
    sample = _sample(tags, ties)
    sample = sample.take(~stood_still(tags, sample))
    tilt_limit = 0.8 / np.abs(mapped(tags.level[:, None], tags.corners_px)).max(1)  # keeps the horizon out
    held = np.logical_not(checkable) & ~np.isnan(tags.height_m + tags.position_m)
    for last_try in (False, False, True):
        graph = sparse.coo_matrix((np.ones(len(sample.first)), (sample.first, sample.second)), (count, count))
        component = csgraph.connected_components(graph, directed=False)[1].astype(np.intp)
        state, measured, checked = first_guess(tags, sample, component, held)
        checked &= checkable
        if len(sample.first):
            sharing = np.where(checked & ~tags.above_ground, np.bincount(component)[component], 1.0)
            sharing[held] = 1 / HELD_WEIGHT
            state = adjust(state, sample, _priors(tags, state, fresh_fixes(tags, component), sharing), tilt_limit)
        misfit = np.quantile(np.abs(misfits(state, sample)), 0.3, axis=1)
        if last_try or (misfit <= MAX_MISFIT).all():
            break
        sample = sample.take(misfit <= MAX_MISFIT)

    def any_in_component(flags: Flags) -> Flags:
        return (sum_by(component, flags, count) > 0)[component]

    scaled = measured | any_in_component(~np.isnan(tags.height_m))
    placed = scaled & any_in_component(~np.isnan(tags.position_m))
    ends = np.concatenate([sample.first, sample.second])
    tagged_error_rad = np.where(any_in_component(~np.isnan(tags.turn_rad)), HEADING_ERROR_RAD, 2 * HEADING_ERROR_RAD)
    placement = Placement(
        to_ground=homographies(state) @ tags.level,
        nadir_m=state[:, SHIFT],
        span_m=tags.span * np.exp(state[:, LOG_FACTOR].real),
        component=component,
        datum=np.where(placed, 0, component + 1),
        scaled=scaled,
        measured=measured,
        height_checked=checked,
        height_m=np.exp(state[:, LOG_FACTOR].real),
        heading_error_rad=np.where(measured, HEADING_CHANGE_RAD, tagged_error_rad),
        misfit=sum_by(ends, np.tile(misfit, 2), count) / np.maximum(1, np.bincount(ends, minlength=count)),
        pairs=list(zip(sample.first.tolist(), sample.second.tolist(), strict=True)),
    )
    return with_pieces_fixed(placement, tags)


def _sample(tags: Tags, ties: Mapping[Pair, Ties]) -> TieSample:
    pairs = sorted(pair for pair, found in ties.items() if len(found))
    first, second = np.array(pairs, np.intp).reshape(-1, 2).T
    counts = np.array([len(ties[pair]) for pair in pairs])
    steps = (np.arange(TIES_PER_PAIR) + 0.5) / TIES_PER_PAIR
    chosen = np.array([ties[pair][(steps * len(ties[pair])).astype(int)] for pair in pairs])
    chosen = chosen.reshape(-1, TIES_PER_PAIR, 4)
    span = tags.span
    return TieSample(
        first,
        second,
        mapped(tags.level[first, None], chosen[..., :2]),
        mapped(tags.level[second, None], chosen[..., 2:]),
        weight=counts / (counts + TIES_PER_PAIR),
        span=np.sqrt(span[first] * span[second]),
    )


def _priors(tags: Tags, guess: Points, position_m: Points, sharing: Floats) -> Priors:
    """Where a tag is missing, the guess stands in, with an error so wide that it only steadies the solver.

    `sharing` frames have one error of height, that of their take-off point, so together they count as one witness.
    """
    height_m, guess_rad = np.exp(guess[:, LOG_FACTOR].real), guess[:, LOG_FACTOR].imag
    # A heading may be tagged half a turn out, so it is trusted only as the direction of a line.
    tagged_rad = tags.turn_rad + np.pi * np.round((guess_rad - tags.turn_rad) / np.pi)
    tagged = np.column_stack([position_m.real, position_m.imag, np.log(tags.height_m), tagged_rad])
    known = ~np.isnan(tagged)
    known[:, 1] = known[:, 0]
    expected = guess.view(float).copy()
    expected[:, :4] = np.where(known, tagged, expected[:, :4])

    ones = np.ones(len(tags))
    tilt_rad = np.where(tags.tilt_known, TILT_ERROR_RAD, UNKNOWN_TILT_RAD)
    # An error in tilt shifts the whole footprint.
    shift_m = np.hypot(POSITION_ERROR_M, height_m * tilt_rad)
    shift_change_m = np.hypot(POSITION_CHANGE_M, height_m * TILT_CHANGE_RAD / 2)
    error = np.column_stack(
        [shift_m, shift_m, LOG_HEIGHT_ERROR * ones, HEADING_ERROR_RAD * ones]
        + [STRETCH_PER_TILT * tilt_rad] * 2
        + [tilt_rad] * 2
    )
    error[:, :4] = np.where(known, error[:, :4], np.column_stack([30 * height_m, 30 * height_m, ones, 10 * ones]))
    change_error = np.column_stack(
        [shift_change_m, shift_change_m, LOG_HEIGHT_CHANGE * ones, HEADING_CHANGE_RAD * ones]
        + [np.inf * ones] * 2
        + [TILT_CHANGE_RAD * ones] * 2
    )[1:]
    change_error[:, :4][~(known[1:] & known[:-1])] = np.inf
    change_error[~tags.same_pass(np.arange(len(tags) - 1), np.arange(1, len(tags)))] = np.inf
    weight = np.ones_like(error)
    weight[:, 2 * LOG_FACTOR] /= sharing
    return Priors(expected, error, weight, change_error)
