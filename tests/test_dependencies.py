import ast
import re
import sys
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest

tomllib = pytest.importorskip("tomllib")

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]


def canonical(requirement):
    return re.sub(r"[-_.]+", "-", re.match(r"[\w.-]+", requirement)[0]).lower()


def imported(folder):
    for path in (ROOT / folder).glob("skycount*/**/*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                yield from (alias.name.split(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                yield node.module.split(".")[0]


def test_each_part_declares_what_it_imports():
    extras = {
        "core": ["mosaics"],
        "proto": [],
        "edge": [],
        "ground": ["ground"],
        "training": ["train"],
        "cli": ["ground", "train"],
    }
    installed, undeclared = packages_distributions(), set()
    for folder, names in extras.items():
        listed = PROJECT["dependencies"] + [one for name in names for one in PROJECT["optional-dependencies"][name]]
        for module in set(imported(folder)) & installed.keys() - sys.stdlib_module_names:
            if not {"skycount", *map(canonical, listed)} & set(map(canonical, installed[module])):
                undeclared.add((folder, module))
    assert undeclared == set()
