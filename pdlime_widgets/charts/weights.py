"""Builds the bar charts of LIME's weights and of rankings, and the heat map of a pick."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from pdlime_widgets.charts.description import (
    SIGNED,
    Axis,
    Bars,
    Cells,
    Chart,
    Key,
    Mark,
    Tone,
    rules,
)
from pdlime_widgets.core.formatting import format_label
from pdlime_widgets.core.units import Units
from pdlime_widgets.results.explanation import Z_95, Explanation
from pdlime_widgets.results.pick import Pick

HALF_BAR = 0.33
"""Half the thickness of a bar, where rows are one unit apart."""


def weight_tones(explanation: Explanation) -> list[Tone]:
    """Return each weight's color: by its sign, or faint if its 95% interval includes zero."""
    pairs = zip(explanation.weights, explanation.clear, strict=True)
    return [("raises" if w > 0 else "lowers") if clear else "faint" for w, clear in pairs]


def sign_legend(*, with_faint: bool) -> list[Key]:
    """Return the entries of the legend that explain `weight_tones`."""
    keys = [Key("area", "raises", "raises it"), Key("area", "lowers", "lowers it")]
    return [*keys, Key("area", "faint", "cannot be told from zero")] if with_faint else keys


def weights_chart(explanation: Explanation, most: int) -> Chart:
    """Return the ``most`` largest weights as bars with 95% intervals, the largest at the top."""
    weights, margins = explanation.weights[:most], explanation.margins[:most]
    low, high = (weights - margins).min(initial=0), (weights + margins).max(initial=0)
    # Rounding error must not be stretched to fill the chart.
    low, high = (low, high) if high - low > 1e-9 * explanation.scale else (-1.0, 1.0)
    pad = 0.02 * (high - low)
    rows, tones = np.arange(len(weights)), weight_tones(explanation)[:most]
    marks = [
        rules(0, rows - 0.5, 0, rows + 0.5, tone="faint", width=1),
        Bars(0, rows - HALF_BAR, weights, rows + HALF_BAR, tones=tones),
    ]
    if margins.any():
        marks.append(rules(weights - margins, rows, weights + margins, rows, tone="ink", width=1.2))
    return Chart(
        Axis.changes(
            explanation.quantity, low - pad, high + pad, f"weight on {explanation.quantity}"
        ),
        Axis.names("", explanation.labels[:most], downwards=True),
        marks,
        more_keys=sign_legend(with_faint="faint" in tones),
        summary=explanation.summary,
    )


def ranking_chart(title: str, names: Sequence[str], values: np.ndarray, largest: float) -> Chart:
    """Return a bar for each absolute value, on an axis that ends at ``largest``. NaN gets none."""
    rows, sizes = np.arange(len(names)), np.nan_to_num(np.abs(values))
    bars = Bars(0, rows - HALF_BAR, sizes, rows + HALF_BAR)
    return Chart(Axis.numbers(title, 0, largest), Axis.names("", names, downwards=True), [bars])


def top_features(sizes: np.ndarray) -> tuple[int, str]:
    """Return how many features a figure shows, and a title that says so if it leaves some out.

    It shows the first ten, and up to twenty if their importance is not negligible.
    """
    notable = np.count_nonzero(sizes >= 0.05 * sizes.max())
    n = len(sizes) if len(sizes) <= 12 else min(max(int(notable), 10), 20)
    return n, f"the top {n} of {len(sizes):,} features" * (n < len(sizes))


def importance_chart(frame: pd.DataFrame) -> Chart:
    """Return the largest numbers in a table from ``importance()``, with any 95% intervals."""
    most, title = top_features(np.nan_to_num(frame["importance"].to_numpy(float)))
    top = frame.sort_values("importance", ascending=False, kind="stable")[:most]
    values, rows = np.nan_to_num(top["importance"].to_numpy(float)), np.arange(len(top))
    margins = Z_95 * np.nan_to_num(np.asarray(top.get("stderr", 0 * values), dtype=float))
    marks: list[Mark] = [
        rules(0, -0.5, 0, len(top) - 0.5, tone="faint", width=1),
        Bars(0, rows - HALF_BAR, values, rows + HALF_BAR),
    ]
    if margins.any():
        low, high = values - margins, values + margins
        marks.append(rules(low, rows, high, rows, tone="ink", width=1.2, label="95% interval"))
    start, end = min((values - margins).min(), 0), max((values + margins).max(), 0)
    pad, measure = 0.02 * (end - start) or 1.0, frame.attrs.get("measure")
    x_axis = Axis.changes(measure or "", start - pad, end + pad, measure or "importance")
    return Chart(
        # If a table does not say what it measures, its axis must not be shared with another's.
        x_axis if measure else replace(x_axis, notation=None),
        Axis.names("", list(map(format_label, top["feature"])), downwards=True),
        marks,
        title=title,
    )


def side_by_side_charts(
    names: Sequence[str], columns: Mapping[str, Sequence[tuple[float, Tone]]]
) -> list[Chart]:
    """Return a bar chart for each of the ``columns``, all on the same scale.

    ``columns`` maps a chart's title to a weight and a color for each of the ``names``.
    """
    all_weights, rows = (
        [0.0, *(w for bars in columns.values() for w, _ in bars)],
        np.arange(len(names)),
    )
    low, high = (min(all_weights), max(all_weights)) if any(all_weights) else (-1.0, 1.0)
    zero, charts = rules(0, rows - 0.5, 0, rows + 0.5, tone="faint", width=1), []
    for title, column in columns.items():
        weights, tones = [weight for weight, _ in column], [tone for _, tone in column]
        bars = Bars(0, rows - HALF_BAR, weights, rows + HALF_BAR, tones=tones)
        y_axis = Axis.names("", names, downwards=True)
        charts.append(Chart(Axis.numbers(title, low, high), y_axis, [zero, bars]))
    return charts


def pick_chart(pick: Pick) -> Chart:
    """Return a heat map of weights, with a column for each instance and a row for each feature."""
    matrix = pick.matrix
    weights = matrix.to_numpy().T
    largest = float(np.abs(weights).max(initial=0)) or 1.0
    units = Units.of(pick.explanations[0].quantity, largest)
    title = f"weight on {pick.quantity}" if pick.quantity else "weight"
    cells = Cells(
        np.arange(weights.shape[0] + 1) - 0.5,
        np.arange(weights.shape[1] + 1) - 0.5,
        weights,
        extent=(-largest, largest),
        ends=(units.signed(-largest), units.signed(largest)),
        ramp=SIGNED,
        label=title + " (points)" * units.percent,
        notation="points" if units.percent else "plain",
    )
    names = [str(position) for position in pick.positions]
    if not pick.quantity:
        pairs = zip(names, pick.explanations, strict=True)
        names = [f"{name}: {explanation.quantity}" for name, explanation in pairs]
    x_axis = Axis.names("instance", names)
    y_axis = Axis.names("", matrix.index.tolist(), downwards=True)
    return Chart(x_axis, y_axis, [cells], summary=pick.summary)
