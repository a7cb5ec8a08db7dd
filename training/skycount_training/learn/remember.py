"""Choose the rejected things that a model should remember.

Training cannot press hard on them without losing real animals that no review shows. A memory can, because it leaves
alone whatever resembles none of them.
"""

import torch
from torch import Tensor

from skycount_training.blocks.look_alikes import LookAlikes
from skycount_training.export.specimens import trunk_features
from skycount_training.learn.lessons import Lessons
from skycount_training.models import Network

MAX_SIGHTINGS = 600  # of each verdict
MAX_EXEMPLARS = 1024
MIN_BAR = 0.55
CLEAR_OF_ANIMALS = 0.1  # an exemplar's bar is this far above its likeness to any known animal
WELL_COVERED = 0.1  # a view this far past some exemplar's bar need not become one


def remember(
    network: Network, lessons: Lessons, specimens: Tensor | None, earlier: LookAlikes | None
) -> LookAlikes | None:
    """What the model remembered `earlier` stays while there is room, unless it resembles an animal confirmed since."""
    confirmed = lessons.patches["confirmed"][:MAX_SIGHTINGS]
    worst = sorted(lessons.patches["rejected"], key=lambda patch: -patch.score)[:MAX_SIGHTINGS]
    features = trunk_features(network, [patch.surroundings for patch in confirmed + worst])
    animals, rejected = features.tensor_split([len(features) * len(confirmed) // len(confirmed + worst)])
    old = earlier or LookAlikes(features.mean(0), features.std(0) + 1e-3, features[:0], features[:0, 0])
    channels = network.backbone.trunk_channels
    known = old.describe(animals if specimens is None else torch.cat([animals, specimens]), channels)
    views = torch.cat([old.describe(rejected, channels), old.exemplars])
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
