"""Fit several heads at once, each blind to some folds, by AdamW (Loshchilov and Hutter 2019) on a focal loss."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from skycount_core.heads import Floats, Head
from skycount_ground.detection.learning.features import Network
from skycount_ground.detection.learning.scenes import FOLDS

BATCH_ROWS = 384
LEARNING_RATE = 4e-3
WARM_UP_STEPS = 20
# A few dozen animals are soon learnt by heart, so decay and dropout are far stronger than is usual.
DECAY_TIMES_MARKS, DECAY_RANGE = 250.0, (3.0, 6.0)
FEATURE_DROPOUT, HIDDEN_DROPOUT = 0.4, 0.2
MASK_ROWS = 4096  # dropout masks are drawn once, and each step takes another run of them

# Which folds each head learns from, (heads, folds).
ALL_BUT_OWN_FOLD = ~np.eye(FOLDS, dtype=bool)
NEXT_FOLD_ONLY = np.roll(np.eye(FOLDS, dtype=bool), 1, 1)


@dataclass(frozen=True, eq=False)
class Examples:
    """The head learns what to add to each `offset` to get the logit of its target."""

    features: NDArray[np.float16]  # (n, features)
    targets: Floats  # (n, outputs), from 0 to 1
    offsets: Floats  # (n,)
    folds: NDArray[np.intp]

    @classmethod
    def concatenate(cls, parts: Sequence["Examples"]) -> "Examples":
        return cls(*(np.concatenate([getattr(part, column.name) for part in parts]) for column in fields(cls)))


def fit_heads(
    examples: Examples,
    network: Network,
    marks: int,
    hidden: int,
    steps: int,
    rng: np.random.Generator,
    sees: NDArray[np.bool_] = ALL_BUT_OWN_FOLD,
) -> list[Head]:
    """One head for each row of `sees`. They share one wide first layer in memory, and nothing else."""
    (count, width), outputs, heads = examples.features.shape, examples.targets.shape[1], len(sees)
    some = examples.features[:: 1 + count // 5_000].astype(np.float32)
    mean, spread = some.mean(0), some.std(0) + 0.02 * some.std(0).mean() + 1e-6
    first = rng.standard_normal((width, heads * hidden), np.float32) * (0.5 / math.sqrt(width))
    second = rng.standard_normal((heads, hidden, outputs), np.float32) * 0.1
    first_bias, bias = np.zeros(heads * hidden, np.float32), np.zeros((heads, 1, outputs), np.float32)
    optimiser = _AdamW([first, second, first_bias, bias], 2, float(np.clip(DECAY_TIMES_MARKS / marks, *DECAY_RANGE)))
    feature_masks = _dropout_masks(rng, width, FEATURE_DROPOUT) / spread
    hidden_masks = _dropout_masks(rng, heads * hidden, HIDDEN_DROPOUT)
    for step in range(steps):
        rows, start = rng.integers(count, size=BATCH_ROWS), rng.integers(MASK_ROWS - BATCH_ROWS)
        x = (examples.features[rows].astype(np.float32) - mean) * feature_masks[start : start + BATCH_ROWS]
        summed = x @ first + first_bias
        passed = (summed > 0) * hidden_masks[start : start + BATCH_ROWS]
        active = (summed * passed).reshape(BATCH_ROWS, heads, hidden).swapaxes(0, 1)
        error = expit(active @ second + bias + examples.offsets[rows, None]) - examples.targets[rows]
        error *= np.abs(error) * sees[:, examples.folds[rows], None] / BATCH_ROWS
        back = (error.swapaxes(0, 1)[:, :, None] * second).sum(3).reshape(BATCH_ROWS, -1) * passed
        rate = LEARNING_RATE * min(1, (step + 1) / WARM_UP_STEPS) * (1 + math.cos(math.pi * step / steps)) / 2
        optimiser.step([x.T @ back, active.swapaxes(1, 2) @ error, back.sum(0), error.sum(1, keepdims=True)], rate)
    first /= spread[:, None]
    parts = zip(np.hsplit(first, heads), np.split(first_bias - mean @ first, heads), second, bias[:, 0], strict=True)
    return [Head(network.taps, network.cell_px, *map(np.ascontiguousarray, part)) for part in parts]


def averaged(heads: Sequence[Head]) -> Head:
    """One head that gives their mean logits."""
    return replace(
        heads[0],
        hidden_weights=np.hstack([head.hidden_weights for head in heads]),
        hidden_bias=np.concatenate([head.hidden_bias for head in heads]),
        weights=np.vstack([head.weights for head in heads]) / np.float32(len(heads)),
        bias=np.mean([head.bias for head in heads], 0),
    )


def _dropout_masks(rng: np.random.Generator, width: int, share: float) -> Floats:
    return (rng.random((MASK_ROWS, width), np.float32) >= share) * np.float32(1 / (1 - share))


class _AdamW:
    """Changes the arrays in place. The first `decayed` of them are weights, and the rest biases."""

    def __init__(self, arrays: Sequence[Floats], decayed: int, decay: float) -> None:
        self._arrays, self._decayed, self._decay, self._steps = arrays, decayed, decay, 0
        self._moments = [(np.zeros_like(array), np.zeros_like(array)) for array in arrays]

    def step(self, gradients: Sequence[Floats], rate: float) -> None:
        self._steps += 1
        unbiased = math.sqrt(1 - 0.99**self._steps) / (1 - 0.9**self._steps)
        for n, (array, gradient, (mean, square)) in enumerate(zip(self._arrays, gradients, self._moments, strict=True)):
            mean += 0.1 * (gradient - mean)
            square += 0.01 * (gradient * gradient - square)
            if n < self._decayed:
                array *= 1 - rate * self._decay
            array -= rate * unbiased * mean / (np.sqrt(square) + 1e-8)
