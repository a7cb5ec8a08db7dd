"""How much to resize a frame so that its animals have the size that a model knows."""

import math
from dataclasses import dataclass

from skycount_core import geometry
from skycount_core.errors import SkycountError
from skycount_core.frames import Frame
from skycount_core.model_file import ModelInfo

# Heights are rarely true to a tenth, and models are trained across a wider range than one step. Steps keep the size
# steady over a flight, and land on the halves, quarters and eighths that a JPEG decodes to directly.
STEPS_PER_OCTAVE = 3
MOSAIC_STEPS_PER_OCTAVE = 24  # a mosaic's scale is true, and small animals are lost when shown a tenth too small
ASSUMED_LONG_SIDE_PX = 2000  # at the training scale: 80 m of ground for the shipped models
MIN_ASSUMED_FACTOR = 0.25  # a still larger picture is a mosaic, and no finer
MIN_FACTOR = 1 / 64
MAX_FACTOR = 2.0  # further enlarging makes no animal plainer
MAX_ENLARGED_PIXELS = 50_000_000
SCALE_TOLERANCE = 1.15  # a scale that is out by more than this factor is worth screening again


@dataclass(frozen=True)
class Scale:
    """Factors for a frame's sides."""

    to_model: float
    to_training: float
    caveat: str | None = None  # what the user should know when geometry could not set the scale
    basis_cm_per_px: float | None = None  # the resolution that it rests on, unrounded; None if it is not to be checked


def frame_scale(frame: Frame, info: ModelInfo, scale: float | None = None, cm_per_px: float | None = None) -> Scale:
    """By `scale`, the factor to the training pictures' scale; else by `cm_per_px`; else by height and focal length."""
    if frame.camera is None:
        raise SkycountError(f"{frame.name}: a frame without a size has no scale")
    width_px, height_px = frame.camera.width_px, frame.camera.height_px
    caveat = None
    if scale is not None:
        check_scale(scale)
    elif (cm_per_px := cm_per_px or geometry.cm_per_px(frame.pose, frame.camera)) and info.scale_known:
        steps = MOSAIC_STEPS_PER_OCTAVE if frame.camera.ortho else STEPS_PER_OCTAVE
        scale = _nearest_step(cm_per_px / info.training_cm_per_px, steps)
    elif info.taught:
        scale = 1.0
        if cm_per_px or info.scale_known:
            lacking = "the taught pictures had no" if cm_per_px else "no usable"
            caveat = f"{lacking} height and focal length: taken at the taught pictures' scale"
        cm_per_px = info.training_cm_per_px
    else:
        scale = min(1.0, max(MIN_ASSUMED_FACTOR, _nearest_step(ASSUMED_LONG_SIDE_PX / max(width_px, height_px))))
        cm_per_px = scale * info.training_cm_per_px
        caveat = f"no usable height and focal length, or the horizon in view: assumed {cm_per_px:.2g} cm per pixel"
    largest = max(1.0, min(MAX_FACTOR, math.sqrt(MAX_ENLARGED_PIXELS / (width_px * height_px))))
    if scale > largest:
        caveat = f"much coarser than the {info.training_cm_per_px:g} cm per pixel of training: animals may be missed"
    scale = min(max(scale, MIN_FACTOR), largest)
    return Scale(
        scale * info.training_cm_per_px / info.cm_per_px, scale, caveat, cm_per_px if info.scale_known else None
    )


def is_wrong_scale(cm_per_px: float | None, true_cm_per_px: float | None) -> bool:
    """False if either is unknown."""
    return bool(
        cm_per_px and true_cm_per_px and not 1 / SCALE_TOLERANCE <= cm_per_px / true_cm_per_px <= SCALE_TOLERANCE
    )


def is_same_scale(cm_per_px: float | None, other_cm_per_px: float | None) -> bool:
    return math.isclose(cm_per_px or 0.0, other_cm_per_px or 0.0, rel_tol=1e-6)


def check_scale(scale: float) -> None:
    if not MIN_FACTOR <= scale <= MAX_FACTOR:
        raise SkycountError(f"the scale must lie between {MIN_FACTOR:.3g} and {MAX_FACTOR:g}, not {scale:g}")


def _nearest_step(factor: float, steps: int = STEPS_PER_OCTAVE) -> float:
    return float(2 ** (round(steps * math.log2(factor)) / steps))
