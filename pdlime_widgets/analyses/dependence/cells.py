"""Groups the rows by the values that they would give to another row, for permutation importance.

A *cell* of a feature is a set of rows whose values the model cannot tell apart. For any model,
equal values share a cell. For trees, so do all the values between two neighboring split points.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from pdlime_widgets.analyses.dependence.ice import Intervention
from pdlime_widgets.data.column import Column
from pdlime_widgets.data.table import Feature, Table
from pdlime_widgets.fastpath.ensemble import Ensemble
from pdlime_widgets.fastpath.trees.sizes import POINTS


class Cells(NamedTuple):
    """Some rows' cells, for a feature or a group.

    ``of_row`` has each row's cell, and ``shares`` each cell's share of the rows' weight. The
    ``intervention`` has a point for each cell. Neighboring cells tend to act alike.
    """

    of_row: np.ndarray
    shares: np.ndarray
    intervention: Intervention


def find_cells(
    table: Table,
    ensemble: Ensemble | None,
    features: Sequence[Feature],
    rows: np.ndarray,
    weights: np.ndarray,
    scores: np.ndarray,
) -> list[Cells]:
    """Return the cells of each feature among these rows of X.

    Numbers are put in order. Levels and groups have none, so they are sorted by their rows' mean
    ``scores``, which are the model's predictions.
    """
    cells = [_distinct_values(table, feature, rows, weights, scores) for feature in features]
    if ensemble is None:
        return cells
    # Merging values that fit in one walk would save less time than it takes.
    mergeable = [
        i
        for i, each in enumerate(cells)
        if len(each.shares) > POINTS and each.intervention.is_uniform
    ]
    grids = [cells[i].intervention.values for i in mergeable]
    for i, codes in zip(mergeable, ensemble.equivalent_points(table, grids), strict=True):
        of_row, shares, intervention = cells[i]
        merged = Intervention({j: v[_first(codes)] for j, v in intervention.values.items()})
        cells[i] = Cells(codes[of_row], np.bincount(codes, shares), merged)
    return cells


def _distinct_values(
    table: Table, feature: Feature, rows: np.ndarray, weights: np.ndarray, scores: np.ndarray
) -> Cells:
    columns = {j: table.column(j) for j in feature.columns}
    first, *others = columns.values()
    codes = np.unique(first.encoded[rows], return_inverse=True)[1]
    for column in others:
        own_codes = np.unique(column.encoded[rows], return_inverse=True)[1]
        codes = pd.factorize(codes * len(rows) + own_codes)[0]
    if others or first.kind == "category":
        mean_scores = np.bincount(codes, weights * scores) / np.bincount(codes, weights)
        codes = mean_scores.argsort(kind="stable").argsort()[codes]
    donors = rows[_first(codes)]
    values = {j: _values_in(column, donors) for j, column in columns.items()}
    return Cells(codes, np.bincount(codes, weights) / weights.sum(), Intervention.of(table, values))


def _first(codes: np.ndarray) -> np.ndarray:
    """Return the first position of each code, from 0 to the largest."""
    positions = np.empty(codes.max() + 1, dtype=np.intp)
    positions[codes[::-1]] = np.arange(len(codes))[::-1]
    return positions


def _values_in(column: Column, rows: np.ndarray) -> np.ndarray:
    encoded = column.encoded[rows]
    # A float holds neither nanoseconds nor very large integers, so those are read cell by cell.
    is_exact = column.kind == "number" and not (np.abs(encoded) >= 2**53).any()
    return column.decode(encoded) if is_exact or column.kind == "category" else column.take(rows)
