"""Partial dependence within groups of rows, which come from a feature, labels or rules."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from pdlime_widgets.analyses.dependence.context import PDContext
from pdlime_widgets.analyses.dependence.grids import Distribution
from pdlime_widgets.analyses.dependence.ice import RunningMoments
from pdlime_widgets.analyses.dependence.partial_dependence import line_blocks, lines_at
from pdlime_widgets.analyses.dependence.stability import with_stability_notice
from pdlime_widgets.core.errors import InputError
from pdlime_widgets.core.formatting import MISSING, count_of, format_distinct, list_a_few, printable
from pdlime_widgets.core.notices import Notice
from pdlime_widgets.core.options import is_listlike, plain
from pdlime_widgets.data.column import Column, object_array, read_column
from pdlime_widgets.data.conditions import (
    Range,
    Rule,
    redactions,
    threshold,
    without_rounding_errors,
)
from pdlime_widgets.data.positions import check_row_order
from pdlime_widgets.data.table import Feature, Table
from pdlime_widgets.data.tensors import as_array
from pdlime_widgets.results.curve import Curve
from pdlime_widgets.results.curve_set import CurveSet
from pdlime_widgets.results.sentences import largest_groups

ENOUGH_ROWS = 30
"""A group with a smaller effective sample size is marked as small."""

_MAX_FEATURE_VALUES = 12
"""A numeric feature with more distinct values is cut at its quartiles."""

_MAX_LABEL_VALUES = 50
"""The same limit for labels that are whole numbers, which are more likely to be codes."""

_MAX_GROUPS = 1_000


@dataclass(frozen=True, eq=False)
class Grouping:
    """An assignment of every row of X to a group, whose index is the row's entry in ``codes``.

    ``labels`` are the groups' keys in a result, and ``titles`` their names on screen. ``is_binned``
    says that the groups are ranges of a number or a date.
    """

    labels: Sequence[Any]
    titles: Sequence[str]
    codes: np.ndarray
    rules: Sequence[Rule] = ()
    is_binned: bool = False

    @classmethod
    def of_rules(cls, rules: Sequence[Rule], n_rows: int) -> "Grouping":
        """Return a group for each rule. Every row must meet exactly one of them."""
        codes, all_rows = np.zeros(n_rows, dtype=np.intp), np.arange(n_rows)
        for k, rule in enumerate(rules[1:], 1):
            codes[rule.holds(all_rows)] = k
        return cls(list(map(str, rules)), [rule.label for rule in rules], codes, rules)

    @classmethod
    def of_column(
        cls, column: Column, weights: np.ndarray | None, max_values: int, bins: int
    ) -> "Grouping":
        """Return a group for each value of a column, with one more for missing values.

        A number or a date with more than ``max_values`` is cut into ``bins`` of equal weight.
        """
        distribution, missing = Distribution(column, weights), np.isnan(column.encoded)
        values = np.unique(without_rounding_errors(column, distribution.values))
        if (is_category := column.kind == "category") or len(values) <= max_values:
            encoded = without_rounding_errors(column, column.encoded)
            values, first, codes = np.unique(encoded, return_index=True, return_inverse=True)
            labels = list(column.decode(values) if is_category else map(column.value, first))
            # Rounding error must not show in a title, as 1e-16 would for the sine of 180°.
            is_zero = np.abs(values) < 1e-15 * np.abs(values[np.isfinite(values)]).max(initial=0)
            is_zero &= column.kind == "number" and not column.step
            shown = (0 if zero else label for zero, label in zip(is_zero, labels, strict=True))
            return cls(labels, [f"{column.name} = {v}" for v in format_distinct(shown)], codes)
        tops = np.searchsorted(values, distribution.quantiles(np.arange(1, bins) / bins))
        tops = np.unique(np.minimum(tops, len(values) - 2))
        cuts = [threshold(column, *values[top : top + 2]) for top in tops]
        titles = [str(Range(column, *ends)) for ends in pairwise([-np.inf, *cuts, np.inf])]
        codes = np.where(missing, len(titles), np.searchsorted(cuts, column.encoded))
        if missing.any():
            titles.append(f"{column.name} = {MISSING}")
        return cls(titles, titles, codes, is_binned=True)

    def members(self, label: Any) -> np.ndarray:
        """Return the positions in X of a group's rows."""
        return np.flatnonzero(self.codes == list(self.labels).index(label))


def read_by(table: Table, by: Any, argument: str = "by") -> Feature | pd.Series:
    """Return the feature that ``by`` names, or its labels as a named Series.

    ``argument`` is the name under which the user passed it, for error messages.
    """
    name, is_tuple = getattr(by, "name", None), isinstance(by, tuple)
    if isinstance(by, pd.DataFrame) and by.shape[1] == 1:
        return read_by(table, by.iloc[:, 0], argument)
    if isinstance(by, Mapping) and len(by) == 1:
        ((name, by),) = by.items()
    elif isinstance(by, Hashable) and (not is_listlike(by) or (is_tuple and by in table.keys)):
        return table.feature(by)
    if is_listlike(by) and not isinstance(by, pd.Series | pd.Index | pd.Categorical):
        by = as_array(by) if hasattr(by, "shape") else object_array(map(plain, by))
    if not is_listlike(by) or by.shape != (table.n_rows,):
        problem = f"has shape {by.shape}" if is_listlike(by) else "is no list of labels"
        raise InputError(
            f"What to split by {problem}, but X has {table.n_rows:,} rows. Pass one feature's "
            "name, or one label for each row."
        )
    check_row_order(argument, by, table.container.native)
    labels = pd.Series(by, copy=True).reset_index(drop=True).infer_objects()
    return labels.rename("group" if name in (None, "") else printable(str(name)))


def grouping_by(table: Table, by: Feature | pd.Series) -> Grouping:
    """Return the groups that a result of `read_by` defines."""
    if isinstance(by, Feature):
        column, max_values = table.column_of(by), _MAX_FEATURE_VALUES
    else:
        column = read_column(str(by.name), by, categorical=False)
        max_values = _MAX_LABEL_VALUES if column.step else _MAX_FEATURE_VALUES
    grouping = Grouping.of_column(column, table.weights, max_values, bins=4)
    if len(grouping.labels) > _MAX_GROUPS:
        raise InputError(
            f"{column.name} has {len(grouping.labels):,} levels, and a split takes up to "
            f"{_MAX_GROUPS:,}. Merge the rare ones, or split by something else."
        )
    return grouping


def effective_rows(weights: np.ndarray) -> float:
    """Return Kish's effective sample size: how many unweighted rows would be as precise."""
    return float(weights.sum() ** 2 / (weights @ weights)) if weights.any() else 0.0


def small_notice(titles: Sequence[str], noun: str) -> list[Notice]:
    """Warn that these groups are too small to trust their ``noun``, if there are any."""
    if not titles:
        return []
    return [Notice("small_group", f"Too few rows to trust the {noun} for {list_a_few(titles)}.")]


def curve_set(
    context: PDContext,
    feature: Feature,
    overall: Curve,
    grouping: Grouping,
    *,
    ice: bool = False,
    movers: Sequence[Feature] = (),
) -> CurveSet:
    """Return a curve for each group, by averaging the ICE lines of ``overall`` within it."""
    codes, weights, size = grouping.codes[context.rows], context.row_weights, len(overall.grid)
    moments: dict[int, RunningMoments] = {}
    for part, lines in line_blocks(context, feature, overall, movers):
        # Each line's own mean is added as a last point, for `_explained_variance`.
        lines = np.column_stack([lines, lines.mean(axis=1)])
        for k, rows in _rows_by_code(codes[part]).items():
            block = RunningMoments.of(lines[rows], weights[part][rows])
            moments[k] = moments[k].merged(block) if k in moments else block
    members = {k: rows for k, rows in _rows_by_code(codes).items() if moments[k].weight}
    if_missing = _predictions_if_missing(context, feature, overall, movers)
    sizes = {k: effective_rows(weights[rows]) for k, rows in members.items()}
    small = [k for k in members if sizes[k] < ENOUGH_ROWS - 1e-9]
    # A sample of the rows can miss a group altogether.
    counted = grouping.codes if context.weights is None else grouping.codes[context.weights > 0]
    absent = [k for k in np.flatnonzero(np.bincount(counted)).tolist() if k not in members]

    def group_curve(k: int, rows: np.ndarray) -> Curve:
        weight, mean, squares = moments[k]
        missing = None
        if if_missing is not None:
            missing = float(np.average(if_missing[rows], weights=weights[rows]))
        doubts = small_notice([grouping.titles[k]], "curve") if k in small else []
        by_model = None
        if overall.members is not None:
            of_group = replace(context, rows=context.rows[rows], progress=False)
            by_model = _members(of_group, feature, overall.grid, movers)
        curve = replace(
            overall,
            members=by_model,
            average=mean[:size],
            stderr=np.sqrt(squares[:size] / weight / max(sizes[k] - 1, 1)),
            ice=overall.ice[rows] if ice and overall.ice is not None else None,
            missing=missing,
            notices=(*doubts, *overall.notices),
        )
        return with_stability_notice(curve)

    drawn = largest_groups(members)
    named = small + absent if len(drawn) == len(members) else [k for k in small if k in drawn]
    doubts = small_notice([grouping.titles[k] for k in named], "curve")
    if undrawn := len(small) + len(absent) - len(named):
        message = f"Too few rows to trust {count_of(undrawn, 'smaller group')}, not drawn here."
        doubts.append(Notice("small_group", message, minor=True))
    return CurveSet(
        feature=overall.feature,
        curves={grouping.labels[k]: group_curve(k, rows) for k, rows in members.items()},
        positions={grouping.labels[k]: context.rows[rows] for k, rows in members.items()},
        explained=_explained_variance([moments[k] for k in members]),
        small=tuple(grouping.labels[k] for k in small),
        titles={grouping.labels[k]: grouping.titles[k] for k in members},
        overall=overall if ice else replace(overall, ice=None),
        redactions=tuple(redactions(grouping.rules).items()),
        method=overall.method,
        notices=(*doubts, *overall.notices),
    )


def _members(
    context: PDContext, feature: Feature, grid: np.ndarray, movers: Sequence[Feature]
) -> np.ndarray | None:
    """Return each fold model's curve over the context's rows."""
    with context.runner() as runner:
        return runner.average(context.intervention({feature: grid}, movers)).members


def _rows_by_code(codes: np.ndarray) -> dict[int, np.ndarray]:
    order = np.argsort(codes.astype(np.int16), kind="stable")
    parts = np.split(order, np.cumsum(np.bincount(codes))[:-1])
    return {k: rows for k, rows in enumerate(parts) if len(rows)}


def _predictions_if_missing(
    context: PDContext, feature: Feature, curve: Curve, movers: Sequence[Feature]
) -> np.ndarray | None:
    """Return each row's prediction with the feature missing, if the curve has such a point."""
    if curve.missing is None:
        return None
    point = context.table.column_of(feature).array([None])
    return np.concatenate([lines[:, 0] for _, lines in lines_at(context, feature, point, movers)])


def _explained_variance(groups: Sequence[RunningMoments]) -> float:
    """Return the share of the centered lines' variance that lies between the groups.

    The last point of the moments must be each line's own mean.
    """

    def centered_squares(moments: RunningMoments) -> float:
        return float(moments.squares[:-1].mean() - moments.squares[-1])

    whole = reduce(RunningMoments.merged, groups)
    # Parallel lines differ only by rounding, and leave nothing to explain.
    rounding = 1e-12 * (whole.squares.mean() + whole.weight * np.mean(whole.mean**2) / 50)
    if centered_squares(whole) <= rounding:
        return 0.0
    return float(np.clip(1 - sum(map(centered_squares, groups)) / centered_squares(whole), 0, 1))
