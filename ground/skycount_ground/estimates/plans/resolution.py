"""How finely a survey must be photographed."""

from collections.abc import Sequence

from skycount_core.errors import SkycountError
from skycount_core.frames import Camera
from skycount_core.model_file import ModelInfo
from skycount_core.presets import find_preset
from skycount_ground.estimates.plans.design import check_range

WIDTH_PX = 4000


def preset_camera(name: str, width_px: int) -> Camera:
    check_range("--width-px", width_px, 100, 20_000)
    preset = find_preset(name)
    px_per_mm = width_px / preset.sensor_width_mm
    return Camera(width_px, round(preset.sensor_height_mm * px_per_mm), preset.focal_mm * px_per_mm)


def coarsest_cm_per_px(info: ModelInfo, species: Sequence[str], length_m: float | None) -> float:
    """The model's own resolution, or finer for animals smaller than those it learnt from. No species means all."""
    known = {one.name.casefold(): one for one in info.species}
    names = [name.casefold() for name in species] or list(known)
    if length_m is None and (unknown := [name for name in names if name not in known]):
        raise SkycountError(f"the model knows {', '.join(known)}; for {unknown[0]!r} give the animals' length")
    check_range("--length-m", length_m, 0.02, 50)
    learnt_m = min(
        known[name].length_m if name in known else max(one.length_m for one in info.species) for name in names
    )
    return min(info.cm_per_px, info.training_cm_per_px) * min((length_m or learnt_m) / learnt_m, 1.0)
