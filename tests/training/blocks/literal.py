"""Slow, plain forms of the operations that the blocks' equations are written in."""

import math

import torch
from torch import nn


def scrambled(module):
    """In eval mode with nothing left at zero or one, so that every term of an equation shows."""
    for parameter in module.parameters():
        parameter.data = parameter.data + 0.2 * torch.randn_like(parameter)
    for layer in module.modules():
        if isinstance(layer, nn.BatchNorm2d):
            layer.running_mean.normal_(0, 0.3)
            layer.running_var.uniform_(0.5, 1.5)
    return module.eval()


def assert_same(actual, expected):
    torch.testing.assert_close(actual, expected, atol=2e-4, rtol=2e-4)


def pixel(x, row, column):
    """The channels at one place of a (channels, height, width) map, which is zero outside."""
    inside = 0 <= row < x.shape[1] and 0 <= column < x.shape[2]
    return x[:, row, column] if inside else torch.zeros(len(x))


def bilinear(x, row, column):
    top, left = math.floor(row), math.floor(column)
    return sum(
        (1 - abs(row - r)) * (1 - abs(column - c)) * pixel(x, r, c) for r in (top, top + 1) for c in (left, left + 1)
    )


def each_pixel(height, width, value):
    """The map whose channels at each place are `value(row, column)`."""
    return torch.stack([torch.stack([value(r, c) for c in range(width)], -1) for r in range(height)], 1)


def each_picture(batch, value):
    return torch.stack([value(x) for x in batch])


def convolve(x, weight, dilation=1):
    """One picture, at stride 1 and the same size, with as many groups as the weight's shape implies."""
    outputs, per_group, side, _ = weight.shape
    groups = len(x) // per_group

    def value(row, column):
        total = torch.zeros(outputs)
        for i in range(side):
            for j in range(side):
                seen = pixel(x, row + (i - side // 2) * dilation, column + (j - side // 2) * dilation)
                by_output = seen.reshape(groups, per_group).repeat_interleave(outputs // groups, 0)
                total += (weight[:, :, i, j] * by_output).sum(1)
        return total

    return each_pixel(*x.shape[1:], value)


def normalised(x, norm):
    def column(values):
        return values[:, None, None]

    spread = (column(norm.running_var) + norm.eps).sqrt()
    return (x - column(norm.running_mean)) / spread * column(norm.weight) + column(norm.bias)


def silu(x):
    return x / (1 + torch.exp(-x))


def leaky(x):
    return torch.maximum(x, 0.1 * x)


def conv_norm(layer, x, kernel, act=silu):
    """What a `Conv` must be, from its weights alone. The caller says which kernel and activation the paper has."""
    assert layer.conv.weight.shape[2:] == (kernel, kernel)
    x = normalised(convolve(x, layer.conv.weight), layer.norm)
    return act(x) if act else x


def partial(x, convolution):
    """`convolution` of the first quarter of the channels, and the rest as they are."""
    return torch.cat([convolution(x[: len(x) // 4]), x[len(x) // 4 :]])


def bin_means(x, bins):
    """Adaptive average pooling: bin i of n spans floor(i size / n) to ceil((i + 1) size / n)."""

    def span(number, size):
        return slice(math.floor(number * size / bins), math.ceil((number + 1) * size / bins))

    return each_pixel(bins, bins, lambda r, c: x[:, span(r, x.shape[1]), span(c, x.shape[2])].mean((1, 2)))


def along_channels(vector, across):
    """The 1-D convolution of an `AcrossChannels`."""
    taps = across.conv.weight.flatten()
    padded = torch.cat([torch.zeros(len(taps) // 2), vector, torch.zeros(len(taps) // 2)])
    return torch.stack([padded[channel : channel + len(taps)] @ taps for channel in range(len(vector))])


def alone(layer, x):
    return layer(x[None])[0]
