"""Chooses what the Explorer opens on: the most important feature, and a typical row.

Both choices are made before the first screen, so they use only a little of the model's time.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pdlime_widgets.analyses.dependence.context import PDContext
from pdlime_widgets.analyses.dependence.overview import covering_curves, importance, quick_rows
from pdlime_widgets.core.progress import finish
from pdlime_widgets.data.column import Column
from pdlime_widgets.data.table import Feature, evenly_spaced, sample_rows
from pdlime_widgets.ui.outcomes import Outcomes

_HIGH_QUANTILE = 0.9

_MOST_CANDIDATES = 10
_MOST_ASSOCIATED_COLUMNS = 1_000
_ASSOCIATED_ROWS, _ASSOCIATION_BINS = 1_000, 8

_SCREENING_ROWS, _SCREENING_POINTS = 40, 12
_MOST_FINALISTS = 4
_CLOSE_ENOUGH = 0.55
"""A feature whose rough importance is this share of the leader's may turn out to be the leader."""


def typical_row(outcomes: Outcomes, weights: np.ndarray | None) -> int:
    """Return the row of median probability among those that are rightly given the shown class.

    For a regression, or if no row is given the class, return a row with a high prediction.
    """
    values = outcomes.values()
    is_known = ~np.isnan(values)
    if weights is not None and (is_known & (weights > 0)).any():
        is_known &= weights > 0
    choices = [(is_known, _HIGH_QUANTILE)]
    if outcomes.outputs.classifies:
        is_given = is_known & (outcomes.decisions == outcomes.output)
        choices = [(is_given, 0.5), *choices]
        if outcomes.truth is not None:
            is_true = outcomes.truth == outcomes.output
            choices = [(is_given & is_true, 0.5), choices[0], (is_known & is_true, 0.9), choices[1]]
    rows, quantile = next((np.flatnonzero(mask), q) for mask, q in choices if mask.any())
    wanted = np.quantile(values[rows], quantile, method="higher")
    return int(rows[(values[rows] == wanted).argmax()])


def leading_feature(context: PDContext, outcomes: Outcomes, weighted: Sequence[Feature]) -> Feature:
    """Return the feature that will head the list, without computing every feature's curve.

    Rough curves on a few rows leave a few finalists, which are measured as the list measures them.
    In a wide table, the candidates are the ``weighted`` features and those that go with the
    predictions.
    """
    context, candidates = replace(context, progress=False), context.table.features
    if len(candidates) > _MOST_CANDIDATES:
        likely = [*weighted[: _MOST_CANDIDATES // 2], *_by_association(context, outcomes)]
        candidates = list(dict.fromkeys(likely))[:_MOST_CANDIDATES]
    # The rows span the predictions, as a random few might all be of the commoner class.
    rows = quick_rows(context)
    few = np.sort(evenly_spaced(rows[np.argsort(outcomes.values(rows))], _SCREENING_ROWS))
    sizes = _importances(replace(context, rows=few), candidates, _SCREENING_POINTS)
    ranked = sorted(sizes, key=lambda feature: -sizes[feature])[:_MOST_FINALISTS]
    finalists = [f for f in ranked if sizes[f] > _CLOSE_ENOUGH * sizes[ranked[0]]]
    if len(finalists) < 2:
        return ranked[0]
    sizes = _importances(replace(context, rows=rows), finalists, None)
    return max(sorted(sizes, key=lambda f: f.position), key=lambda feature: sizes[feature])


def _importances(
    context: PDContext, features: Sequence[Feature], n_points: int | None
) -> dict[Feature, float]:
    curves = finish(covering_curves(context, dict.fromkeys(features, n_points)))
    return dict(zip(features, map(importance, curves), strict=True))


def _by_association(context: PDContext, outcomes: Outcomes) -> list[Feature]:
    """Return the features by how much of the predictions' variance their values explain."""
    if context.table.n_columns > _MOST_ASSOCIATED_COLUMNS:
        return []
    values = outcomes.values()
    rows = sample_rows(np.flatnonzero(~np.isnan(values)), _ASSOCIATED_ROWS, context.data.seed)
    sample, centered = context.table.take(rows), values[rows] - values[rows].mean()

    def explained(column: Column) -> float:
        encoded = np.nan_to_num(column.encoded, nan=-np.inf)
        edges = np.unique(evenly_spaced(np.sort(encoded), _ASSOCIATION_BINS + 1))
        bins = np.searchsorted(edges, encoded)
        return float((np.bincount(bins, centered) ** 2 / np.maximum(np.bincount(bins), 1)).sum())

    return sorted(context.table.features, key=lambda f: -explained(sample.column_of(f)))
