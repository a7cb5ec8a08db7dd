"""Pictures of an animal that no shipped model knows, among stones, and one model that was taught it roughly."""

from functools import cache

import cv2
import numpy as np

from skycount_ground.detection.learning import Lesson, Mark, learn

LENGTH_PX = 16
COATS_BGR = {"yak": (40, 30, 150), "kiang": (200, 170, 40)}


def herd(seed, animals=5, size_px=(160, 160), species=("yak",), length_px=LENGTH_PX):
    """A picture and its marks. Nothing lies within two lengths of anything else."""
    rng, (width, height) = np.random.default_rng(seed), size_px
    ground = cv2.resize(rng.normal(0, 14, (height // 8, width // 8, 1)), size_px)[..., None] + (90, 130, 120)
    picture = (ground + rng.normal(0, 3, ground.shape)).clip(0, 255).astype(np.uint8)
    step = round(2.5 * length_px)
    places = np.mgrid[step // 2 : width - step // 4 : step, step // 2 : height - step // 4 : step].reshape(2, -1).T
    places = rng.permutation(places)[: 2 * animals + 2] + rng.integers(-3, 4, 2)
    marks = []
    for n, (x, y) in enumerate(places.tolist()):
        name = species[n % len(species)]
        colour = COATS_BGR[name] if n < animals else (170, 170, 170)
        cv2.ellipse(picture, (x, y), (length_px // 2, length_px // 4), rng.uniform(0, 180), 0, 360, colour, -1)
        marks += [Mark(x + 0.5, y + 0.5, name)] * (n < animals)
    return picture, marks


def lessons(pictures=4, **options):
    return [Lesson(*herd(seed, **options), source=f"{seed}.png") for seed in range(pictures)]


@cache
def taught():
    """It knows yaks and kiangs, from pictures without tags."""
    return learn(lessons(animals=6, species=("yak", "kiang")), LENGTH_PX, effort=0.1)
