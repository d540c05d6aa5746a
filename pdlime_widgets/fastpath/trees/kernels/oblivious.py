"""ICE lines through symmetric trees, compiled. `trees.oblivious` describes the format.

Along a line of grid points, a row's leaf changes only where a test's answer does. The walk finds
those *edges* from the tests' words, adds the difference between the two leaves there, and takes a
cumulative sum at the end.
"""

from typing import Any

import numpy as np
from numba import types

from pdlime_widgets.fastpath.trees.kernels.compiling import borrowed, helper, kernel, reads, writes
from pdlime_widgets.fastpath.trees.kernels.words import first_bits, lowest_bit

# The fields of an entry of `oblivious.Changes`.
_CELL, _SIZE, _BIT, _WORD, _INDEX = range(5)


@helper
def _add_for_all_rows(line: Any, leaves: Any, row_leaves: Any, differences: Any, sums: Any) -> None:
    """Add one tree's differences along a line whose tests have the same answers for all rows.

    ``line`` holds the line's entries for the tree. A row's leaf at a point is its unchanged leaf,
    with the bits of those tests replaced by their answers at that point.
    """
    cell, edges, fixed_bits = line[0, _CELL], 1, -1
    for e in range(len(line)):
        edges |= (line[e, _WORD] ^ (line[e, _WORD] << 1)) & first_bits(line[e, _SIZE])
        fixed_bits &= ~(1 << line[e, _BIT])
    fixed_before, bits_before = -1, 0
    while edges:
        point, point_bits = lowest_bit(edges), 0
        for e in range(len(line)):
            point_bits |= (line[e, _WORD] >> point & 1) << line[e, _BIT]
        cells = sums[cell + point]
        # Find the difference for each leaf or for each row, whichever are fewer.
        by_leaf = len(leaves) <= len(row_leaves)
        for i in range(min(len(leaves), len(row_leaves))):
            leaf = i if by_leaf else row_leaves[i]
            new, old = leaf & fixed_bits | point_bits, leaf & fixed_before | bits_before
            differences[np.uint64(leaf)] = leaves[np.uint64(new)] - leaves[np.uint64(old)]
        for i in range(len(row_leaves)):
            cells[i] += differences[np.uint64(row_leaves[i])]
        fixed_before, bits_before, edges = fixed_bits, point_bits, edges & (edges - 1)


@helper
def _add_per_row(line: Any, words: Any, leaves: Any, row_leaves: Any, sums: Any) -> None:
    """Add one tree's differences along a line whose answers differ from row to row."""
    cell, all_points = line[0, _CELL], first_bits(line[0, _SIZE])
    for i in range(len(row_leaves)):
        edges, leaf, value_before = 1, row_leaves[i], leaves[row_leaves[i]]
        for e in range(len(line)):
            word = line[e, _WORD] if line[e, _INDEX] < 0 else words[line[e, _INDEX], i]
            edges |= (word ^ (word << 1)) & all_points
        while edges:
            point = lowest_bit(edges)
            for e in range(len(line)):
                word = line[e, _WORD] if line[e, _INDEX] < 0 else words[line[e, _INDEX], i]
                leaf = leaf & ~(1 << line[e, _BIT]) | (word >> point & 1) << line[e, _BIT]
            sums[cell + point, i] += leaves[leaf] - value_before
            value_before, edges = leaves[leaf], edges & (edges - 1)


@kernel(
    reads(types.int64),  # column
    reads(types.float64),  # border
    reads(types.int64),  # first_test
    reads(types.int64),  # first_leaf
    reads(types.float64),  # values
    reads(types.float64, 2),  # rows
    reads(types.int64, 2),  # entries
    reads(types.int64),  # starts
    reads(types.int64, 2),  # words
    reads(types.boolean),  # begins_line
    writes(types.int64),  # row_leaves
    writes(types.float64),  # differences
    writes(types.float64, 2),  # sums
)
def walk(arguments: Any) -> None:
    """Compute the scores of some rows, unchanged and at every point of some lines.

    Parameters
    ----------
    column, border, first_test, first_leaf, values
        The attributes of `oblivious.Oblivious`, with the values of one score.
    entries, starts, words
        The fields of `oblivious.Changes`.
    begins_line : shape (cells,)
        Whether each cell is the first point of a line.
    row_leaves, differences : shapes (rows,) and (most leaves of a tree,)
        Scratch space.
    sums : shape (cells, rows)
        The output. Cell 0 is for the unchanged rows, and must start as the base score. The others
        must start as zeros.
    """
    arrays = borrowed(arguments)
    column, border, first_test, first_leaf, values, rows, entries, starts = arrays[:8]
    words, begins_line, row_leaves, differences, sums = arrays[8:]
    unchanged = sums[0]
    for tree in range(len(starts) - 1):
        leaves = values[first_leaf[tree] : first_leaf[tree + 1]]
        for i in range(len(row_leaves)):
            row_leaves[i] = 0
        for test in range(first_test[tree], first_test[tree + 1]):
            x, limit, bit = rows[column[test]], border[test], 1 << test - first_test[tree]
            for i in range(len(row_leaves)):
                row_leaves[i] |= bit if x[i] > limit else 0
        for i in range(len(row_leaves)):
            unchanged[i] += leaves[np.uint64(row_leaves[i])]
        # The tree's entries are sorted by line. Take those of one line at a time.
        first = starts[tree]
        while first < starts[tree + 1]:
            last, is_shared = first, True
            while last < starts[tree + 1] and entries[last, _CELL] == entries[first, _CELL]:
                is_shared &= entries[last, _INDEX] < 0
                last += 1
            if is_shared:
                _add_for_all_rows(entries[first:last], leaves, row_leaves, differences, sums)
            else:
                _add_per_row(entries[first:last], words, leaves, row_leaves, sums)
            first = last
    # Turn the differences into scores. A line's first point differs from the unchanged row.
    for cell in range(1, len(sums)):
        cells, before = sums[cell], sums[0 if begins_line[cell] else cell - 1]
        for i in range(len(row_leaves)):
            cells[i] += before[i]
