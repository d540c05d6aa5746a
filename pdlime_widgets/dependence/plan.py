"""The points to predict for one curve, and what to read from them."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from pdlime_widgets.core.notices import Notice
from pdlime_widgets.core.options import is_listlike, plain
from pdlime_widgets.core.table import evenly_spaced
from pdlime_widgets.dependence import diagnostics
from pdlime_widgets.dependence.distribution import Distribution
from pdlime_widgets.dependence.grids import left_out_levels, make_grid
from pdlime_widgets.results.curve import Curve
from pdlime_widgets.results.support import Support

_SUMMARISED_LEVELS = 12


@dataclass(frozen=True, eq=False)
class Plan:
    """``points`` is the grid, then a gap if a number has some, or a few levels left off it."""

    j: int
    grid: np.ndarray
    points: np.ndarray
    support: Support
    hidden: Distribution | None
    """The column's distribution, if the grid leaves out levels."""

    def notices(self, means: np.ndarray) -> list[Notice]:
        found = diagnostics.sparse(self.support)
        if self.hidden is not None:
            found += diagnostics.hidden_levels(self.hidden, self.grid, means[len(self.grid) :])
        return found


def plan_curve(j: int, distribution: Distribution, asked: Any) -> Plan:
    column, grid = distribution.column, make_grid(distribution, asked)
    points, hidden = grid, None
    if distribution.gaps:
        points = column.array([*map(plain, grid), None])
    elif column.kind == "category" and not is_listlike(asked):
        rest = left_out_levels(distribution, grid)
        if len(rest):
            few = evenly_spaced(rest, _SUMMARISED_LEVELS)
            points = np.concatenate([grid, column.from_axis(distribution.places[few])])
            hidden = distribution
    return Plan(j, grid, points, distribution.support(grid), hidden)


def importance(curve: Curve) -> float:
    """The standard deviation of a curve over the real rows (Greenwell and others, 2018)."""
    support = curve._support
    values, counts = curve.average[support.order], support.counts
    if curve.missing is not None:
        values, counts = np.append(values, curve.missing), np.append(counts, support.gaps)
    if not counts.any():
        return 0.0
    values = values - values[0]
    mean = np.average(values, weights=counts)
    return float(np.sqrt(np.average((values - mean) ** 2, weights=counts)))
