"""Accumulated local effects (ALE), after Apley and Zhu (2020).

The feature's range is cut at edges z₀ < z₁ < …, with about as many rows in each interval. A row is
moved only across its own interval, so related features make no unrealistic rows:

    Δₖ = the mean, over the rows in interval k, of f(zₖ, rest of the row) − f(zₖ₋₁, rest of the row)
    ALE(zₖ) = Δ₁ + … + Δₖ − c

The constant c makes the effect average zero over the rows. A category steps through its levels in
order, so the effect of an unordered one can depend on how its levels are sorted.
"""

from itertools import product

import numpy as np

from pdlime_widgets.analyses.dependence import notices
from pdlime_widgets.analyses.dependence.context import PDContext
from pdlime_widgets.analyses.dependence.grids import POINTS, Distribution, make_grid
from pdlime_widgets.analyses.dependence.ice import Intervention, Predictor
from pdlime_widgets.analyses.dependence.stability import with_stability_notice
from pdlime_widgets.core.limits import slices
from pdlime_widgets.core.progress import track
from pdlime_widgets.data.table import Feature
from pdlime_widgets.results.curve import Curve


def ale(context: PDContext, feature: Feature) -> Curve:
    """Return the accumulated local effects of one feature."""
    distribution, predictor = context.distribution(feature), context.predictor()
    grid = _edges(distribution)
    intervention = context.intervention({feature: grid})
    effects, stderr = _accumulate(context, predictor, feature, grid, intervention)
    effect, members = effects.mean(axis=0), effects if predictor.folds else None
    axis = distribution.grid_axis(grid)
    doubts = notices.sparse(axis) + notices.hidden_levels(distribution, grid)
    doubts += context.data.notices_on([feature.columns])
    curve = Curve(
        feature=feature.key,
        grid=grid,
        average=effect,
        stderr=stderr,
        ice=None,
        missing=None,
        members=members,
        axis=axis,
        accumulated=True,
        derived=context.derived_names(feature, intervention),
        **context.result_fields(predictor, effect, doubts),
    )
    return with_stability_notice(curve)


def _edges(distribution: Distribution) -> np.ndarray:
    """Return edges that put about as many rows in each interval."""
    if distribution.column.kind == "category" or len(distribution.values) <= POINTS:
        return make_grid(distribution)
    return distribution.column.decode(np.unique(distribution.quantiles(np.linspace(0, 1, POINTS))))


def _accumulate(
    context: PDContext,
    predictor: Predictor,
    feature: Feature,
    grid: np.ndarray,
    intervention: Intervention,
) -> tuple[np.ndarray, np.ndarray]:
    """Return each fold model's centered effect at each edge, and their mean's standard error.

    A single model counts as one fold.
    """
    folds = predictor.folds or [predictor]
    column, row_weights = context.table.column_of(feature), context.row_weights
    edges, values = column.encode(grid), column.encoded[context.rows]
    on_grid = np.isin(values, edges) if column.kind == "category" else np.isfinite(values)
    used, n_intervals = np.flatnonzero(on_grid & (row_weights > 0)), len(edges) - 1
    if len(grid) < 2 or not len(used):
        return np.zeros((len(folds), len(grid))), np.zeros(len(grid))

    # Assign each row to its interval.
    rows, upper = used, np.searchsorted(edges, values[used]).clip(0, n_intervals)
    if column.kind == "category":
        # A level is an edge of two intervals, and its rows count in both.
        rows, upper = np.tile(used, 2), np.concatenate([upper, upper + 1])
        inside = (upper > 0) & (upper < len(edges))
        rows, upper = rows[inside], upper[inside]
    intervals, weights = np.maximum(upper, 1) - 1, row_weights[rows]

    # Average the local effects within each interval, which gives Δ.
    tasks = list(product(range(len(folds)), slices(len(rows), predictor.batch_rows)))
    means, effects = np.zeros((len(folds), n_intervals)), np.zeros(len(rows))
    totals = np.bincount(intervals, weights, n_intervals)
    totals[totals == 0] = np.inf  # An empty interval gets an effect of zero.
    shares = weights / totals[intervals]
    for k, part in track(tasks, len(tasks), "ALE", context.progress):
        own = _local_effects(folds[k], intervention, context.rows[rows[part]], intervals[part])
        means[k] += np.bincount(intervals[part], shares[part] * own, n_intervals)
        effects[part] += own / len(folds)
    variances = _variances(effects - means.mean(axis=0)[intervals], intervals, shares, n_intervals)

    # Accumulate and center. Both are linear in Δ: an edge gets every Δ below it, less the share
    # of each Δ that the average row has passed. The same coefficients give the standard error.
    position = np.interp(values[used], edges, np.arange(len(edges)))
    interval = np.minimum(position.astype(int), n_intervals - 1)
    shares = row_weights[used] / row_weights[used].sum()
    passed = 1 - np.cumsum(np.bincount(interval, shares, n_intervals))
    passed += np.bincount(interval, shares * (position - interval), n_intervals)
    coefficients = np.tri(len(edges), n_intervals, -1) - passed
    return means @ coefficients.T, np.sqrt(coefficients**2 @ variances)


def _local_effects(
    predictor: Predictor, intervention: Intervention, rows: np.ndarray, intervals: np.ndarray
) -> np.ndarray:
    """Return f(upper edge) − f(lower edge) for these rows of X, each across its own interval."""
    if predictor.ensemble is None:
        points = np.column_stack([intervals, intervals + 1]).ravel()
        return np.diff(predictor.predict(np.repeat(rows, 2), points, intervention))[::2]
    # The fast path gives whole lines, from which each row's own interval is picked.
    return np.diff(predictor.lines(rows, [intervention])[0])[np.arange(len(rows)), intervals]


def _variances(
    deviations: np.ndarray, intervals: np.ndarray, shares: np.ndarray, n_intervals: int
) -> np.ndarray:
    """Return the variance of each interval's mean, given each row's share of its interval."""
    squares = np.bincount(intervals, shares * deviations**2, n_intervals)
    # This is Kish's effective sample size, in which a heavy row is still one observation.
    effective_rows = 1 / np.maximum(np.bincount(intervals, shares**2, n_intervals), 1e-300)
    return np.asarray(squares / np.maximum(effective_rows - 1, 1))
