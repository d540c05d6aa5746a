"""Accumulated local effects (Apley and Zhu, 2020): each row moves only within its own interval."""

import numpy as np

from pdlime_widgets.analyses.dependence.context import PDContext
from pdlime_widgets.analyses.dependence.distribution import Distribution
from pdlime_widgets.analyses.dependence.grids import POINTS, make_grid
from pdlime_widgets.analyses.dependence.ice import Intervention, Predictor
from pdlime_widgets.core.limits import slices
from pdlime_widgets.core.progress import track
from pdlime_widgets.data.features import Feature


def ale_grid(distribution: Distribution) -> np.ndarray:
    """Return edges that put about as many rows in each interval."""
    if distribution.column.kind == "category" or len(distribution.places) <= POINTS:
        return make_grid(distribution)
    return distribution.column.from_axis(
        np.unique(distribution.quantiles(np.linspace(0, 1, POINTS)))
    )


def accumulated_local_effects(
    context: PDContext, predictor: Predictor, feature: Feature, grid: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the centred effect at each edge, and its standard error."""
    column, row_weights = context.table.column_of(feature), context.row_weights
    edges, places = column.to_axis(grid), column.axis[context.rows]
    on_grid = np.isin(places, edges) if column.kind == "category" else np.isfinite(places)
    used = np.flatnonzero(on_grid & (row_weights > 0))
    if len(grid) < 2 or not len(used):
        return np.zeros(len(grid)), np.zeros(len(grid))
    rows, upper = used, np.searchsorted(edges, places[used]).clip(0, len(edges) - 1)
    if column.kind == "category":
        # A level borders two steps, and its rows inform both.
        rows, upper = np.tile(used, 2), np.concatenate([upper, upper + 1])
        inside = (upper > 0) & (upper < len(edges))
        rows, upper = rows[inside], upper[inside]
    step, weights = np.maximum(upper, 1) - 1, row_weights[rows]

    intervention, parts = (
        context.intervention({feature: grid}),
        slices(len(rows), predictor.batch_rows),
    )
    differences = np.concatenate(
        [
            _differences(predictor, intervention, context.rows[rows[part]], step[part])
            for part in track(parts, len(parts), "ALE", context.progress)
        ]
    )
    totals = np.bincount(step, weights, len(edges) - 1)
    totals[totals == 0] = np.inf
    means = np.bincount(step, weights * differences, len(totals)) / totals
    variances = np.bincount(step, weights * (differences - means[step]) ** 2, len(totals)) / totals
    # Kish's count of each interval's rows: a heavy row is still one.
    effective = 1 / np.maximum(
        np.bincount(step, (weights / totals[step]) ** 2, len(totals)), 1e-300
    )
    variances /= np.maximum(effective - 1, 1)

    # The centred effect is linear in the steps: edge k has taken the steps below it, less the
    # share of each step that the average row has taken.
    position = np.interp(places[used], edges, np.arange(len(edges)))
    whole = np.minimum(position.astype(int), len(means) - 1)
    shares = row_weights[used] / row_weights[used].sum()
    taken = 1 - np.cumsum(np.bincount(whole, shares, len(means)))
    taken += np.bincount(whole, shares * (position - whole), len(means))
    loadings = np.tri(len(edges), len(means), -1) - taken
    return loadings @ means, np.sqrt(loadings**2 @ variances)


def _differences(
    predictor: Predictor, intervention: Intervention, rows: np.ndarray, step: np.ndarray
) -> np.ndarray:
    """Return f(upper edge) − f(lower edge) for rows of X, each across its own step."""
    if predictor.ensemble is None:
        points = np.column_stack([step, step + 1]).ravel()
        return np.diff(predictor.predict(np.repeat(rows, 2), points, intervention))[::2]
    return np.diff(predictor.lines(rows, [intervention])[0])[np.arange(len(rows)), step]
