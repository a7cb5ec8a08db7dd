"""The loss of all five detectors. A paper's own terms (NWD, Varifocal) follow its network's spec."""

import torch
from torch import Tensor
from torch.nn import functional

from skycount_training.losses.assign import Grid, assign
from skycount_training.losses.boxes import complete_iou, iou, normalised_wasserstein
from skycount_training.losses.labels import Labels
from skycount_training.models import NetworkSpec, Prediction

BOX_WEIGHT, SPECIES_WEIGHT, BIN_WEIGHT = 5.0, 0.5, 1.0
TOP_K = (10, 1)  # of the one-to-many head, then of YOLOv10's one-to-one copy
NWD_SCALE_PX = 24.0  # about an animal's size at the networks' input scale


def varifocal(logits: Tensor, quality: Tensor, alpha: float = 0.75, gamma: float = 2.0) -> Tensor:
    """Zhang et al. 2021, equation 2: positives are weighted by their quality, and only negatives are focal."""
    weight = torch.where(quality > 0, quality, alpha * logits.sigmoid() ** gamma)
    return weight * functional.binary_cross_entropy_with_logits(logits, quality, reduction="none")


def distribution_focal(bin_logits: Tensor, distance_cells: Tensor) -> Tensor:
    """Li et al. 2020: cross-entropy with the two bins on either side of the true distance, averaged over the sides."""
    bins = torch.arange(bin_logits.shape[-1], device=bin_logits.device)
    share = (1 - (distance_cells.clamp(0, len(bins) - 1)[..., None] - bins).abs()).clamp(min=0)
    return -(share * bin_logits.log_softmax(-1)).sum(-1).mean(-1)


class DetectionLoss:
    def __init__(self, spec: NetworkSpec, side_px: int) -> None:
        self.spec, self.side_px = spec, side_px
        self._grid: Grid | None = None

    def __call__(self, predictions: list[Prediction], labels: Labels) -> Tensor:
        heads = zip(predictions, TOP_K, strict=False)
        return torch.stack([self._head_loss(prediction, labels, top_k) for prediction, top_k in heads]).sum()

    def _head_loss(self, prediction: Prediction, labels: Labels, top_k: int) -> Tensor:
        self._grid = self._grid or Grid(prediction, self.side_px)
        index, quality = assign(prediction, labels, self._grid, top_k)
        truth, species = labels.xyxy_px[:, None], labels.species[:, None].expand_as(index)
        matched = BOX_WEIGHT * self._box_loss(prediction.boxes.flatten(0, 1)[index], truth)
        if prediction.bin_logits is not None:
            cell = index % prediction.boxes.shape[1]
            points, strides = prediction.points_px[cell], prediction.strides_px[cell, None]
            distance = torch.cat([points - truth[..., :2], truth[..., 2:] - points], -1) / strides
            matched += BIN_WEIGHT * distribution_focal(prediction.bin_logits.flatten(0, 1)[index].float(), distance)
        if prediction.object_logits is None:
            presence = self._presence_loss(prediction.class_logits, index * self.spec.classes + species, quality)
        else:
            presence = self._presence_loss(prediction.object_logits, index, quality)
            logits = prediction.class_logits.flatten(0, 1)[index].float()
            wanted = (species[..., None] == torch.arange(self.spec.classes, device=index.device)).float()
            errors = functional.binary_cross_entropy_with_logits(logits, wanted, reduction="none")
            matched += SPECIES_WEIGHT * errors.sum(-1)
        return (presence + (matched * quality).sum()) / quality.sum().clamp(min=len(prediction.boxes))

    def _box_loss(self, boxes: Tensor, truth: Tensor) -> Tensor:
        if self.spec.has("nwd"):
            return 1 - (normalised_wasserstein(boxes, truth, NWD_SCALE_PX) + iou(boxes, truth)) / 2
        return 1 - complete_iou(boxes, truth)

    def _presence_loss(self, logits: Tensor, index: Tensor, quality: Tensor) -> Tensor:
        logits = logits.flatten().float()
        wanted = torch.zeros_like(logits).scatter_reduce(0, index.flatten(), quality.flatten(), "amax")
        if self.spec.has("varifocal"):
            # Weighting positives by their quality would weaken this term against the boxes', most of all at the start.
            return varifocal(logits, wanted).sum() * (1 + wanted.sum()) / (1 + wanted.square().sum())
        return functional.binary_cross_entropy_with_logits(logits, wanted, reduction="sum")
