"""Where the machine's own scores say that its errors lie.

These rates steer the draw, and shape the predicted errors and the variance's floor. Wrong ones cost precision alone,
since they are scaled to the errors that reviews find. They were fitted on flights made from the validation tiles.
"""

import numpy as np

from skycount_ground.geometry.effort.cover import Cover

SURE_ANIMAL_RATE = 0.01
MISSED_BESIDE_ANIMAL = 0.015
MISSED_IN_CANDIDATE = 0.005
MISSED_IN_AUDIT = 0.005
LEAST_OPEN_SHARE = 0.05
PROBES = np.array([[0.25, 0.25], [0.75, 0.25], [0.25, 0.75], [0.75, 0.75]])  # across a window, as shares of its sides


def animal_rates(score: np.ndarray, threshold: np.ndarray) -> np.ndarray:
    """The chance that the machine is wrong. A score holds an animal's fitted odds, which are even at the threshold."""
    odds, against = score * (1 - threshold.clip(max=1)), (1 - score) * threshold.clip(max=1)
    return SURE_ANIMAL_RATE + np.minimum(odds, against) / (odds + against).clip(1e-12)


def window_rates(
    animals: Cover, score: np.ndarray, threshold: np.ndarray, probes: Cover, relative_area: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For each window, the missed animals that it is expected to answer for, and the share that each would have.

    `probes` holds the PROBES of every window in turn. `relative_area` is over the usual area of the window's kind.
    """
    windows = len(relative_area)
    own = probes.point // len(PROBES) == probes.window
    shares, window = probes.shares()[own], probes.window[own]
    open_probes = np.bincount(window, shares > 0, windows)
    # A window may answer for a sliver of ground between its probes, so it keeps a chance.
    by_frames = 1 / probes.frames.clip(1).reshape(windows, len(PROBES)).mean(1)
    by_probes = np.bincount(window, shares, windows) / open_probes.clip(1)
    share = np.where(open_probes > 0, by_probes, np.where(probes.audit, by_frames, 1.0))
    bare = np.where(probes.audit, MISSED_IN_AUDIT, MISSED_IN_CANDIDATE) * relative_area
    hints = np.where(score >= threshold, MISSED_BESIDE_ANIMAL, animal_rates(score, threshold))
    hinted = np.bincount(animals.window, hints[animals.point] * (animals.shares() > 0), windows)
    return bare * np.maximum(open_probes / len(PROBES), LEAST_OPEN_SHARE) + hinted, share


def animal_shares(cover: Cover) -> tuple[np.ndarray, np.ndarray]:
    """For each animal, what it counts for and the chance that it was sent: one and one, unless only audits show it."""
    shares = cover.shares() * cover.audit[cover.window]
    share = np.bincount(cover.point, shares, len(cover.frames))
    weight = np.bincount(cover.point, shares / cover.sent[cover.window], len(cover.frames))
    return np.where(share > 0, share, 1.0), np.divide(share, weight, out=np.ones(len(share)), where=share > 0)
