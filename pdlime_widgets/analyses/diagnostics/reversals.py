"""Whether each row's own ICE line goes the way that it should. An average hides the others."""

from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pdlime_widgets.analyses.dependence.context import PDContext
from pdlime_widgets.analyses.dependence.lines import curve_for_lines, line_blocks
from pdlime_widgets.core.errors import InputError
from pdlime_widgets.core.options import check_choice, plain
from pdlime_widgets.data.column import CategoryColumn
from pdlime_widgets.data.features import Feature
from pdlime_widgets.data.table import Table
from pdlime_widgets.results.curve import Curve

SIGNS = {"up": 1, "down": -1}
_ROUNDING = 1e-9


class Reversals(NamedTuple):
    """``sizes`` has each of the context's rows' largest move the wrong way, or 0.

    The ``worst`` is that of X's ``row``, between the values ``start`` and ``end``. ``of_average``
    is the same measure for the average curve.
    """

    sizes: np.ndarray
    share: float
    worst: float
    row: int | None
    start: Any
    end: Any
    of_average: float


def read_directions(table: Table, directions: Any) -> dict[Feature, str]:
    if not isinstance(directions, Mapping):
        raise InputError(
            f"Pass each feature's direction, such as {{'income': 'up'}}, not {directions!r:.60}."
        )
    found = {}
    for key, direction in directions.items():
        feature = table.feature(key)
        if not has_order(table, feature):
            raise InputError(
                f"The levels of {feature.name} have no order, so nothing goes up or down along "
                "them. Make it an ordered Categorical."
            )
        found[feature] = check_choice(f"The direction of {feature.name}", direction, list(SIGNS))
    return found


def has_order(table: Table, feature: Feature) -> bool:
    column = table.column_of(feature)
    if not isinstance(column, CategoryColumn) or column.ordered:
        return True
    levels = [level for level in column.levels if level is not None]
    numbers = all(isinstance(level, Real) for level in levels)
    return levels == sorted(levels) if numbers else len(levels) <= 2


def reversals(
    context: PDContext,
    feature: Feature,
    curve: Curve,
    direction: str,
    tolerance: float = 0.0,
    movers: Sequence[Feature] = (),
) -> Reversals:
    axis, sign, weights = curve.axis, SIGNS[direction], context.row_weights
    known = np.flatnonzero([value is not None for value in axis.values])
    known = known[np.argsort(axis.places[known])]
    order, values = axis.order[known], axis.values[known]
    sizes, worst, ends = np.zeros(len(weights)), 0.0, (None, None)
    if len(order) < 2:
        return Reversals(sizes, 0.0, 0.0, None, None, None, 0.0)
    for part, lines in line_blocks(context, feature, curve, movers):
        lines = sign * lines[:, order]
        falls = _falls(lines)
        largest, least = falls.max(axis=1), _ROUNDING * np.abs(lines).max(axis=1)
        sizes[part] = largest = largest * (largest > tolerance + least) * (weights[part] > 0)
        if largest[at := largest.argmax()] > worst:
            end = falls[at].argmax()
            start = end - lines[at, end::-1].argmax()
            worst, ends = float(largest[at]), (plain(values[start]), plain(values[end]))
    share = float(weights[sizes > 0].sum() / weights.sum())
    row = int(context.rows[sizes.argmax()]) if worst else None
    of_average = float(_falls(sign * curve.average[None, order]).max()) if worst else 0.0
    return Reversals(sizes, share, worst, row, *ends, of_average)


def _falls(lines: np.ndarray) -> np.ndarray:
    """Return how far each point lies below the highest before it."""
    return np.maximum.accumulate(lines, axis=1) - lines


def monotonicity(
    context: PDContext,
    directions: Mapping[Feature, str],
    grids: Mapping[Feature, Any],
    tolerance: float,
) -> pd.DataFrame:
    rows = []
    for feature, direction in directions.items():
        curve = curve_for_lines(context, feature, grids.get(feature))
        found = reversals(context, feature, curve, direction, tolerance)
        rows.append([feature.key, direction, *found[1:]])
    frame = pd.DataFrame(
        rows, columns=["feature", "direction", *Reversals._fields[1:]], dtype=object
    )
    frame = frame.astype({"share": float, "worst": float, "row": "Int64", "of_average": float})
    outputs = context.data.model.outputs
    notes = [notice.message for notice in context.sampling]
    if len(outputs) > 1:
        quantity = outputs.quantity(outputs.position(context.target))
        notes.append(f"The numbers describe the {quantity}.")
    frame.attrs["note"] = " ".join(notes)
    return frame
