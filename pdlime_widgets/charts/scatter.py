"""Builds the scatter of one feature's weights against its values."""

import numpy as np
import pandas as pd

from pdlime_widgets.charts.beeswarm import level_names, own_ring, value_ranks, weight_axis
from pdlime_widgets.charts.description import (
    LOW_TO_HIGH,
    SERIES,
    Axis,
    Chart,
    Dots,
    Mark,
    ShadedDots,
    rules,
)
from pdlime_widgets.charts.ticks import date_ticks
from pdlime_widgets.core.formatting import MISSING, count_of, format_distinct
from pdlime_widgets.data.privacy import FEWEST_SHARED_ROWS
from pdlime_widgets.results.summary import Summary

_MOST_LEVELS = 60
_MOST_JITTERED = 20
_JITTER = 0.55
_OTHER_LEVELS = "(other levels)"


def _numbers(summary: Summary, j: int) -> np.ndarray | None:
    """Return a feature's values as floats, with dates in seconds, or None if they are levels."""
    cells = summary.cells[j].infer_objects()
    if summary.categories[j] or cells.dtype.kind not in "iufMm" or cells.isna().all():
        return None
    if cells.dtype.kind == "M":
        cells = cells.dt.tz_localize(None) - pd.Timestamp(0)
    if cells.dtype.kind == "m":
        cells = cells.dt.total_seconds()
    numbers = cells.to_numpy(float, na_value=np.nan)
    return np.where(np.isfinite(numbers), numbers, np.nan)


def _levels(summary: Summary, j: int, most: int) -> tuple[np.ndarray, list[str]]:
    """Return each instance's position among the levels, and their names. The rarest are pooled."""
    cells = summary.cells[j]
    names = level_names(cells)
    counts = names.value_counts()
    kept = counts.index[: most if len(counts) <= most else most - 1]
    if summary.categories[j]:
        ordered = sorted(kept)
    else:
        in_order = names.iloc[np.argsort(value_ranks(cells), kind="stable")].unique()
        ordered = [name for name in in_order if name in kept]
    positions = pd.Index(ordered).get_indexer(names)
    pooled = [_OTHER_LEVELS] * bool((positions < 0).any())
    return np.where(positions < 0, len(ordered), positions), [*ordered, *pooled]


def names_rare_levels(summary: Summary, j: int) -> bool:
    """Return whether a scatter may name a level of this feature that only a few instances have."""
    if _numbers(summary, j) is not None:
        return False
    return bool(level_names(summary.cells[j]).value_counts().min() < FEWEST_SHARED_ROWS)


def scatter_layout(summary: Summary, j: int) -> tuple[np.ndarray, Axis]:
    """Return each instance's x, and the x-axis. Dots of a level or a count are spread sideways."""
    name, x, kind = summary.names[j], _numbers(summary, j), summary.cells[j].dtype.kind
    # Multiples of the golden ratio spread evenly, and give an instance the same offset every time.
    jitter = (np.arange(len(summary.matrix)) * 0.6180339887 % 1 - 0.5) * _JITTER
    if x is None or np.isnan(x).all():
        positions, levels = _levels(summary, j, _MOST_LEVELS)
        if summary.categories[j]:  # Levels with no order of their own are sorted by their weights.
            order = np.argsort(
                np.bincount(positions, summary.matrix[:, j]) / np.bincount(positions)
            )
            positions, levels = np.argsort(order)[positions], [levels[k] for k in order]
        return positions + jitter, Axis.names(name, levels)

    distinct = np.unique(x[~np.isnan(x)])
    are_whole = kind != "M" and bool((distinct % 1 == 0).all())
    pad = 0.03 * np.ptp(distinct) or 1.0
    if are_whole and np.ptp(distinct) < _MOST_JITTERED:
        x, pad = x + jitter, 0.5
    start, end = distinct[0] - pad, distinct[-1] + pad
    if kind == "M":
        axis = Axis(name, start, end, date_ticks(start, end), units="date")
    else:
        title = name + " (seconds)" * (kind == "m")
        axis = Axis(title, start, end, [], notation="plain", least_step=float(are_whole))
        axis = axis.spanning(start, end)
    if not np.isnan(x).any():
        return x, axis
    ticks = [
        *(tick for tick in axis.ticks if axis.share(tick[0]) < 0.96),
        (axis.value(1.11), MISSING),
    ]
    x = np.where(np.isnan(x), axis.value(1.11) + 0.1 * (end - start) * jitter, x)
    return x, Axis(axis.title, start, axis.value(1.2), ticks, units="slots")


def scatter_chart(
    summary: Summary, j: int, color: int | None, own: tuple[int, str] | None = None
) -> Chart:
    """Return the weights of the feature at position ``j``, colored by the one at ``color``.

    ``own`` is the position and the label of an instance to draw a ring around.
    """
    (x, x_axis), y = scatter_layout(summary, j), summary.matrix[:, j]
    marks: list[Mark] = [rules(x_axis.start, 0, x_axis.end, 0, tone="faint", width=1)]
    area = float(np.clip(700 / len(x) ** 0.5, 8, 36))
    if color is None:
        marks.append(Dots(x, y, area=area, opacity=0.7))
    else:
        marks += _colored_dots(summary, color, x, y, area)
    if own is not None:
        marks.append(own_ring(x[[own[0]]], y[[own[0]]], own[1]))
    return Chart(
        x_axis,
        weight_axis(summary, y, f"{summary.weight_name} on {summary.quantity}"),
        marks,
        summary=f"The weight of {summary.names[j]} against its value, in {count_of(len(x), 'row')}",
    )


def _colored_dots(
    summary: Summary, j: int, x: np.ndarray, y: np.ndarray, area: float
) -> list[Mark]:
    """Return dots in a color for each level of a feature, or on a scale of its values."""
    name, values, cells = summary.names[j], _numbers(summary, j), summary.cells[j]
    if values is None or len(np.unique(values[~np.isnan(values)])) <= 2:
        is_few = level_names(cells).nunique() <= len(SERIES)
        positions, levels = _levels(summary, j, len(SERIES) if is_few else 4)
        marks: list[Mark] = [
            Dots(
                x[positions == k],
                y[positions == k],
                area=area,
                opacity=0.75,
                tone="soft" if level == _OTHER_LEVELS else SERIES[k],
                label=f"{name} = {level}",
            )
            for k, level in enumerate(levels)
        ]
        # The commonest level is drawn first, so that it hides no other.
        return [marks[k] for k in np.argsort(-np.bincount(positions), kind="stable")]

    known = ~np.isnan(values)
    # A few extreme values must not take up the whole scale.
    low, high = np.quantile(values[known], [0.02, 0.98], method="nearest")
    if low == high:
        low, high = values[known].min(), values[known].max()
    ends = format_distinct([cells.iloc[int((values == end).argmax())] for end in (low, high)])
    dots = ShadedDots(
        x[known],
        y[known],
        values[known],
        area=area,
        opacity=0.85,
        label=name,
        ramp=LOW_TO_HIGH,
        extent=(low, high),
        ends=(ends[0], ends[1]),
        notation=None if cells.dtype.kind in "Mm" else "plain",
    )
    missing = Dots(
        x[~known], y[~known], area=area, tone="soft", opacity=0.5, label=f"{name} = {MISSING}"
    )
    return [dots] if known.all() else [missing, dots]
