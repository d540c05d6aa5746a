"""Exact ICE: one walk of each tree for a block of rows and many features' grids at once.

Sets of rows and of grid points are bit masks. On the way down, a frame holds the rows whose own
path this is, and an entry for each slot (the feature or features that one grid sets) tested so far:
the rows that pass every test but that slot's, and the grid points that pass that slot's. A leaf
then adds its value to those rows at those points, as differences along the grid.
"""

from typing import Any

import numpy as np
from numba import types

from pdlime_widgets.fastpath.trees.forest import Forest
from pdlime_widgets.fastpath.trees.kernels.compiling import (
    NODES,
    adds,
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
    lowest_bit,
)
from pdlime_widgets.fastpath.trees.sizes import BLOCK

WORDS = BLOCK // 64
# After an entry's rows come its slot and its points along two axes.
_SLOT, _DOWN, _ACROSS = WORDS, WORDS + 1, WORDS + 2
# The first entry holds the frame's own rows, then its node and its number of entries.
_NODE, _COUNT = WORDS, WORDS + 1
_ENTRY = WORDS + 3


@helper
def _add(sums: Any, cell: int, rows: Any, value: float) -> None:
    """Add a value to one cell of each row in a mask."""
    for w in range(WORDS):
        add_where(sums, cell * BLOCK + w * 64, rows[w], value)


@helper
def _add_leaf(sums: Any, frame: Any, slots: Any, value: float, scratch: Any) -> None:
    own = frame[0]
    _add(sums, 0, own, value)
    for e in range(1, own[_COUNT]):
        entry = frame[e]
        origin, height, width = (
            slots[entry[_SLOT], 0],
            slots[entry[_SLOT], 1],
            slots[entry[_SLOT], 2],
        )
        down, across = entry[_DOWN], entry[_ACROSS]
        # The first cell is the change from the row's own score, which has its own leaf already.
        if down & across & 1:
            for w in range(WORDS):
                scratch[w] = entry[w] & ~own[w]
            _add(sums, origin, scratch, value)
        else:
            _add(sums, origin, own, -value)
        steps_down = (down ^ (down << 1)) & first_bits(height)
        signed = value
        while steps_down:
            line = lowest_bit(steps_down) * width
            steps_across = (across ^ (across << 1)) & first_bits(width)
            corner = signed
            while steps_across:
                cell = line + lowest_bit(steps_across)
                if cell > 0:
                    _add(sums, origin + cell, entry, corner)
                corner = -corner
                steps_across &= steps_across - 1
            signed = -signed
            steps_down &= steps_down - 1


@helper
def _descend(
    parent: Any, child: Any, count: int, left: Any, flip: int, slot: int, axis: int, points: int
) -> bool:
    """Fill a child's frame, which may be its parent's, and return whether anything reaches it."""
    reached = 0
    for w in range(WORDS):
        child[0, w] = parent[0, w] & (left[w] ^ flip)
        reached |= child[0, w]
    kept = 1
    for e in range(1, count):
        entry_slot, down, across = parent[e, _SLOT], parent[e, _DOWN], parent[e, _ACROSS]
        alive = 0
        if entry_slot != slot:
            for w in range(WORDS):
                child[kept, w] = parent[e, w] & (left[w] ^ flip)
                alive |= child[kept, w]
        else:
            if axis:
                across &= points ^ flip
            else:
                down &= points ^ flip
            # With no point left, the entry only has to take the leaf from the frame's own rows.
            for w in range(WORDS):
                child[kept, w] = parent[e, w] if down and across else child[0, w]
                alive |= child[kept, w]
        child[kept, _SLOT], child[kept, _DOWN], child[kept, _ACROSS] = entry_slot, down, across
        kept += alive != 0
    child[0, _COUNT] = kept
    return reached != 0 or kept > 1


@helper
def _enter(frame: Any, slot: int, slots: Any) -> int:
    """Give a slot its entry if it has none, and return the number of entries."""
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
    target, addend = sums[to * BLOCK :], sums[source * BLOCK :]
    for i in range(BLOCK):
        target[i] += addend[i]


@helper
def _accumulate(sums: Any, slots: Any) -> None:
    """Turn each slot's differences into scores."""
    for slot in range(len(slots)):
        origin, height, width = slots[slot, 0], slots[slot, 1], slots[slot, 2]
        _add_cell(sums, origin, 0)
        for cell in range(origin, origin + height * width):
            if (cell - origin) % width:
                _add_cell(sums, cell, cell - 1)
        for cell in range(origin + width, origin + height * width):
            _add_cell(sums, cell, cell - width)


@kernel(
    *NODES,
    reads(types.int32),
    reads(types.float64),
    reads(types.float64, 2),
    types.int64,
    reads(types.float64, 2),
    reads(types.int64, 2),
    reads(types.int64, 2),
    writes(types.int64, 3),
    writes(types.float64),
)
def walk(arguments: Any) -> None:
    """Add up the leaves that a block of rows reaches, as it is and at each slot's points.

    Parameters
    ----------
    rows : shape (columns, BLOCK)
    points : shape (columns, POINTS)
    places : shape (columns, 2)
        The slot that sets each column, or -1; and along which axis.
    slots : shape (slots, 3)
        Each slot's first cell, and its number of points along each axis.
    sums : shape (cells × BLOCK,)
        Cell 0 is for the rows as they are, and starts as the base score; the rest start as zeros.
    """
    given = borrowed(arguments)
    column, left, right, threshold, missing_left, set_start, sets = given[:7]
    roots, leaf_values, rows, n_rows, points, places, slots, stack, sums = given[7:]
    to_left, scratch = stack[-1, 0], stack[-1, 1]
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
            limit, nan_left, start, stop = (
                threshold[node],
                missing_left[node],
                set_start[node],
                set_start[node + 1],
            )
            for w in range(WORDS):
                to_left[w] = (
                    going_left(rows[c], 64 * w, limit, nan_left, sets, start, stop)
                    if 64 * w < n_rows
                    else 0
                )
            slot, axis, count, passing = places[c, 0], places[c, 1], frame[0, _COUNT], 0
            if slot >= 0:
                count = _enter(frame, slot, slots)
                passing = going_left(points[c], 0, limit, nan_left, sets, start, stop)
            has_left = adds(column, leaf_values, left[node]) and _descend(
                frame, stack[top + 1], count, to_left, 0, slot, axis, passing
            )
            has_right = adds(column, leaf_values, right[node]) and _descend(
                frame, frame, count, to_left, -1, slot, axis, passing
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
    """Add score k's leaves to ``sums``. ``layout`` is `walk`'s points, places and slots."""
    trees, values = forest.part(k)
    # The last frame is scratch space.
    stack = np.empty((forest.depth + 3, min(forest.depth, len(layout[2])) + 2, _ENTRY), np.int64)
    walk(*forest.nodes, forest.starts[trees], values, rows, n_rows, *layout, stack, sums.ravel())
