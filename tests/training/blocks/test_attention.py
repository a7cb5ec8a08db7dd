import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn import functional as F

from skycount_training.blocks.csfcn import Cfc, Sfc
from skycount_training.blocks.focal import FocalModulation
from skycount_training.blocks.ieca import Ieca
from skycount_training.blocks.pmgha import Ema, Mlca, Pmgha
from skycount_training.blocks.resample import adaptive_mean
from skycount_training.blocks.split import PartialAttention, SelfAttention
from tests.training.blocks.literal import (
    alone,
    along_channels,
    assert_same,
    bilinear,
    bin_means,
    conv_norm,
    convolve,
    each_picture,
    each_pixel,
    scrambled,
)


@pytest.fixture
def batch():
    return torch.randn(2, 16, 4, 7)


@given(st.tuples(*[st.integers(1, 23)] * 4))
def test_adaptive_mean_pools_as_pytorch_does_to_any_size(sides):
    x = torch.randn(1, 2, *sides[:2])
    assert_same(adaptive_mean(x, *sides[2:]), F.adaptive_avg_pool2d(x, sides[2:]))


def test_ieca_weights_channels_by_their_mean_and_their_maximum(batch):
    layer = scrambled(Ieca(16))

    def literal(x):
        mean, peak = (torch.stack([pool(plane) for plane in x]) for pool in (torch.mean, torch.max))
        return x * (along_channels(mean, layer.across) + along_channels(peak, layer.across)).sigmoid()[:, None, None]

    assert_same(layer(batch), each_picture(batch, literal))


def test_ieca_starts_with_every_gate_at_a_half(batch):
    assert_same(Ieca(16)(batch), batch / 2)


def test_focal_modulation_starts_by_passing_its_input_on():
    x = torch.randn(4, 256, 8, 8)
    assert FocalModulation(256)(x).std((0, 2, 3)).mean() > 0.25


@pytest.mark.parametrize(("channels", "kernel"), [(16, 3), (64, 3), (128, 5), (512, 5), (2048, 7)])
def test_iecas_kernel_grows_with_the_logarithm_of_the_channels(channels, kernel):
    assert Ieca(channels).across.conv.weight.numel() == kernel


def test_focal_modulation_multiplies_a_query_by_gated_contexts(batch):
    layer = scrambled(FocalModulation(16))

    def literal(x):
        projected = alone(layer.project, x)
        query, contexts, gates = projected[:16], [projected[16:32]], projected[32:]
        for level in layer.levels:
            contexts.append(F.gelu(convolve(contexts[-1], level[0].weight)))
        contexts.append(contexts[-1].mean((1, 2))[:, None, None])
        gathered = sum(gate * context for gate, context in zip(gates, contexts[1:], strict=True))
        return alone(layer.mix, query * alone(layer.modulator, gathered))

    assert_same(layer(batch), each_picture(batch, literal))


def test_self_attention_is_two_heads_of_scaled_dot_products_plus_position(batch):
    layer = scrambled(SelfAttention(16))

    def literal(x):
        query, key, value = alone(layer.project, x).split([8, 8, 16])

        def head(number, row, column):
            asks, tells = slice(4 * number, 4 * number + 4), slice(8 * number, 8 * number + 8)
            return value[tells].flatten(1) @ (query[asks, row, column] @ key[asks].flatten(1) / 4**0.5).softmax(0)

        attended = each_pixel(4, 7, lambda r, c: torch.cat([head(0, r, c), head(1, r, c)]))
        return alone(layer.mix, attended + alone(layer.position, value))

    assert_same(layer(batch), each_picture(batch, literal))


def test_partial_attention_leaves_half_the_channels_alone(batch):
    layer = scrambled(PartialAttention(16))
    halves = layer.halves(batch)
    attended = halves[:, 8:] + layer.attend[0](halves[:, 8:])
    fed = attended + layer.feed_forward[1](layer.feed_forward[0](attended))
    assert_same(layer(batch), layer.fuse(torch.cat([halves[:, :8], fed], 1)))


def literal_mlca(layer, x, local_share):
    """Equation 5."""
    patches = bin_means(x, 5)
    overall = along_channels(patches.mean((1, 2)), layer.overall).sigmoid()
    local = each_pixel(5, 5, lambda r, c: along_channels(patches[:, r, c], layer.local).sigmoid())
    return x * F.adaptive_avg_pool2d(local_share * local + (1 - local_share) * overall[:, None, None], x.shape[1:])


def literal_ema(layer, x):
    """Equation 6, for a map of 4 x 7."""

    def one_group(x):
        strip = torch.cat([x.mean(2), x.mean(1)], 1)[:, :, None]  # the 4 rows' means, then the 7 columns'
        gates = alone(layer.directions, strip).sigmoid()[:, :, 0]
        directional = alone(layer.norm, x * gates[:, :4, None] * gates[:, None, 4:])
        local = convolve(x, layer.local.weight) + layer.local.bias[:, None, None]
        weights = directional.mean((1, 2)).softmax(0) @ local.flatten(1)
        weights += local.mean((1, 2)).softmax(0) @ directional.flatten(1)
        return x * weights.sigmoid().reshape(4, 7)

    return torch.cat([one_group(group) for group in x.split(8)])


def test_mlca_mixes_local_and_global_channel_attention(batch):
    layer = scrambled(Mlca(16, local_share=0.3))
    assert_same(layer(batch), each_picture(batch, lambda x: literal_mlca(layer, x, 0.3)))


def test_ema_weights_each_group_by_crossing_its_directional_and_local_branches(batch):
    layer = scrambled(Ema(16))
    assert_same(layer(batch), each_picture(batch, lambda x: literal_ema(layer, x)))


def test_pmgha_adds_the_fused_sum_of_its_two_branches_to_its_input(batch):
    layer = scrambled(Pmgha(16))

    def literal(x):
        base = conv_norm(layer.align, x, 1)  # equation 3
        return x + conv_norm(layer.fuse, literal_mlca(layer.mlca, base, 0.5) + literal_ema(layer.ema, base), 1)

    assert_same(layer(batch), each_picture(batch, literal))


@pytest.mark.parametrize(("height_px", "width_px"), [(128, 128), (192, 192), (256, 256), (352, 352), (64, 320)])
def test_cfc_lets_each_pixel_attend_to_a_cascade_of_pools_at_the_sizes_of_crops(height_px, width_px):
    height, width = height_px // 32, width_px // 32
    layer, batch = scrambled(Cfc(16)), torch.randn(1, 16, height, width)
    narrow, widen, _ = layer.recalibrate

    def literal(x):
        finest = bin_means(x, 6)
        contexts = torch.cat([bin_means(finest, grid).flatten(1) for grid in (6, 3, 2, 1)], 1).T
        keys, values, queries = layer.key(contexts), layer.value(contexts), alone(layer.query, x)
        context = each_pixel(height, width, lambda r, c: (keys @ queries[:, r, c] / 2**0.5).softmax(0) @ values)
        gates = (convolve(conv_norm(narrow, context, 1), widen.weight) + widen.bias[:, None, None]).tanh()
        return x + context + context * gates

    assert_same(layer(batch), each_picture(batch, literal))


def test_sfc_adds_the_two_maps_through_gates_after_warping_each_group():
    layer, coarse, fine = scrambled(Sfc(6, 4, 8)), torch.randn(2, 6, 2, 3), torch.randn(2, 4, 4, 6)
    high, low = F.interpolate(layer.coarse(coarse), (4, 6), mode="bilinear"), layer.fine(fine)
    joint = layer.joint(torch.cat([high, low], 1))
    predicted = torch.cat([layer.offsets(joint), layer.gates(joint)], 1)

    def calibrated(x, shifts):
        def value(row, column):
            moves = shifts[:, row, column].reshape(2, 2).tolist()
            groups = zip(x.chunk(2), moves, strict=True)
            return torch.cat([bilinear(group, row + dy, column + dx) for group, (dx, dy) in groups])

        return each_pixel(4, 6, value)

    expected = [
        (1 + p[8].tanh()) * calibrated(semantic, p[:4]) + (1 + p[9].tanh()) * calibrated(detail, p[4:8])
        for semantic, detail, p in zip(high, low, predicted, strict=True)
    ]
    assert_same(layer(coarse, fine), torch.stack(expected))
