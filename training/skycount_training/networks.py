"""Build a gate or a detector: afresh, or from the weights that a model file carries."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any

import torch
from onnx import numpy_helper
from torch import Tensor, nn

from skycount_core.model_file import ModelFile, ModelFileError
from skycount_training.models import ANCHORS_PER_LEVEL, ARCHITECTURES, Network, NetworkSpec, build_network
from skycount_training.models.gate import Gate, GateSpec

Spec = NetworkSpec | GateSpec
Model = Network | Gate

IMAGENET_MEAN, IMAGENET_SPREAD = 0.45, 0.226
WEIGHT_PREFIX = "network."
BOX_AND_OBJECT_ROWS = 5


def normalise(pixels: Tensor) -> Tensor:
    """What a network takes, from BGR values of 0 to 255. With no mean taken off, bytes enter an INT8 network whole."""
    return pixels * (1 / 255)


def build(spec: Spec, pretrained: bool = False) -> Model:
    network = Gate(spec, pretrained) if isinstance(spec, GateSpec) else build_network(spec, pretrained)
    if pretrained and spec.backbone:
        # It was trained on standardised RGB. Where the first layer has no bias, a batch norm takes up the mean.
        first = next(layer for layer in network.modules() if isinstance(layer, nn.Conv2d))
        if first.bias is not None:
            first.bias.data -= first.weight.data.sum((1, 2, 3)) * IMAGENET_MEAN / IMAGENET_SPREAD
        first.weight.data = first.weight.data.flip(1) / IMAGENET_SPREAD
    return network


def trunk_of(network: Model) -> nn.Module:
    return network.trunk if isinstance(network, Gate) else network.backbone.trunk


def title(spec: Spec) -> str:
    if isinstance(spec, GateSpec):
        name = "Gate"
    elif set(spec.without) >= set(spec.paper.changes):
        name = spec.paper.baseline
    else:
        name = spec.paper.title + (f" without {', '.join(spec.without)}" if spec.without else "")
    return f"{name} on {spec.backbone.partition('.')[0]}" if spec.backbone else name


def describe(spec: Spec) -> dict[str, Any]:
    return {"architecture": "gate", **asdict(spec)}


def spec_of(model: ModelFile) -> Spec:
    fields = model.info.network
    if fields.get("architecture") in ARCHITECTURES:
        return NetworkSpec.from_dict(fields)
    if fields.get("architecture") == "gate":
        return GateSpec(fields["backbone"], tuple(fields["strides"]))
    raise ModelFileError(f"{model.path}: does not say how to build its network, so it cannot be trained further")


def load_network(model: ModelFile, species: Sequence[str] | None = None) -> Model:
    """The network in a model file. Given other `species`, those that it knows keep their weights."""
    spec, weights = spec_of(model), stored_tensors(model, WEIGHT_PREFIX)
    try:
        if species is None or isinstance(spec, GateSpec):
            network = build(spec)
        else:
            network = build(replace(spec, classes=len(species)))
            known = [kind.name for kind in model.info.species]
            weights = _with_species(network, spec, weights, known, species)
        network.load_state_dict({name: weights[name] for name in network.state_dict()})
    except (KeyError, RuntimeError):
        raise ModelFileError(
            f"{model.path}: its weights do not fit this version's {title(spec)}, so it can detect but not be trained "
            "further; train a new one with --architecture"
        ) from None
    return network.eval()


def stored_tensors(model: ModelFile, prefix: str = "") -> dict[str, Tensor]:
    """Those whose names begin with `prefix`, by the rest of their names."""
    graphs = [model.onnx.graph, *(info.initialization for info in model.onnx.training_info)]
    return {
        tensor.name.removeprefix(prefix): torch.tensor(numpy_helper.to_array(tensor))
        for graph in graphs
        for tensor in graph.initializer
        if tensor.name.startswith(prefix)
    }


def _with_species(
    network: Model, spec: NetworkSpec, weights: Mapping[str, Tensor], known: Sequence[str], wanted: Sequence[str]
) -> dict[str, Tensor]:
    """Rearrange the rows of the layers that name species. A new species starts as the mean of the known ones."""
    groups, shared = (ANCHORS_PER_LEVEL, BOX_AND_OBJECT_ROWS) if spec.paper.anchor_based else (1, 0)
    rows = [*range(shared), *(shared + known.index(name) if name in known else -1 for name in wanted)]
    changed = dict(weights)
    for path, layer in network.named_modules():
        names_species = path.startswith("head") and "box_levels" not in path
        if names_species and isinstance(layer, nn.Conv2d) and layer.bias is not None:
            for name in (f"{path}.weight", f"{path}.bias"):
                old = weights[name].unflatten(0, (groups, -1))
                changed[name] = torch.cat([old, old[:, shared:].mean(1, keepdim=True)], 1)[:, rows].flatten(0, 1)
    return changed
