"""One feature's curve, above its distribution in each of two cohorts."""

from collections.abc import Sequence

import numpy as np

from pdlime_widgets.analyses.cohorts.distributions import Spread, spread_along
from pdlime_widgets.analyses.cohorts.split import Split
from pdlime_widgets.charts.cohorts import distributions_chart
from pdlime_widgets.core.formatting import format_value
from pdlime_widgets.core.units import Units
from pdlime_widgets.data.column import Column
from pdlime_widgets.results.curve import Curve
from pdlime_widgets.results.sentences import curve_sentence
from pdlime_widgets.ui.blocks import Pane, Plot, Sentence

_NOTABLY_MISSING = 0.1
"""The sentence is about missing values if their shares in the two cohorts are this far apart."""

_SHARE = Units(percent=True)


def feature_blocks(
    curve: Curve, column: Column, split: Split, pair: Sequence[int], *, defines_cohorts: bool
) -> Pane:
    """Return a sentence and a chart on how two cohorts differ in the feature that a title names.

    If it is the feature that defines them, the sentence is about its curve alone.
    """
    members, titles = [split.members(k) for k in pair], [split.titles[k] for k in pair]
    values = [column.encoded[rows] for rows in members]
    weights = [np.ones(len(r)) if split.weights is None else split.weights[r] for r in members]
    spreads = [spread_along(curve.axis, *each) for each in zip(values, weights, strict=True)]
    verb, (of_a, of_b) = _share_that_differs(curve, spreads) or _typical(column, values, weights)
    difference = f"It {verb} {of_a} for {titles[0]}, and {of_b} for {titles[1]}."
    sentence = curve_sentence(curve, named=False)
    sentence = sentence if defines_cohorts else f"{difference} {sentence}"
    return [Sentence(sentence), Plot(distributions_chart(curve, titles, spreads, sentence))]


def _share_that_differs(curve: Curve, spreads: Sequence[Spread]) -> tuple[str, list[str]] | None:
    """Word the level, or the missing values, in which the cohorts differ most."""
    a, b = spreads
    if curve.axis.kind == "category":
        k = (a.shares - b.shares).argmax()
        return f"is “{curve.axis.labels[k]}” in", _of_rows(a.shares[k], b.shares[k])
    if abs(a.missing - b.missing) >= _NOTABLY_MISSING or not (a.shares.any() and b.shares.any()):
        return "is missing in", _of_rows(a.missing, b.missing)
    return None


def _of_rows(a: float, b: float) -> list[str]:
    of_a, of_b = _SHARE.distinct([round(a, 9), round(b, 9)])  # A sum of shares may just miss 1.
    return [f"{of_a} of the rows", of_b]


def _typical(
    column: Column, values: Sequence[np.ndarray], weights: Sequence[np.ndarray]
) -> tuple[str, list[str]]:
    """Word each cohort's mean, or for dates and durations its median."""
    pairs = [(v[~np.isnan(v)], w[~np.isnan(v)]) for v, w in zip(values, weights, strict=True)]
    if column.kind == "number" and all(np.isfinite(v).all() for v, _ in pairs):
        means = [float(np.average(v, weights=w)) for v, w in pairs]
        spread = float(np.concatenate([v for v, _ in pairs]).std())
        return "averages", Units.of("", spread).distinct(means)
    medians = [np.quantile(v, 0.5, weights=w, method="inverted_cdf") for v, w in pairs]
    return "is typically", [format_value(value) for value in column.decode(np.array(medians))]
