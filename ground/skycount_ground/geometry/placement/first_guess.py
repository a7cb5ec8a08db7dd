"""A rough place for every frame, near enough for the adjustment to converge."""

import math

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from skycount_core.geometry import Floats
from skycount_ground.geometry.placement.adjustment import LOG_FACTOR, SHIFT, TieSample
from skycount_ground.geometry.plane import Flags, Indices, Points, sum_by
from skycount_ground.geometry.tags import Tags

USUAL_HEIGHT_M = 50.0  # stands in where nothing gives a scale; such frames get no footprint
MIN_BASELINE_M = 8.0  # the root of the summed squares of a component's baselines, below which positions orient nothing
FALSE_FIX = 0.25  # of a span: a position further than this from where its ties put it is not believed
MIN_SHIFT = 0.02  # of a span
MIN_STEP_M = 1.0  # a shorter one has no direction
MIN_SPREAD_M = 6.0  # of a component's positions about their middle, below which they cannot check a height
HEIGHT_STEP = 0.05  # in log height: a tagged change that is further than this from the ties' is not believed
SAME_HEADING_RAD = np.radians(45)


def first_guess(tags: Tags, ties: TieSample, component: Indices, held: Flags) -> tuple[Points, Flags, Flags]:
    """Each frame's state, whether its component's positions gave it a heading, and whether they checked its height."""
    count = len(tags)
    factor, shift = _pair_similarities(ties)
    walk = _walk(ties, component)
    tagged_m = fill_runs(tags.height_m, tags.flight, USUAL_HEIGHT_M)
    turn, height_m = np.ones(count, complex), tagged_m.copy()
    for frame, parent, pair in walk:
        relative = factor[pair] if ties.first[pair] == frame else 1 / factor[pair]
        turn[frame], climb = turn[parent] * relative / abs(relative), tagged_m[frame] / tagged_m[parent]
        height_m[frame] = height_m[parent] * (
            climb if abs(math.log(abs(relative) / climb)) < HEIGHT_STEP else abs(relative)
        )

    # The step between two cameras is known from their ties and from their positions, and the ratio orients them.
    seen_m = shift * turn[ties.second] * height_m[ties.second]
    fixes_m = fresh_fixes(tags, component)
    flown_m = fixes_m[ties.first] - fixes_m[ties.second]
    usable = (np.abs(flown_m) > 0) & (np.abs(shift) > MIN_SHIFT * ties.span)
    components, ratio = component[ties.first[usable]], flown_m[usable] / seen_m[usable]
    weight = np.minimum(np.abs(flown_m), 3 * np.abs(seen_m))[usable] ** 2
    measured = (sum_by(components, weight, count) > MIN_BASELINE_M**2)[component]
    measured_turn = np.angle(sum_by(components, weight * np.exp(1j * np.angle(ratio)), count))
    measured_zoom = _weighted_medians(components, np.abs(ratio), weight, count)

    told = _carry_heading_error(tags, turn * np.exp(1j * measured_turn[component]), measured)
    told_turn = np.angle(sum_by(component, told / turn, count))
    state = np.zeros((count, 4), complex)
    turn_rad = np.angle(turn) + np.where(measured, measured_turn[component], told_turn[component])
    # It takes several pairs to overrule a tagged height by far.
    outlandish = (np.abs(np.log(measured_zoom[component])) > np.log(2)) & ~np.isnan(tags.height_m)
    believed = measured & ~held & ~(outlandish & (np.bincount(components, minlength=count)[component] < 3))
    zoom = fill_runs(np.where(believed, measured_zoom[component], np.nan), tags.flight, 1.0)
    state[:, LOG_FACTOR] = np.log(np.where(held, tags.height_m, height_m * zoom)) + 1j * turn_rad

    tied_m, to_metres = np.zeros(count, complex), np.exp(state[:, LOG_FACTOR])
    for frame, parent, pair in walk:
        step_m = shift[pair] * to_metres[ties.second[pair]]
        tied_m[frame] = tied_m[parent] + (step_m if ties.first[pair] == frame else -step_m)
    agreed_m = tied_m + _running_median(fixes_m - tied_m, component)
    state[:, SHIFT] = np.where(
        np.abs(fixes_m - agreed_m) < FALSE_FIX * tags.span * np.abs(to_metres), fixes_m, agreed_m
    )
    return state, measured, believed & (_spread_m(state[:, SHIFT], component) > MIN_SPREAD_M)


def _spread_m(points_m: Points, component: Indices) -> Floats:
    frames = np.bincount(component)
    middle_m = sum_by(component, points_m, len(frames)) / frames
    return np.sqrt(np.bincount(component, np.abs(points_m - middle_m[component]) ** 2) / frames)[component]


def fresh_fixes(tags: Tags, component: Indices) -> Points:
    """The positions, less those that repeat the last one of their component, as a receiver without a fix does."""
    repeated = (tags.position_m[1:] == tags.position_m[:-1]) & (np.diff(component) == 0)
    return np.where(np.insert(repeated, 0, False), np.nan, tags.position_m)


def _running_median(values: Points, component: Indices) -> Points:
    """Of the known values around each frame in its component, or 0 where the component has none."""
    known = np.flatnonzero(~np.isnan(values))
    known = known[np.argsort(component[known], kind="stable")]
    low, high = (
        np.searchsorted(component[known], component[known]),
        np.searchsorted(component[known], component[known], "right") - 1,
    )
    around = np.arange(len(known))[:, None] + np.arange(-3, 4)
    near = np.where(
        (around >= low[:, None]) & (around <= high[:, None]), values[known][around % max(1, len(known))], np.nan
    )
    medians = np.full((2, len(values)), np.nan)
    if len(known):
        medians[:, known] = np.nanmedian([near.real, np.where(np.isnan(near), np.nan, near.imag)], 2)
    by_component = np.argsort(component, kind="stable")
    east, north = (
        fill_runs(part[by_component], component[by_component], 0.0)[np.argsort(by_component)] for part in medians
    )
    return east + 1j * north


def stood_still(tags: Tags, ties: TieSample) -> Flags:
    """The pairs whose pictures stayed put while the aircraft flew on: a frozen picture, or dirt on the lens."""
    flown_m = np.abs(tags.position_m[ties.first] - tags.position_m[ties.second])
    unmoved = np.abs(ties.in_first - ties.in_second).mean(1) < MIN_SHIFT * ties.span
    return unmoved & (flown_m > MIN_BASELINE_M + 2 * MIN_SHIFT * np.nan_to_num(tags.height_m[ties.first]))


def _pair_similarities(ties: TieSample) -> tuple[Points, Points]:
    """`in_second = factor * in_first + shift`, for each pair."""
    middles = ties.in_first.mean(1), ties.in_second.mean(1)
    first, second = ties.in_first - middles[0][:, None], ties.in_second - middles[1][:, None]
    factor = (first.conj() * second).sum(1) / (np.abs(first) ** 2).sum(1)
    return factor, middles[1] - factor * middles[0]


def _walk(ties: TieSample, component: Indices) -> list[tuple[int, int, int]]:
    """(frame, parent, pair) along the best-tied pairs, outwards from the first frame of each component."""
    count, roots = len(component), np.unique(component, return_index=True)[1]
    # Costs are ranks, so that each names its pair. One more node joins the roots.
    ranked = np.argsort(-ties.weight, kind="stable")
    rows = np.concatenate([ties.first[ranked], roots])
    columns = np.concatenate([ties.second[ranked], np.full(len(roots), count)])
    graph = sparse.csr_matrix((np.arange(1.0, len(rows) + 1), (rows, columns)), (count + 1, count + 1))
    tree = csgraph.minimum_spanning_tree(graph)
    order, parents = csgraph.breadth_first_order(tree, count, directed=False)
    frames = order[1 + len(roots) :]
    if not len(frames):
        return []
    ranks = np.asarray((tree + tree.T)[frames, parents[frames]]).ravel().astype(int) - 1
    return list(zip(frames.tolist(), parents[frames].tolist(), ranked[ranks].tolist(), strict=True))


def tagged_turn(tags: Tags) -> Points:
    """A camera without a heading is taken to face the way that it flies."""
    steps_m = np.where(np.diff(tags.flight) == 0, np.diff(tags.position_m), np.nan)
    course_m = np.nansum([np.append(steps_m, 0), np.insert(steps_m, 0, 0)], 0)
    course_rad = fill_runs(np.where(np.abs(course_m) > MIN_STEP_M, np.angle(course_m / 1j), np.nan), tags.flight, 0.0)
    return np.exp(1j * np.where(np.isnan(tags.turn_rad), course_rad, tags.turn_rad))


def flight_lines(tags: Tags) -> Indices:
    """Numbers the runs of frames that keep one course and one tagged heading."""
    tagged = tagged_turn(tags)
    turned = np.abs(np.angle(tagged[1:] / tagged[:-1])) > SAME_HEADING_RAD
    steps_m = np.diff(tags.position_m)
    steps_m[np.abs(steps_m) < MIN_STEP_M] = np.nan
    veered = np.abs(np.angle(steps_m[1:] * steps_m[:-1].conj())) > SAME_HEADING_RAD
    # The step across to the next line and the first step along it are one turn.
    turned[1:] |= np.diff(veered, prepend=False) & veered
    return np.cumsum(np.insert(turned | (np.diff(tags.flight) != 0), 0, False))


def _carry_heading_error(tags: Tags, found: Points, measured: Flags) -> Points:
    """Headings corrected by the error found at the nearest frame of the same line: a line is wrong as a whole."""
    tagged = tagged_turn(tags)
    error_rad = fill_runs(np.where(measured, np.angle(found / tagged), np.nan), flight_lines(tags), 0.0)
    return tagged * np.exp(1j * error_rad)


def fill_runs(values: Floats, run: Indices, default: float) -> Floats:
    """Each NaN takes the nearest value of its run."""
    index, known = np.arange(len(values)), np.flatnonzero(~np.isnan(values))
    if not len(known):
        return np.full(len(values), default)
    after = np.searchsorted(known, index)
    neighbours = known[np.clip([after - 1, after], 0, len(known) - 1)]
    distance = np.where(run[neighbours] == run, np.abs(neighbours - index), np.inf)
    return np.where(np.isfinite(distance.min(0)), values[neighbours[distance.argmin(0), index]], default)


def _weighted_medians(groups: Indices, values: Floats, weights: Floats, count: int) -> Floats:
    order = np.lexsort([values, groups])
    totals = sum_by(groups, weights, count)
    middles = np.searchsorted(np.cumsum(weights[order]), np.cumsum(totals) - totals / 2)
    return np.append(values[order], np.nan)[middles]
