"""ICE lines for a block of rows and the grids of many features, in one walk of each tree.

Predicting every row at every grid point would repeat almost all the work, because a grid point
changes only one feature, and most splits test another. So this walk visits each node once, and
carries *sets* of rows and of points as bit masks.

- A *slot* is one grid: the feature or features that it sets, and up to 64 points along each of two
  axes. A curve uses one axis, and a surface both.
- A *cell* is one point of one slot, in the output. Cell 0 is for the unchanged rows.
- A *frame* is what the walk knows at one node. It holds the rows that reach the node unchanged, and
  an *entry* for each slot that the path has tested so far.
- An entry holds the rows that pass all the path's tests of other features, and the points that pass
  its tests of the slot's features. Any of those rows reaches the node at any of those points.

A leaf adds its value to each entry's rows at the entry's points. A slot with no entry needs no
work, since it leaves the leaf to the same rows as before. To save more work, the cells hold
differences between neighboring points until the end, so only the edges of a range of points are
written.
"""

from typing import Any

import numpy as np
from numba import types

from pdlime_widgets.fastpath.trees.forest import Forest
from pdlime_widgets.fastpath.trees.kernels.compiling import (
    NODES,
    borrowed,
    helper,
    kernel,
    reads,
    writes,
)
from pdlime_widgets.fastpath.trees.kernels.words import (
    add_where,
    first_bits,
    going_left,
    is_worth_visiting,
    lowest_bit,
)
from pdlime_widgets.fastpath.trees.sizes import BLOCK

WORDS = BLOCK // 64
# An entry is WORDS words of rows, then its slot, and a word of points for each of the two axes.
_SLOT, _DOWN, _ACROSS = WORDS, WORDS + 1, WORDS + 2
# Entry 0 is special. It has the unchanged rows, then the frame's node and its number of entries.
_NODE, _COUNT = WORDS, WORDS + 1
_ENTRY_SIZE = WORDS + 3


@helper
def _add_to_rows(sums: Any, cell: int, rows: Any, value: float) -> None:
    """Add a value to one cell, for each of the rows in a mask."""
    for w in range(WORDS):
        add_where(sums, cell * BLOCK + w * 64, rows[w], value)


@helper
def _add_leaf(sums: Any, frame: Any, slots: Any, value: float, scratch: Any) -> None:
    """Add a leaf's value for the unchanged rows, and for every entry of its frame."""
    unchanged = frame[0]
    _add_to_rows(sums, 0, unchanged, value)
    for e in range(1, unchanged[_COUNT]):
        entry = frame[e]
        slot = entry[_SLOT]
        first_cell, height, width = slots[slot, 0], slots[slot, 1], slots[slot, 2]
        down, across = entry[_DOWN], entry[_ACROSS]
        # A slot's first cell is the difference from the unchanged row's score. So it gains the leaf
        # where only the first point reaches it, and loses it where only the unchanged row does.
        if down & across & 1:
            for w in range(WORDS):
                scratch[w] = entry[w] & ~unchanged[w]
            _add_to_rows(sums, first_cell, scratch, value)
        else:
            _add_to_rows(sums, first_cell, unchanged, -value)
        # The value is added and subtracted in turn, at the corners of each rectangle of points.
        edges_down = (down ^ (down << 1)) & first_bits(height)
        signed = value
        while edges_down:
            line = lowest_bit(edges_down) * width
            edges_across = (across ^ (across << 1)) & first_bits(width)
            corner = signed
            while edges_across:
                cell = line + lowest_bit(edges_across)
                if cell > 0:
                    _add_to_rows(sums, first_cell + cell, entry, corner)
                corner = -corner
                edges_across &= edges_across - 1
            signed = -signed
            edges_down &= edges_down - 1


@helper
def _descend(
    parent: Any,
    child: Any,
    count: int,
    left_rows: Any,
    flip: int,
    slot: int,
    axis: int,
    left_points: int,
) -> bool:
    """Fill a child's frame from its parent's, and return whether anything reaches the child.

    ``left_rows`` and ``left_points`` are those that go left at the split. ``flip`` is 0 for the
    left child, and −1 for the right, which inverts them. ``slot`` is the one that sets the split's
    column, along ``axis``, or −1. ``count`` is the parent's number of entries. The child may
    overwrite the parent.
    """
    reached = 0
    for w in range(WORDS):
        child[0, w] = parent[0, w] & (left_rows[w] ^ flip)
        reached |= child[0, w]
    n_kept = 1
    for e in range(1, count):
        entry_slot, down, across = parent[e, _SLOT], parent[e, _DOWN], parent[e, _ACROSS]
        any_rows = 0
        if entry_slot != slot:
            for w in range(WORDS):
                child[n_kept, w] = parent[e, w] & (left_rows[w] ^ flip)
                any_rows |= child[n_kept, w]
        else:
            if axis:
                across &= left_points ^ flip
            else:
                down &= left_points ^ flip
            # If no point gets here, the entry is needed only to subtract from the unchanged rows.
            for w in range(WORDS):
                child[n_kept, w] = parent[e, w] if down and across else child[0, w]
                any_rows |= child[n_kept, w]
        child[n_kept, _SLOT] = entry_slot
        child[n_kept, _DOWN], child[n_kept, _ACROSS] = down, across
        n_kept += any_rows != 0
    child[0, _COUNT] = n_kept
    return reached != 0 or n_kept > 1


@helper
def _ensure_entry(frame: Any, slot: int, slots: Any) -> int:
    """Give a slot an entry in a frame if it has none, and return the number of entries."""
    count = frame[0, _COUNT]
    for e in range(1, count):
        if frame[e, _SLOT] == slot:
            return count
    for w in range(WORDS):
        frame[count, w] = frame[0, w]
    frame[count, _SLOT] = slot
    frame[count, _DOWN] = first_bits(slots[slot, 1])
    frame[count, _ACROSS] = first_bits(slots[slot, 2])
    return count + 1


@helper
def _add_cell(sums: Any, to: int, source: int) -> None:
    """Add one cell to another, for all rows."""
    target, addend = sums[to * BLOCK :], sums[source * BLOCK :]
    for i in range(BLOCK):
        target[i] += addend[i]


@helper
def _accumulate(sums: Any, slots: Any) -> None:
    """Turn each slot's differences into scores, by cumulative sums along both axes."""
    for slot in range(len(slots)):
        first_cell, height, width = slots[slot, 0], slots[slot, 1], slots[slot, 2]
        _add_cell(sums, first_cell, 0)
        for cell in range(first_cell, first_cell + height * width):
            if (cell - first_cell) % width:
                _add_cell(sums, cell, cell - 1)
        for cell in range(first_cell + width, first_cell + height * width):
            _add_cell(sums, cell, cell - width)


@kernel(
    *NODES,
    reads(types.int32),  # roots
    reads(types.float64),  # leaf_values
    reads(types.float64, 2),  # rows
    types.int64,  # n_rows
    reads(types.float64, 2),  # points
    reads(types.int64, 2),  # column_slots
    reads(types.int64, 2),  # slots
    writes(types.int64, 3),  # stack
    writes(types.float64),  # sums
)
def walk(arguments: Any) -> None:
    """Compute the scores of a block of rows, unchanged and at every point of every slot.

    Parameters
    ----------
    rows : shape (columns, BLOCK)
        Only the first ``n_rows`` are real.
    points : shape (columns, POINTS)
        The grid of each column that a slot sets.
    column_slots : shape (columns, 2)
        The slot that sets each column, or −1; and along which of its axes.
    slots : shape (slots, 3)
        Each slot's first cell, and its number of points along each axis.
    stack : shape (frames, entries, _ENTRY_SIZE)
        Scratch space for the frames of the nodes that are waiting for a visit.
    sums : shape (cells × BLOCK,)
        The output. Cell 0 must start as the base score, and the others as zeros.
    """
    arrays = borrowed(arguments)
    column, left, right, threshold, missing_left, set_start, sets = arrays[:7]
    roots, leaf_values, rows, n_rows, points, column_slots, slots, stack, sums = arrays[7:]
    left_rows, scratch = stack[-1, 0], stack[-1, 1]
    for root in roots:
        for w in range(WORDS):
            stack[0, 0, w] = first_bits(min(max(n_rows - 64 * w, 0), 64))
        stack[0, 0, _NODE], stack[0, 0, _COUNT] = root, 1
        top = 0
        while top >= 0:
            frame = stack[top]
            node = frame[0, _NODE]
            if node < 0 or column[node] < 0:
                if node >= 0:
                    _add_leaf(sums, frame, slots, leaf_values[node], scratch)
                top -= 1
                continue
            c = column[node]
            limit, nan_left = threshold[node], missing_left[node]
            start, stop = set_start[node], set_start[node + 1]
            for w in range(WORDS):
                left_rows[w] = (
                    going_left(rows[c], 64 * w, limit, nan_left, sets, start, stop)
                    if 64 * w < n_rows
                    else 0
                )
            slot, axis = column_slots[c, 0], column_slots[c, 1]
            count, left_points = frame[0, _COUNT], 0
            if slot >= 0:
                count = _ensure_entry(frame, slot, slots)
                left_points = going_left(points[c], 0, limit, nan_left, sets, start, stop)
            # The left child goes on top of the stack, and the right one overwrites its parent.
            has_left = is_worth_visiting(column, leaf_values, left[node]) and _descend(
                frame, stack[top + 1], count, left_rows, 0, slot, axis, left_points
            )
            has_right = is_worth_visiting(column, leaf_values, right[node]) and _descend(
                frame, frame, count, left_rows, -1, slot, axis, left_points
            )
            stack[top + 1, 0, _NODE], frame[0, _NODE] = left[node], right[node] if has_right else -1
            top += has_left
    _accumulate(sums, slots)


def sweep(
    forest: Forest,
    k: int,
    rows: np.ndarray,
    n_rows: int,
    layout: tuple[np.ndarray, np.ndarray, np.ndarray],
    sums: np.ndarray,
) -> None:
    """Run `walk` for score k. ``layout`` holds its ``points``, ``column_slots`` and ``slots``."""
    trees, values = forest.part(k)
    # The last frame is not part of the stack, but scratch space.
    n_entries = min(forest.depth, len(layout[2])) + 2
    stack = np.empty((forest.depth + 3, n_entries, _ENTRY_SIZE), np.int64)
    walk(*forest.nodes, forest.starts[trees], values, rows, n_rows, *layout, stack, sums.ravel())
