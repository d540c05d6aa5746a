"""Checks monotonicity row by row, since an average curve can hide lines that go the wrong way.

A reversal is a move against the expected direction between any two points of a row's ICE line.
"""

from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pdlime_widgets.analyses.dependence.context import PDContext
from pdlime_widgets.analyses.dependence.partial_dependence import curve_for_lines, line_blocks
from pdlime_widgets.core.errors import InputError
from pdlime_widgets.core.options import check_choice, plain
from pdlime_widgets.data.column import CategoryColumn
from pdlime_widgets.data.table import Feature, Table
from pdlime_widgets.results.curve import Curve

_SIGNS = {"up": 1, "down": -1}
_ROUNDING = 1e-9


class Reversals(NamedTuple):
    """The largest reversal of each of the context's rows, and the weighted share that has one.

    The ``worst`` is in the ``row`` at this position of X, from the value ``start`` to the value
    ``end``. ``of_average`` is the largest reversal of the average curve.
    """

    sizes: np.ndarray
    share: float
    worst: float
    row: int | None
    start: Any
    end: Any
    of_average: float


def read_directions(table: Table, directions: Any) -> dict[Feature, str]:
    """Check the user's dict of feature → "up" or "down"."""
    if not isinstance(directions, Mapping):
        raise InputError(
            f"Pass each feature's direction, such as {{'income': 'up'}}, not {directions!r:.60}."
        )
    checked = {}
    for key, direction in directions.items():
        feature = table.feature(key)
        if not has_order(table, feature):
            raise InputError(
                f"The levels of {feature.name} have no order, so nothing goes up or down along "
                "them. Make it an ordered Categorical."
            )
        checked[feature] = check_choice(f"The direction of {feature.name}", direction, list(_SIGNS))
    return checked


def has_order(table: Table, feature: Feature) -> bool:
    """Return whether "up" and "down" mean something along a feature.

    For a category, they do if it is ordered, holds ascending numbers, or has two labels at most.
    """
    column = table.column_of(feature)
    if not isinstance(column, CategoryColumn) or column.ordered:
        return True
    levels = [level for level in column.levels if level is not None]
    are_numbers = all(isinstance(level, Real) for level in levels)
    return levels == sorted(levels) if are_numbers else len(levels) <= 2


def reversals(
    context: PDContext,
    feature: Feature,
    curve: Curve,
    direction: str,
    tolerance: float = 0.0,
    movers: Sequence[Feature] = (),
) -> Reversals:
    """Return the reversals larger than ``tolerance`` in the ICE lines behind a curve.

    ``movers`` must be those of the curve, as its lines are computed again if it kept none.
    """
    axis, sign, weights = curve.axis, _SIGNS[direction], context.row_weights
    points = np.flatnonzero([value is not None for value in axis.values])
    points = points[np.argsort(axis.places[points])]
    order, values = axis.order[points], axis.values[points]
    sizes, worst, ends = np.zeros(len(weights)), 0.0, (None, None)
    if len(order) < 2:
        return Reversals(sizes, 0.0, 0.0, None, None, None, 0.0)
    for part, lines in line_blocks(context, feature, curve, movers):
        lines = sign * lines[:, order]
        drops = _drops(lines)
        largest, rounding = drops.max(axis=1), _ROUNDING * np.abs(lines).max(axis=1)
        sizes[part] = largest = largest * (largest > tolerance + rounding) * (weights[part] > 0)
        if largest[i := largest.argmax()] > worst:
            end = drops[i].argmax()
            start = end - lines[i, end::-1].argmax()
            worst, ends = float(largest[i]), (plain(values[start]), plain(values[end]))
    share = float(weights[sizes > 0].sum() / weights.sum())
    row = int(context.rows[sizes.argmax()]) if worst else None
    of_average = float(_drops(sign * curve.average[None, order]).max()) if worst else 0.0
    return Reversals(sizes, share, worst, row, *ends, of_average)


def _drops(lines: np.ndarray) -> np.ndarray:
    """Return how far each point of a line lies below the highest point before it."""
    return np.maximum.accumulate(lines, axis=1) - lines


def monotonicity(
    context: PDContext,
    directions: Mapping[Feature, str],
    grids: Mapping[Feature, Any],
    tolerance: float,
) -> pd.DataFrame:
    """Return a table with a row of `Reversals` for each feature."""
    rows = []
    for feature, direction in directions.items():
        curve = curve_for_lines(context, feature, grids.get(feature))
        _, *summary = reversals(context, feature, curve, direction, tolerance)
        rows.append([feature.key, direction, *summary])
    columns = ["feature", "direction", *Reversals._fields[1:]]
    frame = pd.DataFrame(rows, columns=columns, dtype=object)
    frame = frame.astype({"share": float, "worst": float, "row": "Int64", "of_average": float})
    outputs = context.data.model.outputs
    notes = [notice.message for notice in context.sampling]
    if len(outputs) > 1:
        notes.append(f"The numbers describe the {outputs.quantity(context.output)}.")
    frame.attrs["note"] = " ".join(notes)
    return frame
