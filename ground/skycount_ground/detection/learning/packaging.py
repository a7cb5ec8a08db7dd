"""Describe a learnt verifier, and put its screener in the same file."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit

from skycount_core.learnt_screener import (
    ARCHITECTURE,
    ScreenerWeights,
    carried,
    carry,
    gate_digest,
    parse_weights,
    weights_id,
)
from skycount_core.model_file import (
    DEFAULT_SCREENER,
    ModelFile,
    ModelInfo,
    Species,
    described,
    read_model,
)
from skycount_core.onnx_messages import ModelProto
from skycount_ground.detection.learning.new_species import THRESHOLD
from skycount_ground.detection.learning.screening import GateHead

SIZE_MARGIN, UNKNOWN_SIZE_MARGIN = 4.0, 100.0
MAX_CONFIDENT_SCORE = 0.9
GATE_FIELDS = ("architecture", "kind", "cm_per_px", "confident_score", "floor_score", "stride_px", "precision")


def with_species(base: ModelInfo, names: Sequence[str], lengths_px: NDArray[np.float64]) -> ModelInfo:
    """Its boxes are all of one length, so only a scale far from the truth can make one impossible."""
    margin = SIZE_MARGIN if base.scale_known else UNKNOWN_SIZE_MARGIN
    lengths_m = (lengths_px * base.cm_per_px / 100).round(4).tolist()
    species = [
        Species(name, length_m, length_m / margin, length_m * margin, THRESHOLD)
        for name, length_m in zip(names, lengths_m, strict=True)
    ]
    return replace(base, species=(*base.species, *species), network={}, needs_nms=True, taught=True)


def package(onnx: ModelProto, info: ModelInfo, keep: ModelFile | None, learnt: GateHead | None) -> ModelFile:
    if not info.network:
        del onnx.training_info[:]  # only `train` needs them, and it cannot build this network again
    gate, weights = _screener_parts(info, keep, learnt)
    carry(onnx, gate, weights)
    info = replace(info, screener_id=weights_id(weights).hex()) if learnt else info
    return described(onnx, info, Path("learnt.onnx"))


def screener_for(keep: ModelFile | None) -> tuple[ModelProto, ScreenerWeights]:
    """The gate and the weights that go with a kept model: its own, or else the shipped gate as it is."""
    if keep and (parts := carried(keep)):
        return parts[0], parse_weights(parts[1], keep.path)
    gate = read_model(DEFAULT_SCREENER)
    return gate.onnx, ScreenerWeights(gate.info, gate_digest(gate.onnx), [], keeps_gate=True)


def _screener_parts(info: ModelInfo, keep: ModelFile | None, learnt: GateHead | None) -> tuple[ModelProto, bytes]:
    gate, weights = screener_for(keep)
    if keep and learnt is None and (parts := carried(keep)):
        return parts
    own = {name: getattr(weights.info, name) for name in GATE_FIELDS}
    screener = replace(info, **own, window_cm_per_px=info.cm_per_px, network={}, provenance={}, screener_id=None)
    if learnt:
        floor_logit = float(logit(screener.floor_score))
        heads = [*weights.heads, learnt.head.rescaled(1.0, floor_logit)]
        weights = replace(weights, heads=heads, keeps_gate=bool(keep) and weights.keeps_gate)
        screener = replace(screener, architecture=ARCHITECTURE, cm_per_px=info.cm_per_px / learnt.factor)
        if not keep:
            confident = min(float(expit(floor_logit + learnt.confident_logit)), MAX_CONFIDENT_SCORE)
            screener = replace(screener, confident_score=round(confident, 4))
    return gate, replace(weights, info=screener).to_bytes()
