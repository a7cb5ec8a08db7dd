"""Turn what a user asks for into jobs, with settings that suit their data and their machine."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from skycount_core.errors import SkycountError
from skycount_core.model_file import DEFAULT_SCREENER, DEFAULT_VERIFIER, ModelFile, read_model
from skycount_core.pictures import PictureError
from skycount_training.datasets import PointLabels, list_pictures, load_picture
from skycount_training.models import NetworkSpec
from skycount_training.models.gate import GateSpec
from skycount_training.networks import Spec, spec_of
from skycount_training.train.recipe import Recipe
from skycount_training.train.run import Job

SHIPPED_CM_PER_PX = 4.0
LENGTH_RANGE_PX, BEST_LENGTH_PX = (14, 52), 26  # of a typical animal, for the networks to see it well
MAX_ENLARGEMENT = 2.0
PICTURES_MEASURED = 24
CPU_FINE_TUNE_MINUTES = 6.0
VERIFIER_TIME_SHARE = 0.75
CROPS_PER_TILE, MIN_CROPS, MAX_CROPS = 120, 4000, 900_000
GATE_TIMES_FASTER = 3


@dataclass(frozen=True)
class Request:
    """With no architecture or `start`, the shipped verifier and screener are both fine-tuned."""

    out: Path
    architecture: str | None = None
    start: str | None = None
    backbone: str | None = None
    width: float = 1.0
    without: tuple[str, ...] = ()
    minutes: float | None = None
    crops: int | None = None
    batch: int | None = None
    int8: bool | None = None
    resume: bool = False
    seed: int = 0

    def starts(self) -> dict[Path, Spec | ModelFile]:
        """Each file to write, and what it begins as."""
        if self.architecture and self.start:
            raise SkycountError("--architecture trains a new network and --from fine-tunes a model; give only one")
        if not self.architecture and (self.backbone or self.without or self.width != 1):
            raise SkycountError("--backbone, --width and --without describe a new network; name its --architecture")
        one_file = self.out.suffix.lower() == ".onnx"
        start: Spec | ModelFile
        if self.architecture == "gate":
            start = GateSpec(self.backbone or GateSpec.backbone)
        elif self.architecture:
            start = NetworkSpec(self.architecture, 1, self.backbone, self.width, self.without)
        elif self.start or one_file:
            start = read_model(self.start or DEFAULT_VERIFIER)
            spec_of(start)
        else:
            shipped = {"verifier.onnx": DEFAULT_VERIFIER, "screener.onnx": DEFAULT_SCREENER}
            return {self.out / file: read_model(name) for file, name in shipped.items()}
        name = start.path.stem if isinstance(start, ModelFile) else self.architecture
        return {self.out if one_file else self.out / f"{name}.onnx": start}


def resize_factor(data: Path, cm_per_px: float, points: PointLabels | None = None) -> float:
    """To the shipped models' scale, unless the animals would then be too small or too large for the networks."""
    if not 0.01 <= cm_per_px <= 1000:
        raise SkycountError(f"--cm-per-px must lie between 0.01 and 1000, not {cm_per_px:g}")
    listing = list_pictures(data, ("train", "val"), points)
    labelled = [picture for picture in listing.splits["train"] if picture.labels]
    lengths_px: list[float] = []
    for picture in labelled[:: 1 + len(labelled) // PICTURES_MEASURED]:
        try:
            xyxy = load_picture(picture, listing.species).xyxy_px
        except PictureError:
            continue  # reading the data set reports it, with every other fault
        lengths_px.extend((xyxy[:, 2:] - xyxy[:, :2]).max(1).tolist())
    factor = cm_per_px / SHIPPED_CM_PER_PX
    if lengths_px and not LENGTH_RANGE_PX[0] <= factor * np.median(lengths_px) <= LENGTH_RANGE_PX[1]:
        factor = 2.0 ** round(np.log2(BEST_LENGTH_PX / np.median(lengths_px)))
    return min(factor, MAX_ENLARGEMENT)


def plan_jobs(request: Request, starts: dict[Path, Spec | ModelFile], tiles: int, on_gpu: bool) -> list[Job]:
    jobs = []
    for out, start in starts.items():
        job = Job(start, out, Recipe(crops=1), request.int8, resume=request.resume)
        tuning = isinstance(start, ModelFile)
        pretrained = isinstance(start, ModelFile) or start.backbone is not None
        minutes, crops = request.minutes, request.crops
        if minutes is None and crops is None:
            crops = int(np.clip(CROPS_PER_TILE * tiles, MIN_CROPS, MAX_CROPS)) * (
                GATE_TIMES_FASTER if job.is_gate else 1
            )
            minutes = CPU_FINE_TUNE_MINUTES if tuning and not on_gpu else None
        if minutes is not None and len(starts) > 1:
            minutes *= 1 - VERIFIER_TIME_SHARE if job.is_gate else VERIFIER_TIME_SHARE
        recipe = Recipe(
            crops=crops,
            minutes=minutes,
            batch=request.batch or (64 if on_gpu else 8),
            sides_px=(256,) if on_gpu or job.is_gate else (192,),
            learning_rate=(2e-3 if on_gpu else 1e-3) * (0.5 if tuning else 1),
            trunk_rate_share=0.2 if pretrained else 1.0,
            frozen_share=0.5 if tuning and not on_gpu and not job.is_gate else 0.0,
            seed=request.seed,
        )
        jobs.append(replace(job, recipe=recipe))
    return jobs
