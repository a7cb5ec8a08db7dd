"""A simulated shore seen from straight above: sea in the west, then sand, then scrub."""

from dataclasses import dataclass

import cv2
import numpy as np

from skycount.simulator import bodies
from skycount.simulator.bodies import Sun, noise

SANDS_BGR = ((156, 158, 160), (150, 161, 173), (165, 171, 178), (132, 143, 156), (142, 147, 151))
SEAS_BGR = ((104, 100, 58), (112, 96, 62), (98, 104, 76))
SEAL_LENGTHS_M = (1.3, 2.0)
PUP_LENGTHS_M = (0.9, 1.4)
SEALS_PER_GROUP = 7
# What is not a seal: how to make it, how many lie on a hectare, and its lengths in metres.
CLUTTER = (
    (bodies.weed, 60, (0.7, 3.0)),
    (bodies.rock, 120, (0.2, 0.6)),
    (bodies.rock, 60, (0.7, 2.6)),
    (bodies.driftwood, 20, (1.5, 4.5)),
)
PLACING_TRIES = 60


@dataclass(frozen=True)
class Scene:
    pixels_bgr: np.ndarray  # uint8 (height, width, 3)
    seals_xyxy_px: np.ndarray  # (seals, 4); each lies wholly in the picture
    cm_per_px: float
    pups: int = 0  # they are the first of the seals


def paint_scene(
    seed: int,
    width_px: int,
    height_px: int,
    cm_per_px: float = 4.0,
    *,
    seals: int = 60,
    pups: int = 0,
    clutter: float = 1.0,
    sea_share: float = 0.2,
) -> Scene:
    """`clutter` multiplies the rocks, driftwood and weed. A scene too small for all its seals gets fewer."""
    rng = np.random.default_rng(seed)
    px_per_m = 100 / cm_per_px
    sun = Sun(rng.uniform(0, 2 * np.pi), np.radians(rng.uniform(38, 62)), rng.uniform(0.3, 0.65))
    ground, inland_m = _paint_ground(rng, (height_px, width_px), px_per_m, sea_share, sun)
    size_px = np.array([width_px, height_px])
    taken = np.empty((0, 3))  # x, y and radius of each body so far

    def place(middle_px: np.ndarray, spread_px: float, length_px: float) -> np.ndarray | None:
        nonlocal taken
        for attempt in range(PLACING_TRIES):
            centre = middle_px + rng.normal(0, spread_px * (1 + attempt / 10), 2)
            inside = (centre > 0.7 * length_px).all() and (centre < size_px - 0.7 * length_px).all()
            if not inside or inland_m[int(centre[1]), int(centre[0])] < 1:
                continue
            if (np.hypot(*(taken[:, :2] - centre).T) > taken[:, 2] + 0.5 * length_px).all():
                taken = np.vstack([taken, [*centre, 0.5 * length_px]])
                return centre
        return None

    boxes, pups_placed = [], 0
    groups_px = rng.uniform([sea_share + 0.05, 0.1], [0.85, 0.9], (seals // SEALS_PER_GROUP + 1, 2)) * size_px
    for number in range(seals):
        length_px = rng.uniform(*(PUP_LENGTHS_M if number < pups else SEAL_LENGTHS_M)) * px_per_m
        if (centre := place(rng.choice(groups_px), 3 * px_per_m, length_px)) is not None:
            boxes.append(bodies.lay(ground, bodies.seal(rng, length_px), centre, sun))
            pups_placed += number < pups

    hectares = width_px * height_px / px_per_m**2 / 10_000
    for make, per_hectare, lengths_m in CLUTTER:
        for _ in range(rng.poisson(per_hectare * hectares * clutter)):
            length_px = rng.uniform(*lengths_m) * px_per_m
            if (centre := place(rng.uniform(0, size_px), px_per_m, length_px)) is not None:
                bodies.lay(ground, make(rng, length_px), centre, sun)
    return Scene(cv2.GaussianBlur(ground, (0, 0), 0.5), np.reshape(boxes, (-1, 4)), cm_per_px, pups_placed)


def _step(field: np.ndarray, start: float, end: float) -> np.ndarray:
    return np.clip((field - start) / (end - start), 0, 1)


def _blend(ground: np.ndarray, colour_bgr: np.ndarray, shade: np.ndarray, share: np.ndarray) -> None:
    for channel, level in zip(ground, colour_bgr, strict=True):
        channel += (float(level) * shade - channel) * share


def _paint_ground(
    rng: np.random.Generator, shape: tuple[int, int], px_per_m: float, sea_share: float, sun: Sun
) -> tuple[np.ndarray, np.ndarray]:
    """The bare ground, and each pixel's distance from the water's edge."""
    broad, patchy = noise(rng, shape, 24 * px_per_m, 4), noise(rng, shape, 3 * px_per_m, 4)
    fine, grain = noise(rng, shape, 0.45 * px_per_m, 3), noise(rng, shape, 0.08 * px_per_m)
    eastward_m = np.arange(shape[1], dtype=np.float32) / px_per_m
    inland_m = eastward_m - (sea_share * shape[1] / px_per_m if sea_share else -20) + 2 * broad

    trodden = _step(inland_m, 2, 9) * (0.25 + _step(patchy, -1, 1.5))
    relief_px = px_per_m * (rng.uniform(0.012, 0.03) * fine * trodden + 0.05 * patchy)
    damp = 1 - 0.22 * _step(inland_m + patchy, 7, 1)
    shade = sun.light(relief_px) * damp * (1 + 0.035 * patchy + 0.025 * broad + 0.018 * grain)
    ground = np.array(rng.choice(SANDS_BGR), np.float32)[:, None, None] * shade

    scrub = _step(patchy + 0.35 * fine - 0.5 * broad + 2.6 * _step(eastward_m / eastward_m[-1], 0.7, 1), 2.5, 2.9)
    _blend(ground, np.array([76, 94, rng.uniform(90, 102)]), 1 + 0.12 * fine + 0.16 * grain, scrub)

    sea = np.s_[..., : int((inland_m < 1).any(0).sum())]
    depth_m, ripple = -inland_m[sea], 1 + 0.04 * fine[sea] + 0.04 * patchy[sea]
    _blend(ground[sea], rng.choice(SEAS_BGR), ripple, 0.45 * _step(depth_m, 0, 0.5) + 0.55 * _step(depth_m, 0, 9))
    surf = np.cos(0.9 * depth_m + 0.5 * patchy[sea]) + 0.3 * fine[sea] + 0.1 * grain[sea] - 0.06 * depth_m
    _blend(ground[sea], np.array([222, 224, 220]), ripple, 0.85 * _step(surf, 0.6, 1.3) * _step(depth_m, -0.2, 0.2))
    return cv2.merge(list(ground.clip(0, 255).astype(np.uint8))), inland_m
