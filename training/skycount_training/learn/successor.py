"""The verifier that follows another. Its calibration, thresholds and sizes stay, since reviews are no fair sample."""

import math
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from onnx import helper

from skycount_core.errors import SkycountError
from skycount_core.model_file import METADATA_KEY, ModelFile, Species
from skycount_training.blocks.look_alikes import LookAlikes
from skycount_training.export.calibrate import species_sizes
from skycount_training.export.graph import SPECIMENS_NAME, store_weights, trace
from skycount_training.learn.compare import Standing
from skycount_training.learn.lessons import Lessons
from skycount_training.learn.remember import confirmed_features, remember
from skycount_training.learn.tune import fine_tune
from skycount_training.models import Network
from skycount_training.networks import Model, describe, load_network, stored_tensors
from skycount_training.train.loop import State
from skycount_training.train.process_group import ProcessGroup

MIN_CONFIRMED = 10
VIEWS_PER_SPECIMEN, MAX_SPECIMENS = 7, 10_000  # confirmed animals join the specimens, for the next learning


class Successor(NamedTuple):
    model: ModelFile  # not yet written
    standing: Standing


def successor(
    old: ModelFile,
    lessons: Lessons,
    out: Path,
    judge: Callable[[ModelFile], Standing],
    minutes: float,
    process_group: ProcessGroup,
    report: Callable[[State], None],
) -> Successor:
    """The old model with a memory of the rejected things, and with new weights too if those are clearly better.

    New weights find animals that the old ones miss, but may lose kinds that the reviews do not show.
    """
    if (confirmed := len(lessons.animals["confirmed"])) < MIN_CONFIRMED:
        raise SkycountError(
            f"learning needs {MIN_CONFIRMED} confirmed animals besides the fifth that it holds back, and has "
            f"{confirmed}: from rejections alone a model learns to find nothing"
        )
    network, stored = load_network(old), stored_tensors(old)
    assert isinstance(network, Network)
    if SPECIMENS_NAME not in stored:
        raise SkycountError(f"{old.path}: holds no specimens of its animals; `skycount train` writes a file that does")
    specimens, animals = stored[SPECIMENS_NAME].float(), confirmed_features(network, lessons)
    earlier = stored_tensors(old, "look_alikes.")
    look_alikes = remember(
        network, lessons, torch.cat([specimens, animals]), LookAlikes(**earlier) if earlier else None
    )
    specimens = torch.cat([specimens, animals[::VIEWS_PER_SPECIMEN]])
    specimens = specimens[:: math.ceil(len(specimens) / MAX_SPECIMENS)]

    def made_of(network: Model, recipe: dict[str, Any] | None) -> Successor:
        species = old.info.species + _new_species(old, lessons)
        graph = trace(network, _calibration(stored, len(species)), look_alikes=look_alikes)
        store_weights(graph, network, specimens)
        provenance = {
            "data": f"the reviews of {lessons.source}, after {old.info.provenance.get('data', 'earlier training')}",
            "reviews": {verdict: len(animals) for verdict, animals in lessons.animals.items()},
            "look_alikes": len(look_alikes.bars) if look_alikes else 0,
            "recipe": recipe,
            "fine_tuned_from": old.path.stem,
        }
        info = replace(
            old.info, species=species, precision="float16", network=describe(network.spec), provenance=provenance
        )
        helper.set_model_props(graph, {METADATA_KEY: info.to_json()})
        return Successor(model := ModelFile(out, info, graph), judge(model))

    if len(lessons.species) > len(old.info.species):
        return made_of(*fine_tune(old, lessons, minutes, process_group, report))
    cautious = made_of(network, None)
    if not cautious.standing.can_be_clearly_beaten:
        return cautious
    tuned = made_of(*fine_tune(old, lessons, minutes, process_group, report))
    return tuned if tuned.standing.clearly_beats(cautious.standing) else cautious


def _new_species(old: ModelFile, lessons: Lessons) -> tuple[Species, ...]:
    known = len(old.info.species)
    tiles = [patch.tile for patch in lessons.patches["confirmed"]]
    only_new = [
        replace(t, xyxy_px=t.xyxy_px[t.species >= known], species=t.species[t.species >= known] - known) for t in tiles
    ]
    return species_sizes(only_new, lessons.species[known:], old.info.cm_per_px)


def _calibration(stored: dict[str, torch.Tensor], species: int) -> np.ndarray:
    """The old slopes and biases. A new species' scores go unchanged."""
    lines = np.outer([1.0, 0.0], np.ones(species))
    for line, name in zip(lines, ("slope", "bias"), strict=True):
        if name in stored:
            line[: len(stored[name])] = stored[name].numpy()
    return lines
