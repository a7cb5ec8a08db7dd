"""Placing frames by the animals in them, and by what operators say, where their overviews tied too little."""

import hashlib
from collections.abc import Mapping
from functools import lru_cache

import numpy as np

from skycount_core.geometry import Floats
from skycount_ground.base.cache import Cache
from skycount_ground.geometry.placement import pairs
from skycount_ground.geometry.placement.half_turns import turn_mistagged_lines
from skycount_ground.geometry.placement.patterns import MIN_TIES, PATTERN_SCORE, Pattern, find_pattern, match_patterns
from skycount_ground.geometry.placement.pipeline import FRAMES_IN_MEMORY, OBLIQUE_DEG, comparable
from skycount_ground.geometry.placement.placement import Pair, Placement, place
from skycount_ground.geometry.placement.sightings import Sightings
from skycount_ground.geometry.placement.walking import tied_by_walkers
from skycount_ground.geometry.plane import Indices
from skycount_ground.geometry.registration.herds import find_herd, match_herds, ties_from_points
from skycount_ground.geometry.registration.ties import NO_TIES, Ties
from skycount_ground.geometry.tags import Tags

# The log odds that a match of two frames' animals needs, where they most likely overlap and where nothing says so.
LEAST_ODDS_IN_SEQUENCE, LEAST_ODDS = 5.0, 20.0
LEAST_ODDS_OVER_CHANCE = 15.0  # where nothing says so, a match must beat that with a mirror image by this
SEQUENCE_ODDS_OVER_CHANCE = 3.0
MOMENTS_S = 5.0
SEQUENCE_SHARE = 0.3  # of neighbours that are joined, above which frames without times are taken for one sequence
PAIRS_TRIED = 6
MATCHES_IN_MEMORY = 20_000


def place_by_sightings(
    tags: Tags,
    placement: Placement,
    ties: dict[Pair, Ties],
    sightings: Sightings,
    joins: Mapping[Pair, Floats],
    cache: Cache,
) -> Placement:
    """Animals may walk, so their ties check no height. `joins` holds operators' points, as `read_joins` gives them."""
    sightings = sightings.rectified(tags)
    walking = tied_by_walkers(tags, placement, ties, sightings)
    checked = placement.height_checked & ~walking
    if walking.any():
        placement = place(tags, ties, checked)
    herds = _Herds(tags, sightings, cache)
    told = {pair: herds.joined_at(pair, points_px) for pair, points_px in joins.items()}
    if (found := ties_from_patterns(tags, placement, sightings)) or told:
        placement = place(tags, ties | found | told, checked)
    if from_herds := herds.ties(placement, told):
        placement = place(tags, ties | (found := found | from_herds) | told, checked)
    if turned := turn_mistagged_lines(tags, placement, sightings):
        placement = place(turned, ties | found | told, checked)
    return placement


def ties_from_patterns(tags: Tags, placement: Placement, sightings: Sightings) -> dict[Pair, Ties]:
    """For frames that overlap by their tags, and that their pixels did not tie."""
    belief, slices = sightings.belief, sightings.slices(len(tags))
    sure = np.bincount(sightings.frame[belief >= PATTERN_SCORE], minlength=len(tags))
    frames = np.flatnonzero((sure >= MIN_TIES) & placement.placed & ~tags.is_piece)
    wanted = pairs.overlapping(tags, placement, pairs.consecutive(tags, frames))
    wanted |= pairs.abreast(tags, placement, frames)

    @lru_cache(FRAMES_IN_MEMORY)
    def pattern(frame: int) -> Pattern:
        surest = np.argsort(-belief[slices[frame]], kind="stable")[: sure[frame]]
        return find_pattern(placement, frame, tags.size_px[frame], sightings.xyxy_px[slices[frame]][surest])

    found = {pair: match_patterns(*map(pattern, pair)) for pair in sorted(wanted - set(placement.pairs))}
    return {pair: ties for pair, ties in found.items() if len(ties)}


class _Herds:
    """Matches frames whose tags do not say how they lie. That is slow, so matches are kept while their boxes last."""

    def __init__(self, tags: Tags, sightings: Sightings, cache: Cache) -> None:
        self._tags, self._cache, sure = tags, cache, sightings.belief >= PATTERN_SCORE
        self._boxes_px = [sightings.xyxy_px[own][sure[own]] for own in sightings.slices(len(tags))]

    def ties(self, placement: Placement, told: Mapping[Pair, Ties]) -> dict[Pair, Ties]:
        """A quick search for plain matches comes first. It shows whether a thorough one is worth its time and risk."""
        tags, component, found = self._tags, placement.component.copy(), {}
        frames = [frame for frame, boxes in enumerate(self._boxes_px) if len(boxes) > 1 and not tags.is_piece[frame]]
        known = placement.placed & tags.tilt_known
        for step, thorough in ((1, False), (1, True), (2, True)):
            near = np.array([frames[:-step], frames[step:]], np.intp)
            first, second = near[:, tags.same_pass(*near)]
            wanted = (component[first] != component[second]) & ~(known[first] & known[second])
            if thorough and wanted.any():
                apart_s = np.abs(tags.time_s[second] - tags.time_s[first])
                is_sequence = np.isnan(apart_s[wanted]).any() and self._is_sequence(first, second, component)
                wanted &= np.where(np.isnan(apart_s), is_sequence, apart_s <= step * MOMENTS_S)
            untold = set(zip(first[wanted].tolist(), second[wanted].tolist(), strict=True)) - told.keys()
            for a, b in comparable(tags, pairs.overlapping(tags, placement, untold)) if untold else ():
                if component[a] != component[b] and len(ties := self._match((a, b), thorough)):
                    found[a, b] = ties
                    component[component == component[b]] = component[a]
        return found

    def _is_sequence(self, first: Indices, second: Indices, component: Indices) -> bool:
        """Whether enough neighbours are joined, or half of a few, searched thoroughly, match beyond chance."""
        if np.mean(component[first] == component[second]) >= SEQUENCE_SHARE:
            return True
        tried = comparable(self._tags, {*zip(first.tolist(), second.tolist(), strict=True)})
        tried = [pair for pair in tried if pair[1] == pair[0] + 1]
        tried = tried[:: 1 + len(tried) // (PAIRS_TRIED + 1)]
        odds, needed = np.array([self._best(pair, True)[0] for pair in tried]), max(2, len(tried) / 2)
        if np.sum(odds > LEAST_ODDS_IN_SEQUENCE) < needed:
            return False
        chance = max(self._chance_odds(pair, True) for pair in tried)
        return bool(np.sum(odds > chance + SEQUENCE_ODDS_OVER_CHANCE) >= needed)

    def joined_at(self, pair: Pair, points_px: Floats) -> Ties:
        """An operator's points, and the animals that match once those are known."""
        if not len(points_px):
            return NO_TIES
        boxes_px = [self._boxes_px[frame] for frame in pair]
        return ties_from_points(self._tags.level[list(pair)], self._tags.size_px[list(pair)], boxes_px, points_px)

    def _match(self, pair: Pair, thorough: bool) -> Ties:
        odds, ties = self._best(pair, thorough)
        if thorough and pair[1] == pair[0] + 1:
            return ties if odds > LEAST_ODDS_IN_SEQUENCE else NO_TIES
        return (
            ties if odds > LEAST_ODDS and odds - self._chance_odds(pair, thorough) > LEAST_ODDS_OVER_CHANCE else NO_TIES
        )

    def _chance_odds(self, pair: Pair, thorough: bool) -> float:
        """Evenly spaced animals, as in a colony, fit any other such pattern. A mirror image shows how well."""
        return self._best(pair, thorough, mirrored=True)[0]

    def _best(self, pair: Pair, thorough: bool, mirrored: bool = False) -> tuple[float, Ties]:
        tags, boxes_px = self._tags, [self._boxes_px[one] for one in pair]
        if mirrored:
            width_px = tags.size_px[pair[1], 0]
            boxes_px[1] = boxes_px[1][:, [2, 1, 0, 3]] * [-1, 1, -1, 1] + [width_px, 0, width_px, 0]

        def search() -> tuple[float, Ties]:
            views = [
                [
                    find_herd(tags.level_if_tilted(one, tilt_deg), tags.size_px[one], own_px)
                    for one, own_px in zip(pair, boxes_px, strict=True)
                ]
                for tilt_deg in ((0.0,) if tags.tilt_known[list(pair)].all() else (0.0, OBLIQUE_DEG))
            ]
            return match_herds(views, thorough)

        inputs = tags.level[list(pair)], tags.size_px[list(pair)], *boxes_px
        digest = hashlib.blake2b(b"/".join(part.tobytes() for part in inputs)).digest()
        return self._cache.get("herds", (digest, thorough), None, search, MATCHES_IN_MEMORY)
