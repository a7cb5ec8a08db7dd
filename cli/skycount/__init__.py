"""Skycount: count wildlife from a drone, and estimate the population.

The names here load on first use, so that the command line starts quickly.
"""

import importlib
from typing import TYPE_CHECKING, Any

from skycount_core.errors import SkycountError

if TYPE_CHECKING:
    from skycount.api import CountedAnimal, CountResult, LearnResult, count, learn
    from skycount.options.source import SourceOptions

__all__ = ["CountResult", "CountedAnimal", "LearnResult", "SkycountError", "SourceOptions", "count", "learn"]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module("skycount.api"), name)


def __dir__() -> list[str]:
    return __all__
