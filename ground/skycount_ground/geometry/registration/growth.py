"""Homographies between two frames, grown from a few matched animals by iterated closest points.

Each is a Gaussian belief about eight parameters. It says how far from its prediction each animal's match may lie, so
near animals are matched first, and those matches narrow the search for the next (as in Stewart et al. 2003's
dual-bootstrap ICP). Many rival beliefs grow at once, along the first axis of every array.
"""

from dataclasses import dataclass

import numpy as np

from skycount_core.geometry import Floats
from skycount_ground.geometry.plane import Points

LINEAR_ERRORS = (0.15, 0.15, 0.2, 0.22)  # of a seed's a and b: a change in tilt tells most up and down the picture
PERSPECTIVE_ERROR = 0.45  # the tangent of the change in tilt
MIN_DEPTH = 0.2  # a point nearer than this to the other frame's horizon is not in it


@dataclass(frozen=True)
class Beliefs:
    """`target = (a * x + b * y + c) / (1 + g * x + h * y)`, with a, b and c complex, and each side from its seed."""

    source_seed: Points
    target_seed: Points
    mean: Floats  # (rivals, 8)
    precision: Floats  # (rivals, 8, 8)

    @classmethod
    def seeded(cls, source: Points, target: Points, across: Points, up: Points, error: Floats) -> "Beliefs":
        """Each source point lies within about `error` of its target, and around it a and b are about as given."""
        mean = np.column_stack([across, up, 0 * up, 0 * up]).view(float)
        errors = [*np.abs([across, across, up, up]) * np.array(LINEAR_ERRORS)[:, None]]
        errors += [error] * 2 + [np.full(len(error), PERSPECTIVE_ERROR)] * 2
        return cls(source, target, mean, np.eye(8) / np.square(errors).T[:, None])

    def take(self, rivals: np.ndarray) -> "Beliefs":
        return Beliefs(*(column[rivals] for column in vars(self).values()))

    @property
    def homographies(self) -> Floats:
        a, b, c, tilt = np.ascontiguousarray(self.mean).view(complex).T
        depth = np.column_stack([tilt.real, tilt.imag, 1 - (tilt.conj() * self.source_seed).real])
        moved = np.column_stack([a, b, c - a * self.source_seed.real - b * self.source_seed.imag])
        moved = moved + self.target_seed[:, None] * depth
        return np.stack([moved.real, moved.imag, depth], 1)

    def predict(self, source: Points) -> tuple[Points, Floats]:
        """Where each point should be, and the variance of that along each axis. It is infinite beyond the horizon."""
        own, depth = self._own(source)
        a, b, c, _ = np.ascontiguousarray(self.mean).view(complex).T[..., None]
        expected = (a * own.real + b * own.imag + c) / np.maximum(depth, MIN_DEPTH)
        slopes = self._slopes(source, expected)
        variance = ((slopes @ np.linalg.inv(self.precision)) * slopes).reshape(*own.shape, 16).sum(-1) / 2
        return expected + self.target_seed[:, None], np.where(depth > MIN_DEPTH, variance, np.inf)

    def updated(self, prior: "Beliefs", source: Points, target: Points, weight: Floats) -> "Beliefs":
        """The prior with these matches, linearised about this belief. A weight is one over the match's variance."""
        target = target - self.target_seed[:, None]
        slopes = self._slopes(source, target)
        weighted = (slopes * np.repeat(weight, 2, 1)[..., None]).swapaxes(1, 2)
        seen = np.ascontiguousarray(target / np.maximum(self._own(source)[1], MIN_DEPTH)).view(float)
        precision = prior.precision + weighted @ slopes
        mean = np.linalg.solve(precision, prior.precision @ prior.mean[..., None] + weighted @ seen[..., None])
        return Beliefs(self.source_seed, self.target_seed, mean[..., 0], precision)

    def surprise(self, prior: "Beliefs") -> Floats:
        """Minus the log of Occam's factor: how much of the prior's room had to be given up to fit."""
        moved = (self.mean - prior.mean)[..., None]
        narrowed = np.linalg.slogdet(self.precision)[1] - np.linalg.slogdet(prior.precision)[1]
        return (narrowed + (moved.swapaxes(1, 2) @ prior.precision @ moved)[:, 0, 0]) / 2

    def _own(self, source: Points) -> tuple[Points, Floats]:
        own = source - self.source_seed[:, None]
        return own, 1 + self.mean[:, 6:7] * own.real + self.mean[:, 7:8] * own.imag

    def _slopes(self, source: Points, target: Points) -> Floats:
        """(rivals, 2 * points, 8)."""
        own, depth = self._own(source)
        x, y, slopes = own.real, own.imag, np.zeros((*own.shape, 2, 8))
        for axis, part in enumerate((target.real, target.imag)):
            slopes[..., axis, axis], slopes[..., axis, 2 + axis], slopes[..., axis, 4 + axis] = x, y, 1
            slopes[..., axis, 6], slopes[..., axis, 7] = -part * x, -part * y
        return (slopes / np.maximum(depth, MIN_DEPTH)[..., None, None]).reshape(len(own), -1, 8)
