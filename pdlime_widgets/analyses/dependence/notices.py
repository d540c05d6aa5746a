"""The notices that say when a curve or a surface may mislead.

Each function that makes one returns a list, which is empty if there is nothing to warn of.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.ndimage import maximum_filter

from pdlime_widgets.analyses.dependence.context import PDContext
from pdlime_widgets.analyses.dependence.grids import Distribution, left_out_levels
from pdlime_widgets.analyses.dependence.ice import Intervention
from pdlime_widgets.analyses.realism.conditional_shift import moved_values
from pdlime_widgets.analyses.realism.unrealistic_rows import Realism, judged_rows
from pdlime_widgets.core.formatting import count_of, format_prediction, format_share, list_a_few
from pdlime_widgets.core.notices import Notice, with_advice
from pdlime_widgets.data.column import Column
from pdlime_widgets.data.privacy import RARE_LEVEL, is_rare
from pdlime_widgets.data.table import Feature
from pdlime_widgets.results.grid_axis import GridAxis, cell_edges

MANY_UNLIKE = 0.25
"""The share of unrealistic synthetic rows above which a point of a curve is doubtful."""

_DOUBTFUL_WIDTH = 0.2
"""The share of an axis that must be doubtful for a notice. Most columns are sparse at the ends."""

_EMPTY_SHARE = 0.25


def changed_alone(
    context: PDContext, feature: Feature, others: Sequence[Feature], *, in_surface: bool = False
) -> list[Notice]:
    """Warn if a feature changes while columns that go with it stay as they are.

    ``others`` change too: they are the features that move with it, or a surface's second feature.
    """
    related = [other.name for other in context.data.partners(feature) if other not in others]
    moved = [j for each in (feature, *([] if in_surface else others)) for j in each.columns]
    doubts = context.data.notices_on([moved])
    # With derived columns left behind, those are most of the related ones, and ALE is no remedy.
    if not related or any(notice.code == "derived" for notice in doubts):
        return doubts
    finding = (
        f"{feature.name} goes with {list_a_few(related, 2)} in real rows. This chart changes it "
        "alone, so it may mislead"
    )
    closest = (i for j in feature.columns for i in context.data.relations.closest_partners(j))
    is_minor = set(map(context.table.feature_at, closest)) <= {feature, *others}
    where = "on its own curve, " if in_surface else ""
    advice = f"{where}move them together (move_with='auto'), or look at ALE"
    return [*doubts, with_advice("correlated", finding, advice, minor=is_minor)]


def still_unrealistic(
    context: PDContext,
    feature: Feature,
    axis: GridAxis,
    movers: Sequence[Feature],
    intervention: Intervention,
) -> list[Notice]:
    """Warn of the parts of a curve where moving the related features has not helped.

    There, many synthetic rows are unrealistic, and over half as many as if nothing had moved.
    """
    data, j = context.data, feature.position
    tied = {*data.relations.partners(j), *data.rules.bound_to([j])}
    if not len(axis.order) or tied.isdisjoint(mover.position for mover in movers):
        return []
    realism, rows = Realism(data), judged_rows(context.rows)
    moved = moved_values(intervention.followers, rows, axis.order)
    alone, together = (realism.shares(rows, {j: axis.places}, others) for others in ({}, moved))
    doubtful, widths = together > np.maximum(MANY_UNLIKE, alone / 2), np.diff(axis.edges)
    if not doubtful.any() or widths @ doubtful < _DOUBTFUL_WIDTH * widths.sum():
        return []
    if axis.kind == "category":
        column = context.table.column(j)
        levels = zip(axis.values[doubtful], np.array(axis.labels)[doubtful], strict=True)
        where = [RARE_LEVEL if is_rare(column, value) else label for value, label in levels]
    else:
        where = _sparse_ranges(replace(axis, thin=doubtful))
    shares = dict.fromkeys(map(format_share, (together[doubtful].min(), together[doubtful].max())))
    names = [mover.name for mover in movers]
    finding = (
        f"Where {axis.name} is {list_a_few(where)}, the curve is still a guess. Even with "
        f"{list_a_few(names, 2)} moving too, {' to '.join(shares)} of the rows behind it are "
        "unlike any real row"
    )
    return [with_advice("correlated", finding, "look at ALE instead")]


def sparse(axis: GridAxis) -> list[Notice]:
    """Name the levels or ranges of a grid that have few real rows. The chart shades them too."""
    if not axis.thin.any():
        return []
    if axis.kind == "category":
        where = [axis.labels[i] for i in np.flatnonzero(axis.thin)]
    elif (widths := np.diff(axis.edges)) @ axis.thin / widths.sum() >= _DOUBTFUL_WIDTH:
        where = _sparse_ranges(axis)
    else:
        return []
    message = (
        f"Few real rows have {axis.name} at {list_a_few(where)} (shaded), "
        "so treat the model's predictions there as guesses."
    )
    return [Notice("sparse", message, minor=True)]


def _sparse_ranges(axis: GridAxis) -> list[str]:
    labels = axis.labels
    return [labels[a] if a == b else f"{labels[a]} to {labels[b]}" for a, b in axis.thin_runs]


def hidden_levels(
    distribution: Distribution, grid: np.ndarray, averages: np.ndarray | None = None
) -> list[Notice]:
    """Say which levels a category's grid leaves out. ``averages`` is the PD at a few of them."""
    column = distribution.column
    if column.kind != "category" or not len(rest := left_out_levels(distribution, grid)):
        return []
    share = format_share(distribution.counts[rest].sum() / distribution.total)
    summary = ""
    if averages is not None:
        scale = float(np.abs(averages).max())
        low, high = (format_prediction(v, scale) for v in (averages.min(), averages.max()))
        summary = f", and a sample of {len(averages)} of them averages {low} to {high}"
    finding = (
        f"Only the {len(grid)} commonest levels of {column.name} are shown; the other "
        f"{count_of(len(rest), 'level')} hold {share} of the rows{summary}"
    )
    advice = "to see one, pass the engine a grid, or set a widget's value"
    return [with_advice("sparse", finding, advice, minor=True)]


def empty_surface(empty: np.ndarray) -> list[Notice]:
    """Warn if many cells of a surface are empty, as `empty_cells` marks them."""
    if not empty.size or empty.mean() < _EMPTY_SHARE:
        return []
    message = (
        f"No real row lies near {format_share(empty.mean())} of these cells (dotted), "
        "so treat the model's predictions there as guesses."
    )
    return [Notice("sparse", message, minor=True)]


def empty_cells(
    columns: Sequence[Column], axes: Sequence[GridAxis], weights: np.ndarray | None
) -> np.ndarray:
    """Return which cells have no real row in them, nor next to them on a fine numeric axis."""
    down, across = (_cell_of(c.encoded, axis) for c, axis in zip(columns, axes, strict=True))
    inside = (down >= 0) & (across >= 0) & (True if weights is None else weights > 0)
    occupied = np.zeros([len(axis.places) for axis in axes], dtype=bool)
    occupied[down[inside], across[inside]] = True
    window = [1 if axis.kind == "category" or len(axis.places) < 15 else 3 for axis in axes]
    return ~maximum_filter(occupied, size=window, mode="constant")


def _cell_of(encoded: np.ndarray, axis: GridAxis) -> np.ndarray:
    """Return the index of the axis's cell that each value falls in, or −1 if there is none."""
    if axis.kind == "category":
        cell_of_level = np.full(int(max(encoded.max(), axis.places.max())) + 1, -1)
        cell_of_level[axis.places.astype(int)] = np.arange(len(axis.places))
        return cell_of_level[encoded.astype(int)]
    cells = np.searchsorted(cell_edges(axis.places), encoded) - 1
    return np.where(cells < len(axis.places), cells, -1)
