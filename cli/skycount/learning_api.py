"""The Python API for learning a species."""

from collections.abc import Mapping
from pathlib import Path

from skycount.workflows.learning import LearnResult, learn_pictures

__all__ = ["LearnResult", "learn"]


def learn(
    pictures: str | Path,
    points: str | Path,
    *,
    length_px: float | Mapping[str, float] | None = None,
    out: str | Path,
    keep: str | Path | None = None,
    cm_per_px: float | None = None,
) -> LearnResult:
    """Learn a model from a table of marks and write it to `out`, as `skycount learn PICTURES --points` does.

    `count(..., model=out)` then finds those species. Raises SkycountError for a fault in what was given.
    """
    return learn_pictures(Path(pictures), Path(points), length_px, Path(out), keep, cm_per_px)
