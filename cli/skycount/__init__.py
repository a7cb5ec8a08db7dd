"""Skycount: count wildlife from a drone, and estimate the population.

The names here load on first use, so that the command line starts quickly.
"""

import importlib
from typing import TYPE_CHECKING, Any

from skycount_core.errors import SkycountError

if TYPE_CHECKING:
    from skycount.api import CountedAnimal, CountResult, count
    from skycount.learning_api import LearnResult, learn
    from skycount.options.source import SourceOptions

__all__ = ["CountResult", "CountedAnimal", "LearnResult", "SkycountError", "SourceOptions", "count", "learn"]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module = "learning_api" if name in ("LearnResult", "learn") else "api"
    return getattr(importlib.import_module(f"skycount.{module}"), name)


def __dir__() -> list[str]:
    return __all__
