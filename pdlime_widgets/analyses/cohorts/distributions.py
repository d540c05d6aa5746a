"""How each of two cohorts' rows are spread along a feature's axis."""

from typing import NamedTuple

import numpy as np

from pdlime_widgets.results.grid_axis import GridAxis

_MOST_BINS = 18


class Spread(NamedTuple):
    """The share of a cohort's weight in each bin of an axis, and with a missing value."""

    edges: np.ndarray  # The bins' ends, as x-coordinates.
    shares: np.ndarray
    missing: float


def spread_along(axis: GridAxis, encoded: np.ndarray, weights: np.ndarray) -> Spread:
    """Return the spread of some encoded values. A number beyond the axis counts at its end."""
    weights, known = weights / weights.sum(), ~np.isnan(encoded)
    missing = float(weights[~known].sum())
    if not len(axis.x):
        return Spread(np.zeros(1), np.zeros(0), missing)
    if axis.kind == "category":
        levels, of_row = np.unique(encoded[known], return_inverse=True)
        x, edges = np.array([axis.locate(level) for level in levels])[of_row], axis.edges
    else:
        x = np.interp(encoded[known], axis.places, axis.x)
        cells_per_bin = -(-len(axis.x) // _MOST_BINS)
        edges = np.append(axis.edges[:-1:cells_per_bin], axis.edges[-1])
    on_axis = ~np.isnan(x)
    return Spread(
        edges, np.histogram(x[on_axis], edges, weights=weights[known][on_axis])[0], missing
    )
