"""Builds the beeswarm, which has a dot for each weight of many instances."""

from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from pdlime_widgets.charts.attribution import with_labels
from pdlime_widgets.charts.description import (
    LOW_TO_HIGH,
    Axis,
    Chart,
    Dots,
    Label,
    Mark,
    ShadedDots,
    Tone,
    rules,
)
from pdlime_widgets.data.privacy import FEWEST_SHARED_ROWS
from pdlime_widgets.data.table import sample_rows
from pdlime_widgets.results.summary import Summary, cell_text

_MAX_INSTANCES = 2_000
_BINS = 80
_HALF_SWARM = 0.4
_LONGEST_LEVEL = 14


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
    instances = sample_rows(len(summary.matrix), _MAX_INSTANCES, 0)
    features = summary.ranked[:most]
    x = summary.matrix[np.ix_(instances, features)]
    bins = ((x - x.min()) * (_BINS / (np.ptp(x) or 1.0))).astype(int)
    y = np.empty_like(x)
    for k, column in enumerate(bins.T):
        order = np.argsort(column, kind="stable")
        rank_in_bin = np.arange(len(order)) - np.searchsorted(column[order], column[order])
        offsets = (rank_in_bin + 1) // 2 * (-1) ** rank_in_bin
        y[order, k] = k + offsets * _HALF_SWARM / max(np.abs(offsets).max(), 4)
    return Swarm(instances, features, x, y)


def weight_axis(summary: Summary, weights: np.ndarray, title: str) -> Axis:
    """Return an axis that holds zero and these weights."""
    low, high = min(weights.min(), 0), max(weights.max(), 0)
    pad = 0.04 * (high - low) or 1.0
    return Axis.changes(summary.quantity, low - pad, high + pad, title)


def level_names(cells: pd.Series) -> pd.Series:
    """Return each instance's level as text. That of a group of columns lists their values."""
    return cells.astype(object).map(cell_text)


def value_ranks(cells: pd.Series) -> np.ndarray:
    """Return how high each value is among the instances, from 0 to 1. A missing one has NaN."""
    order = cells.rank().to_numpy(float, na_value=np.nan)
    low, high = np.nanmin(order, initial=np.inf), np.nanmax(order, initial=0)
    # Stretched, so that the two values of a flag are low and high, however rare one is.
    return (order - low) / (high - low) if high > low else order * 0 + 0.5


def _extreme_levels(levels: pd.Series, weights: np.ndarray) -> list[str]:
    """Return the levels with the highest and the lowest mean weight, preferring common ones."""
    by_level = pd.Series(weights).groupby(levels.to_numpy()).agg(["mean", "size"])
    common = by_level[by_level["size"] >= FEWEST_SHARED_ROWS]
    if len(common) < 2 and len(by_level) > FEWEST_SHARED_ROWS:
        return []  # An identifier, or a group of numbers.
    ranked = (common if len(common) > 1 else by_level)["mean"].sort_values().index
    return [ranked[-1], ranked[0]] if len(ranked) > 1 else []


def beeswarm_chart(summary: Summary, most: int, own: tuple[int, str] | None = None) -> Chart:
    """Return a beeswarm of the ``most`` most important features.

    A dot's color says how high the feature's value is among the instances. Of a category, the two
    levels that raise and lower the prediction most are colored, and named at the ends of the row.
    ``own`` is the position and the label of an instance to draw a ring around.
    """
    instances, features, x, y = swarm_layout(summary, most)
    ranks, tones = np.full(x.shape, np.nan), np.full(x.shape, "", dtype=object)
    ends: list[tuple[Literal["left", "right"], Tone]] = [("right", "group"), ("left", "sixth")]
    labels = []
    for k, j in enumerate(features.tolist()):
        if not summary.categories[j]:
            ranks[:, k] = value_ranks(summary.cells[j])[instances]
            continue
        levels = level_names(summary.cells[j].iloc[instances])
        for level, (side, tone) in zip(_extreme_levels(levels, x[:, k]), ends, strict=False):
            has_level = (levels == level).to_numpy()
            tones[has_level, k] = tone
            text = level if len(level) <= _LONGEST_LEVEL else f"{level[:7]}…{level[-6:]}"
            at = x[:, k].max() if side == "right" else x[:, k].min()
            labels.append(Label(at, k, text, side, tone, has_level.sum() < FEWEST_SHARED_ROWS))

    is_ranked = np.isfinite(ranks)
    is_gray, in_category = ~is_ranked & (tones == ""), summary.categories[features]
    meanings = ["other levels"] * int(is_gray[:, in_category].any())
    meanings += ["missing"] * int(is_gray[:, ~in_category].any())
    marks: list[Mark] = [rules(0, -0.5, 0, len(features) - 0.5, tone="faint", width=1)]
    if meanings:
        label = " or ".join(meanings)
        marks.append(Dots(x[is_gray], y[is_gray], area=14, opacity=0.45, tone="soft", label=label))
    for _, tone in ends[::-1]:
        if (where := tones == tone).any():
            marks.append(Dots(x[where], y[where], area=14, opacity=0.85, tone=tone))
    if is_ranked.any():
        marks.append(
            ShadedDots(
                x[is_ranked],
                y[is_ranked],
                ranks[is_ranked],
                area=14,
                opacity=0.85,
                label="feature value",
                extent=(0, 1),
                ends=("low", "high"),
                ramp=LOW_TO_HIGH,
                notation=None,
            )
        )
    if own is not None:
        is_own = instances == own[0]
        marks.append(own_ring(x[is_own].ravel(), y[is_own].ravel(), own[1]))
    x_axis = weight_axis(summary, x, f"{summary.weight_name} on {summary.quantity}")
    y_axis = Axis.names("", [summary.names[j] for j in features], downwards=True)
    return with_labels(Chart(x_axis, y_axis, marks, summary=summary.summary), labels)


def own_ring(x: np.ndarray, y: np.ndarray, label: str) -> Dots:
    """Return rings around the dots of the instance that is being explained."""
    return Dots(x, y, tone="ink", area=70, hollow=True, label=label)
