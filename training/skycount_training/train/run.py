"""From a data set to a model file."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np
import torch

from skycount_core.errors import SkycountError
from skycount_core.model_file import ModelFile, ModelInfo
from skycount_core.tiling import round_up
from skycount_training.datasets import Dataset
from skycount_training.export.write import write_model
from skycount_training.models import NetworkSpec, kmeans_anchors
from skycount_training.models.gate import GateSpec
from skycount_training.networks import Model, Spec, build, load_network
from skycount_training.train.loop import State, Trainer
from skycount_training.train.process_group import ProcessGroup
from skycount_training.train.recipe import Recipe

GATE_ZOOM = 0.5


@dataclass(frozen=True)
class Job:
    start: Spec | ModelFile  # a network to train afresh, or a model to fine-tune
    out: Path
    recipe: Recipe
    int8: bool | None = None  # by default a gate is quantised and a detector is not
    zoom: float | None = None  # of the network's input over the tiles; by default the start's own
    resume: bool = False

    @property
    def checkpoint(self) -> Path:
        return self.out.with_suffix(".checkpoint.pt")

    @property
    def is_gate(self) -> bool:
        return self.start.info.kind == "gate" if isinstance(self.start, ModelFile) else isinstance(self.start, GateSpec)

    def chosen_zoom(self) -> float:
        if isinstance(self.start, ModelFile):
            return self.zoom or self.start.info.training_cm_per_px / self.start.info.cm_per_px
        return self.zoom or (GATE_ZOOM if self.is_gate else 1.0)


def train_model(
    job: Job,
    dataset: Dataset,
    cm_per_px: float,
    process_group: ProcessGroup,
    data_name: str = "",
    report: Callable[[State], None] = lambda state: None,
) -> ModelInfo | None:
    """`cm_per_px` is the tiles' scale. Only the main process writes the file and returns its description."""
    torch.manual_seed(job.recipe.seed)
    job.out.parent.mkdir(parents=True, exist_ok=True)
    zoom = job.chosen_zoom()
    recipe = replace(job.recipe, sides_px=tuple(round_up(side * zoom) for side in job.recipe.sides_px))
    trainer = Trainer(_starting_network(job, dataset, zoom), dataset.train, zoom, recipe, process_group)
    if job.resume and job.checkpoint.exists():
        trainer.restore(job.checkpoint)
    network = trainer.run(job.checkpoint, report)
    if not process_group.is_main:
        return None
    provenance = {
        "data": data_name,
        "cm_per_px": cm_per_px,
        "tiles": len(dataset.train),
        "boxes": sum(len(tile.species) for tile in dataset.train),
        "recipe": asdict(recipe) | {"crops": trainer.state.crops, "minutes": round(trainer.state.seconds / 60, 1)},
    }
    if isinstance(job.start, ModelFile):
        provenance["fine_tuned_from"] = {"model": job.start.path.stem, "data": job.start.info.provenance.get("data")}
    return write_model(
        network, dataset, cm_per_px / zoom, job.out, job.is_gate if job.int8 is None else job.int8, provenance
    )


def _starting_network(job: Job, dataset: Dataset, zoom: float) -> Model:
    spec = job.start
    if isinstance(spec, ModelFile):
        return load_network(spec, dataset.species)
    if isinstance(spec, NetworkSpec):
        spec = replace(spec, classes=len(dataset.species))
        if spec.has("kmeans-anchors"):
            xyxy = np.concatenate([tile.xyxy_px for tile in dataset.train])
            spec = replace(spec, anchors_px=kmeans_anchors((xyxy[:, 2:] - xyxy[:, :2]) * zoom, spec.anchor_count))
    try:
        return build(spec, pretrained=True)
    except OSError:
        raise SkycountError(f"the weights of {spec.backbone} are not cached, and could not be downloaded") from None
