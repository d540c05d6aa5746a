"""Exact LIME, compiled. `marginals.Marginals.effects` derives the formula, with its a, b and q."""

from typing import Any

import numpy as np
from numba import types

from pdlime_widgets.fastpath.trees.kernels.compiling import borrowed, helper, kernel, reads, writes
from pdlime_widgets.fastpath.trees.marginals import NEGLIGIBLE

# The columns of `splits`, `draws` and `state`.
_NODE, _LEFT, _RIGHT, _PREVIOUS, _FEATURE = range(5)
_P_REPLACED, _P_KEPT, _N_REPLACED, _N_KEPT = range(4)
_PROBABILITY, _INVERSE_Q, _PASSES, _RATIO = range(4)


@helper
def _set_state(
    state: Any, node: Any, probability: float, passes: float, a: float, b: float, q: float
) -> None:
    inverse = 1 / max(q, NEGLIGIBLE)
    state[node, _PROBABILITY] = probability if probability > NEGLIGIBLE else 0.0
    state[node, _INVERSE_Q] = inverse
    state[node, _PASSES] = passes
    state[node, _RATIO] = (a - b) * inverse


@kernel(
    reads(types.uint32, 2),  # splits
    reads(types.int64),  # first_split
    reads(types.int32),  # starts
    reads(types.int64),  # trees
    reads(types.float64, 2),  # leaf_values
    reads(types.boolean),  # goes_left
    reads(types.float64, 2),  # kept
    reads(types.float64, 2),  # replaced
    reads(types.float64, 2),  # draws
    writes(types.float64, 2),  # state
    writes(types.float64),  # subtree
    writes(types.float64),  # mean
    writes(types.float64, 2),  # effects
)
def walk(arguments: Any) -> None:
    """Add some trees' parts to ``mean`` and ``effects``.

    Parameters
    ----------
    splits : shape (splits, 5)
        Each split's node, its two children, the node that the path's previous test of the same
        feature led to (the root if there is none), and the feature. Nodes count from their root.
    first_split, starts : shape (all trees + 1,)
        Each tree's first split, and its first node.
    goes_left : shape (splits,)
        Which way the instance goes.
    kept, replaced : shape (splits, 2)
        The a and b of each side of each split.
    draws : shape (features, 4)
        The probabilities of replacing and of keeping a feature, and how many rows each draws from.
        With no rows to keep from, the instance's own value is kept. With none to replace from,
        replacing is the same as keeping.
    state : shape (nodes of a tree, 4)
        Scratch space: the probability of reaching each node; and for the feature that its parent
        tests, 1 / q, whether the instance passes all its tests so far, and (a − b) / q.
    subtree : shape (nodes of a tree,)
        Scratch space: the sum of value × probability over the leaves below each node.
    """
    arrays = borrowed(arguments)
    splits, first_split, starts, trees, leaf_values, goes_left, kept, replaced = arrays[:8]
    draws, state, subtree, mean, effects = arrays[8:]
    for tree in trees:
        root, first, last = starts[tree], first_split[tree], first_split[tree + 1]
        state[0, _PROBABILITY], state[0, _INVERSE_Q] = 1.0, 1.0
        state[0, _PASSES], state[0, _RATIO] = 1.0, 0.0
        # Going down: a parent always comes before its children.
        for s in range(np.uint64(first), np.uint64(last)):
            node, previous, j = splits[s, _NODE], splits[s, _PREVIOUS], splits[s, _FEATURE]
            # This split's q replaces the q that its feature had so far.
            other_features = state[node, _PROBABILITY] * state[previous, _INVERSE_Q]
            passed = state[previous, _PASSES]
            passes_left = passed * goes_left[s]
            for side in range(2):
                passes = passed - passes_left if side else passes_left
                a = kept[s, side] if draws[j, _N_KEPT] else passes
                b = replaced[s, side] if draws[j, _N_REPLACED] else a
                q = draws[j, _P_KEPT] * a + draws[j, _P_REPLACED] * b
                _set_state(state, splits[s, _LEFT + side], other_features * q, passes, a, b, q)
        # Going up, for each score.
        for k in range(len(leaf_values)):
            values = leaf_values[k, root : starts[tree + 1]]
            for i in range(len(values)):
                subtree[i] = state[i, _PROBABILITY] * values[i]
            for back in range(last - first):
                split = np.uint64(last - 1 - back)
                left, right = splits[split, _LEFT], splits[split, _RIGHT]
                old_ratio = state[splits[split, _PREVIOUS], _RATIO]
                subtree[splits[split, _NODE]] = subtree[left] + subtree[right]
                of_left = (state[left, _RATIO] - old_ratio) * subtree[left]
                of_right = (state[right, _RATIO] - old_ratio) * subtree[right]
                effects[k, splits[split, _FEATURE]] += of_left + of_right
            mean[k] += subtree[0]
