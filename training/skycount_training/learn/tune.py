"""Fine-tune a verifier's neck and head on lessons. The trunk stays, so specimens and look-alikes keep their meaning."""

import tempfile
from collections.abc import Callable
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import torch
from torch import nn

from skycount_core.model_file import ModelFile
from skycount_training.learn.lessons import Lessons, pack_tiles
from skycount_training.networks import Model, load_network
from skycount_training.train.loop import State, Trainer
from skycount_training.train.process_group import ProcessGroup
from skycount_training.train.recipe import Recipe

CROPS_PER_TILE, MIN_CROPS = 15, 2000
NEW_WEIGHT_SHARE = 0.65  # the rest is the old weights', which keep the animals that no review shows (WiSE-FT)
RECIPE = Recipe(
    minutes=5.0,
    batch=4,
    sides_px=(192,),
    learning_rate=1e-3,
    frozen_share=1.0,
    weight_decay=0.0,
    paste_share=0.0,
    mine_negatives=False,
    cuda_graph=False,
)


def fine_tune(
    old: ModelFile, lessons: Lessons, minutes: float, process_group: ProcessGroup, report: Callable[[State], None]
) -> tuple[Model, dict[str, Any]]:
    """The network, and the recipe as it ran. It stops after `minutes`, or sooner if there is little to learn from."""
    torch.manual_seed(RECIPE.seed)
    tiles = pack_tiles(lessons)
    recipe = replace(RECIPE, minutes=minutes, crops=max(MIN_CROPS, CROPS_PER_TILE * len(tiles)))
    trainer = Trainer(load_network(old, lessons.species), tiles, 1.0, recipe, process_group)
    for layer in trainer.network.modules():
        if isinstance(layer, nn.BatchNorm2d):  # packed patches would give statistics unlike any real window's
            layer.eval()
    with tempfile.TemporaryDirectory() as folder:
        network = trainer.run(Path(folder, "checkpoint.pt"), report).cpu()
    if len(lessons.species) == len(old.info.species):  # the old weights know nothing of a new species
        for weights, before in zip(network.parameters(), load_network(old).parameters(), strict=True):
            weights.lerp_(before.detach(), 1 - NEW_WEIGHT_SHARE)
    return network, asdict(recipe) | {"crops": trainer.state.crops, "minutes": round(trainer.state.seconds / 60, 1)}
