from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch

from skycount_core.detections import Detections, nms
from skycount_core.model_file import ModelFile, ModelInfo
from skycount_core.runtimes import is_present, open_session
from skycount_training.evaluate.metrics import score
from skycount_training.export.graph import trace
from skycount_training.losses.detection import DetectionLoss
from skycount_training.losses.labels import Labels
from skycount_training.models import ARCHITECTURES, NetworkSpec, build_network
from skycount_training.models.backbones import timm_trunk
from skycount_training.models.spec import SpecError
from skycount_training.networks import normalise
from tests.toy_models import SPECIES

SIDE_PX = 64
LABELS = Labels(
    crop=torch.tensor([0, 0, 1]),
    xyxy_px=torch.tensor([[6.0, 8, 26, 24], [36, 30, 54, 58], [20, 22, 46, 40]]),
    species=torch.tensor([0, 1, 1]),
)


def size_of(spec):
    with torch.device("meta"):
        return build_network(spec).detecting_parameters()


# The published counts include 16 fixed bin numbers (anchor-free), or YOLOv7's implicit offsets and gains.
@pytest.mark.parametrize(
    ("architecture", "published", "not_weights"),
    [
        ("ff-yolov10", 2_310_624, 16),
        ("pp-yolov7", 37_622_682, 256 + 512 + 1024 + 3 * 255),
        ("ieca-yolov7", 6_228_762, 128 + 256 + 512 + 3 * 255),
        ("uav-yolov7", 6_228_762, 128 + 256 + 512 + 3 * 255),
        ("rcaf-net", 2_624_080, 16),
    ],
)
def test_with_every_change_off_a_model_has_its_baselines_parameters(architecture, published, not_weights):
    assert size_of(NetworkSpec(architecture, 80).baseline()) == published - not_weights


@pytest.mark.parametrize(
    ("architecture", "change"), [(name, change) for name, paper in ARCHITECTURES.items() for change in paper.options]
)
def test_each_change_can_be_turned_off_alone(architecture, change):
    full = NetworkSpec(architecture, 2, width=0.25)
    network = build_network(replace(full, without=(change,))).eval()
    cells = sum((64 // stride) * (32 // stride) for stride in network.spec.strides)
    with torch.no_grad():
        (prediction,) = network(torch.rand(1, 3, 64, 32))
    assert prediction.scores().shape == (1, cells * (3 if full.paper.anchor_based else 1), 2)
    same_layers = network.detecting_parameters() == size_of(full)
    assert same_layers == (change in ("nwd", "varifocal", "kmeans-anchors"))


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_on_a_timm_backbone_every_weight_gets_a_gradient(architecture):
    network = build_network(NetworkSpec(architecture, 2, "mobilenetv4_conv_small_050", 0.25))
    predictions = network(torch.rand(2, 3, 64, 64))
    sum(prediction.boxes.sum() + prediction.scores().sum() for prediction in predictions).backward()
    assert [name for name, weights in network.named_parameters() if weights.grad is None] == []


@pytest.mark.parametrize("name", ["mobilenetv4_conv_small_050", "resnet10t"])
def test_a_trunk_holds_no_stage_past_its_last_map(name):
    trunk, channels = timm_trunk(name, (8, 16), pretrained=False)
    maps = trunk(torch.rand(2, 3, 64, 64))
    maps[-1].sum().backward()
    assert [x.shape[1:3] for x in maps] == [(channels[0], 8), (channels[1], 4)]
    assert all(weights.grad is not None for weights in trunk.parameters())


@pytest.mark.parametrize("name", ["no_such_net", "hf-hub:timm/resnet18"])
def test_a_backbone_must_be_one_of_timms_own(name):
    with pytest.raises(SpecError, match="timm has no backbone"):
        build_network(NetworkSpec("rcaf-net", 1, name))


def test_the_one_to_one_head_does_not_train_the_features():
    network = build_network(NetworkSpec("ff-yolov10", 2, width=0.25))
    _, one_to_one = network(torch.rand(2, 3, 64, 64))
    one_to_one.scores().sum().backward()
    assert all(weights.grad is None for weights in network.neck.parameters())
    assert any(weights.grad is not None for weights in network.head.one_to_one.parameters())
    assert not network.needs_nms


def test_an_anchor_head_with_no_opinion_puts_each_anchor_on_its_cell():
    anchors_px = tuple((4.0 * n, 2.0 * n) for n in range(1, 10))
    network = build_network(NetworkSpec("ieca-yolov7", 1, width=0.25, anchors_px=anchors_px))
    for level in network.head.levels:
        level[-1].weight.data.zero_()
    with torch.autocast("cpu", torch.bfloat16):
        (prediction,) = network(torch.rand(2, 3, 32, 64))
    assert prediction.boxes.dtype == torch.float32
    assert prediction.boxes[0, :4].tolist() == [[2, 3, 6, 5], [0, 2, 8, 6], [-2, 1, 10, 7], [10, 3, 14, 5]]
    assert prediction.boxes[0, -1].tolist() == [48 - 18, 16 - 9, 48 + 18, 16 + 9]
    assert prediction.scores().max() < 0.01


@pytest.fixture(scope="module", params=ARCHITECTURES)
def overfitted(request):
    """A narrow network that has learnt two pictures by heart, and those pictures."""
    torch.manual_seed(0)
    pixels = torch.randint(90, 130, (2, SIDE_PX, SIDE_PX, 3), dtype=torch.uint8)
    for crop, (x1, y1, x2, y2), species in zip(LABELS.crop, LABELS.xyxy_px.int(), LABELS.species, strict=True):
        pixels[crop, y1:y2, x1:x2, species] = 255
    network = build_network(NetworkSpec(request.param, 2, width=0.25))
    loss, inputs = DetectionLoss(network.spec, SIDE_PX), normalise(pixels.permute(0, 3, 1, 2).float())
    optimiser = torch.optim.Adam(network.parameters(), fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.01, total_steps=120, pct_start=0.1)
    for _ in range(schedule.total_steps):
        optimiser.zero_grad()
        loss(network(inputs), LABELS).backward()
        optimiser.step()
        schedule.step()
    return network, pixels


def test_each_model_overfits_a_small_batch(overfitted):
    network, pixels = overfitted
    with torch.no_grad():
        prediction = network.train()(normalise(pixels.permute(0, 3, 1, 2).float()))[-1]
    found = [nms(Detections.of(b, *s.max(1)), 0.5) for b, s in zip(prediction.boxes, prediction.scores(), strict=True)]
    rows = [LABELS.crop == crop for crop in (0, 1)]
    truth = [Detections.of(LABELS.xyxy_px[row], np.ones(int(row.sum())), LABELS.species[row]) for row in rows]
    assert score(truth, found, ["a", "b"]).map50 == 1


def test_each_models_onnx_export_matches_pytorch_at_another_size_on_both_runtimes(overfitted):
    network, pixels = overfitted
    pixels = pixels[[0, 1, 0]].repeat(1, 1, 3, 1)[:, :, :160].contiguous()
    with torch.no_grad():
        (expected,) = network.eval()(normalise(pixels.permute(0, 3, 1, 2).float()))
    info = ModelInfo("overfitted", "detector", SPECIES[:2], 4.0, 4.0, 0.5, 0.1)
    model = ModelFile(Path("overfitted.onnx"), info, trace(network))
    scores = expected.scores().clamp(max=0.99).numpy()
    outputs = open_session(model, "onnxruntime").run(pixels.numpy())
    np.testing.assert_allclose(outputs["boxes"], expected.boxes, atol=0.05)
    np.testing.assert_allclose(outputs["scores"], scores, atol=1e-3)
    if is_present("openvino"):  # which computes in bfloat16 where the processor has it
        outputs = open_session(model, "openvino").run(pixels.numpy())
        assert np.abs(outputs["boxes"] - expected.boxes.numpy()).mean() < 1
        assert np.abs(outputs["scores"] - scores).mean() < 0.01
