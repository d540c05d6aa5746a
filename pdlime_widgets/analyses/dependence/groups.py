"""One feature's curve in each group of rows: by another feature, by labels, or by rules."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from pdlime_widgets.analyses.dependence.context import PDContext
from pdlime_widgets.analyses.dependence.distribution import Distribution
from pdlime_widgets.analyses.dependence.ice import RunningMoments
from pdlime_widgets.analyses.dependence.lines import line_blocks, lines_at
from pdlime_widgets.analyses.diagnostics.conditions import Range, Rule, redactions, threshold
from pdlime_widgets.core.errors import InputError
from pdlime_widgets.core.formatting import MISSING, format_distinct, join_words, printable
from pdlime_widgets.core.notices import Notice
from pdlime_widgets.core.options import is_listlike, plain
from pdlime_widgets.core.tensors import as_array
from pdlime_widgets.data.column import Column, object_array, read_column
from pdlime_widgets.data.features import Feature
from pdlime_widgets.data.positions import check_row_order
from pdlime_widgets.data.table import Table
from pdlime_widgets.results.curve import Curve
from pdlime_widgets.results.curve_set import CurveSet

ENOUGH_ROWS = 30
"""A group with fewer effective rows is marked as small."""

_FEATURE_VALUES = 12
_LABEL_VALUES = 50
_MOST_GROUPS = 1_000
_NAMED = 3


@dataclass(frozen=True, eq=False)
class Grouping:
    """``codes`` gives each row of X its position in ``labels``; ``titles`` words those."""

    labels: Sequence[Any]
    titles: Sequence[str]
    codes: np.ndarray
    rules: Sequence[Rule] = ()

    @classmethod
    def of_rules(cls, rules: Sequence[Rule], n_rows: int) -> "Grouping":
        """The rules leave out no row, and share none."""
        codes, every = np.zeros(n_rows, dtype=np.intp), np.arange(n_rows)
        for k, rule in enumerate(rules[1:], 1):
            codes[rule.holds(every)] = k
        titles = list(map(str, rules))
        return cls(titles, titles, codes, rules)

    @classmethod
    def of_column(
        cls, column: Column, weights: np.ndarray | None, most: int, bins: int
    ) -> "Grouping":
        """Each level is a group, and so is each of up to ``most`` numbers. More make ``bins``."""
        spread, missing = Distribution(column, weights), np.isnan(column.axis)
        if column.kind == "category" or len(spread.places) <= most:
            places, first, codes = np.unique(column.axis, return_index=True, return_inverse=True)
            is_level = column.kind == "category"
            labels = list(column.from_axis(places) if is_level else map(column.value, first))
            return cls(labels, [f"{column.name} = {v}" for v in format_distinct(labels)], codes)
        tops = np.searchsorted(spread.places, spread.quantiles(np.arange(1, bins) / bins))
        tops = np.unique(np.minimum(tops, len(spread.places) - 2))
        cuts = [threshold(column, *spread.places[at : at + 2]) for at in tops]
        titles = [str(Range(column, *ends)) for ends in pairwise([-np.inf, *cuts, np.inf])]
        codes = np.where(missing, len(titles), np.searchsorted(cuts, column.axis))
        titles += [f"{column.name} = {MISSING}"] * bool(missing.any())
        return cls(titles, titles, codes)

    def members(self, label: Any) -> np.ndarray:
        """Return a group's positions in X."""
        return np.flatnonzero(self.codes == list(self.labels).index(label))


def read_by(table: Table, by: Any) -> Feature | pd.Series:
    """Return the feature that ``by`` names, or its labels as a named Series."""
    name = getattr(by, "name", None)
    if isinstance(by, pd.DataFrame) and by.shape[1] == 1:
        return read_by(table, by.iloc[:, 0])
    if isinstance(by, Mapping) and len(by) == 1:
        ((name, by),) = by.items()
    elif isinstance(by, Hashable) and (not is_listlike(by) or _is_key(table, by)):
        return table.feature(by)
    if is_listlike(by) and not isinstance(by, pd.Series | pd.Index | pd.Categorical):
        by = as_array(by) if hasattr(by, "shape") else object_array(map(plain, by))
    if not is_listlike(by) or by.shape != (table.n_rows,):
        given = f"has shape {by.shape}" if is_listlike(by) else "is no list of labels"
        raise InputError(
            f"What to split by {given}, but X has {table.n_rows:,} rows. Pass one feature's name, "
            "or one label for each row."
        )
    check_row_order("by", by, table.container.native)
    labels = pd.Series(by, copy=True).reset_index(drop=True).infer_objects()
    return labels.rename("group" if name in (None, "") else printable(str(name)))


def _is_key(table: Table, by: Any) -> bool:
    return isinstance(by, tuple) and by in table.keys


def grouping_by(table: Table, by: Feature | pd.Series) -> Grouping:
    if isinstance(by, Feature):
        column, most = table.column_of(by), _FEATURE_VALUES
    else:
        column = read_column(str(by.name), by, categorical=False)
        most = _LABEL_VALUES if column.step else _FEATURE_VALUES
    grouping = Grouping.of_column(column, table.weights, most, bins=4)
    if len(grouping.labels) > _MOST_GROUPS:
        raise InputError(
            f"{column.name} has {len(grouping.labels):,} levels, and a split takes up to "
            f"{_MOST_GROUPS:,}. Merge the rare ones, or split by something else."
        )
    return grouping


def effective_rows(weights: np.ndarray) -> float:
    """Kish's count: a few heavy rows are as unsure as a few rows."""
    return float(weights.sum() ** 2 / (weights @ weights)) if weights.any() else 0.0


def small_notice(titles: Sequence[str], noun: str) -> list[Notice]:
    if not titles:
        return []
    more = [f"{len(titles) - _NAMED:,} more"] * (len(titles) > _NAMED)
    listed = join_words([*titles[:_NAMED], *more])
    return [Notice("small_group", f"Too few rows to trust the {noun} for {listed}.")]


def curve_set(
    context: PDContext,
    feature: Feature,
    overall: Curve,
    grouping: Grouping,
    *,
    ice: bool = False,
    movers: Sequence[Feature] = (),
) -> CurveSet:
    """Average the lines behind ``overall`` within each group."""
    codes, weights, size = grouping.codes[context.rows], context.row_weights, len(overall.grid)
    moments: dict[int, RunningMoments] = {}
    for part, lines in line_blocks(context, feature, overall, movers):
        # A line's mean goes last: the variance of centred lines follows from it.
        lines = np.column_stack([lines, lines.mean(axis=1)])
        for k, at in _by_code(codes[part]).items():
            found = RunningMoments.of(lines[at], weights[part][at])
            moments[k] = moments[k].merged(found) if k in moments else found
    inside = {k: at for k, at in _by_code(codes).items() if moments[k].weight}
    blank = _when_missing(context, feature, overall, movers)
    small = [k for k, at in inside.items() if effective_rows(weights[at]) < ENOUGH_ROWS - 1e-9]
    # A sample can miss a group altogether.
    counted = grouping.codes if context.weights is None else grouping.codes[context.weights > 0]
    absent = [k for k in np.flatnonzero(np.bincount(counted)).tolist() if k not in inside]

    def curve(k: int, at: np.ndarray) -> Curve:
        weight, mean, squares = moments[k]
        return replace(
            overall,
            average=mean[:size],
            stderr=np.sqrt(squares[:size] / weight / max(effective_rows(weights[at]) - 1, 1)),
            ice=overall.ice[at] if ice and overall.ice is not None else None,
            missing=None if blank is None else float(np.average(blank[at], weights=weights[at])),
            notices=(*small_notice([grouping.titles[k]] * (k in small), "curve"), *overall.notices),
        )

    doubts = small_notice([grouping.titles[k] for k in small + absent], "curve")
    return CurveSet(
        feature=overall.feature,
        curves={grouping.labels[k]: curve(k, at) for k, at in inside.items()},
        positions={grouping.labels[k]: context.rows[at] for k, at in inside.items()},
        explained=_explained([moments[k] for k in inside]),
        small=tuple(grouping.labels[k] for k in small),
        titles={grouping.labels[k]: grouping.titles[k] for k in inside},
        overall=overall if ice else replace(overall, ice=None),
        redactions=tuple(redactions(grouping.rules).items()),
        method=overall.method,
        notices=(*doubts, *overall.notices),
    )


def _by_code(codes: np.ndarray) -> dict[int, np.ndarray]:
    order = np.argsort(codes.astype(np.int16), kind="stable")
    parts = np.split(order, np.cumsum(np.bincount(codes))[:-1])
    return {k: at for k, at in enumerate(parts) if len(at)}


def _when_missing(
    context: PDContext, feature: Feature, curve: Curve, movers: Sequence[Feature]
) -> np.ndarray | None:
    if curve.missing is None:
        return None
    blank = context.table.column_of(feature).array([None])
    return np.concatenate([lines[:, 0] for _, lines in lines_at(context, feature, blank, movers)])


def _explained(groups: Sequence[RunningMoments]) -> float:
    def centred(moments: RunningMoments) -> float:
        return float(moments.squares[:-1].mean() - moments.squares[-1])

    whole = groups[0]
    for group in groups[1:]:
        whole = whole.merged(group)
    # Parallel lines differ by rounding alone, and there is nothing to explain.
    if centred(whole) <= 1e-12 * (
        whole.squares.mean() + whole.weight * np.mean(whole.mean**2) / 50
    ):
        return 0.0
    return float(np.clip(1 - sum(map(centred, groups)) / centred(whole), 0, 1))
