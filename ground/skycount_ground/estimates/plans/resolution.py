"""How finely a survey must be photographed."""

from collections.abc import Sequence

from skycount_core.errors import SkycountError
from skycount_core.model_file import ModelInfo
from skycount_ground.estimates.plans.design import check_range


def coarsest_cm_per_px(info: ModelInfo, species: Sequence[str], length_m: float | None) -> float:
    """The model's own resolution, or finer for animals smaller than those it learnt from."""
    known = {one.name.casefold(): one for one in info.species}
    names = [name.casefold() for name in species] or [""]
    if length_m is None and (unknown := [name for name in names if name not in known]):
        raise SkycountError(f"the model knows {', '.join(known)}; for {unknown[0]!r} give --length-m, or a --model")
    check_range("--length-m", length_m, 0.02, 50)
    learnt_m = min(
        known[name].length_m if name in known else max(one.length_m for one in info.species) for name in names
    )
    return min(info.cm_per_px, info.training_cm_per_px) * min((length_m or learnt_m) / learnt_m, 1.0)
