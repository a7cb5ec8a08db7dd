"""Which frames may show the same ground, from their features alone, where neither position nor order tells.

Descriptors are sorted by a few of their bits, many times over, and each is compared only with its neighbours in that
order. The work grows with the number of frames, and not with the number of pairs.
"""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from skycount_ground.geometry.placement.placement import Pair
from skycount_ground.geometry.plane import Indices

Descriptors = NDArray[np.uint8]  # (n, 32)

SORTINGS = 24
KEY_BYTES = 5
MAX_DESCRIPTORS = 2_000_000  # of all frames together
MAX_DIFFERING_BITS = 40
MIN_VOTES = 3
TRIES_PER_ROUND = 2
_BITS_SET = np.unpackbits(np.arange(1 << 16, dtype=np.uint16).view(np.uint8)).reshape(-1, 16).sum(1, dtype=np.uint8)


def vote(frames: Indices, descriptors: Sequence[Descriptors], datum: Indices) -> Mapping[Pair, int]:
    """For pairs of frames on different datums, how many features have their best match in the other."""
    step = 1 + sum(map(len, descriptors)) // MAX_DESCRIPTORS
    kept = [own[::step] for own in descriptors]
    owner, bits = np.repeat(frames, list(map(len, kept))), np.concatenate(kept)
    fewest, match = np.full(len(bits), MAX_DIFFERING_BITS + 1), np.full(len(bits), -1)
    rng, keys = np.random.default_rng(0), np.zeros((len(bits), 8), np.uint8)
    for _ in range(SORTINGS):
        keys[:, :KEY_BYTES] = bits[:, rng.permutation(bits.shape[1])[:KEY_BYTES]]
        order = np.argsort(keys.view("<u8")[:, 0], kind="stable")
        apart = datum[owner[order[:-1]]] != datum[owner[order[1:]]]
        first, second = order[:-1][apart], order[1:][apart]
        differing = _BITS_SET[(bits[first] ^ bits[second]).view(np.uint16)].sum(1)
        for own, other in ((first, second), (second, first)):
            better = differing < fewest[own]
            fewest[own[better]], match[own[better]] = differing[better], owner[other[better]]
    return Counter(zip(*np.sort([owner[match >= 0], match[match >= 0]], 0).tolist(), strict=True))


def likeliest(votes: Mapping[Pair, int], datum: Indices, tried: Collection[Pair]) -> set[Pair]:
    """Each frame with the best few of those that it is not yet joined to."""
    chosen: set[Pair] = set()
    tries: Counter[int] = Counter()
    for pair in sorted((pair for pair in votes if votes[pair] >= MIN_VOTES), key=lambda pair: (-votes[pair], pair)):
        if (
            datum[pair[0]] != datum[pair[1]]
            and pair not in tried
            and min(map(tries.__getitem__, pair)) < TRIES_PER_ROUND
        ):
            chosen.add(pair)
            tries.update(pair)
    return chosen
