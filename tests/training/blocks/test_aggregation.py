import pytest
import torch
from torch.nn import functional as F

from skycount_training.blocks.elan import PoolingBlock, TwoPathDown, full_elan, tiny_elan, wide_elan
from skycount_training.blocks.joins import WeightedSum
from skycount_training.blocks.split import (
    NestedUnit,
    SerialPooling,
    SplitBlock,
    inverted_unit,
    plain_unit,
    residual_unit,
    slim_unit,
)
from tests.training.blocks.literal import assert_same, conv_norm, each_picture, leaky, partial, scrambled, silu


@pytest.fixture
def batch():
    return torch.randn(2, 8, 14, 16)


@pytest.fixture
def small():
    return torch.randn(1, 8, 4, 5)


def with_pools(x):
    return torch.cat([x, *(F.max_pool2d(x, side, 1, side // 2) for side in (5, 9, 13))], 1)


def test_a_tiny_elan_fuses_two_entries_and_two_chained_3x3s(small):
    block = scrambled(tiny_elan(8, 16))

    def literal(x):
        shortcut, entry = conv_norm(block.entries, x, 1, leaky).split(8)
        first = conv_norm(block.chain[0], entry, 3, leaky)
        second = conv_norm(block.chain[1], first, 3, leaky)
        return conv_norm(block.fuse, torch.cat([shortcut, entry, first, second]), 1, leaky)

    assert_same(block(small), each_picture(small, literal))


@pytest.mark.parametrize("is_partial", [False, True])
@pytest.mark.parametrize("wide", [False, True])
def test_yolov7s_elans_chain_four_3x3s_of_which_the_second_may_be_partial(small, wide, is_partial):
    block = scrambled(wide_elan(8, 16, is_partial) if wide else full_elan(8, 16, 16, is_partial))

    def literal(x):
        shortcut, entry = conv_norm(block.entries, x, 1).split(16)
        first = conv_norm(block.chain[0], entry, 3)
        if is_partial:
            second = partial(first, lambda quarter: conv_norm(block.chain[1].conv, quarter, 3))
        else:
            second = conv_norm(block.chain[1], first, 3)
        third = conv_norm(block.chain[2], second, 3)
        fourth = conv_norm(block.chain[3], third, 3)
        assert len(fourth) == (8 if wide else 16)
        kept = [first, second, third, fourth] if wide else [second, fourth]
        return conv_norm(block.fuse, torch.cat([shortcut, entry, *kept]), 1)

    assert_same(block(small), each_picture(small, literal))


def test_two_path_down_sets_a_pooled_half_beside_a_strided_half(batch):
    block = scrambled(TwoPathDown(8, 12))
    pooled = torch.stack([batch[..., i::2, j::2] for i in (0, 1) for j in (0, 1)]).amax(0)
    assert_same(block(batch), torch.cat([block.pooled[1](pooled), block.strided(batch)], 1))


@pytest.mark.parametrize("tiny", [True, False])
def test_the_pooling_block_joins_pools_of_5_9_and_13_beside_a_shortcut(batch, tiny):
    block = scrambled(PoolingBlock(8, 4, tiny))
    branch = block.after(with_pools(block.before(batch)))
    assert_same(block(batch), block.fuse(torch.cat([branch, block.shortcut(batch)], 1)))


def test_serial_pooling_equals_parallel_pools(batch):
    block = scrambled(SerialPooling(8))
    assert_same(block(batch), block.fuse(with_pools(block.halve(batch))))


@pytest.mark.parametrize(("unit", "middle", "residual"), [(plain_unit, 4, 0), (residual_unit, 4, 1), (slim_unit, 2, 1)])
def test_a_split_block_fuses_both_halves_and_every_units_output(small, unit, middle, residual):
    block = scrambled(SplitBlock(8, 8, unit, units=2))

    def literal(x):
        maps = list(conv_norm(block.halves, x, 1).split(4))
        for first, second in block.units:
            inner = conv_norm(first, maps[-1], 3)
            assert len(inner) == middle
            maps.append(residual * maps[-1] + conv_norm(second, inner, 3))
        return conv_norm(block.fuse, torch.cat(maps), 1)

    assert_same(block(small), each_picture(small, literal))


def test_a_nested_unit_has_two_residual_units_on_one_branch(small):
    unit = scrambled(NestedUnit(8))
    entry, one, two = unit.branch

    def literal(x):
        branch = conv_norm(entry, x, 1)
        for first, second in (one, two):
            branch = branch + conv_norm(second, conv_norm(first, branch, 3), 3)
        return conv_norm(unit.fuse, torch.cat([branch, conv_norm(unit.shortcut, x, 1)]), 1)

    assert_same(unit(small), each_picture(small, literal))


def test_an_inverted_unit_reads_a_doubled_map_with_a_7x7_beside_a_3x3(small):
    unit = scrambled(inverted_unit(8))
    first, widen, pair, narrow, last = unit

    def literal(x):
        wide = conv_norm(widen, conv_norm(first, x, 3), 1)
        read = silu(conv_norm(pair.large, wide, 7, None) + conv_norm(pair.small, wide, 3, None))
        assert len(read) == 16
        return x + conv_norm(last, conv_norm(narrow, read, 1), 3)

    assert_same(unit(small), each_picture(small, literal))
    assert [layer.conv.weight.shape[1] for layer in (first, pair.large, pair.small, last)] == [1] * 4  # depthwise


def test_bifpn_adds_its_inputs_by_shares_that_are_never_negative_and_add_up_to_one(batch):
    join = WeightedSum(3)
    join.shares.data = torch.tensor([3.0, -2.0, 1.0])
    assert_same(join(batch, batch + 1, batch + 2), batch + 0.25 * 2)
