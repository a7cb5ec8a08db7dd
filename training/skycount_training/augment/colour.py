"""Other light, weather and cameras. Pictures are (n, 3, height, width) from 0 to 255."""

import torch
from torch import Tensor
from torch.nn import functional

from skycount_training.augment.rng import TensorRng


def jitter_colour(pictures: Tensor, rng: TensorRng) -> Tensor:
    """Change exposure, white balance, saturation, hue, gamma and haze: mildly for some pictures, hard for others."""
    shape = (len(pictures), 1, 1, 1)
    strength = rng.uniform(0.2, 1, *shape)
    grey = pictures.mean(1, keepdim=True)
    chroma = pictures - grey
    hue = rng.normal(*shape) * strength * torch.where(rng.bernoulli(0.1, *shape), 1.5, 0.25)
    chroma = chroma * hue.cos() + (chroma.roll(1, 1) - chroma.roll(-1, 1)) * (hue.sin() / 3**0.5)
    saturation = rng.log_uniform(2.0, *shape) ** strength * ~rng.bernoulli(0.05, *shape)
    gain = (rng.log_uniform(1.6, *shape) * rng.log_uniform(1.12, len(pictures), 3, 1, 1)) ** strength
    level = ((grey + chroma * saturation) * (gain / 255)).clamp(0, 1) ** (rng.log_uniform(1.6, *shape) ** strength)
    haze = rng.uniform(0, 0.45, *shape) * rng.bernoulli(0.25, *shape)
    return 255 * torch.lerp(level, rng.uniform(0.2, 0.9, *shape), haze)


def blur_and_noise(pictures: Tensor, rng: TensorRng) -> Tensor:
    """Soften or sharpen, smear colour as compression does, and add grain."""
    shape = (len(pictures), 1, 1, 1)
    soft = functional.avg_pool2d(pictures, 3, 1, 1, count_include_pad=False)
    detail = pictures - soft
    detail = torch.where(rng.bernoulli(0.4, *shape), detail.mean(1, keepdim=True), detail)
    pictures = soft + detail * torch.where(rng.bernoulli(0.4, *shape), rng.uniform(0, 1.8, *shape), 1.0)
    grain = rng.normal(len(pictures), 1, *pictures.shape[2:]) * rng.uniform(-12, 6, *shape).clamp(min=0)
    return (pictures + grain).clamp(0, 255)
