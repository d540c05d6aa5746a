"""Builds the charts of the checks: decisions, calibration, importance, weak spots and twins."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from pdlime_widgets.charts.dependence import feature_axis, x_coordinate
from pdlime_widgets.charts.description import (
    Axis,
    Bars,
    Chart,
    Dots,
    Key,
    Label,
    Line,
    Mark,
    Tone,
    rules,
)
from pdlime_widgets.charts.weights import HALF_BAR
from pdlime_widgets.data.privacy import FEWEST_SHARED_ROWS
from pdlime_widgets.results.curve import Curve

_HALF_COLUMN = 0.18
_PAIR_CELLS = 40


def decision_tones(n_histograms: int) -> list[tuple[Tone, Tone]]:
    """Return the colours of each mark of `decisions_chart`: below the threshold, and from it up."""
    return (
        [("faint", "raises")] if n_histograms == 1 else [("danger", "faint"), ("faint", "danger")]
    )


def decisions_chart(
    stops: np.ndarray,
    histograms: Sequence[np.ndarray],
    threshold: float,
    quantity: str,
    names: tuple[str, str],
) -> Chart:
    """Return a histogram of the probabilities, which the threshold divides into two colours.

    With two ``histograms``, the rows that are truly of the first of the ``names`` stand above the
    others. Each bin is drawn as two bars, so that every stop lies between bars.
    """
    marks, has_y, largest = [], len(histograms) == 2, np.max(histograms) or 1
    # Even a rare class has room for its label.
    top, bottom = (max(0.3, 1.03 * np.sqrt(histograms[k].max() / largest)) for k in (0, -1))
    for counts, tones, sign in zip(
        histograms, decision_tones(len(histograms)), (1, -1), strict=False
    ):
        heights = sign * np.sqrt(counts / largest).repeat(2)
        by_side = [tones[int(left >= threshold)] for left in stops[:-1]]
        marks.append(Bars(stops[:-1], 0, stops[1:], heights, tones=by_side))
    ticks = [(top / 2, f"truly {names[0]}"), (-bottom / 2, f"truly {names[1]}")]
    keys = [Key("area", "faint", "right"), Key("area", "danger", "wrong")]
    if not has_y:
        ticks, bottom = [(top / 2, "rows")], 0
        keys = [Key("area", "faint", f"says {names[1]}"), Key("area", "raises", f"says {names[0]}")]
    return Chart(
        Axis.predictions(
            quantity, 0, stops[-1], f"{quantity}: right of the line, it says {names[0]}"
        ),
        Axis("", -bottom, top, ticks, levels=True, units="slots"),
        marks,
        cursor=(min(threshold, stops[-1]), 0),
        more_keys=keys,
    )


def calibration_chart(
    predicted: np.ndarray, observed: np.ndarray, low: np.ndarray, high: np.ndarray, quantity: str
) -> Chart:
    """Return each group's mean outcome and its interval, against its mean prediction."""
    every = np.concatenate([predicted, observed, low, high])
    ends = np.array([np.nanmin(every), np.nanmax(every)])
    start, end = ends + np.array([-0.04, 0.04]) * (np.ptp(ends) or abs(ends[0]) or 1)
    marks = [
        Line(ends, ends, tone="soft", width=1.2, dashed=True, label="a perfect match"),
        rules(predicted, low, predicted, high, width=1.5),
        Dots(predicted, observed, area=70, label="rows with similar predictions"),
    ]
    x = Axis.predictions(quantity, start, end, f"average {quantity}")
    return Chart(x, Axis.predictions(quantity, start, end, "what really happened"), marks)


def importance_chart(
    title: str,
    names: Sequence[str],
    values: np.ndarray,
    margins: np.ndarray,
    extent: tuple[float, float],
) -> Chart:
    """Return a bar for each value, with its interval. It is faint if that includes zero."""
    rows, (low, high) = np.arange(len(names)), extent if extent[0] < extent[1] else (0, 1)
    tones: list[Tone] = ["faint" if unclear else "accent" for unclear in values <= margins]
    marks: list[Mark] = [
        rules(0, -0.5, 0, len(rows) - 0.5, tone="faint", width=1),
        Bars(0, rows - HALF_BAR, values, rows + HALF_BAR, tones=tones),
    ]
    if margins.any():
        marks.append(rules(values - margins, rows, values + margins, rows, tone="ink", width=1.2))
    x = Axis.numbers(title, low - (high - low) / 200, high)
    return Chart(x, Axis.names("", names, downwards=True), marks)


def weak_spot_chart(
    parts: np.ndarray,
    groups: Sequence[str],
    kinds: Sequence[str],
    totals: Sequence[str],
    title: str,
    *,
    is_rate: bool,
) -> Chart:
    """Return a bar for each group's error, which ``parts`` divides into two ``kinds``."""
    x, tops = np.arange(len(groups)), parts.cumsum(axis=1)
    tones: tuple[Tone, Tone] = ("lowers", "raises")
    marks = [
        Bars(
            x - _HALF_COLUMN,
            tops[:, k] - parts[:, k],
            x + _HALF_COLUMN,
            tops[:, k],
            tone=tone,
            label=kind,
        )
        for k, (kind, tone) in enumerate(zip(kinds, tones, strict=True))
    ]
    labels = [Label(i, tops[i, -1], total, "center", "ink") for i, total in enumerate(totals)]
    labels = [label._replace(y=label.y + 0.04 * tops.max()) for label in labels]
    y = Axis.numbers(title, 0, 1.1 * tops.max(), "percent" if is_rate else "plain")
    summary = f"The {title} is {totals[0]} in {groups[0]}, and {totals[1]} in {groups[1]}."
    return Chart(Axis.names("", groups), y, marks, labels=labels, summary=summary)


def pair_chart(curves: Sequence[Curve], values: Sequence[np.ndarray]) -> Chart:
    """Return where the rows lie on two features' axes, given their encoded ``values``.

    Close rows share one larger dot, and a report leaves out the dots of only a few rows.
    """
    axes, coordinates = [feature_axis(curve)[0] for curve in curves], []
    for curve, axis, encoded in zip(curves, axes, values, strict=True):
        distinct, inverse = np.unique(encoded, return_inverse=True)
        at = np.array([x_coordinate(curve, value) for value in distinct])
        if len(distinct) > _PAIR_CELLS and not axis.levels:
            at = (
                axis.start
                + (axis.end - axis.start) * np.round(axis.share(at) * _PAIR_CELLS) / _PAIR_CELLS
            )
        coordinates.append(np.where(np.abs(axis.share(at) - 0.5) <= 0.5, at, np.nan)[inverse])
    points = np.column_stack(coordinates)
    cells, counts = np.unique(points[~np.isnan(points).any(axis=1)], axis=0, return_counts=True)
    areas = 8 + 160 * counts / counts.max(initial=1)
    dots = Dots(cells[:, 0], cells[:, 1], area=areas, opacity=0.7, label="more rows, larger dot")
    shared = np.where(counts >= FEWEST_SHARED_ROWS, cells[:, 1], np.nan)
    marks = [replace(dots, stand_in=partial(replace, dots, y=shared))]
    return Chart(axes[0], axes[1], marks, summary=f"{axes[1].title} against {axes[0].title}")
