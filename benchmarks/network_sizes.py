"""The five papers' networks, and each row of their ablations, against the published sizes."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

import torch
from torch import nn

from benchmarks.harness import Figure
from skycount_training.models import ARCHITECTURES, NetworkSpec, build_network, fold

MB = 2**20 / 4  # parameters in a megabyte of float32, which is the UAV paper's unit
SIZE_TOLERANCE, STEP_TOLERANCE = 0.1, 0.3
# Each paper's classes and parameters.
PUBLISHED = {
    "ff-yolov10": (1, 1_888_742),
    "pp-yolov7": (1, 37_023_184),
    "ieca-yolov7": (5, 6.2e6),
    "uav-yolov7": (10, 28.98 * MB),
    "rcaf-net": (8, 2.77e6),
}


@dataclass(frozen=True)
class Step:
    """A row of an ablation: the parameters that `added` bring to a network that has the changes in `before`."""

    architecture: str
    before: tuple[str, ...]
    added: tuple[str, ...]
    published: float
    unreachable: str = ""  # why no reading of the paper gives this amount

    @property
    def name(self) -> str:
        return f"{self.architecture}: {' + '.join(self.added)}"

    def measured(self) -> int:
        return size(self.architecture, self.before + self.added) - size(self.architecture, self.before)


def _cumulative(architecture: str, sizes: list[float], unreachable: dict[str, str]) -> list[Step]:
    """From a table that starts at the baseline, and adds the paper's changes in their order."""
    changes = ARCHITECTURES[architecture].changes
    return [
        Step(architecture, changes[:row], (change,), sizes[row + 1] - sizes[row], unreachable.get(change, ""))
        for row, change in enumerate(changes)
    ]


# The IECA paper's ablation gives no sizes.
STEPS = [
    *_cumulative("ff-yolov10", [2_492_822, 1_780_323, 1_888_742], {"c2f-faster": "the first row is not YOLOv10n's"}),
    *_cumulative("pp-yolov7", [36_479_926, 37_023_248, 37_023_184], {"partial-conv": "one layer saves over 34,000"}),
    *_cumulative("uav-yolov7", [mb * MB for mb in (22.96, 22.96, 23.72, 25.76, 23.28, 28.98)], {}),
    Step("rcaf-net", (), ("pmgha",), 0.01e6),
    Step("rcaf-net", (), ("rfaconv",), 0.11e6, "the rows that combine it give 20,000"),
    Step("rcaf-net", (), ("csfcn",), 0.38e6),
    Step("rcaf-net", (), ("elgh",), -0.27e6),
    Step("rcaf-net", (), ("pmgha", "rfaconv"), 0.03e6),
    Step("rcaf-net", (), ("rfaconv", "csfcn"), 0.40e6),
    Step("rcaf-net", (), ("pmgha", "rfaconv", "csfcn"), 0.40e6),
    Step("rcaf-net", (), ("pmgha", "rfaconv", "csfcn", "elgh"), 0.19e6),
]


@cache
def size(architecture: str, changes: tuple[str, ...]) -> int:
    """Parameters as the papers count them: parallel branches folded, and each batch norm folded into one bias."""
    without = tuple(change for change in ARCHITECTURES[architecture].changes if change not in changes)
    with torch.device("meta"):
        network = fold(build_network(NetworkSpec(architecture, PUBLISHED[architecture][0], without=without)))
    for layer in network.modules():
        if isinstance(layer, nn.BatchNorm2d):
            layer.register_parameter("weight", None)
    return network.detecting_parameters()


def _off_by(name: str, measured: int, published: float, tolerance: float | None, reason: str = "") -> Figure:
    percent = 100 * (measured - published) / (published or 1)
    limits = (None, None) if tolerance is None else (-100 * tolerance, 100 * tolerance)
    return Figure(f"{name}, off by", percent, "%", *limits, f"{measured:,} for {published:,.0f} {reason}".strip())


def measure(seed: int) -> Iterator[Figure]:
    for name, (_, published) in PUBLISHED.items():
        yield _off_by(f"{name}: size", size(name, ARCHITECTURES[name].changes), published, SIZE_TOLERANCE)
    for step in STEPS:
        tolerance = None if step.unreachable else STEP_TOLERANCE
        yield _off_by(step.name, step.measured(), step.published, tolerance, step.unreachable)
