import math

import pytest
import torch

from skycount_training.losses.assign import Grid, assign
from skycount_training.losses.boxes import complete_iou, iou, normalised_wasserstein
from skycount_training.losses.detection import DetectionLoss, distribution_focal, varifocal
from skycount_training.losses.gate import GateLoss
from skycount_training.losses.labels import Labels
from skycount_training.models import NetworkSpec, build_network

A, B = torch.tensor([0.0, 0, 10, 10]), torch.tensor([5.0, 0, 25, 10])
NO_LABELS = Labels(torch.zeros(0, dtype=torch.long), torch.zeros(0, 4), torch.zeros(0, dtype=torch.long))


def labels_of(*boxes):
    zeros = torch.zeros(len(boxes), dtype=torch.long)
    return Labels(zeros, torch.tensor(boxes, dtype=torch.float32), zeros)


def test_box_similarities_follow_their_equations():
    aspect = 4 / math.pi**2 * (math.atan(2) - math.atan(1)) ** 2
    assert iou(A, B) == pytest.approx(0.2)
    assert complete_iou(A, B) == pytest.approx(0.2 - 100 / 725 - aspect**2 / (0.8 + aspect), abs=1e-4)
    assert normalised_wasserstein(A, B, 12.0) == pytest.approx(math.exp(-math.sqrt(10**2 + 5**2) / 12))


def test_varifocal_weighs_positives_by_quality_and_negatives_by_score():
    p = 0.3
    positive, negative = varifocal(torch.logit(torch.tensor([p, p])), torch.tensor([0.8, 0.0]))
    assert positive == pytest.approx(-0.8 * (0.8 * math.log(p) + 0.2 * math.log(1 - p)))
    assert negative == pytest.approx(-0.75 * p**2 * math.log(1 - p))


def test_varifocal_starts_by_pulling_on_positives_as_hard_as_cross_entropy():
    torch.manual_seed(0)
    spec = NetworkSpec("uav-yolov7", 1, width=0.25)
    [prediction] = build_network(spec)(torch.rand(1, 3, 256, 256))
    flock = labels_of(*[(x, y, x + 21, y + 13) for x in range(3, 230, 29) for y in range(5, 230, 37)])

    def pull(spec):
        [gradient] = torch.autograd.grad(DetectionLoss(spec, 256)([prediction], flock), prediction.object_logits)
        return gradient.clamp(max=0).sum().item()

    assert pull(spec) == pytest.approx(pull(spec.baseline()), rel=0.1)


def test_a_distance_is_shared_between_its_two_bins():
    chances = torch.tensor([0.1, 0.2, 0.3, 0.4])
    loss = distribution_focal(chances.log()[None], torch.tensor([1.25]))
    assert loss == pytest.approx(-0.75 * math.log(0.2) - 0.25 * math.log(0.3))


@pytest.mark.parametrize("architecture", ["ieca-yolov7", "ff-yolov10"])
def test_every_label_of_a_crowd_gets_predictions_of_its_own(architecture):
    torch.manual_seed(0)
    prediction = build_network(NetworkSpec(architecture, 1, width=0.25))(torch.rand(1, 3, 256, 256))[0]
    crowd = labels_of(*[(x, y, x + 14, y + 14) for x in range(0, 256, 16) for y in range(0, 256, 16)])
    index, quality = assign(prediction, crowd, Grid(prediction, 256), top_k=10)
    assert (quality.amax(1) > 0).all()
    assert len(index[quality > 0].unique()) == (quality > 0).sum()


@pytest.mark.parametrize("architecture", ["uav-yolov7", "ff-yolov10"])
def test_empty_ground_alone_still_teaches(architecture):
    network = build_network(NetworkSpec(architecture, 2, width=0.25))
    loss = DetectionLoss(network.spec, 64)(network(torch.rand(2, 3, 64, 64)), NO_LABELS)
    assert 0 < loss.item() < math.inf


def test_the_gate_is_pushed_up_at_a_centre_and_left_alone_on_the_rest_of_the_body():
    logits = torch.zeros(1, 4, 4, requires_grad=True)
    GateLoss(32)(logits, labels_of((2, 10, 22, 14))).backward()
    assert logits.grad[0].sign().tolist() == [[1, 1, 1, 1], [0, -1, 0, 1], [1, 1, 1, 1], [1, 1, 1, 1]]
