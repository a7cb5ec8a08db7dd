"""A seeded random number generator whose draws are tensors on one device."""

import torch
from torch import Tensor


class TensorRng:
    def __init__(self, seed: int, device: torch.device) -> None:
        self.device = device
        self.generator = torch.Generator(device).manual_seed(seed)

    def uniform(self, low: float, high: float, *shape: int) -> Tensor:
        return torch.empty(shape, device=self.device).uniform_(low, high, generator=self.generator)

    def normal(self, *shape: int) -> Tensor:
        return torch.randn(shape, device=self.device, generator=self.generator)

    def log_uniform(self, most: float, *shape: int) -> Tensor:
        """Between 1 / `most` and `most`, evenly in ratio."""
        return most ** self.uniform(-1, 1, *shape)

    def bernoulli(self, probability: float, *shape: int) -> Tensor:
        return self.uniform(0, 1, *shape) < probability

    def choice(self, weights: Tensor, count: int) -> Tensor:
        cumulative = weights.cumsum(0)
        return torch.searchsorted(cumulative, self.uniform(0, 1, count) * cumulative[-1]).clamp(max=len(weights) - 1)
