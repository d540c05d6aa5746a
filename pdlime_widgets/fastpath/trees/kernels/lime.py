"""Exact LIME: the chance of reaching each leaf when columns are drawn independently."""

from typing import Any

import numpy as np
from numba import types

from pdlime_widgets.fastpath.trees.kernels.compiling import borrowed, helper, kernel, reads, writes
from pdlime_widgets.fastpath.trees.marginals import NEGLIGIBLE

_FLOATS = reads(types.float64)


@helper
def _reach(state: Any, child: Any, chance: float, own: float, a: float, b: float, q: float) -> None:
    inverse = 1 / max(q, NEGLIGIBLE)
    state[child, 0] = chance if chance > NEGLIGIBLE else 0.0
    state[child, 1] = inverse
    state[child, 2] = own
    state[child, 3] = (a - b) * inverse


@kernel(
    reads(types.uint32, 2),
    reads(types.int64),
    reads(types.int32),
    reads(types.int64),
    reads(types.float64, 2),
    reads(types.boolean),
    reads(types.float64, 2),
    reads(types.float64, 2),
    reads(types.float64, 2),
    writes(types.float64, 2),
    writes(types.float64),
    writes(types.float64),
    writes(types.float64, 2),
)
def walk(arguments: Any) -> None:
    """Do what `Marginals` does a level at a time, a tree at a time and in the same order of sums.

    ``state`` holds each node's chance, 1 / q, whether the instance passes, and (a − b) / q.
    """
    given = borrowed(arguments)
    links, first_split, starts, trees, leaf_values, turns, kept, replaced = given[:8]
    draws, state, subtree, mean, effects = given[8:]
    for tree in trees:
        root, first, last = starts[tree], first_split[tree], first_split[tree + 1]
        state[0, 0], state[0, 1], state[0, 2], state[0, 3] = 1.0, 1.0, 1.0, 0.0
        for s in range(np.uint64(first), np.uint64(last)):
            node, before, j = links[s, 0], links[s, 3], links[s, 4]
            others, so_far = state[node, 0] * state[before, 1], state[before, 2]
            to_left = so_far * turns[s]
            for side in range(2):
                own = so_far - to_left if side else to_left
                a = kept[s, side] if draws[j, 3] else own
                b = replaced[s, side] if draws[j, 2] else a
                q = draws[j, 1] * a + draws[j, 0] * b
                _reach(state, links[s, 1 + side], others * q, own, a, b, q)
        for k in range(len(leaf_values)):
            values = leaf_values[k, root : starts[tree + 1]]
            for i in range(len(values)):
                subtree[i] = state[i, 0] * values[i]
            for back in range(last - first):
                at = np.uint64(last - 1 - back)
                one, other, was = links[at, 1], links[at, 2], state[links[at, 3], 3]
                subtree[links[at, 0]] = subtree[one] + subtree[other]
                change = (state[one, 3] - was) * subtree[one]
                effects[k, links[at, 4]] += change + (state[other, 3] - was) * subtree[other]
            mean[k] += subtree[0]
