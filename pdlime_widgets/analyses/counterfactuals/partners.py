"""How one feature follows a change of another."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from pdlime_widgets.analyses.dependence.conditional_shift import (
    calendar_of,
    is_decided_by,
    is_stepped,
    level_means,
    nearest_of,
    trend,
)
from pdlime_widgets.core.errors import InputError
from pdlime_widgets.core.options import is_listlike
from pdlime_widgets.data.column import Column
from pdlime_widgets.data.table import Table, evenly_spaced, sample_rows
from pdlime_widgets.models.model_data import ModelData

_FITTED_ROWS = 5_000
_BINS = 20
_RARE = 0.02

Following = Callable[[float, float, np.ndarray], np.ndarray]
"""From the leader's own place, the follower's, and the leader's new places, to the follower's."""


class Partners:
    """What is learnt of X here serves every instance."""

    def __init__(self, data: ModelData, move_with: Any) -> None:
        self._data, self._table = data, data.table
        self._rows = sample_rows(data.table.n_rows, _FITTED_ROWS, data.seed)
        self._given = _read_move_with(data.table, move_with)
        self._related: dict[int, list[int]] = {}
        self._following: dict[tuple[int, int], Following] = {}

    def related(self, j: int) -> list[int]:
        if j not in self._related:
            found = self._data.relations.partners(j)
            self._related[j] = found + calendar_of(self._table, [j, *found], self._data.seed)
        return self._related[j]

    def followers(self, j: int) -> list[int]:
        return self.related(j) if self._given is None else self._given.get(j, [])

    def following(self, leader: int, j: int) -> Following:
        if (leader, j) not in self._following:
            lead, column = self._table.column(leader), self._table.column(j)
            self._following[leader, j] = _fit(lead, column, self._rows)
        return self._following[leader, j]


def _read_move_with(table: Table, move_with: Any) -> dict[int, list[int]] | None:
    if isinstance(move_with, str) and move_with == "auto":
        return None
    if move_with is None or isinstance(move_with, Mapping):
        pairs = [(table.position(k), table.positions(v)) for k, v in (move_with or {}).items()]
    elif is_listlike(move_with):
        together = table.positions(list(move_with))
        pairs = [(j, together) for j in together]
    else:
        raise InputError(
            "move_with must be 'auto', None, a list of features that move together, or a dict of "
            f"feature → those that follow it, not {move_with!r}."
        )
    return {j: [i for i in followers if i != j] for j, followers in pairs}


def _fit(lead: Column, column: Column, rows: np.ndarray) -> Following:
    rows = rows[np.isfinite(lead.axis[rows]) & np.isfinite(column.axis[rows])]
    x, y = lead.axis[rows], column.axis[rows]
    if not len(rows):
        return _Shift(np.zeros_like, np.zeros(0))
    decided = is_stepped(column, rows) and is_decided_by(lead, column, rows)
    if decided or column.kind == "category":
        few = decided or (lead.kind != "date" and is_stepped(lead, rows))
        return _Level(x, y, np.unique(x if few else evenly_spaced(np.sort(x), _BINS)))
    if lead.kind != "category":
        return _Shift(trend(x, y), np.zeros(0))
    levels, counts = np.unique(x, return_counts=True)
    pinned = np.array([level for level in levels[counts > 4] if not np.ptp(y[x == level])])
    return _Shift(level_means(x, y, int(lead.axis.max()) + 1), pinned)


class _Shift:
    """A number keeps its residual, except at a level with one value: no plan, so no messages."""

    def __init__(self, expected: Callable[[np.ndarray], np.ndarray], pinned: np.ndarray) -> None:
        self._expected, self._pinned = expected, pinned

    def __call__(self, lead: float, own: float, places: np.ndarray) -> np.ndarray:
        if not np.isfinite(lead):
            return np.where(np.isnan(after := self._expected(places)), own, after + 0 * own)
        expected = self._expected(np.append(places, lead))
        moved = own + np.nan_to_num(expected[:-1] - expected[-1])
        return np.where(np.isin(places, self._pinned), expected[:-1], moved)


class _Level:
    """A level stays if it occurs near the leader's new value, and else becomes the usual one."""

    def __init__(self, x: np.ndarray, y: np.ndarray, centres: np.ndarray) -> None:
        self._centres, self._y = centres, y
        self._bins = self._bin(x)
        self._sizes = np.bincount(self._bins, minlength=len(centres))
        pairs, counts = np.unique(np.column_stack([self._bins, y]), axis=0, return_counts=True)
        ascending = pairs[np.argsort(counts, kind="stable")]
        self._usual = np.array(list(dict(sorted(dict(ascending.tolist()).items())).values()))

    def _bin(self, places: np.ndarray) -> np.ndarray:
        return np.searchsorted(self._centres, nearest_of(self._centres, places))

    def __call__(self, lead: float, own: float, places: np.ndarray) -> np.ndarray:
        bins, alike = self._bin(places), np.bincount(self._bins, self._y == own)
        return np.where(alike[bins] > _RARE * self._sizes[bins], own, self._usual[bins])
