"""The device that this process trains on, and its place among the processes that torchrun started."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import torch
from torch import distributed, nn

from skycount_core.errors import SkycountError


@dataclass(frozen=True)
class ProcessGroup:
    device: torch.device
    rank: int = 0
    world_size: int = 1

    @property
    def is_main(self) -> bool:
        return self.rank == 0

    def data_parallel(self, network: nn.Module) -> nn.Module:
        return nn.parallel.DistributedDataParallel(network) if self.world_size > 1 else network

    def broadcast(self, value: float) -> float:
        """The main process's value, so that every process stops at the same step."""
        if self.world_size == 1:
            return value
        shared = torch.tensor(value, dtype=torch.float64, device=self.device)
        distributed.broadcast(shared, 0)
        return shared.item()


@contextmanager
def join_process_group(device: str | None = None) -> Iterator[ProcessGroup]:
    """By default on a CUDA device if there is one."""
    chosen = device or ("cuda" if torch.cuda.is_available() else "cpu")
    if chosen not in ("cpu", "cuda"):
        raise SkycountError(f"the device is cpu or cuda, not {chosen!r}; CUDA_VISIBLE_DEVICES chooses among GPUs")
    if chosen == "cuda":
        if not torch.cuda.is_available():
            raise SkycountError("PyTorch finds no CUDA device here")
        torch.cuda.set_device(int(os.environ.get("LOCAL_RANK", 0)))
        torch.backends.cudnn.benchmark = True
    if not distributed.is_torchelastic_launched():
        yield ProcessGroup(torch.device(chosen))
        return
    distributed.init_process_group("nccl" if chosen == "cuda" else "gloo")
    try:
        yield ProcessGroup(torch.device(chosen), distributed.get_rank(), distributed.get_world_size())
    finally:
        distributed.destroy_process_group()
