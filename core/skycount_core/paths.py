"""Paths as people type them."""

import os
from pathlib import Path


def with_home(path: str | Path) -> Path:
    """`~` is the home folder."""
    return Path(os.path.expanduser(path))  # noqa: PTH111 (Path.expanduser raises for a name such as ~flight)
