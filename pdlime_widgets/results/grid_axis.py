"""A feature's grid as an axis: its points in drawing order, and the real rows around them."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from statistics import median
from typing import Any

import numpy as np
import pandas as pd

from pdlime_widgets.core.errors import InputError, suggest
from pdlime_widgets.core.formatting import format_distinct, is_missing
from pdlime_widgets.data.column import Kind
from pdlime_widgets.results.migrations import upgrade_grid_axis


def cell_edges(centers: np.ndarray) -> np.ndarray:
    """Return the edges of a cell around each of the ascending centers. Cells meet halfway."""
    if len(centers) < 2:
        half = np.maximum(np.abs(centers), 1) / 2
        return np.concatenate([centers - half, centers + half])
    middles = (centers[1:] + centers[:-1]) / 2
    return np.concatenate([[2 * centers[0] - middles[0]], middles, [2 * centers[-1] - middles[-1]]])


@dataclass(frozen=True, eq=False)
class GridAxis:
    """The points of a feature's grid in drawing order, with the number of real rows around each.

    A point is described in three ways: by its value as the user knows it, by its encoded value
    (a float, also for a level or a date), and by the ``x`` at which a chart draws it.

    Attributes
    ----------
    name, kind : str
        The feature's name, and its kind: ``number``, ``date``, ``duration`` or ``category``.
    order : ndarray of int
        The position of each point in the result's ``grid``. A missing number or date is left out.
    values, places : ndarray
        The points as the user knows them, and their encoded values.
    counts : ndarray
        The number, or the total weight, of the real rows in the cell around each point.
    thin : ndarray of bool
        Which points have too few real rows nearby for the model to be trusted there.
    step : float
        The spacing of the column's values: 1 for counts, and 0 if it is continuous.
    missing : float
        The number, or the total weight, of the real rows in which a number or a date is missing.
    is_real : bool
        Whether the points are values that occur in the data. Their labels then have as many
        digits as a table of the data shows.
    rows : ndarray of int, or None
        For a category, the number of rows at each level, ignoring their weights.
    """

    name: str
    kind: Kind
    order: np.ndarray
    values: np.ndarray
    places: np.ndarray
    counts: np.ndarray
    thin: np.ndarray
    step: float
    missing: float
    is_real: bool = False
    rows: np.ndarray | None = None

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(upgrade_grid_axis(state))

    @cached_property
    def labels(self) -> list[str]:
        """The points as text, with enough digits to tell them apart."""
        return format_distinct(self.values, 6 if self.is_real else 4)

    @cached_property
    def by_rank(self) -> bool:
        """Whether the points are drawn evenly spaced, as levels and very skewed grids are."""
        if self.kind == "category" or len(self.places) < 2:
            return True
        span = self.places[-1] - self.places[0]
        return len(self.places) > 3 and median(np.diff(self.places).tolist()) < span / 400

    @cached_property
    def x(self) -> np.ndarray:
        """The x-coordinate at which each point is drawn."""
        return np.arange(len(self.places), dtype=float) if self.by_rank else self.places

    @cached_property
    def edges(self) -> np.ndarray:
        """The x-coordinates of the edges of the cells around the points."""
        return cell_edges(self.x)

    @property
    def title(self) -> str:
        """The feature's name, with a warning if its values are not drawn to scale."""
        uneven = self.by_rank and self.kind != "category" and len(self.places) > 1
        return f"{self.name} (values spaced evenly, not to scale)" if uneven else self.name

    @property
    def heights(self) -> np.ndarray:
        """The histogram's bars, from 0 to 1. They are densities, since cells differ in width."""
        widths = np.diff(self.edges)
        if self.step and not self.by_rank:
            widths = np.maximum(np.diff(np.floor(self.edges / self.step)), 1)
        density = self.counts / widths
        return density / density.max() if density.any() else density

    @property
    def thin_runs(self) -> list[tuple[int, int]]:
        """The first and last position of each run of consecutive ``thin`` points."""
        changes = np.flatnonzero(np.diff(np.concatenate([[0], self.thin, [0]])))
        return [(int(a), int(b) - 1) for a, b in changes.reshape(-1, 2)]

    @property
    def thin_spans(self) -> list[tuple[float, float]]:
        """The x-coordinates at which each run of ``thin`` points starts and ends."""
        return [(self.edges[a], self.edges[b + 1]) for a, b in self.thin_runs]

    def nearest(self, encoded: float) -> int:
        """Return the position of the point that is nearest to an encoded value."""
        return int(np.nan_to_num(np.abs(self.places - encoded), nan=np.inf).argmin())

    def find(self, value: Any) -> float:
        """Return the position of a user's value, which is fractional between two points."""
        if self.kind == "category":
            levels, value = list(self.values), None if is_missing(value) else value
            if np.ndim(value) or value not in levels:
                choices = suggest(value, levels)
                raise InputError(f"The curve of {self.name} has no level {value!r}. {choices}")
            return levels.index(value)
        points = pd.Index(self.values)
        with suppress(TypeError, ValueError):
            if self.kind != "number":  # A date may be given as text.
                value = pd.array([value], dtype=points.dtype)[0]
            if (points == value).any():
                return int((points == value).argmax())
            if 0 < (below := int((points < value).sum())) < len(points):
                low, high = points[below - 1], points[below]
                return below - 1 + float((value - low) / (high - low))
        span = f" from {self.labels[0]} to {self.labels[-1]}" if len(points) else ""
        raise InputError(
            f"The curve of {self.name} runs{span}, and does not reach {value!r}. "
            "Choose a value on it, or put this one in its grid."
        )

    def locate(self, encoded: float) -> float:
        """Return the x-coordinate of an encoded value, or NaN for a level not in the grid."""
        if self.kind == "category":
            matches = np.flatnonzero(self.places == encoded)
            return float(matches[0]) if len(matches) else np.nan
        return float(np.interp(encoded, self.places, self.x)) if self.by_rank else encoded
