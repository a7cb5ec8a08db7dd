"""Robust least squares that moves every frame until its ties meet, held loosely by its tags.

A frame's state is four complex numbers, which put the level coordinate u on the ground at

    shift + exp(log_factor) * (u + stretch * conj(u)) / (1 + Re(conj(tilt) * u))

That is any homography, so it also takes up a sloping shore and a wrong focal length.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from skycount_core.geometry import Floats
from skycount_ground.geometry.plane import Indices, Points, sum_by

SHIFT, LOG_FACTOR, STRETCH, TILT = range(4)
TIE_ERROR = 0.002  # of a frame's span
# Ties are first trusted however far apart they lie, then less and less beyond this many times their error.
OUTLIER_SCHEDULE = (100.0, 30.0, 10.0, 4.0, 2.0, 1.5, 1.5)
PRIOR_OUTLIER = 2.5
MAX_SOLVER_STEPS = 250  # what is left after these is a slow bend, which does not part neighbours
MAX_STEP = 0.3  # in log scale, radians, stretch and tilt
PAIRS_PER_BATCH = 4096


@dataclass(frozen=True)
class TieSample:
    """The same number of ties for each pair of frames, in level coordinates."""

    first: Indices
    second: Indices
    in_first: Points  # (pairs, ties)
    in_second: Points
    weight: Floats  # (pairs,)
    span: Floats  # (pairs,), in level units

    def take(self, pairs: np.ndarray | slice) -> "TieSample":
        return TieSample(*(column[pairs] for column in vars(self).values()))


@dataclass(frozen=True)
class Priors:
    """For each frame, the state's eight real numbers as its tags give them."""

    expected: Floats
    error: Floats
    weight: Floats  # less than 1 where several frames share one error
    change_error: Floats  # (frames - 1, 8): how much the tags' error changes from one frame to the next; may be inf


def to_ground(state: Points, level: Points) -> Points:
    """`state` is (n, 4), and `level` is (n, points)."""
    shift, log_factor, stretch, tilt = state.T[..., None]
    return shift + np.exp(log_factor) * (level + stretch * level.conj()) / (1 + (tilt.conj() * level).real)


def homographies(state: Points) -> Floats:
    """From level coordinates to the ground."""
    shift, log_factor, stretch, tilt = state.T
    depth = np.stack([tilt.real, tilt.imag, np.ones(len(state))], 1)
    turned = np.exp(log_factor)[:, None] * np.stack([1 + stretch, 1j * (1 - stretch), np.zeros(len(state))], 1)
    ground = turned + shift[:, None] * depth
    return np.stack([ground.real, ground.imag, depth], 1)


def misfits(state: Points, ties: TieSample) -> Points:
    """How far apart each tie's two ends lie, in spans."""
    apart_m = to_ground(state[ties.first], ties.in_first) - to_ground(state[ties.second], ties.in_second)
    return apart_m / _span_m(state, ties)


def _span_m(state: Points, ties: TieSample) -> Floats:
    log_height = state[:, LOG_FACTOR].real
    return (ties.span * np.exp((log_height[ties.first] + log_height[ties.second]) / 2))[:, None]


def adjust(start: Points, ties: TieSample, priors: Priors, tilt_limit: Floats) -> Points:
    """Gauss-Newton steps with Cauchy weights. Each is solved by conjugate gradients, in time linear in the frames."""
    state = start.copy()
    for outlier in OUTLIER_SCHEDULE:
        step = _solve(*_normal_equations(state, ties, priors, outlier))
        step[:, 2:] = step[:, 2:].clip(-MAX_STEP, MAX_STEP)
        state += step.view(complex)
        state[:, TILT] /= np.maximum(1, np.abs(state[:, TILT]) / tilt_limit)
        state[:, STRETCH] /= np.maximum(1, np.abs(state[:, STRETCH]) / 0.5)
    return state


def _normal_equations(
    state: Points, ties: TieSample, priors: Priors, outlier: float
) -> tuple[Floats, Floats, Indices, Indices, Floats]:
    """The diagonal blocks, the blocks above them with their rows and columns, and the gradient."""
    count, eye = len(state), np.eye(8)
    off_tags = state.view(float) - priors.expected
    change = off_tags[:-1] - off_tags[1:]
    pull, bond = priors.weight * _cauchy_weight(off_tags, priors.error), _cauchy_weight(change, priors.change_error)
    gradient, stiffness = pull * off_tags, pull.copy()
    gradient[:-1] += bond * change
    gradient[1:] -= bond * change
    stiffness[:-1] += bond
    stiffness[1:] += bond
    diagonal, blocks = stiffness[..., None] * eye, [-bond[..., None] * eye]

    for start in range(0, len(ties.first), PAIRS_PER_BATCH):
        batch = ties.take(slice(start, start + PAIRS_PER_BATCH))
        misfit, span_m = misfits(state, batch), _span_m(state, batch)
        root_weight = np.sqrt(batch.weight[:, None] / (TIE_ERROR**2 + np.abs(misfit / outlier) ** 2))
        residual = (misfit * root_weight).view(float)[..., None]
        slopes = []
        for frames, level, sign in ((batch.first, batch.in_first, 1), (batch.second, batch.in_second, -1)):
            slope = _slopes(state[frames], level) * (sign / span_m)[:, None]
            slope[:, 2] -= misfit / 2  # misfits are in spans, so that shrinking every frame gains nothing
            slopes.append((slope * root_weight[:, None]).view(float))
            diagonal += sum_by(frames, slopes[-1] @ slopes[-1].swapaxes(1, 2), count)
            gradient += sum_by(frames, (slopes[-1] @ residual)[..., 0], count)
        blocks.append(slopes[0] @ slopes[1].swapaxes(1, 2))
    rows = np.concatenate([np.arange(count - 1), ties.first])
    columns = np.concatenate([np.arange(1, count), ties.second])
    return diagonal, np.concatenate(blocks), rows, columns, gradient


def _cauchy_weight(residual: Floats, error: Floats) -> Floats:
    return 1 / (error**2 + (residual / PRIOR_OUTLIER) ** 2)


def _slopes(state: Points, level: Points) -> Points:
    """(n, 8, points): how each ground point moves with each of the state's real numbers."""
    shift, log_factor, _, tilt = state.T[..., None]
    depth = 1 + (tilt.conj() * level).real
    offset, mirrored = to_ground(state, level) - shift, np.exp(log_factor) * level.conj() / depth
    ones, leaning = np.ones_like(level), -offset / depth
    moves = [ones, 1j * ones, offset, 1j * offset, mirrored, 1j * mirrored, leaning * level.real, leaning * level.imag]
    return np.stack(moves, 1)


def _solve(diagonal: Floats, blocks: Floats, rows: Indices, columns: Indices, gradient: Floats) -> Floats:
    # Scaled so that each frame's own block is the identity: block Jacobi preconditioning.
    count = len(diagonal)
    whiten = np.linalg.inv(np.linalg.cholesky(diagonal))
    above = whiten[rows] @ blocks @ whiten[columns].swapaxes(1, 2)
    data = np.concatenate([np.broadcast_to(np.eye(8), diagonal.shape), above, above.swapaxes(1, 2)])
    rows, columns = (np.concatenate([np.arange(count), *ends]) for ends in ((rows, columns), (columns, rows)))
    order = np.argsort(rows, kind="stable")
    starts = np.searchsorted(rows[order], np.arange(count + 1))
    matrix = sparse.bsr_array((data[order], columns[order], starts), shape=(8 * count, 8 * count))
    step = _conjugate_gradients(matrix, -(whiten @ gradient[..., None]).ravel())
    return (whiten.swapaxes(1, 2) @ step.reshape(count, 8, 1))[..., 0]


def _conjugate_gradients(matrix: sparse.bsr_array, target: Floats) -> Floats:
    """SciPy's own takes its dot products from BLAS, whose threads spin on the cores that the verifier needs."""
    solution, residual, direction = np.zeros_like(target), target.copy(), target
    size = np.square(residual).sum()
    small_enough = 1e-8 * max(1.0, size)
    for _ in range(MAX_SOLVER_STEPS):
        if size < small_enough:
            break
        change = matrix @ direction
        length = size / (direction * change).sum()
        solution += length * direction
        residual -= length * change
        size, size_before = np.square(residual).sum(), size
        direction = residual + size / size_before * direction
    return solution
