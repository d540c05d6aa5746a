"""ICE through oblivious trees: a leaf is looked up only at the points where its number changes."""

from typing import Any

import numpy as np
from numba import types

from pdlime_widgets.fastpath.trees.kernels.compiling import borrowed, helper, kernel, reads, writes
from pdlime_widgets.fastpath.trees.kernels.words import first_bits, lowest_bit


@helper
def _add_shared(group: Any, leaves: Any, number: Any, changes: Any, sums: Any) -> None:
    """Add one line's differences, where its tests answer alike for all rows."""
    cell, steps, kept = group[0, 0], 1, -1
    for e in range(len(group)):
        steps |= (group[e, 3] ^ (group[e, 3] << 1)) & first_bits(group[e, 1])
        kept &= ~(1 << group[e, 2])
    kept_before, before = -1, 0
    while steps:
        point, now = lowest_bit(steps), 0
        for e in range(len(group)):
            now |= (group[e, 3] >> point & 1) << group[e, 2]
        cells = sums[cell + point]
        by_leaf = len(leaves) <= len(number)  # Whichever are fewer, the leaves or the rows.
        for i in range(min(len(leaves), len(number))):
            own = i if by_leaf else number[i]
            new, old = own & kept | now, own & kept_before | before
            changes[np.uint64(own)] = leaves[np.uint64(new)] - leaves[np.uint64(old)]
        for i in range(len(number)):
            cells[i] += changes[np.uint64(number[i])]
        kept_before, before, steps = kept, now, steps & (steps - 1)


@helper
def _add_own(group: Any, words: Any, leaves: Any, number: Any, sums: Any) -> None:
    """Add one line's differences, a row at a time."""
    cell, every = group[0, 0], first_bits(group[0, 1])
    for i in range(len(number)):
        steps, now, before = 1, number[i], leaves[number[i]]
        for e in range(len(group)):
            word = group[e, 3] if group[e, 4] < 0 else words[group[e, 4], i]
            steps |= (word ^ (word << 1)) & every
        while steps:
            point = lowest_bit(steps)
            for e in range(len(group)):
                word = group[e, 3] if group[e, 4] < 0 else words[group[e, 4], i]
                now = now & ~(1 << group[e, 2]) | (word >> point & 1) << group[e, 2]
            sums[cell + point, i] += leaves[now] - before
            before, steps = leaves[now], steps & (steps - 1)


@kernel(
    reads(types.int64),
    reads(types.float64),
    reads(types.int64),
    reads(types.int64),
    reads(types.float64),
    reads(types.float64, 2),
    reads(types.int64, 2),
    reads(types.int64),
    reads(types.int64, 2),
    reads(types.boolean),
    writes(types.int64),
    writes(types.float64),
    writes(types.float64, 2),
)
def walk(arguments: Any) -> None:
    """Fill ``sums``, of shape (cells, rows). The lines come as in `Changes`.

    Cell 0 is for the rows as they are, and starts as the base score; the rest start as zeros.
    """
    given = borrowed(arguments)
    column, border, first_test, first_leaf, values, rows, entries, starts = given[:8]
    words, begins_line, number, changes, sums = given[8:]
    own = sums[0]
    for tree in range(len(starts) - 1):
        leaves = values[first_leaf[tree] : first_leaf[tree + 1]]
        for i in range(len(number)):
            number[i] = 0
        for test in range(first_test[tree], first_test[tree + 1]):
            x, limit, bit = rows[column[test]], border[test], 1 << test - first_test[tree]
            for i in range(len(number)):
                number[i] |= bit if x[i] > limit else 0
        for i in range(len(number)):
            own[i] += leaves[np.uint64(number[i])]
        first = starts[tree]
        while first < starts[tree + 1]:
            last, shared = first, True
            while last < starts[tree + 1] and entries[last, 0] == entries[first, 0]:
                shared &= entries[last, 4] < 0
                last += 1
            if shared:
                _add_shared(entries[first:last], leaves, number, changes, sums)
            else:
                _add_own(entries[first:last], words, leaves, number, sums)
            first = last
    for cell in range(1, len(sums)):
        cells, before = sums[cell], sums[0 if begins_line[cell] else cell - 1]
        for i in range(len(number)):
            cells[i] += before[i]
