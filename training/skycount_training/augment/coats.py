"""Other coats for an animal. A colony is mostly of one colour, but its species may be pale, dark, brown or mottled."""

import numpy as np

from skycount_training.augment.textures import noise

LIGHTNESS_RANGE = (45, 215)
WARM_BGR = np.array([-1.0, 0.1, 0.7])  # natural coats lie between blue-grey and tan
MOTTLED_SHARE = 0.5


def in_another_coat(picture: np.ndarray, mask: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The body under `mask` keeps its shading, which shows its form, and takes a new colour."""
    height, width = mask.shape
    grey = np.log(picture.mean(2) + 10)
    shading = (grey - np.median(grey[mask > 0])) / (grey[mask > 0].std() + 0.05) * rng.uniform(0.12, 0.4)
    spots = noise(max(height, width), rng.uniform(1.5, 5), rng)[:height, :width]
    shading += spots * rng.uniform(0.03, 0.18) * (rng.random() < MOTTLED_SHARE)
    colour = rng.uniform(*LIGHTNESS_RANGE) * (1 + WARM_BGR * rng.uniform(-0.08, 0.3))
    linear = colour * np.exp(shading)[..., None]
    return 255 * np.tanh((linear / 255) ** 2) ** 0.5  # highlights roll off, as a camera's do
