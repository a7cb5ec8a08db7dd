"""Choose the rejected things that a model should remember.

Training cannot press hard on them without losing real animals that no review shows. A memory can, because it leaves
alone whatever resembles none of them.
"""

from collections import Counter

import torch
from torch import Tensor

from skycount_training.blocks.look_alikes import LookAlikes
from skycount_training.export.specimens import trunk_features
from skycount_training.learn.lessons import Lessons
from skycount_training.models import Network

MAX_SIGHTINGS = 600  # of each verdict
MIN_SCORE = 0.2  # fainter ones would fill the memory, and hardly ever count
MAX_EXEMPLARS = 1024
MIN_BAR = 0.55
CLEAR_OF_ANIMALS = 0.1  # an exemplar's bar is this far above its likeness to any known animal
WELL_COVERED = 0.1  # a view this far past some exemplar's bar need not become one


def confirmed_features(network: Network, lessons: Lessons) -> Tensor:
    """Of animals of every species in turn, and of one sighting of each before a second."""
    of_animal: Counter[str] = Counter()
    of_species: Counter[tuple[int, str]] = Counter()
    ranks: list[tuple[int, int, int]] = []
    for patch in lessons.patches["confirmed"]:
        of_animal[patch.tile.group] += 1
        of_species[turn := (of_animal[patch.tile.group], patch.species)] += 1
        ranks.append((turn[0], of_species[turn], len(ranks)))
    chosen = [lessons.patches["confirmed"][index] for *_, index in sorted(ranks)[:MAX_SIGHTINGS]]
    return trunk_features(network, [patch.surroundings for patch in chosen])


def remember(network: Network, lessons: Lessons, animals: Tensor, earlier: LookAlikes | None) -> LookAlikes | None:
    """`animals` are the features of all that is known to be real.

    What the model remembered `earlier` stays while there is room, unless it resembles an animal confirmed since.
    """
    fooling = [patch for patch in lessons.patches["rejected"] if patch.score >= MIN_SCORE and not patch.on_animal]
    worst = sorted(fooling, key=lambda patch: -patch.score)[:MAX_SIGHTINGS]
    rejected = trunk_features(network, [patch.surroundings for patch in worst]) if worst else animals[:0]
    features = torch.cat([animals, rejected])
    old = earlier or LookAlikes(features.mean(0), features.std(0) + 1e-3, features[:0], features[:0, 0])
    channels = network.backbone.trunk_channels
    known, views = old.describe(animals, channels), torch.cat([old.describe(rejected, channels), old.exemplars])
    bars = torch.cat([(some @ known.T).amax(1) for some in views.split(MAX_EXEMPLARS)]) + CLEAR_OF_ANIMALS
    bars = torch.maximum(bars, torch.cat([torch.full((len(rejected),), MIN_BAR), old.bars]))
    kept = _condensed(views, bars)
    return LookAlikes(old.mean, old.spread, views[kept], bars[kept]) if kept else None


def _condensed(views: Tensor, bars: Tensor) -> list[int]:
    """In order, each view that those already kept do not cover (Hart 1968)."""
    kept: list[int] = []
    needed = bars < 1 - WELL_COVERED
    while needed.any() and len(kept) < MAX_EXEMPLARS:
        kept.append(first := int(needed.int().argmax()))
        needed &= views @ views[first] < bars[first] + WELL_COVERED
        needed[first] = False
    return kept
