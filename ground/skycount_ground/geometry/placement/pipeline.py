"""From overviews to a placement, with no store: which frames to register, round by round."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import chain
from typing import Protocol

import numpy as np

from skycount_core.overlap import overlapped
from skycount_core.runtimes.session import cpu_workers
from skycount_ground.geometry.placement import pairs
from skycount_ground.geometry.placement import retrieval as likeness
from skycount_ground.geometry.placement.placement import Pair, Placement, place
from skycount_ground.geometry.plane import Indices
from skycount_ground.geometry.registration.features import Features, Grey, find_features
from skycount_ground.geometry.registration.ties import NO_TIES, Ties, register
from skycount_ground.geometry.tags import Tags

FRAMES_IN_MEMORY = 512
PAIRS_PER_RUN = 16
MAX_ROUNDS = 5
# Where the tags do not tell them, the tilts of two neighbouring frames are tried in turn (as in Morel and Yu's ASIFT).
SLANT_DEG, OBLIQUE_DEG = 22.0, 44.0
TILTS_DEG = (
    (0, 0),
    (OBLIQUE_DEG, OBLIQUE_DEG),
    (0, SLANT_DEG),
    (SLANT_DEG, 0),
    (SLANT_DEG, OBLIQUE_DEG),
    (OBLIQUE_DEG, SLANT_DEG),
)


class Registrar(Protocol):
    @property
    def frames(self) -> Indices:
        """Those that have an overview."""

    def ties(self, wanted: Sequence[Pair]) -> dict[Pair, Ties]: ...

    def descriptors(self, frame: int) -> likeness.Descriptors: ...


class OverviewRegistrar:
    def __init__(self, tags: Tags, frames: Indices, overview: Callable[[int], Grey | None]) -> None:
        self.frames, self._tags = frames, tags

        @lru_cache(FRAMES_IN_MEMORY)
        def features(frame: int, tilt_deg: float) -> Features | None:
            picture, lens = overview(frame), tags.lenses.of_frame[frame]
            level = tags.level_if_tilted(frame, tilt_deg)
            return None if picture is None else find_features(picture, tags.size_px[frame], level, lens)

        self._features = features

    def ties(self, wanted: Sequence[Pair]) -> dict[Pair, Ties]:
        """Each thread takes a run of neighbouring pairs at a time, since those share their frames' features."""
        runs = [wanted[start : start + PAIRS_PER_RUN] for start in range(0, len(wanted), PAIRS_PER_RUN)]
        found = overlapped(lambda run: [self._register(pair) for pair in run], runs, cpu_workers())
        return dict(zip(wanted, chain.from_iterable(found), strict=True))

    def _register(self, pair: Pair) -> Ties:
        in_doubt = pair[1] == pair[0] + 1 and not self._tags.tilt_known[list(pair)].all()
        for tilts_deg in TILTS_DEG if in_doubt else TILTS_DEG[:1]:
            first, second = map(self._features, pair, tilts_deg)
            if not (first and second):
                break
            if len(ties := register(first, second)):
                return ties
        return NO_TIES

    def descriptors(self, frame: int) -> likeness.Descriptors:
        features = self._features(frame, 0)
        return features.descriptors[np.sort(features.strongest)] if features else np.empty((0, 32), np.uint8)


def register_frames(tags: Tags, registrar: Registrar) -> tuple[Placement, dict[Pair, Ties]]:
    """Along each line first. That shows where the frames really lie, and so which overlap across lines."""
    ties = registrar.ties(comparable(tags, pairs.consecutive(tags, registrar.frames)))
    placement = _close_lines(tags, registrar, place(tags, ties), ties)
    if len(registrar.frames) > pairs.FEW_FRAMES and len(set(placement.datum[registrar.frames])) > 1:
        placement = _join_datums(tags, registrar, placement, ties)
    return placement, ties


def _join_datums(tags: Tags, registrar: Registrar, placement: Placement, ties: dict[Pair, Ties]) -> Placement:
    """For shuffled stills and separate flights without positions. It adds to `ties`."""
    frames, before = registrar.frames, placement
    votes = likeness.vote(frames, [registrar.descriptors(frame) for frame in frames.tolist()], placement.datum)
    for _ in range(MAX_ROUNDS):
        found = registrar.ties(comparable(tags, likeness.likeliest(votes, placement.datum, ties)))
        ties |= found
        if not any(map(len, found.values())):
            break
        placement = place(tags, ties)
    return before if placement is before else _close_lines(tags, registrar, placement, ties)


def _close_lines(tags: Tags, registrar: Registrar, placement: Placement, ties: dict[Pair, Ties]) -> Placement:
    """It adds to `ties`."""
    frames = registrar.frames
    for _ in range(MAX_ROUNDS):
        wanted = pairs.overlapping(tags, placement, pairs.bridging(tags, frames, ties))
        wanted |= pairs.abreast(tags, placement, frames) | pairs.across_breaks(tags, placement, frames)
        found = registrar.ties(comparable(tags, wanted - ties.keys()))
        ties |= found
        if not any(map(len, found.values())):
            break
        components, placement = placement.component.max(), place(tags, ties)
        # Joining components moves frames. So does closing lines that have no positions to hold them.
        if placement.component.max() == components and not np.isnan(tags.position_m).any():
            break
    return placement


def comparable(tags: Tags, wanted: set[Pair]) -> list[Pair]:
    """A picture of the horizon is never tied to a placed frame, which would lend it a footprint."""
    return sorted(pair for pair in wanted if tags.horizon[pair[0]] == tags.horizon[pair[1]])
