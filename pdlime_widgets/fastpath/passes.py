"""Cuts grids into slots that fit a machine word, and packs the slots into few walks."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from pdlime_widgets.core.limits import slices
from pdlime_widgets.fastpath.trees.sizes import POINTS


class Slot(NamedTuple):
    """Points at which to predict each row: all those of ``down`` with all those of ``across``.

    Each maps columns of X to their values. ``target`` says where the answers belong.
    """

    down: Mapping[int, np.ndarray]
    across: Mapping[int, np.ndarray]
    target: Any

    @property
    def shape(self) -> tuple[int, int]:
        return n_points(self.down), n_points(self.across)

    @property
    def axes(self) -> tuple[Mapping[int, np.ndarray], ...]:
        return self.down, self.across


def n_points(values: Mapping[int, np.ndarray]) -> int:
    return next(map(len, values.values()), 1)


def cut(values: Mapping[int, np.ndarray], most: int) -> list[tuple[slice, dict[int, np.ndarray]]]:
    """Return pieces of at most so many points, each with its place among them all."""
    places = slices(n_points(values), max(1, min(POINTS, most)))
    return [(place, {j: column[place] for j, column in values.items()}) for place in places]


class Pass:
    """Slots that share one walk, as no two of them set the same column."""

    def __init__(self) -> None:
        self.slots: list[Slot] = []
        self.cells: list[slice] = []
        self.n_cells = 1  # The first is for the rows as they are.

    def add(self, slot: Slot, size: int) -> None:
        self.slots.append(slot)
        self.cells.append(slice(self.n_cells, self.n_cells + size))
        self.n_cells += size

    def layout(self, sources: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the walk's ``places`` and ``slots``, for columns that have these sources."""
        places = np.full((sources.max(initial=0) + 1, 2), -1, dtype=np.int64)
        shapes = np.empty((len(self.slots), 3), dtype=np.int64)
        for i, slot in enumerate(self.slots):
            shapes[i] = self.cells[i].start, *slot.shape
            for axis, values in enumerate(slot.axes):
                places[[j for j in values if j < len(places)]] = i, axis
        return places[sources], shapes


def pack(slots: Iterable[Slot], most_cells: int) -> list[Pass]:
    passes: list[Pass] = []
    first_free: dict[int, int] = defaultdict(int)
    first_open = 0
    for slot in slots:
        columns, size = (*slot.down, *slot.across), slot.shape[0] * slot.shape[1]
        at = max(first_open, *(first_free[j] for j in columns))
        while at < len(passes) and passes[at].n_cells + size > most_cells:
            first_open += at == first_open
            at += 1
        if at == len(passes):
            passes.append(Pass())
        passes[at].add(slot, size)
        first_free.update(dict.fromkeys(columns, at + 1))
    return passes
