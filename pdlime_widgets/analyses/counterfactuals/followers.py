"""Says which features follow a changed one in a counterfactual, and what values they take.

The changed feature is the leader. Unlike on a curve, only one row moves and the answer must not
depend on a random draw, so a category keeps its level for as long as that is plausible.
"""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np

from pdlime_widgets.analyses.realism.fitted_relations import (
    NumberRelation,
    calendar_columns,
    is_decided_by,
    is_discrete,
    nearest_of,
)
from pdlime_widgets.core.errors import InputError
from pdlime_widgets.core.options import is_listlike
from pdlime_widgets.data.column import Column
from pdlime_widgets.data.table import Table, evenly_spaced, sample_rows
from pdlime_widgets.models.model_data import ModelData

_FITTED_ROWS = 5_000
_LEADER_BINS = 20
_MIN_LEVEL_SHARE = 0.02
"""A level is plausible in a bin of the leader if more than this share of its rows has it."""

Response = Callable[[float, float, np.ndarray], np.ndarray]
"""Gives a follower's new values from the leader's original, its own, and the leader's new ones."""


class Followers:
    """Reads ``move_with``, and caches the fitted relations, which serve every instance."""

    def __init__(self, data: ModelData, move_with: Any) -> None:
        self._data, self._table = data, data.table
        self._rows = sample_rows(data.table.n_rows, _FITTED_ROWS, data.seed)
        self._listed = _read_move_with(data.table, move_with)
        self._related: dict[int, list[int]] = {}
        self._responses: dict[tuple[int, int], Response] = {}

    def of(self, leader: int) -> list[int]:
        """Return the columns that follow this one."""
        if self._listed is not None:
            return self._listed.get(leader, [])
        if leader not in self._related:
            related = self._data.relations.partners(leader)
            calendar = calendar_columns(self._table, [leader, *related], self._data.seed)
            self._related[leader] = related + calendar
        return self._related[leader]

    def response(self, leader: int, j: int) -> Response:
        """Return how column j responds to a change of the leader."""
        if (leader, j) not in self._responses:
            lead, column = self._table.column(leader), self._table.column(j)
            self._responses[leader, j] = _fit_response(lead, column, self._rows)
        return self._responses[leader, j]


def _read_move_with(table: Table, move_with: Any) -> dict[int, list[int]] | None:
    """Return the followers of each column that the user named, or None for "auto"."""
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


def _fit_response(lead: Column, column: Column, rows: np.ndarray) -> Response:
    rows = rows[np.isfinite(lead.encoded[rows]) & np.isfinite(column.encoded[rows])]
    if len(rows):
        is_decided = is_discrete(column, rows) and is_decided_by(lead, column, rows)
        if is_decided or column.kind == "category":
            x, y = lead.encoded[rows], column.encoded[rows]
            bin_per_value = is_decided or (lead.kind != "date" and is_discrete(lead, rows))
            centers = np.unique(x if bin_per_value else evenly_spaced(np.sort(x), _LEADER_BINS))
            return _LevelResponse(x, y, centers)
    return partial(_number_response, NumberRelation(lead, column, rows))


def _number_response(
    relation: NumberRelation, old_lead: float, original: float, new_leads: np.ndarray
) -> np.ndarray:
    """Shift a number along its relation with the leader."""
    if not np.isfinite(old_lead):
        # There is no residual to keep. Adding 0 × original leaves a missing value missing.
        expected = relation.expected(new_leads)
        return np.where(np.isnan(expected), original, expected + 0 * original)
    expected = relation.expected(np.append(new_leads, old_lead))
    shifted = original + np.nan_to_num(expected[:-1] - expected[-1])
    return np.where(relation.is_constant_at(new_leads), expected[:-1], shifted)


class _LevelResponse:
    """Keeps a level if it is plausible at the leader's new value, and else takes the commonest."""

    def __init__(self, x: np.ndarray, y: np.ndarray, centers: np.ndarray) -> None:
        self._centers, self._y = centers, y
        self._bins = self._bin_of(x)
        self._bin_sizes = np.bincount(self._bins, minlength=len(centers))
        pairs, counts = np.unique(np.column_stack([self._bins, y]), axis=0, return_counts=True)
        # Later pairs overwrite earlier ones, so each bin ends up with its commonest level.
        commonest = dict(pairs[np.argsort(counts, kind="stable")].tolist())
        self._commonest = np.array([commonest[k] for k in sorted(commonest)])

    def _bin_of(self, leads: np.ndarray) -> np.ndarray:
        return np.searchsorted(self._centers, nearest_of(self._centers, leads))

    def __call__(self, old_lead: float, original: float, new_leads: np.ndarray) -> np.ndarray:
        bins, with_level = self._bin_of(new_leads), np.bincount(self._bins, self._y == original)
        is_plausible = with_level[bins] > _MIN_LEVEL_SHARE * self._bin_sizes[bins]
        return np.where(is_plausible, original, self._commonest[bins])
