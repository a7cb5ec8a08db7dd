import pytest
import torch
from torch import nn
from torch.nn import functional as F

from skycount_training.blocks.akconv import AkConv
from skycount_training.blocks.carafe import Carafe
from skycount_training.blocks.conv import Conv, PartialConv, RepConv, fold
from skycount_training.blocks.dwr import Dwr
from skycount_training.blocks.rfaconv import RfaConv
from skycount_training.blocks.split import faster_unit
from tests.training.blocks.literal import (
    alone,
    assert_same,
    bilinear,
    conv_norm,
    convolve,
    each_picture,
    each_pixel,
    normalised,
    pixel,
    scrambled,
)


@pytest.fixture
def batch():
    return torch.randn(2, 8, 4, 6)


@pytest.mark.parametrize(
    ("act", "function"),
    [
        (None, lambda x: x),
        ("silu", lambda x: x / (1 + torch.exp(-x))),
        ("leaky", lambda x: torch.maximum(x, 0.1 * x)),
        ("relu", lambda x: x.clamp(min=0)),
    ],
)
def test_conv_is_a_convolution_then_batch_norm_then_its_activation(batch, act, function):
    layer = scrambled(Conv(8, 6, 3, groups=2, act=act))
    expected = each_picture(batch, lambda x: function(normalised(convolve(x, layer.conv.weight), layer.norm)))
    assert_same(layer(batch), expected)


def test_partial_conv_changes_only_the_first_quarter_of_the_channels(batch):
    layer = scrambled(PartialConv(8))
    assert_same(layer(batch), each_picture(batch, lambda x: torch.cat([convolve(x[:2], layer.conv.weight), x[2:]])))


def test_a_fasternet_unit_normalises_and_activates_only_its_middle(batch):
    unit = scrambled(faster_unit(8))
    partial, widen, narrow = unit

    def literal(x):
        mixed = torch.cat([convolve(x[:2], partial.conv.weight), x[2:]])
        return x + convolve(F.silu(normalised(convolve(mixed, widen.conv.weight), widen.norm)), narrow.weight)

    assert_same(unit(batch), each_picture(batch, literal))


@pytest.mark.parametrize(("kernels", "groups"), [((3, 1), 1), ((7, 3), 8)])
def test_folding_leaves_one_convolution_that_gives_the_sum_of_the_branches(batch, kernels, groups):
    layer = scrambled(RepConv(8, 8, kernels, groups))
    branches = (layer.large, layer.small)
    expected = each_picture(
        batch, lambda x: F.silu(sum(normalised(convolve(x, b.conv.weight), b.norm) for b in branches))
    )
    assert_same(layer(batch), expected)
    folded = fold(nn.Sequential(nn.Sequential(layer)))
    assert_same(folded(batch), expected)
    assert [type(m) for m in folded.modules() if list(m.parameters(recurse=False))] == [nn.Conv2d]


def test_carafe_blends_each_source_pixels_neighbours_by_a_kernel_of_the_target_pixel(batch):
    layer = scrambled(Carafe(8))

    def literal(x):
        kernels = alone(layer.encode, alone(layer.compress, x)).reshape(2, 2, 25, 4, 6)

        def value(row, column):
            i, j = row // 2, column // 2
            weights = kernels[row % 2, column % 2, :, i, j].softmax(0).reshape(5, 5)
            return sum(weights[n + 2, m + 2] * pixel(x, i + n, j + m) for n in range(-2, 3) for m in range(-2, 3))

        return each_pixel(8, 12, value)

    assert_same(layer(batch), each_picture(batch, literal))


def test_akconv_samples_at_its_moved_points_and_convolves_them_as_a_column(batch):
    layer = scrambled(AkConv(8, 6, points=5))
    start_xy = [(x - 0.4, y - 0.8) for x, y in [(0, 0), (1, 0), (0, 1), (1, 1), (0, 2)]]

    def literal(x):
        dx, dy = alone(layer.offsets, x).reshape(2, 5, 4, 6)

        def value(tall_row, column):
            row, n = divmod(tall_row, 5)
            moved = row + start_xy[n][1] + dy[n, row, column], column + start_xy[n][0] + dx[n, row, column]
            return bilinear(x, *map(float, moved))

        mixed = F.conv2d(each_pixel(4 * 5, 6, value), layer.mix.conv.weight.reshape(6, 8, 5, 1), stride=(5, 1))
        return F.silu(normalised(mixed, layer.mix.norm))

    assert_same(layer(batch), each_picture(batch, literal))


def test_akconv_grows_linearly_with_its_points():
    sizes = [sum(p.numel() for p in AkConv(8, 8, points).parameters()) for points in (3, 5, 7)]
    assert sizes[2] - sizes[1] == sizes[1] - sizes[0] > 0


def test_rfaconv_weights_each_receptive_field_and_reads_it_at_stride_three(batch):
    layer = scrambled(RfaConv(8, 6))

    def literal(x):
        pooled = convolve(x, torch.full((8, 1, 3, 3), 1 / 9))
        attention = convolve(pooled, layer.attention[1].weight).reshape(8, 9, 4, 6).softmax(1)
        features = normalised(convolve(x, layer.features.conv.weight), layer.features.norm).relu()
        weighted = attention * features.reshape(8, 9, 4, 6)
        adjusted = each_pixel(12, 18, lambda r, c: weighted[:, r % 3 * 3 + c % 3, r // 3, c // 3])
        mixed = F.conv2d(adjusted, layer.mix.conv.weight.reshape(6, 8, 3, 3), stride=3)
        return F.silu(normalised(mixed, layer.mix.norm))

    assert_same(layer(batch), each_picture(batch, literal))


def test_dwr_reads_three_groups_at_dilations_one_three_and_five():
    layer, batch = scrambled(Dwr(8)), torch.randn(1, 8, 7, 6)

    def literal(x):
        regions = conv_norm(layer.regions, x, 3, torch.relu)
        groups = zip(regions.split([8, 4, 4]), layer.dilated, (1, 3, 5), strict=True)
        read = [normalised(convolve(group, conv.conv.weight, dilation), conv.norm) for group, conv, dilation in groups]
        return x + conv_norm(layer.fuse, torch.cat(read), 1, None)

    assert_same(layer(batch), each_picture(batch, literal))


def test_dwr_starts_as_the_identity(batch):
    assert_same(Dwr(8)(batch), batch)
