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
from skycount_ground.geometry.registration.herds import Herd, find_herd, match_herds
from skycount_ground.geometry.registration.ties import NO_TIES, Ties, register
from skycount_ground.geometry.tags import Tags

FRAMES_IN_MEMORY = 512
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
# The log odds that a match of two frames' animals needs. Frames taken moments apart most likely overlap.
MOMENTS_S, LEAST_ODDS_MOMENTS_APART, LEAST_ODDS = 5.0, 5.0, 20.0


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
        return {pair: self._register(pair) for pair in wanted}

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
    """Improves on what the overviews gave, where they tied too little. Animals may walk, so they check no height."""
    sightings = sightings.rectified(tags)
    checked, found = placement.height_checked, ties_from_patterns(tags, placement, sightings)
    if found:
        placement = place(tags, ties | found, checked)
    if from_herds := ties_from_herds(tags, placement, sightings):
        placement = place(tags, ties | (found := found | from_herds), checked)
    if turned := turn_mistagged_lines(tags, placement, sightings):
        placement = place(turned, ties | found, checked)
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


def ties_from_herds(tags: Tags, placement: Placement, sightings: Sightings) -> dict[Pair, Ties]:
    """For neighbours in the order flown that are still apart, and whose tags do not say how they lie."""
    sure, slices = sightings.belief >= PATTERN_SCORE, sightings.slices(len(tags))
    frames = np.flatnonzero((np.bincount(sightings.frame[sure], minlength=len(tags)) > 1) & ~tags.is_piece).tolist()
    known = placement.placed & tags.tilt_known
    component, found = placement.component.copy(), {}

    @lru_cache(8)
    def herd(frame: int, tilt_deg: float) -> Herd:
        boxes_px = sightings.xyxy_px[slices[frame]][sure[slices[frame]]]
        return find_herd(tags.level_if_tilted(frame, tilt_deg), tags.size_px[frame], boxes_px)

    for step in (1, 2):
        near = {(a, b) for a, b in zip(frames, frames[step:], strict=False) if tags.same_pass(a, b)}
        wanted = {(a, b) for a, b in near if component[a] != component[b] and not (known[a] and known[b])}
        for a, b in _comparable(tags, pairs.overlapping(tags, placement, wanted)):
            moments = b == a + 1 and abs(tags.time_s[b] - tags.time_s[a]) <= MOMENTS_S
            least_odds = LEAST_ODDS_MOMENTS_APART if moments else LEAST_ODDS
            tilts_deg = (0.0,) if tags.tilt_known[[a, b]].all() else (0.0, OBLIQUE_DEG)
            views = [(herd(a, tilt_deg), herd(b, tilt_deg)) for tilt_deg in tilts_deg]
            if component[a] != component[b] and len(ties := match_herds(views, least_odds)):
                found[a, b] = ties
                component[component == component[b]] = component[a]
    return found
