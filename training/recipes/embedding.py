"""Give the shipped verifier its `embeddings` output: a linear projection of maps that it computes anyway.

The first channel is a logistic probe that tells animals from the look-alikes on empty ground. The others are the
linear discriminants between boxes, where each box is a class and its members are two views of it. So they keep what
tells things apart, and drop heading and exposure. Only training tiles are used.
"""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from onnx import ModelProto, TensorProto, helper, numpy_helper
from scipy.linalg import eigh
from scipy.spatial.distance import cdist
from scipy.special import logit
from sites import (
    Tile,
    for_training,
    other_camera,
    other_ground,
    read_ground,
    read_split,
    read_tile,
    strewn,
    transplanted,
)

from skycount_core.detections import Detections
from skycount_core.detector import Detector
from skycount_core.model_file import ModelFile
from skycount_ground.animals.scoring.logistic import fit_logistic
from skycount_ground.detection.verification.appearance import EMBEDDING_BYTES
from skycount_training.augment.cutouts import cut_animals
from skycount_training.augment.distractors import make_distractors

NAME = "embeddings"
MAPS = (  # each one's name, channels, and stride over the finest
    ("/network/backbone/trunk/stages_1/blocks/blocks.1/Add_output_0", 128, 1),
    ("/network/backbone/trunk/stages_2/blocks/blocks.5/Add_output_0", 256, 2),
    ("/network/head/levels.0/levels.0.0/levels.0.0.0/act/LeakyRelu_output_0", 96, 1),
    ("/network/head/levels.1/levels.1.0/levels.1.0.0/act/LeakyRelu_output_0", 192, 2),
)
HERDS, EMPTY_TILES = 450, 2400
STREWN_HERDS, STREWN_EMPTY_TILES = 100, 300
CUTOUTS, MIN_CUTOUT_PX = 1500, 40
MIN_SCORE = 0.02
SAME_BOX_PX = 4
PROBE_PENALTY = 300.0
WITHIN_SHRINKAGE = 0.1


def with_embeddings(model: ModelFile, weights: np.ndarray | None = None, bias: np.ndarray | None = None) -> ModelFile:
    """`weights` is (channels of MAPS, d). Without it, the output is the maps themselves."""
    onnx = ModelProto()
    onnx.CopyFrom(model.onnx)
    graph = onnx.graph
    for entries in (graph.node, graph.initializer, graph.output):
        for old in [entry for entry in entries if entry.name.startswith(NAME)]:
            entries.remove(old)

    def add(operation: str, *inputs: str | np.ndarray, **attributes: object) -> str:
        name = f"{NAME}/{len(graph.node)}"
        names = [one if isinstance(one, str) else f"{name}/{k}" for k, one in enumerate(inputs)]
        for own, values in zip(names, inputs, strict=True):
            if not isinstance(values, str):
                graph.initializer.append(numpy_helper.from_array(values.astype(np.float32), own))
        graph.node.append(helper.make_node(operation, names, [name], name, **attributes))
        return name

    parts, start = [], 0
    for name, channels, stride in MAPS:
        if weights is not None and bias is not None:
            name = add("Conv", name, weights[start : start + channels].T[..., None, None], bias / len(MAPS))
        parts.append(add("Resize", name, "", np.array([1, 1, stride, stride]), mode="linear") if stride > 1 else name)
        start += channels
    add("Concat", *parts, axis=1) if weights is None else add("Sum", *parts)
    graph.node[-1].output[0] = NAME
    graph.output.append(helper.make_tensor_value_info(NAME, TensorProto.FLOAT, ["batch", "d", "rows", "columns"]))
    return replace(model, onnx=onnx)


def gather(model: ModelFile, data: Path, seed: int) -> dict[str, np.ndarray]:
    """The maps at each box on an animal or on empty ground, and at the same box in another view: NaN if it has none."""
    detector, rng, rows = Detector(with_embeddings(model)), np.random.default_rng(seed), []
    for tile in _tiles(data, rng):
        (found,) = detector.detect([tile.pixels], MIN_SCORE)
        if len(tile.labels):
            boxes_px = tile.labels[:, 1:] * len(tile.pixels)
            found = found[(cdist(found.centres_px, boxes_px[:, :2]) < boxes_px[:, 2:].max(1) / 4).any(1)]
        if len(found):
            again = _seen_again(detector, tile, found, rng)
            rows.append((found.embeddings, again, found.scores, np.full(len(found), len(tile.labels))))
    columns = map(np.concatenate, zip(*rows, strict=True))
    return dict(zip(("maps", "again", "score", "herd"), columns, strict=True))


def _tiles(data: Path, rng: np.random.Generator) -> Iterator[Tile]:
    """Animals and look-alikes lie on the same kinds of ground, so that the ground cannot tell them apart."""
    (occupied, empty), (ground, _) = read_split(data, "train"), read_ground(data)
    kinds = ground, ground, empty
    for number, path in enumerate(rng.permutation(np.array(occupied))[:HERDS]):
        tile = read_tile(path)
        yield other_camera(transplanted(tile, other_ground(kinds[number % 3], rng), rng) if number % 4 else tile, rng)
    for number in range(EMPTY_TILES):
        yield other_camera(other_ground(kinds[number % 3], rng), rng)
    tiles = [for_training(read_tile(path)) for path in occupied[::4] + empty[::4] + ground]
    animals = [
        one for one in cut_animals(tiles, CUTOUTS, rng, other_coats=True) if max(one.picture.shape) >= MIN_CUTOUT_PX
    ]
    distractors = make_distractors(tiles, CUTOUTS, rng, objects=True)
    for cutouts, count in ((animals, STREWN_HERDS), (distractors, STREWN_EMPTY_TILES)):
        for number in range(count):
            yield other_camera(strewn(other_ground(kinds[number % 3], rng), cutouts, rng), rng)


def _seen_again(detector: Detector, tile: Tile, found: Detections, rng: np.random.Generator) -> np.ndarray:
    side_px = len(tile.pixels)
    turn = cv2.getRotationMatrix2D((side_px / 2,) * 2, 90 * rng.integers(4) + rng.normal(0, 8), rng.uniform(0.9, 1.1))
    turn = turn @ (np.eye(3) if rng.random() < 0.5 else [[-1, 0, side_px], [0, 1, 0], [0, 0, 1]])
    pixels = cv2.warpAffine(tile.pixels, turn, (side_px,) * 2, flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT)
    (other,) = detector.detect([cv2.convertScaleAbs(pixels, alpha=rng.uniform(0.9, 1.1))], MIN_SCORE)
    if not len(other):
        return np.full_like(found.embeddings, np.nan)
    apart_px = cdist(found.centres_px @ turn[:, :2].T + turn[:, 2], other.centres_px)
    return np.where(apart_px.min(1, keepdims=True) < SAME_BOX_PX, other.embeddings[apart_px.argmin(1)], np.nan)


def fit_projection(boxes: dict[str, np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """The weights and the bias. A large herd weighs no more than a few animals, and both classes weigh the same."""
    maps, is_animal = boxes["maps"].astype(float), boxes["herd"] > 0
    weight = np.where(is_animal, 1 / np.sqrt(boxes["herd"].clip(1)), 1)
    weight[is_animal] *= weight[~is_animal].sum() / weight[is_animal].sum()
    mean, spread = np.average(maps, 0, weight), maps.std(0) + 1e-3
    standard = (maps - mean) / spread

    free = np.column_stack([np.ones(len(maps)), logit(boxes["score"].clip(max=0.99))])
    penalty = np.append(np.zeros(2), np.full(maps.shape[1], PROBE_PENALTY))
    probe = fit_logistic(np.hstack([free, standard]), is_animal, penalty, weight)[2:]

    paired = ~np.isnan(boxes["again"][:, 0])
    changes = ((maps - boxes["again"]) / spread)[paired]
    within = np.cov(changes.T, aweights=weight[paired]) / 2 + WITHIN_SHRINKAGE * np.eye(maps.shape[1])
    discriminants = eigh(np.cov(standard.T, aweights=weight), within)[1][:, :-EMBEDDING_BYTES:-1]
    projection = np.column_stack([probe, discriminants])
    projection /= np.sqrt(np.average((standard @ projection) ** 2, 0, weight))
    return projection / spread[:, None], -(mean / spread) @ projection
