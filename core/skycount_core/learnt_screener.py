"""A learnt screener is the shipped gate and some small heads, so only those need to travel up the link.

Its *weights* are an ONNX message without a single node: the heads' numbers, the screener's description, and a digest
of the gate that they were fitted on. A learnt model file carries them and that gate, so it outlives a change of gate.
"""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import astuple, dataclass, replace
from pathlib import Path

import numpy as np
from google.protobuf.message import DecodeError

from skycount_core.graphs import Graph, to_floats, to_tensor
from skycount_core.heads import Head, Tap, add_head
from skycount_core.model_file import ModelFile, ModelFileError, ModelInfo, described, parse_info
from skycount_core.onnx_messages import ModelProto

MAX_WEIGHTS_BYTES = 2 << 20
ARCHITECTURE = "Learnt head on the gate"
ID_BYTES = 16
MAX_ZOOM = 256
_CARRIED, _LAYOUT_KEY = "screener", "heads"
_ARRAYS = ("hidden_weights", "hidden_bias", "weights", "bias")


@dataclass(frozen=True)
class ScreenerWeights:
    """The heat is the highest that any head gives, or the gate itself if it is kept."""

    info: ModelInfo
    gate_digest: str
    heads: Sequence[Head]
    keeps_gate: bool

    def to_bytes(self) -> bytes:
        message = described(ModelProto(), self.info, Path()).onnx
        taps = [[astuple(tap) for tap in head.taps] for head in self.heads]
        layout = {"gate": self.gate_digest, "keeps_gate": self.keeps_gate, "taps": taps}
        message.metadata_props.add(key=_LAYOUT_KEY, value=json.dumps(layout))
        message.graph.initializer.extend(to_tensor(name, getattr(one, name)) for one in self.heads for name in _ARRAYS)
        return message.SerializeToString()


def weights_id(weights: bytes) -> bytes:
    return hashlib.sha256(weights).digest()[:ID_BYTES]


def gate_digest(gate: ModelProto) -> str:
    return hashlib.sha256(gate.graph.SerializeToString(deterministic=True)).hexdigest()


def parse_weights(weights: bytes, path: Path) -> ScreenerWeights:
    """Raises ModelFileError unless every head is whole and finite."""
    if len(weights) > MAX_WEIGHTS_BYTES:
        raise ModelFileError(f"{path}: a screener's weights may be at most {MAX_WEIGHTS_BYTES >> 20} MiB")
    try:
        message = ModelProto.FromString(weights)
        info = parse_info(path, message)
        layout = json.loads({entry.key: entry.value for entry in message.metadata_props}[_LAYOUT_KEY])
        arrays = iter([to_floats(tensor) for tensor in message.graph.initializer])
        heads = [
            Head(tuple(Tap(*tap) for tap in taps), info.stride_px, *[next(arrays) for _ in _ARRAYS])
            for taps in layout["taps"]
        ]
        for head in heads:
            features = sum(tap.features(head.cell_px) for tap in head.taps)
            if head(np.ones((1, features), np.float32)).shape != (1, 1):
                raise ValueError("a head must give one score")
            if not all(np.isfinite(getattr(head, name)).all() for name in _ARRAYS):
                raise ValueError("a weight is not a number")
        if info.kind != "gate" or not 0 < info.floor_score <= info.confident_score <= 1:
            raise ValueError("it is no gate, or its thresholds are out of order")
        if not (info.species and 1 / MAX_ZOOM <= info.training_cm_per_px / info.cm_per_px <= MAX_ZOOM):
            raise ValueError("it lacks a species or a usable scale")
        return ScreenerWeights(info, layout["gate"], heads, layout["keeps_gate"] or not heads)
    except (ArithmeticError, DecodeError, KeyError, StopIteration, TypeError, ValueError) as error:
        raise ModelFileError(f"{path}: the screener's weights are damaged ({error})") from None


def with_weights(gate: ModelProto, weights: bytes, path: Path) -> ModelFile:
    """The screener that these weights make of this gate."""
    learnt = parse_weights(weights, path)
    if learnt.gate_digest != gate_digest(gate):
        raise ModelFileError(f"{path}: the screener was learnt on another version's gate")
    graph = Graph(gate)
    own = graph.take_output("heat")
    heats = [graph("Squeeze", graph("Sigmoid", add_head(graph, head)), [1]) for head in learnt.heads]
    heats += [own] * learnt.keeps_gate
    info = replace(learnt.info, screener_id=weights_id(weights).hex() if learnt.heads else None)
    return described(graph.finish(heat=graph("Max", *heats) if len(heats) > 1 else heats[0]), info, path)


def carry(onnx: ModelProto, gate: ModelProto, weights: bytes) -> None:
    """Put a screener in a verifier's file, in place of any that it has. Runtimes ignore that part of the file."""
    for index in reversed(range(len(onnx.training_info))):
        if onnx.training_info[index].initialization.name == _CARRIED:
            del onnx.training_info[index]
    part = onnx.training_info.add().initialization
    part.name = _CARRIED
    for name, content in (("gate", gate.SerializeToString()), ("weights", weights)):
        part.initializer.append(to_tensor(f"{_CARRIED}.{name}", np.frombuffer(content, np.uint8)))


def carried(model: ModelFile) -> tuple[ModelProto, bytes] | None:
    """The gate and the weights of the screener that a model file carries, if it has one."""
    for part in (entry.initialization for entry in model.onnx.training_info):
        if part.name == _CARRIED:
            try:
                gate, weights = (tensor.raw_data for tensor in part.initializer)
                return ModelProto.FromString(gate), weights
            except (DecodeError, ValueError):
                raise ModelFileError(f"{model.path}: its screener is damaged") from None
    return None


def screener_of(model: ModelFile) -> ModelFile | None:
    parts = carried(model)
    return parts and with_weights(*parts, model.path)
