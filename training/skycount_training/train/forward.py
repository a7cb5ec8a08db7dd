"""The forward pass as training runs it: in mixed precision where the hardware has it, and on one GPU from a CUDA graph.

These networks are hundreds of small kernels, and launching them one by one takes longer than running them.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from skycount_training.models import Prediction
from skycount_training.networks import Model, normalise
from skycount_training.train.process_group import ProcessGroup


def mixed_precision(device: torch.device) -> torch.autocast:
    """A CPU with bfloat16 instructions trains more than twice as fast with them; any other would be slower."""
    on_gpu = device.type == "cuda"
    half = torch.float16 if on_gpu and not torch.cuda.is_bf16_supported(False) else torch.bfloat16
    native = on_gpu or (device.type == "cpu" and torch.cpu.get_capabilities().get("avx512_bf16", False))
    return torch.autocast(device.type, half, enabled=native, cache_enabled=False)


class _Flattened(nn.Module):
    """A graph gives tensors alone, so predictions are taken apart here and put together by `restore`."""

    def __init__(self, network: Model) -> None:
        super().__init__()
        self.network = network
        self.present: list[list[bool]] = []

    def forward(self, x: Tensor) -> tuple[Tensor, ...]:
        outputs = self.network(x)
        if isinstance(outputs, Tensor):
            return (outputs,)
        self.present = [[part is not None for part in prediction] for prediction in outputs]
        return tuple(part for prediction in outputs for part in prediction if part is not None)

    def restore(self, tensors: tuple[Tensor, ...]) -> Tensor | list[Prediction]:
        parts = iter(tensors)
        predictions = [Prediction._make(next(parts) if has else None for has in row) for row in self.present]
        return predictions or tensors[0]


class Forward:
    """Takes BGR crops from 0 to 255, in one of `shapes`."""

    def __init__(
        self, network: Model, process_group: ProcessGroup, shapes: Sequence[tuple[int, ...]], cuda_graph: bool
    ) -> None:
        self.autocast = mixed_precision(process_group.device)
        self._shared = process_group.data_parallel(network)
        self._graphs: dict[tuple[int, ...], _Flattened] = {}
        if cuda_graph and process_group.device.type == "cuda" and process_group.world_size == 1:
            self._graphs = {shape: _Flattened(network) for shape in shapes}
            samples = tuple(
                (_prepared(255 * torch.rand(shape, device=process_group.device)),) for shape in self._graphs
            )
            # Capture runs on a side stream, which PyTorch would warn of at the first backward pass.
            torch.autograd.graph.set_warn_on_accumulate_grad_stream_mismatch(False)
            with self.autocast:
                torch.cuda.make_graphed_callables(tuple(self._graphs.values()), samples, allow_unused_input=True)

    def __call__(self, pictures: Tensor) -> Any:
        with self.autocast:
            if not self._graphs:
                return self._shared(_prepared(pictures))
            graph = self._graphs[tuple(pictures.shape)]
            return graph.restore(graph(_prepared(pictures)))


def _prepared(pictures: Tensor) -> Tensor:
    return normalise(pictures).contiguous(memory_format=torch.channels_last)
