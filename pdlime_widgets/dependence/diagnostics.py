"""When a curve or a surface misleads, and how to say so."""

from collections.abc import Sequence

import numpy as np
from scipy.ndimage import maximum_filter
from scipy.spatial import KDTree

from pdlime_widgets.core.column import Column
from pdlime_widgets.core.formatting import (
    count_of,
    format_prediction,
    format_share,
    join_words,
)
from pdlime_widgets.core.notices import Notice, with_advice
from pdlime_widgets.core.table import Table
from pdlime_widgets.dependence.distribution import Distribution
from pdlime_widgets.dependence.grids import left_out_levels
from pdlime_widgets.results.grid_axis import GridAxis, cell_edges

_THIN_SHARE = 0.2
"""Any bell-shaped column is thin at its very ends; that is shaded, but needs no warning."""

JUDGED_PARTNERS = 4
MANY_UNLIKE = 0.25
_EMPTY_SHARE = 0.25
_NAMED = 3
_CELLS_IN_REACH = 4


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


def still_unreal(name: str, movers: Sequence[str], alone: float, together: float) -> list[Notice]:
    """``alone`` and ``together`` are the shares of made-up rows that are unlike any real one."""
    if together <= max(MANY_UNLIKE, alone / 2):
        return []
    finding = (
        f"Moving {_listed(movers)} with {name} has not helped: {format_share(together)} of the "
        f"made-up rows are unlike any real row, against {format_share(alone)} without"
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


class Realism:
    """Tells made-up rows from real ones, in the space of some related columns.

    A row is unlike any real row if it is further from its nearest than 99% of real rows are
    from theirs, and by at least a quarter of a standard deviation.
    """

    def __init__(self, table: Table, columns: Sequence[int], rows: np.ndarray) -> None:
        self._columns = {j: table.column(j) for j in columns}
        self._real = {j: column.axis[rows] for j, column in self._columns.items()}
        real = self._embed(self._real)
        distinct, inverse, copies = np.unique(real, axis=0, return_inverse=True, return_counts=True)
        self._tree = KDTree(distinct)
        apart = np.where(copies[inverse.ravel()] > 1, 0, self._tree.query(real, k=2)[0][:, 1])
        self._far = max(0.25, float(np.quantile(np.minimum(apart, 1e9), 0.99)))
        self._hash = np.random.default_rng(0).random(len(self._columns))

    def unlike(self, places: dict[int, np.ndarray]) -> np.ndarray:
        """Return which rows are unreal with these places in place of their own.

        The places may run through all the rows several times over.
        """
        n = max(map(len, places.values()))
        made_up = self._embed(
            {j: np.resize(places.get(j, own), n) for j, own in self._real.items()}
        )
        # A whole grid makes too many rows to search for each. One row stands for all in its small
        # cell, and by the triangle inequality only those near the limit need their own search.
        keys = np.einsum("ij,j->i", np.floor(made_up * (_CELLS_IN_REACH / self._far)), self._hash)
        cells, cell = np.unique(keys, return_inverse=True)
        delegates = np.empty(len(cells), dtype=int)
        delegates[cell] = np.arange(n)
        distances = self._distances(made_up[delegates], 1.5 * self._far)[cell]
        offsets = made_up - made_up.take(delegates[cell], axis=0)
        slack = np.sqrt(np.einsum("ij,ij->i", offsets, offsets)) + 1e-6 * self._far
        unsure = np.abs(distances - self._far) <= slack
        limit = self._far * (1 + 1e-9)
        distances[unsure] = self._distances(made_up[unsure], limit)
        return distances >= limit

    def _distances(self, points: np.ndarray, most: float) -> np.ndarray:
        """Return how far each point is from the nearest real row, or ``most`` if it is further."""
        return np.minimum(self._tree.query(points, distance_upper_bound=most)[0], most)

    def _embed(self, places: dict[int, np.ndarray]) -> np.ndarray:
        columns = self._columns.items()
        return np.column_stack([standardised(c, self._real[j], places[j]) for j, c in columns])


def standardised(column: Column, real: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Return places in units of the real ones' spread, with levels and missing values far apart."""
    observed = real[np.isfinite(real)]
    if column.kind == "category" or not len(observed):
        return np.nan_to_num(places, nan=-1) * 1e3
    z = (places - observed.mean()) / (observed.std() or 1.0)
    return np.nan_to_num(z, nan=1e3, posinf=2e3, neginf=-2e3)
