"""Which windows show points on the ground, and what each answers for."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Cover:
    """Which windows show each of some points on the ground. `point` and `window` are pairs; the rest index by them."""

    point: np.ndarray
    window: np.ndarray
    frames: np.ndarray  # for each point, the searched frames that show it
    sent: np.ndarray  # for each window, the chance that it was sent
    audit: np.ndarray  # for each window
    rank: np.ndarray  # for each window, all different

    def of(self, points: np.ndarray) -> "Cover":
        """For these points, which may repeat. The pairs must be in the order of their points."""
        first, last = np.searchsorted(self.point, [points, points + 1])
        point = np.repeat(np.arange(len(points)), last - first)
        pairs = first[point] + np.arange(len(point)) - np.searchsorted(point, point)
        return Cover(point, self.window[pairs], self.frames[points], self.sent, self.audit, self.rank)

    def shares(self) -> np.ndarray:
        """What each pair's window answers for.

        Of the candidates that show a point, the one that ranks first answers for it alone, so that a person searches
        that ground once. Where there is none, the audits that were sure to be sent share it equally. Failing those,
        each frame that shows the point holds an equal share, which is seen if that frame's audit drew it. In each
        case, shares over chances are expected to add up to one.
        """
        audit, rank = self.audit[self.window], self.rank[self.window]
        first = np.full(len(self.frames), len(self.rank))
        np.minimum.at(first, self.point[~audit], rank[~audit])
        certain = audit & (self.sent[self.window] == 1)
        certain_audits = np.bincount(self.point[certain], minlength=len(self.frames))[self.point]
        by_audit = np.where(certain_audits > 0, certain / certain_audits.clip(1), 1 / self.frames.clip(1)[self.point])
        return np.where(audit, by_audit * (first == len(self.rank))[self.point], rank == first[self.point])
