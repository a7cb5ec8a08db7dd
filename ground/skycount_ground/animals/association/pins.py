"""Operators' merges and splits, laid over the chains that association found."""

import numpy as np

from skycount_ground.geometry.plane import Indices


def apply_pins(label: Indices, frame: Indices, pin: Indices) -> Indices:
    """Sightings with one pin become one animal, and those with different pins stay apart. -1 is no pin.

    Any other sighting of their chains goes with the pinned one nearest to it in the order flown,
    unless that animal already has a box in its frame.
    """
    pinned, base = pin >= 0, int(label.max(initial=0)) + 1
    if not pinned.any():
        return label
    chain = np.flatnonzero(np.isin(label, label[pinned]))
    chain = chain[np.argsort(label[chain], kind="stable")]
    anchors = np.flatnonzero(pinned[chain])
    after = np.searchsorted(anchors, np.arange(len(chain)))
    beside = chain[anchors[np.clip([after - 1, after], 0, len(anchors) - 1)]]
    distance = np.where(label[beside] == label[chain], np.abs(frame[beside] - frame[chain]), np.inf)
    wanted = pin[beside[distance.argmin(0), np.arange(len(chain))]]

    by_claim = np.argsort(distance.min(0), kind="stable")
    granted = by_claim[np.unique(np.column_stack([wanted, frame[chain]])[by_claim], axis=0, return_index=True)[1]]
    relabelled = label.copy()
    relabelled[chain[granted]] = base + wanted[granted]
    return np.unique(relabelled, return_inverse=True)[1]
