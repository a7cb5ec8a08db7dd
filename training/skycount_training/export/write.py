"""Trace, calibrate, quantise if asked, score, and write the model file."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
from onnx import ModelProto

from skycount_core import model_file
from skycount_core.detections import Detections
from skycount_core.detector import Detector
from skycount_core.model_file import ModelFile, ModelInfo
from skycount_core.pictures import resize
from skycount_core.runtimes import REFERENCE_RUNTIME
from skycount_core.tiling import padded_batch, padded_shape
from skycount_training.datasets import Dataset, Tile
from skycount_training.evaluate.metrics import match, score
from skycount_training.export.calibrate import balanced_threshold, platt, species_sizes
from skycount_training.export.graph import store_weights, trace
from skycount_training.export.quantise import quantise
from skycount_training.export.screening import ScreeningTrial, choose_thresholds
from skycount_training.models.gate import STRIDE_PX, Gate
from skycount_training.networks import Model, describe, title

MIN_SCORE = 0.01
MAX_VALIDATION_TILES = 1000
EMPTY_PER_OCCUPIED = 3
RANGE_BATCHES, RANGE_BATCH_TILES = 32, 8


def write_model(
    network: Model, dataset: Dataset, cm_per_px: float, out: Path, int8: bool, provenance: dict[str, Any]
) -> ModelInfo:
    """`cm_per_px` is that of the network's input. Everything is calibrated on the validation tiles alone."""
    is_gate = isinstance(network, Gate)
    info = ModelInfo(
        architecture=title(network.spec),
        kind="gate" if is_gate else "detector",
        species=species_sizes(dataset.train, dataset.species, provenance["cm_per_px"]),
        cm_per_px=cm_per_px,
        training_cm_per_px=provenance["cm_per_px"],
        confident_score=0.5,
        floor_score=0.5,
        stride_px=STRIDE_PX if is_gate else 0,
        needs_nms=not is_gate and bool(network.needs_nms),
        network=describe(network.spec),
    )
    tiles = _as_in_a_survey(dataset.val[:: 1 + len(dataset.val) // MAX_VALIDATION_TILES])
    lines = None if is_gate else _fit_scores(ModelFile(out, info, trace(network)), tiles)

    def finish(graph: ModelProto) -> ModelFile:
        store_weights(graph, network)
        return _measured(ModelFile(out, info, graph), tiles)

    model = finish(trace(network, lines))
    scores = {"validation": model.info.provenance}
    if int8:
        model = finish(quantise(trace(network, lines, fuse=True), _typical_batches(dataset.train, info)))
        scores = {"validation": model.info.provenance, "validation_before_int8": scores["validation"]}
    info = replace(model.info, precision="int8" if int8 else "float16", provenance=provenance | scores)
    return model_file.write_model(model_file.described(model.onnx, info, out), out).info


def detect_tiles(model: ModelFile, tiles: Sequence[Tile]) -> list[Detections]:
    """Boxes in the tiles' own pixels."""
    rects = [(0, 0, tile.picture.shape[1], tile.picture.shape[0]) for tile in tiles]
    zooms = [model.info.training_cm_per_px / model.info.cm_per_px] * len(tiles)
    return Detector(model, REFERENCE_RUNTIME).detect_in_frames([t.picture for t in tiles], rects, zooms, MIN_SCORE)


def _as_in_a_survey(tiles: Sequence[Tile]) -> list[Tile]:
    """Surveys are mostly empty ground and data sets are not, so the empty tiles are added turned and flipped."""
    empty = [tile for tile in tiles if not len(tile.species)]
    copies = [
        replace(tile, picture=np.rot90(tile.picture[:: 1 if turn < 4 else -1], turn).copy())
        for turn in range(1, 8)
        for tile in empty
    ]
    return [*tiles, *copies[: max(0, EMPTY_PER_OCCUPIED * (len(tiles) - len(empty)) - len(empty))]]


def _fit_scores(model: ModelFile, tiles: Sequence[Tile]) -> np.ndarray:
    found = detect_tiles(model, tiles)
    correct = np.concatenate([match(tile, boxes) >= 0 for tile, boxes in zip(tiles, found, strict=True)])
    every = Detections.concatenate(found)
    of_species = every.species == np.arange(len(model.info.species))[:, None]
    return np.column_stack([platt(every.scores[rows], correct[rows]) for rows in of_species])


def _measured(model: ModelFile, tiles: Sequence[Tile]) -> ModelFile:
    """With its thresholds set, and its scores on `tiles` as its provenance."""
    info = model.info
    confident, floor = choose_thresholds(ScreeningTrial(model, tiles))
    figures: dict[str, Any] = {"tiles": len(tiles), "confident": asdict(confident), "floor": asdict(floor)}
    if info.kind == "detector":
        found = detect_tiles(model, tiles)
        scores, every = score(tiles, found, [kind.name for kind in info.species]), Detections.concatenate(found)
        figures |= {"map50": round(scores.map50, 4), "map50_95": round(scores.map50_95, 4)}
        labels = np.bincount(np.concatenate([tile.species for tile in tiles]), minlength=len(info.species)).tolist()
        species = [
            replace(kind, threshold=balanced_threshold(every.scores[every.species == index], labels[index]))
            for index, kind in enumerate(info.species)
        ]
        info = replace(info, species=tuple(species))
    return replace(
        model, info=replace(info, confident_score=confident.score, floor_score=floor.score, provenance=figures)
    )


def _typical_batches(tiles: Sequence[Tile], info: ModelInfo) -> Iterable[np.ndarray]:
    rng, zoom = np.random.default_rng(0), info.training_cm_per_px / info.cm_per_px
    for _ in range(min(RANGE_BATCHES, len(tiles))):
        pictures = [resize(tiles[index].picture, zoom) for index in rng.integers(len(tiles), size=RANGE_BATCH_TILES)]
        height, width = np.min([padded_shape(picture) for picture in pictures], 0)
        yield padded_batch([picture[:height, :width] for picture in pictures])
