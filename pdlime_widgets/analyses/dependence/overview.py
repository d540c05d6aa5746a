"""Every feature's curve, roughly and in steps, for thumbnails and screening."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from math import fsum
from typing import Any

import numpy as np

from pdlime_widgets.analyses.dependence.classes import class_curve_steps, covers_every_class
from pdlime_widgets.analyses.dependence.context import PDContext
from pdlime_widgets.analyses.dependence.partial_dependence import curve_steps
from pdlime_widgets.core.limits import slices
from pdlime_widgets.core.progress import Progress, Steps, relay, track
from pdlime_widgets.data.features import Feature
from pdlime_widgets.data.table import sample_rows
from pdlime_widgets.results.curve import Curve
from pdlime_widgets.results.curve_set import CurveSet

_CELLS = 400_000
"""Rows × features: with wider tables each curve averages fewer rows."""

_FEWEST_ROWS = 50
_MOST_ROWS_THROUGH_MODEL = 500
_STEP_CELLS = 2_000
"""Rows × features whose curves arrive together."""

_WIDE = 100


def quick_rows(context: PDContext, move_with: Any = None) -> np.ndarray:
    """Return as many of the context's rows as all features can afford."""
    most = max(_FEWEST_ROWS, _CELLS // context.table.n_columns)
    if move_with is not None or context.fast_path.ensemble() is None:
        most = min(most // 4, _MOST_ROWS_THROUGH_MODEL)
    return sample_rows(context.rows, max(most, _FEWEST_ROWS), context.data.seed)


def covering_curves(
    context: PDContext, grids: Mapping[Feature, Any], movers: Sequence[Feature] = ()
) -> Steps[Sequence[Curve | CurveSet]]:
    """Return each feature's curve; or, if the context covers every class, the curves of all."""
    steps = class_curve_steps if covers_every_class(context) else curve_steps
    return steps(context, grids, movers=movers, quiet=True)


def quick_curves(
    context: PDContext, move_with: Any = None
) -> Iterator[dict[Feature, Curve | CurveSet]]:
    """Yield, after each short step, the curves that it finished: a few, or none yet.

    They carry no notices of their own.
    """
    context = replace(context.in_steps(), rows=quick_rows(context, move_with))
    table, features = context.table, context.table.features
    points = None if len(features) <= _WIDE else 20
    automatic = isinstance(move_with, str) and move_with == "auto"
    listed = [] if automatic or move_with is None else table.positions(move_with)

    def movers(feature: Feature) -> tuple[Feature, ...]:
        named = context.movers(feature, "auto") if automatic else map(table.feature_at, listed)
        return tuple(other for other in named if other != feature)

    for part in slices(len(features), max(1, _STEP_CELLS // len(context.rows))):
        alike: dict[tuple[Feature, ...], dict[Feature, Any]] = {}
        for feature in features[part]:
            alike.setdefault(movers(feature), {})[feature] = points
        for moving, grids in alike.items():
            curves = yield from relay(covering_curves(context, grids, moving), _none_yet)
            yield dict(zip(grids, curves, strict=True))


def _none_yet(share: float) -> dict[Feature, Curve | CurveSet]:
    return {}


def leading_features(
    context: PDContext, first: Feature, most: int, progress: Progress
) -> list[Feature]:
    """Return every feature; or, of more than ``most``, ``first`` and the most important others."""
    features = context.table.features
    if len(features) <= most:
        return features
    return list(dict.fromkeys([first, *ranked_features(context, progress)]))[:most]


def ranked_features(context: PDContext, progress: Progress) -> list[Feature]:
    """Return the features, the most important first."""
    curves, n = (
        (pair for step in quick_curves(context) for pair in step.items()),
        context.table.n_columns,
    )
    scores = {f: importance(c) for f, c in track(curves, n, "Screening", progress)}
    return sorted(scores, key=lambda f: -scores[f])


def importance(curve: Curve | CurveSet) -> float:
    """The standard deviation of a curve over the real rows (Greenwell and others, 2018).

    For the curves of every class, it is the mean over the classes.
    """
    if isinstance(curve, CurveSet):
        return fsum(map(importance, curve.curves.values())) / len(curve.curves)
    axis = curve.axis
    values, counts = curve.average[axis.order], axis.counts
    if curve.missing is not None:
        values, counts = np.append(values, curve.missing), np.append(counts, axis.missing)
    if not counts.any():
        return 0.0
    values = values - values[0]
    mean = np.average(values, weights=counts)
    return float(np.sqrt(np.average((values - mean) ** 2, weights=counts)))
