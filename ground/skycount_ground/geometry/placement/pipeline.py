"""From overviews to a placement, with no store: which frames to register, round by round."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Protocol

import numpy as np

from skycount_ground.geometry.placement import pairs
from skycount_ground.geometry.placement import retrieval as likeness
from skycount_ground.geometry.placement.half_turns import turn_mistagged_lines
from skycount_ground.geometry.placement.patterns import MIN_TIES, PATTERN_SCORE, Pattern, find_pattern, match_patterns
from skycount_ground.geometry.placement.placement import Pair, Placement, place
from skycount_ground.geometry.placement.sightings import Sightings
from skycount_ground.geometry.plane import Indices
from skycount_ground.geometry.registration.features import Features, Grey, find_features
from skycount_ground.geometry.registration.ties import NO_TIES, Ties, register
from skycount_ground.geometry.tags import Tags

FRAMES_IN_MEMORY = 512
MAX_ROUNDS = 5


class Registrar(Protocol):
    @property
    def frames(self) -> Indices:
        """Those that have an overview."""

    def ties(self, wanted: Sequence[Pair]) -> dict[Pair, Ties]: ...

    def descriptors(self, frame: int) -> likeness.Descriptors: ...


class OverviewRegistrar:
    def __init__(self, tags: Tags, frames: Indices, overview: Callable[[int], Grey | None]) -> None:
        self.frames = frames

        @lru_cache(FRAMES_IN_MEMORY)
        def features(frame: int) -> Features | None:
            picture, lens = overview(frame), tags.lenses.of_frame[frame]
            return None if picture is None else find_features(picture, tags.size_px[frame], tags.level[frame], lens)

        self._features = features

    def ties(self, wanted: Sequence[Pair]) -> dict[Pair, Ties]:
        found = {}
        for pair in wanted:
            first, second = map(self._features, pair)
            found[pair] = register(first, second) if first and second else NO_TIES
        return found

    def descriptors(self, frame: int) -> likeness.Descriptors:
        features = self._features(frame)
        return features.descriptors[np.sort(features.strongest)] if features else np.empty((0, 32), np.uint8)


def register_frames(tags: Tags, registrar: Registrar) -> tuple[Placement, dict[Pair, Ties]]:
    """Along each line first. That shows where the frames really lie, and so which overlap across lines."""
    ties = registrar.ties(_comparable(tags, pairs.consecutive(tags, registrar.frames)))
    placement = _close_lines(tags, registrar, place(tags, ties), ties)
    if len(registrar.frames) > pairs.FEW_FRAMES and len(set(placement.datum[registrar.frames])) > 1:
        placement = _join_datums(tags, registrar, placement, ties)
    return placement, ties


def _join_datums(tags: Tags, registrar: Registrar, placement: Placement, ties: dict[Pair, Ties]) -> Placement:
    """For shuffled stills and separate flights without positions. It adds to `ties`."""
    frames, before = registrar.frames, placement
    votes = likeness.vote(frames, [registrar.descriptors(frame) for frame in frames.tolist()], placement.datum)
    for _ in range(MAX_ROUNDS):
        found = registrar.ties(_comparable(tags, likeness.likeliest(votes, placement.datum, ties)))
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
        found = registrar.ties(_comparable(tags, wanted - ties.keys()))
        ties |= found
        if not any(map(len, found.values())):
            break
        components, placement = placement.component.max(), place(tags, ties)
        # Joining components moves frames. So does closing lines that have no positions to hold them.
        if placement.component.max() == components and not np.isnan(tags.position_m).any():
            break
    return placement


def _comparable(tags: Tags, wanted: set[Pair]) -> list[Pair]:
    """A picture of the horizon is never tied to a placed frame, which would lend it a footprint."""
    return sorted(pair for pair in wanted if tags.horizon[pair[0]] == tags.horizon[pair[1]])


def place_by_sightings(tags: Tags, placement: Placement, ties: dict[Pair, Ties], sightings: Sightings) -> Placement:
    """Improves on what the overviews gave, where they tied too little."""
    sightings = sightings.rectified(tags)
    if pattern_ties := ties_from_patterns(tags, placement, sightings):
        placement = place(tags, ties | pattern_ties)
    if turned := turn_mistagged_lines(tags, placement, sightings):
        placement = place(turned, ties | pattern_ties)
    return placement


def ties_from_patterns(tags: Tags, placement: Placement, sightings: Sightings) -> dict[Pair, Ties]:
    """For overlapping frames that their pixels did not tie."""
    belief, slices = sightings.belief, sightings.slices(len(tags))
    sure = np.bincount(sightings.frame[belief >= PATTERN_SCORE], minlength=len(tags))
    frames = np.flatnonzero((sure >= MIN_TIES) & placement.placed & ~tags.is_piece)
    wanted = pairs.overlapping(tags, placement, pairs.consecutive(tags, frames)) | pairs.abreast(
        tags, placement, frames
    )

    @lru_cache(FRAMES_IN_MEMORY)
    def pattern(frame: int) -> Pattern:
        surest = np.argsort(-belief[slices[frame]], kind="stable")[: sure[frame]]
        return find_pattern(placement, frame, tags.size_px[frame], sightings.xyxy_px[slices[frame]][surest])

    found = {pair: match_patterns(*map(pattern, pair)) for pair in sorted(wanted - set(placement.pairs))}
    return {pair: ties for pair, ties in found.items() if len(ties)}
