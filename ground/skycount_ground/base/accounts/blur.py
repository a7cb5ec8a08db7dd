"""Positions for those who may not know where animals are."""

import math

BLUR_DEG = 0.1  # about 11 km


def blur_deg(degrees: float | None, blurred: bool = True) -> float | None:
    """The middle of a latitude's or longitude's cell. A fixed grid, because noise could be averaged away."""
    if degrees is None or not blurred:
        return degrees
    cell = min(math.floor(abs(degrees) / BLUR_DEG), 899 if abs(degrees) == 90 else 1799)
    return math.copysign(round((cell + 0.5) * BLUR_DEG, 2), degrees)
