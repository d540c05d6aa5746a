"""Builds the waterfall of one instance's Shapley values, and the beeswarm of many instances."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from pdlime_widgets.charts.description import Axis, Bars, Chart, Dots, Mark, Tone, rules
from pdlime_widgets.charts.weights import HALF_BAR, sign_legend, weight_tones
from pdlime_widgets.core.formatting import format_value
from pdlime_widgets.data.privacy import FEWEST_SHARED_ROWS
from pdlime_widgets.data.table import sample_rows
from pdlime_widgets.results.explanation import Explanation
from pdlime_widgets.results.summary import Summary

REST = "all the others"
_MAX_SWARM_INSTANCES = 500
_SWARM_BINS = 80
_HALF_SWARM = 0.4


def remaining_weight(explanation: Explanation, shown: Sequence[int]) -> float:
    """Return the sum of the weights that are not among those ``shown``."""
    return explanation.rest + float(np.delete(explanation.weights, list(shown)).sum())


def waterfall_chart(explanation: Explanation, shown: Sequence[int]) -> Chart:
    """Return a waterfall that leads from the baseline at the top to the prediction at the bottom.

    It has a step for each weight whose position is in ``shown``, and one for all the others.
    """
    shown, all_tones = list(shown), weight_tones(explanation)
    steps, margins = explanation.weights[shown], explanation.margins[shown]
    labels, tones = [explanation.labels[k] for k in shown], [all_tones[k] for k in shown]
    if rest := remaining_weight(explanation, shown):
        steps, margins, labels = np.append(steps, rest), np.append(margins, 0), [*labels, REST]
        tones.append("raises" if rest > 0 else "lowers")
    ends = explanation.intercept + np.cumsum(steps)
    starts, rows = ends - steps, np.arange(len(steps))
    low, high = min(*starts, *(ends - margins)), max(*starts, *(ends + margins))
    # Rounding error must not be stretched to fill the chart.
    pad = 0.03 * (high - low) if high - low > 1e-9 * explanation.scale else 1.0
    top, bottom = rows - 0.5, rows + 0.5
    average, prediction = explanation.intercept, explanation.prediction
    marks: list[Mark] = [
        rules(prediction, top, prediction, bottom, tone="accent", width=1.5, label="prediction"),
        rules(
            average,
            top,
            average,
            bottom,
            tone="soft",
            width=1,
            dashed=True,
            label=explanation.baseline_name,
        ),
        Bars(starts, rows - HALF_BAR, ends, rows + HALF_BAR, tones=tones),
        # The connectors from the end of each bar to the start of the next.
        rules(
            [*starts, *ends],
            [*top, *rows],
            [*starts, *ends],
            [*rows, *bottom],
            tone="soft",
            width=1,
        ),
    ]
    if margins.any():
        marks.append(rules(ends - margins, rows, ends + margins, rows, tone="ink", width=1.2))
    keys = sign_legend(with_faint="faint" in tones and bool(margins.any()))
    x_axis = Axis.numbers(explanation.quantity, low - pad, high + pad)
    y_axis = Axis.names("", labels, downwards=True)
    return Chart(x_axis, y_axis, marks, more_keys=keys, summary=explanation.summary)


class Swarm(NamedTuple):
    """The positions of a beeswarm's instances and features, and the x and y of each pair's dot."""

    instances: np.ndarray
    features: np.ndarray
    x: np.ndarray
    y: np.ndarray


def swarm_layout(summary: Summary, most: int) -> Swarm:
    """Place the dots of the ``most`` most important features, for a sample of the instances.

    A dot's x is its weight. Dots of similar weight alternate above and below their feature's row.
    """
    instances, features = (
        sample_rows(len(summary.matrix), _MAX_SWARM_INSTANCES, 0),
        summary.ranked[:most],
    )
    x = summary.matrix[np.ix_(instances, features)]
    bins = ((x - x.min()) * (_SWARM_BINS / (np.ptp(x) or 1.0))).astype(int)
    y = np.empty_like(x)
    for k, column in enumerate(bins.T):
        order = np.argsort(column, kind="stable")
        rank_in_bin = np.arange(len(order)) - np.searchsorted(column[order], column[order])
        offsets = (rank_in_bin + 1) // 2 * (-1) ** rank_in_bin
        y[order, k] = k + offsets * _HALF_SWARM / max(np.abs(offsets).max(), 4)
    return Swarm(instances, features, x, y)


def _value_ranks(summary: Summary, features: np.ndarray) -> tuple[np.ndarray, dict[str, int]]:
    """Return how high each feature value is among the instances, as a rank from 0 to 1.

    A missing value has NaN. So has a category, unless it has two levels, of which the later in the
    alphabet counts as high. Also return the number of rows at each such high level.
    """
    ranks = np.full((len(summary.matrix), len(features)), np.nan)
    high_levels: dict[str, int] = {}
    for k, j in enumerate(features.tolist()):
        cells = summary.cells[j]
        if summary.categories[j]:
            names = cells.astype(object).map(format_value, na_action="ignore")
            if names.nunique() == 2 and not isinstance(cells.iloc[0], tuple):
                level = max(names.dropna())
                high_levels[level] = min(
                    high_levels.get(level, len(names)), int((names == level).sum())
                )
                ranks[:, k] = np.where(names.isna(), np.nan, names.isin([level]))
        else:
            order = cells.rank().to_numpy(float, na_value=np.nan)
            low, high = np.nanmin(order, initial=np.inf), np.nanmax(order, initial=0)
            # Stretched, so that the two values of a flag are low and high, however rare one is.
            ranks[:, k] = (order - low) / (high - low) if high > low else order * 0 + 0.5
    return ranks, high_levels


def _high_value_label(levels: Iterable[str]) -> str:
    return " or ".join(["high value", *(f"“{level}”" for level in levels)])


def beeswarm_chart(summary: Summary, most: int, own: tuple[int, str] | None = None) -> Chart:
    """Return a beeswarm of the ``most`` most important features.

    A dot's color says whether the feature's value is in the lowest, middle or highest third of the
    instances. ``own`` is the position and the label of an instance to draw a ring around.
    """
    instances, features, x, y = swarm_layout(summary, most)
    ranks, high_levels = _value_ranks(summary, features)
    ranks = ranks[instances]
    kinds: list[tuple[np.ndarray, Tone, str]] = [
        (np.isnan(ranks), "caution", "category or missing"),
        (ranks < 1 / 3, "group", "low"),
        (np.abs(ranks - 0.5) <= 1 / 6, "soft", "middle"),
        (ranks > 2 / 3, "accent", _high_value_label(high_levels)),
    ]
    marks: list[Mark] = [rules(0, -0.5, 0, len(features) - 0.5, tone="faint", width=1)]
    marks += [
        Dots(x[where], y[where], area=14, tone=tone, opacity=0.7, label=label)
        for where, tone, label in kinds
        if where.any()
    ]
    if (ranks > 2 / 3).any():
        # A report must not name a level that only a few rows have.
        common = [level for level, rows in high_levels.items() if rows >= FEWEST_SHARED_ROWS]
        redacted = partial(replace, marks[-1], label=_high_value_label(common))
        marks[-1] = replace(marks[-1], stand_in=redacted)
    if own is not None:
        is_own = instances == own[0]
        marks.append(
            Dots(
                x[is_own].ravel(), y[is_own].ravel(), tone="ink", area=70, hollow=True, label=own[1]
            )
        )
    low, high = min(x.min(), 0), max(x.max(), 0)
    pad = 0.03 * (high - low) or 1.0
    return Chart(
        Axis.numbers(f"{summary.weight_name} on {summary.quantity}", low - pad, high + pad),
        Axis.names("", [summary.names[j] for j in features], downwards=True),
        marks,
        summary=summary.summary,
    )
