"""Groups the grids of many curves, so that one pass over the trees computes several of them.

A grid is cut into *slots* of at most 64 points along each axis, because a walk down a tree keeps
one bit for each point. Slots that vary different columns are then packed into *passes*.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from pdlime_widgets.core.limits import slices
from pdlime_widgets.fastpath.trees.sizes import POINTS

Grid = Mapping[int, np.ndarray]
"""Maps columns of X to arrays of one length: the values that they take together at each point."""


class Slot(NamedTuple):
    """A piece of a grid: every point of ``down`` combined with every point of ``across``.

    For a curve, ``across`` is empty. ``target`` is the array into which the results go.
    """

    down: Grid
    across: Grid
    target: Any

    @property
    def shape(self) -> tuple[int, int]:
        return n_points(self.down), n_points(self.across)

    @property
    def axes(self) -> tuple[Grid, Grid]:
        return self.down, self.across


class Pass:
    """Slots that are computed together. No two of them vary the same column.

    Each row gets one result, or *cell*, for each point of each slot. ``cells[i]`` says where those
    of slot i lie. Cell 0 is for the row as it is.
    """

    def __init__(self) -> None:
        self.slots: list[Slot] = []
        self.cells: list[slice] = []
        self.n_cells = 1

    def add(self, slot: Slot, size: int) -> None:
        self.slots.append(slot)
        self.cells.append(slice(self.n_cells, self.n_cells + size))
        self.n_cells += size

    def layout(self, sources: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Describe the pass in two arrays, for compiled code.

        ``sources`` gives the column of X behind each encoded column. The first array has the slot
        and the axis that vary each encoded column, or -1. The second has each slot's first cell
        and its shape.
        """
        varied_by = np.full((sources.max(initial=0) + 1, 2), -1, dtype=np.int64)
        shapes = np.empty((len(self.slots), 3), dtype=np.int64)
        for i, slot in enumerate(self.slots):
            shapes[i] = self.cells[i].start, *slot.shape
            for axis, grid in enumerate(slot.axes):
                varied_by[[j for j in grid if j < len(varied_by)]] = i, axis
        return varied_by[sources], shapes


def n_points(grid: Grid) -> int:
    """Return the length of a grid. One that varies no column counts as a single point."""
    return next(map(len, grid.values()), 1)


def split_grid(grid: Grid, max_points: int) -> list[tuple[slice, Grid]]:
    """Cut a grid into pieces that fit a slot, and return each with its position in the grid."""
    parts = slices(n_points(grid), max(1, min(POINTS, max_points)))
    return [(part, {j: values[part] for j, values in grid.items()}) for part in parts]


def pack(slots: Iterable[Slot], max_cells: int) -> list[Pass]:
    """Put each slot into the first pass that has room, after any that varies one of its columns."""
    passes: list[Pass] = []
    first_free: dict[int, int] = defaultdict(int)  # For each column
    first_with_room = 0
    for slot in slots:
        columns, size = (*slot.down, *slot.across), slot.shape[0] * slot.shape[1]
        i = max(first_with_room, *(first_free[j] for j in columns))
        while i < len(passes) and passes[i].n_cells + size > max_cells:
            first_with_room += i == first_with_room
            i += 1
        if i == len(passes):
            passes.append(Pass())
        passes[i].add(slot, size)
        first_free.update(dict.fromkeys(columns, i + 1))
    return passes
