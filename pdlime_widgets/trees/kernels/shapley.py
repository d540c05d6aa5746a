"""Exact Shapley values against background rows: one walk of each tree for many instances.

On the way down, each row carries a bit mask of the path's players whose tests it has failed. A mix
of an instance and a background row can reach a leaf only if no player fails in both. If the
background row fails a players and the instance b, each of the a gains the leaf's value times
(a − 1)! b! / (a + b)!, and each of the b loses it times (b − 1)! a! / (a + b)!. Rows with the same
mask are worked out once.
"""

from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from pdlime_widgets.trees.kernels.compiling import (
    NODES,
    borrowed,
    helper,
    in_set,
    kernel,
    reads,
    writes,
)

SLOTS = 64
"""The most players on one path: the bits of a word."""

HASHED = 4096
_SPREAD = np.uint64(0x9E3779B97F4A7C15)


def _count_trailing_zeros(_context: Any, word: Any) -> Any:
    def emit(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], context.get_constant(types.boolean, True))

    return types.int64(types.int64), emit


def _count_ones(_context: Any, word: Any) -> Any:
    def emit(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return types.int64(types.int64), emit


lowest_bit: Any = intrinsic(_count_trailing_zeros)
_ones: Any = intrinsic(_count_ones)
_at: Any = np.uint64
"""An unsigned index spares numba's check for a negative one."""


@helper
def _distinct(masks: Any, seen: Any, patterns: Any, groups: Any) -> int:
    """List the masks' patterns, and give each mask its place in the list.

    A clash in ``seen`` only lists a pattern twice, so the loop needs no branch and no reset.
    """
    count = 0
    for i in range(len(masks)):
        mask = masks[i]
        cell = (np.uint64(mask) * _SPREAD) >> np.uint64(52)
        patterns[_at(count)] = mask
        group = min(seen[cell], count)
        group = group if patterns[_at(group)] == mask else count
        seen[cell] = groups[i] = group
        count += group == count
    return count


@helper
def _share_out(
    own: Any, drawn: Any, masses: Any, failing: Any, n_slots: int, gains: Any, effects: Any
) -> None:
    """Write each instance pattern's Shapley values for a leaf of value 1 into ``effects``."""
    words = (len(drawn) + 63) >> 6
    for slot in range(n_slots):
        for w in range(words):
            word = 0
            for p in range(64 * w, min(64 * w + 64, len(drawn))):
                word |= (drawn[_at(p)] >> slot & 1) << (p & 63)
            failing[w, slot] = word
    for g in range(len(own)):
        mask, effect = own[g], effects[g]
        for slot in range(n_slots):
            effect[slot] = 0.0
        b, loss = _ones(mask), 0.0
        for w in range(words):
            left = len(drawn) - 64 * w
            alive, bits = -1 if left >= 64 else (1 << left) - 1, mask
            while bits:
                alive &= ~failing[w, _at(lowest_bit(bits))]
                bits &= bits - 1
            while alive:
                p = _at(64 * w + lowest_bit(alive))
                bits = drawn[p]
                a = _ones(bits)
                gain = masses[p] * gains[_at(a), _at(b)]
                loss += masses[p] * gains[_at(b), _at(a)]
                while bits:
                    effect[_at(lowest_bit(bits))] += gain
                    bits &= bits - 1
                alive &= alive - 1
        while mask:
            effect[_at(lowest_bit(mask))] = -loss
            mask &= mask - 1


@kernel(
    *NODES,
    reads(types.int32),
    reads(types.float64, 2),
    reads(types.int64),
    reads(types.float64, 2),
    reads(types.float64),
    reads(types.float64, 2),
    writes(types.int64, 2),
    writes(types.int64, 2),
    writes(types.int64, 2),
    writes(types.int64, 2),
    writes(types.float64),
    writes(types.float64, 2),
    writes(types.float64, 3),
)
def walk(arguments: Any) -> bool:
    """Add the trees' Shapley values to ``totals``. False if a path has too many players.

    Parameters
    ----------
    players : shape (used columns,)
    numbers : shape (used columns, background rows + instances)
    shares : shape (background rows,)
    gains : shape (SLOTS + 1, SLOTS + 1)
        (a − 1)! b! / (a + b)!, and 0 where a is 0.
    stack, masks, lists, failing, masses, effects
        Scratch space, as `trees.shapley` makes it. ``lists`` must not hold a negative number.
    totals : shape (scores, instances, players)
    """
    given = borrowed(arguments)
    column, left, right, threshold, missing_left, set_start, sets = given[:7]
    roots, leaf_values, players, numbers, shares, gains, stack, masks, lists = given[7:16]
    failing, masses, effects, totals = given[16:]
    n_drawn, n = len(shares), numbers.shape[1]
    seen, drawn, own, groups, on_path = lists[0], lists[1], lists[2], lists[3], lists[4]
    for root in roots:
        if column[root] < 0:
            continue
        # A frame is a split, the side to take next, and the number of players above it.
        level = 0
        stack[0, 0], stack[0, 1], stack[0, 2] = root, 0, 0
        while level >= 0:
            node, side, n_slots = stack[level, 0], stack[level, 1], stack[level, 2]
            if side == 2:
                level -= 1
                continue
            stack[level, 1] += 1
            slot = 0
            while slot < n_slots and on_path[slot] != players[column[node]]:
                slot += 1
            if slot == SLOTS:
                return False
            on_path[slot], n_slots = players[column[node]], max(n_slots, slot + 1)

            above, below, values = masks[level], masks[level + 1], numbers[column[node]]
            if_left, if_right = side << slot, (1 - side) << slot
            limit, start, stop = threshold[node], set_start[node], set_start[node + 1]
            if stop > start:
                for i in range(n):
                    x = values[i]
                    goes_left = missing_left[node] if x != x else in_set(sets, start, stop, x)
                    below[i] = above[i] | (if_left if goes_left else if_right)
            elif missing_left[node]:
                for i in range(n):
                    below[i] = above[i] | (if_right if values[i] > limit else if_left)
            else:
                for i in range(n):
                    below[i] = above[i] | (if_left if values[i] <= limit else if_right)

            child = right[node] if side else left[node]
            if column[child] >= 0:
                level += 1
                stack[level, 0], stack[level, 1], stack[level, 2] = child, 0, n_slots
                continue
            counts = False
            for k in range(len(leaf_values)):
                counts |= leaf_values[k, child] != 0
            if not counts:
                continue
            n_patterns = _distinct(below[:n_drawn], seen, drawn, groups)
            for p in range(n_patterns):
                masses[p] = 0.0
            for i in range(n_drawn):
                masses[_at(groups[i])] += shares[i]
            n_own = _distinct(below[n_drawn:], seen, own, groups)
            _share_out(own[:n_own], drawn[:n_patterns], masses, failing, n_slots, gains, effects)
            for k in range(len(leaf_values)):
                value = leaf_values[k, child]
                for i in range(n - n_drawn if value else 0):
                    total, effect = totals[k, i], effects[_at(groups[i])]
                    for slot in range(n_slots):
                        total[_at(on_path[slot])] += value * effect[slot]
    return True
