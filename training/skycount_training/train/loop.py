"""The training loop: mixed precision, weight averaging, hard-negative mining and checkpoints."""

import copy
import math
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass
from itertools import chain
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from skycount_core.errors import SkycountError
from skycount_training.augment.crops import Crops
from skycount_training.augment.rng import TensorRng
from skycount_training.blocks.resample import OffsetConv
from skycount_training.datasets import Tile
from skycount_training.losses.detection import DetectionLoss
from skycount_training.losses.gate import GateLoss
from skycount_training.losses.labels import Labels
from skycount_training.models.gate import Gate
from skycount_training.networks import Model, normalise, trunk_of
from skycount_training.train.forward import Forward
from skycount_training.train.mining import mine_negatives
from skycount_training.train.process_group import ProcessGroup
from skycount_training.train.recipe import Recipe, rate_share

AVERAGED_SHARE = 0.08  # the weights are averaged over about this last share of the steps so far
BATCHES_MADE_TOGETHER = 4  # on a GPU, where augmenting costs launches rather than arithmetic
CHECKPOINT_EVERY_S = 60
REPORT_EVERY_S = 0.5
MAX_GRADIENT_NORM = 10.0


@dataclass
class State:
    steps: int = 0
    crops: int = 0
    seconds: float = 0.0
    progress: float = 0.0
    loss: float = math.nan


class Trainer:
    def __init__(
        self, network: Model, tiles: Sequence[Tile], zoom: float, recipe: Recipe, process_group: ProcessGroup
    ) -> None:
        self.recipe, self.process_group, self.state = recipe, process_group, State()
        self.network = network.to(process_group.device, memory_format=torch.channels_last).train()  # type: ignore[call-overload]
        self.average: Model = copy.deepcopy(self.network).eval().requires_grad_(False)
        self.optimiser = _optimiser(self.network, recipe)
        self.rng = TensorRng(recipe.seed * process_group.world_size + process_group.rank, process_group.device)
        self.crops = Crops(tiles, zoom, recipe.paste_share, self.rng, recipe.vary_looks)
        self.losses = {
            side: GateLoss(side) if isinstance(network, Gate) else DetectionLoss(network.spec, side)
            for side in recipe.sides_px
        }
        shapes = [(recipe.batch_at(side), 3, side, side) for side in recipe.sides_px]
        self.forward = Forward(self.network, process_group, shapes, recipe.cuda_graph)
        self.scaler = torch.amp.GradScaler(
            process_group.device.type, enabled=self.forward.autocast.fast_dtype == torch.float16
        )
        self._batches = self._endless_batches()
        self._parameters = list(self.network.parameters())
        self._averaged, self._trained = _real_tensors(self.average), _real_tensors(self.network)

    def run(self, checkpoint: Path, report: Callable[[State], None]) -> Model:
        """Train to the end of the schedule and return the averaged network. Ctrl-C leaves a checkpoint."""
        state, mined = self.state, 0
        if state.progress == 1:
            return self.average
        for _ in self.recipe.sides_px:  # the first step at each size tunes kernels, so the clock starts after them
            self._step()
        started = time.monotonic() - state.seconds
        saved_s = reported_s = state.seconds
        try:
            while state.progress < 1:
                loss = self._step()
                state.seconds = self.process_group.broadcast(time.monotonic() - started)
                state.progress = self.recipe.progress(state.crops, state.seconds)
                if mined < (due := sum(share <= state.progress < 1 for share in self.recipe.mined_at)):
                    mined = due
                    mine_negatives(self.crops, self._alarms, self.recipe.batch)
                if state.seconds - reported_s > REPORT_EVERY_S or state.progress == 1:
                    state.loss, reported_s = loss.item(), state.seconds
                    if not math.isfinite(state.loss):
                        raise SkycountError("training diverged; lower the learning rate")
                    report(state)
                if state.seconds - saved_s > CHECKPOINT_EVERY_S:
                    saved_s = state.seconds
                    self.save(checkpoint)
        except KeyboardInterrupt:
            self.save(checkpoint)
            raise
        self.save(checkpoint)
        return self.average

    def _endless_batches(self) -> Iterator[tuple[Tensor, Labels]]:
        together = BATCHES_MADE_TOGETHER if self.process_group.device.type == "cuda" else 1
        while True:
            made = [self.crops.batches(together, self.recipe.batch_at(side), side) for side in self.recipe.sides_px]
            yield from chain.from_iterable(zip(*made, strict=True))

    def _step(self) -> Tensor:
        for group in self.optimiser.param_groups:
            group["lr"] = group["full_rate"] * rate_share(self.state.progress)
        pictures, labels = next(self._batches)
        loss = self.losses[pictures.shape[-1]](self.forward(pictures), labels)
        self.optimiser.zero_grad()
        self.scaler.scale(loss).backward()
        self.scaler.unscale_(self.optimiser)
        nn.utils.clip_grad_norm_(self._parameters, MAX_GRADIENT_NORM)
        self.scaler.step(self.optimiser)
        self.scaler.update()
        with torch.no_grad():
            share = 1 / (1 + AVERAGED_SHARE * self.state.steps)
            torch._foreach_lerp_(self._averaged, self._trained, share)
        self.state.steps += 1
        self.state.crops += self.recipe.batch * self.process_group.world_size
        return loss.detach()

    @torch.no_grad()
    def _alarms(self, pictures: Tensor) -> Tensor:
        with self.forward.autocast, torch.backends.cudnn.flags(enabled=True, benchmark=False):
            outputs = self.average(normalise(pictures).contiguous(memory_format=torch.channels_last))
        scores = outputs.sigmoid() if isinstance(outputs, Tensor) else outputs[-1].scores()
        return scores.flatten(1).amax(1).float()

    def _parts(self) -> dict[str, Any]:
        return {"network": self.network, "average": self.average, "optimiser": self.optimiser, "scaler": self.scaler}

    def save(self, path: Path) -> None:
        if self.process_group.is_main:
            parts = {name: part.state_dict() for name, part in self._parts().items()}
            partial = path.with_name(path.name + ".part")
            torch.save({"state": asdict(self.state), **parts}, partial)
            partial.replace(path)

    def restore(self, path: Path) -> None:
        try:
            saved = torch.load(path, self.process_group.device, weights_only=True)
            for name, part in self._parts().items():
                part.load_state_dict(saved[name])
            self.state = State(**saved["state"])
        except Exception as error:  # PyTorch raises many kinds for a damaged or foreign file
            raise SkycountError(f"{path}: not a checkpoint of this network ({type(error).__name__})") from None
        self.state.progress = self.recipe.progress(self.state.crops, self.state.seconds)
        self.rng.generator.manual_seed(self.rng.generator.initial_seed() + 1000 * self.state.steps)


def _real_tensors(network: nn.Module) -> list[Tensor]:
    return [tensor for tensor in (*network.parameters(), *network.buffers()) if tensor.is_floating_point()]


def _optimiser(network: Model, recipe: Recipe) -> torch.optim.Optimizer:
    """AdamW, without decay on biases and norms."""
    trunk = list(trunk_of(network).parameters())
    for weights in trunk[: round(len(trunk) * recipe.frozen_share)]:
        weights.requires_grad_(False)
    in_trunk = set(trunk)
    of_offsets = {
        weights for layer in network.modules() if isinstance(layer, OffsetConv) for weights in layer.parameters()
    }
    groups: dict[tuple[float, float], list[Tensor]] = {}
    for weights in network.parameters():
        rate = recipe.learning_rate * (recipe.trunk_rate_share if weights in in_trunk else 1)
        rate *= OffsetConv.RATE_SHARE if weights in of_offsets else 1
        if weights.requires_grad:
            groups.setdefault((rate, recipe.weight_decay if weights.ndim > 1 else 0), []).append(weights)
    return torch.optim.AdamW(
        [{"params": members, "full_rate": rate, "weight_decay": decay} for (rate, decay), members in groups.items()],
        betas=(0.9, 0.99),
        fused=True,
    )
