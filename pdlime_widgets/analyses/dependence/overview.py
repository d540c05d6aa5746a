"""Feature importance from partial dependence, and quick curves of all features to rank them by."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from math import fsum
from typing import Any

import numpy as np

from pdlime_widgets.analyses.dependence.cells import find_cells
from pdlime_widgets.analyses.dependence.classes import class_curve_steps, covers_every_class
from pdlime_widgets.analyses.dependence.context import PDContext
from pdlime_widgets.analyses.dependence.partial_dependence import curve_steps
from pdlime_widgets.core.limits import slices
from pdlime_widgets.core.progress import Progress, Steps, finish, relay, track
from pdlime_widgets.data.table import Feature, sample_rows
from pdlime_widgets.results.curve import Curve
from pdlime_widgets.results.curve_set import CurveSet

_CELLS = 400_000
"""The budget of rows × features for all the quick curves. A wider table gets fewer rows."""

_MIN_ROWS = 50
_MAX_SLOW_ROWS = 500
"""The most rows if the model has to be called, or if related features move."""

_STEP_CELLS = 2_000
"""The rows × features whose curves are computed together."""

_WIDE_TABLE_FEATURES = 100
_WIDE_TABLE_POINTS = 20

_GROUP_POINTS = 200
"""The most combinations of real values at which a group's partial dependence is computed."""


def importance(curve: Curve | CurveSet) -> float:
    """Return the standard deviation of a curve over the real rows (Greenwell and others, 2018).

    For the curves of every class, return the mean over the classes.
    """
    if isinstance(curve, CurveSet):
        return fsum(map(importance, curve.curves.values())) / len(curve.curves)
    axis = curve.axis
    values, counts = curve.average[axis.order], axis.counts
    if curve.missing is not None:
        values, counts = np.append(values, curve.missing), np.append(counts, axis.missing)
    if not counts.any():
        return 0.0
    values = values - values[0]  # This gives a flat curve exactly zero, with no rounding error.
    mean = np.average(values, weights=counts)
    return float(np.sqrt(np.average((values - mean) ** 2, weights=counts)))


def effect_importance(context: PDContext, features: Sequence[Feature]) -> list[float]:
    """Return the `importance` of each feature, or for a group that of its joint dependence."""
    singles = [context.table.feature_at(f.position) for f in features if len(f.columns) == 1]
    curves = iter(finish(covering_curves(context, dict.fromkeys(singles))))
    return [
        importance(next(curves)) if len(feature.columns) == 1 else _joint_effect(context, feature)
        for feature in features
    ]


def _joint_effect(context: PDContext, group: Feature) -> float:
    """Return the standard deviation of the partial dependence on a group, over the real rows."""
    rows = context.rows[context.row_weights > 0]
    weights = context.row_weights[context.row_weights > 0]
    scores = context.data.predict(context.table, rows)[:, context.output]
    ((_, shares, intervention),) = find_cells(context.table, None, [group], rows, weights, scores)
    if len(shares) > _GROUP_POINTS:
        quantiles = (np.arange(_GROUP_POINTS) + 0.5) / _GROUP_POINTS
        drawn, shares = np.unique(shares.cumsum()[:-1].searchsorted(quantiles), return_counts=True)
        values = {j: points[drawn] for j, points in intervention.values.items()}
        intervention = replace(intervention, values=values)
    with context.runner(every_output=covers_every_class(context)) as runner:
        average = runner.average(intervention).moments.mean.reshape(len(shares), -1)
    average = average - average[0]
    deviations = average - np.average(average, axis=0, weights=shares)
    return float(np.sqrt(np.average(deviations**2, axis=0, weights=shares)).mean())


def covering_curves(
    context: PDContext, grids: Mapping[Feature, Any], movers: Sequence[Feature] = ()
) -> Steps[Sequence[Curve | CurveSet]]:
    """Compute each feature's curve or, if the context covers every class, the curves of all."""
    steps = class_curve_steps if covers_every_class(context) else curve_steps
    return steps(context, grids, movers=movers, quiet=True)


def quick_rows(context: PDContext, move_with: Any = None) -> np.ndarray:
    """Return a sample of the context's rows that is small enough to use for every feature."""
    n_rows = max(_MIN_ROWS, _CELLS // context.table.n_columns)
    if move_with is not None or context.data.fast_path.ensemble() is None:
        n_rows = min(n_rows // 4, _MAX_SLOW_ROWS)
    return sample_rows(context.rows, max(n_rows, _MIN_ROWS), context.data.seed)


def quick_curves(
    context: PDContext, move_with: Any = None
) -> Iterator[dict[Feature, Curve | CurveSet]]:
    """Compute every feature's curve on `quick_rows`, without its notices.

    After each short step, yield the curves that the step has finished, which may be none.
    """
    context = replace(context.in_steps(), rows=quick_rows(context, move_with))
    table, features = context.table, context.table.features
    points = None if len(features) <= _WIDE_TABLE_FEATURES else _WIDE_TABLE_POINTS
    is_auto = isinstance(move_with, str) and move_with == "auto"
    listed = [] if is_auto or move_with is None else table.positions(move_with)

    def movers_of(feature: Feature) -> tuple[Feature, ...]:
        movers = context.movers(feature, "auto") if is_auto else map(table.feature_at, listed)
        return tuple(mover for mover in movers if mover != feature)

    def no_curves(share_done: float) -> dict[Feature, Curve | CurveSet]:
        return {}

    for part in slices(len(features), max(1, _STEP_CELLS // len(context.rows))):
        grids_by_movers: dict[tuple[Feature, ...], dict[Feature, Any]] = {}
        for feature in features[part]:
            grids_by_movers.setdefault(movers_of(feature), {})[feature] = points
        for movers, grids in grids_by_movers.items():
            curves = yield from relay(covering_curves(context, grids, movers), no_curves)
            yield dict(zip(grids, curves, strict=True))


def quick_importances(context: PDContext, progress: Progress) -> dict[Feature, float]:
    """Return the importance of each feature's quick curve, the most important first."""
    curves = (pair for step in quick_curves(context) for pair in step.items())
    tracked = track(curves, context.table.n_columns, "Screening", progress)
    scores = {feature: importance(curve) for feature, curve in tracked}
    return dict(sorted(scores.items(), key=lambda pair: -pair[1]))


def leading_features(
    context: PDContext, first: Feature, limit: int, progress: Progress
) -> list[Feature]:
    """Return every feature or, if there are too many, ``first`` and the most important others."""
    features = context.table.features
    if len(features) <= limit:
        return features
    return list(dict.fromkeys([first, *quick_importances(context, progress)]))[:limit]
