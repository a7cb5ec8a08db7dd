import torch

from skycount_training.models import BINS, NetworkSpec
from skycount_training.models.heads import AnchorFreeHead, AnchorHead
from tests.training.blocks.literal import assert_same, conv_norm, convolve, leaky, partial, scrambled

WIDTHS = (16, 32, 48)


def maps():
    return [torch.randn(1, width, 4 >> level, 8 >> level) for level, width in enumerate(WIDTHS)]


def rows(predictor, x, row_width):
    """A bare 1x1, as one row for each cell and anchor in reading order."""
    assert predictor.weight.shape[2:] == (1, 1)
    return (convolve(x, predictor.weight).permute(1, 2, 0) + predictor.bias).reshape(-1, row_width)


def test_partial_c_detect_follows_each_3x3_with_a_partial_convolution_and_a_1x1():
    head, inputs = scrambled(AnchorHead(NetworkSpec("uav-yolov7", 2), WIDTHS)), maps()

    def literal(level, x):
        (widen, part, mix), predictor = level
        x = partial(conv_norm(widen, x, 3, leaky), lambda quarter: convolve(quarter, part.conv.weight))
        return rows(predictor, conv_norm(mix, x, 1, leaky), 7)

    expected = torch.cat([literal(level, x[0]) for level, x in zip(head.levels, inputs, strict=True)])
    [prediction] = head(inputs)
    torch.testing.assert_close(prediction.object_logits[0], expected[:, 4], atol=2e-3, rtol=1e-3)
    torch.testing.assert_close(prediction.class_logits[0], expected[:, 5:], atol=2e-3, rtol=1e-3)


def test_elgh_predicts_boxes_and_classes_from_one_stem_of_two_group_convolutions():
    head, inputs = scrambled(AnchorFreeHead(NetworkSpec("rcaf-net", 2), WIDTHS)), maps()
    bins, classes = [], []
    for (first, second), box, species, x in zip(head.stems, head.box_levels, head.class_levels, inputs, strict=True):
        assert first.conv.weight.shape[:2] == second.conv.weight.shape[:2] == (x.shape[1], 16)
        stem = conv_norm(second, conv_norm(first, x[0], 3), 3)
        bins.append(rows(box, stem, 4 * BINS))
        classes.append(rows(species, stem, 2))
    [prediction] = head(inputs)
    assert_same(prediction.bin_logits[0].flatten(1), torch.cat(bins))
    assert_same(prediction.class_logits[0], torch.cat(classes))
