"""When a curve or a surface misleads, and how to say so."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.ndimage import maximum_filter

from pdlime_widgets.analyses.dependence.distribution import Distribution
from pdlime_widgets.analyses.dependence.grids import left_out_levels
from pdlime_widgets.core.formatting import count_of, format_prediction, format_share, join_words
from pdlime_widgets.core.notices import Notice, with_advice
from pdlime_widgets.data.column import Column
from pdlime_widgets.data.privacy import RARE_LEVEL, is_rare
from pdlime_widgets.results.grid_axis import GridAxis, cell_edges

_THIN_SHARE = 0.2
"""Any bell-shaped column is thin at its very ends; that is shaded, but needs no warning."""

MANY_UNLIKE = 0.25
_EMPTY_SHARE = 0.25
_NAMED = 3


def _listed(names: Sequence[str]) -> str:
    more = [f"{len(names) - _NAMED:,} more"] if len(names) > _NAMED else []
    return join_words([*names[:_NAMED], *more])


def correlated(name: str, partners: Sequence[str], *, paired: bool) -> list[Notice]:
    """A feature that is ``paired`` in a surface has its remedies only on its own curve."""
    if not partners:
        return []
    finding = (
        f"{name} goes with {_listed(partners)} in the data, so changing it alone makes "
        "unrealistic rows"
    )
    advice = f"{'on its own curve, ' * paired}move them together (move_with='auto'), or look at ALE"
    return [with_advice("correlated", finding, advice)]


def still_unreal(
    column: Column, axis: GridAxis, movers: Sequence[str], alone: np.ndarray, together: np.ndarray
) -> list[Notice]:
    """Say where on a curve moving the partners has not made the synthetic rows realistic.

    ``alone`` and ``together`` are the shares that are unlike any real row, at each of its points.
    """
    unreal = together > np.maximum(MANY_UNLIKE, alone / 2)
    widths = np.diff(axis.edges)
    if not unreal.any() or widths @ unreal < _THIN_SHARE * widths.sum():
        return []
    if axis.kind == "category":
        levels = zip(axis.values[unreal], np.array(axis.labels)[unreal], strict=True)
        where = [RARE_LEVEL if is_rare(column, value) else label for value, label in levels]
    else:
        labels, runs = axis.labels, replace(axis, thin=unreal).thin_runs
        where = [labels[a] if a == b else f"{labels[a]} to {labels[b]}" for a, b in runs]
    shares = dict.fromkeys(map(format_share, (together[unreal].min(), together[unreal].max())))
    finding = (
        f"Where {axis.name} is {_listed(where)}, moving {_listed(movers)} has not helped, as "
        f"{' to '.join(shares)} of the synthetic rows are unlike any real row"
    )
    return [with_advice("correlated", finding, "look at ALE instead")]


def sampled_rows(used: int, n_rows: int) -> list[Notice]:
    if used >= n_rows:
        return []
    finding = f"This averages a random {used:,} of {n_rows:,} rows"
    return [with_advice("sampled_rows", finding, "raise max_rows to use more")]


def sparse(axis: GridAxis) -> list[Notice]:
    thin = axis.thin
    if axis.kind == "category" and thin.any():
        where = _listed([axis.labels[i] for i in np.flatnonzero(thin)])
    elif thin.any() and (widths := np.diff(axis.edges)) @ thin / widths.sum() >= _THIN_SHARE:
        labels, runs = axis.labels, axis.thin_runs
        where = _listed([labels[a] if a == b else f"{labels[a]} to {labels[b]}" for a, b in runs])
    else:
        return []
    message = (
        f"Few real rows have {axis.name} at {where} (shaded), "
        "so treat the model's predictions there as guesses."
    )
    return [Notice("sparse", message)]


def hidden_levels(
    distribution: Distribution, grid: np.ndarray, averages: np.ndarray | None = None
) -> list[Notice]:
    """Say what a category's grid leaves out. ``averages`` is the PD at a few such levels."""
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
    return [with_advice("sparse", finding, advice)]


def empty_cells(
    columns: Sequence[Column], axes: Sequence[GridAxis], weights: np.ndarray | None
) -> np.ndarray:
    """Return which cells have no real row in them, nor beside them along a number's axis."""
    cells = [_cell_of(column.axis, s) for column, s in zip(columns, axes, strict=True)]
    inside = (cells[0] >= 0) & (cells[1] >= 0) & (True if weights is None else weights > 0)
    held = np.zeros([len(axis.places) for axis in axes], dtype=bool)
    held[cells[0][inside], cells[1][inside]] = True
    beside = [1 if s.kind == "category" or len(s.places) < 15 else 3 for s in axes]
    return ~maximum_filter(held, size=beside, mode="constant")


def empty_surface(empty: np.ndarray) -> list[Notice]:
    if not empty.size or empty.mean() < _EMPTY_SHARE:
        return []
    message = (
        f"No real row lies near {format_share(empty.mean())} of these cells (dotted), "
        "so treat the model's predictions there as guesses."
    )
    return [Notice("sparse", message)]


def _cell_of(places: np.ndarray, axis: GridAxis) -> np.ndarray:
    if axis.kind == "category":
        cell_of_level = np.full(int(max(places.max(), axis.places.max())) + 1, -1)
        cell_of_level[axis.places.astype(int)] = np.arange(len(axis.places))
        return cell_of_level[places.astype(int)]
    cells = np.searchsorted(cell_edges(axis.places), places) - 1
    return np.where(cells < len(axis.places), cells, -1)
