"""A feature's axis: where the grid points lie, and where the real rows do."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from statistics import median
from typing import Any

import numpy as np
import pandas as pd

from pdlime_widgets.core.errors import InputError, suggest
from pdlime_widgets.core.formatting import format_distinct, is_missing
from pdlime_widgets.core.ticks import Ticks, date_ticks, number_ticks
from pdlime_widgets.data.column import Kind


def cell_edges(centres: np.ndarray) -> np.ndarray:
    """Return the edges of cells around ascending centres, meeting halfway."""
    if len(centres) < 2:
        half = np.maximum(np.abs(centres), 1) / 2
        return np.concatenate([centres - half, centres + half])
    middles = (centres[1:] + centres[:-1]) / 2
    return np.concatenate([[2 * centres[0] - middles[0]], middles, [2 * centres[-1] - middles[-1]]])


@dataclass(frozen=True, eq=False)
class GridAxis:
    """The drawable grid points in drawing order, with the real rows around each.

    Attributes
    ----------
    order : ndarray of int
        The points' positions in the result's own grid.
    values, places : ndarray
        The points as the user knows them, and as numbers on the column's axis.
    counts : ndarray
        Real rows in each point's cell.
    thin : ndarray of bool
        Whether too few real rows lie near to trust the model there.
    step : float
        The column's own spacing: 1 for counts, 0 if it is continuous.
    missing : float
        Real rows where a number or a date is missing.
    is_real : bool
        Whether the points are the data's own values, and so are rounded as in a table of it.
    rows : ndarray of int, or None
        For a category, how many rows have each level, whatever their weights.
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
        # Format 1 called the missing values "gaps".
        vars(self).update({"missing" if name == "gaps" else name: v for name, v in state.items()})

    @cached_property
    def labels(self) -> list[str]:
        return format_distinct(self.values, 6 if self.is_real else 4)

    @cached_property
    def by_rank(self) -> bool:
        """Whether points are drawn evenly spaced, as true spacing would crush most of them."""
        if self.kind == "category" or len(self.places) < 2:
            return True
        span = self.places[-1] - self.places[0]
        return len(self.places) > 3 and median(np.diff(self.places).tolist()) < span / 400

    @cached_property
    def x(self) -> np.ndarray:
        """Where to draw each point."""
        return np.arange(len(self.places), dtype=float) if self.by_rank else self.places

    @cached_property
    def edges(self) -> np.ndarray:
        return cell_edges(self.x)

    @property
    def title(self) -> str:
        uneven = self.by_rank and self.kind != "category" and len(self.places) > 1
        return f"{self.name} (values spaced evenly, not to scale)" if uneven else self.name

    @property
    def heights(self) -> np.ndarray:
        """The histogram, from 0 to 1, as a density so that wide cells do not look full."""
        widths = np.diff(self.edges)
        if self.step and not self.by_rank:
            widths = np.maximum(np.diff(np.floor(self.edges / self.step)), 1)
        density = self.counts / widths
        return density / density.max() if density.any() else density

    @property
    def thin_runs(self) -> list[tuple[int, int]]:
        """The first and last point of each thin range."""
        changes = np.flatnonzero(np.diff(np.concatenate([[0], self.thin, [0]])))
        return [(int(a), int(b) - 1) for a, b in changes.reshape(-1, 2)]

    @property
    def thin_spans(self) -> list[tuple[float, float]]:
        return [(self.edges[a], self.edges[b + 1]) for a, b in self.thin_runs]

    def nearest(self, place: float) -> int:
        """Return the point nearest to a place on the column's axis."""
        return int(np.nan_to_num(np.abs(self.places - place), nan=np.inf).argmin())

    def find(self, value: Any) -> float:
        """Return which point a user's value is, with a fraction if it lies between two."""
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

    def locate(self, place: float) -> float:
        """Return where to draw a place on the column's axis: NaN if it has no spot."""
        if self.kind == "category":
            found = np.flatnonzero(self.places == place)
            return float(found[0]) if len(found) else np.nan
        return float(np.interp(place, self.places, self.x)) if self.by_rank else place

    def ticks(self, most: int = 7) -> Ticks:
        ticks: Ticks = []
        if not self.by_rank and self.kind == "number":
            ticks = number_ticks(self.x[0], self.x[-1], most, least_step=self.step)
        elif not self.by_rank and self.kind == "date":
            ticks = date_ticks(self.x[0], self.x[-1], most - 1)
        if len(ticks) > 1:
            return ticks
        every = 1 if self.kind == "category" else -(-len(self.x) // (most - 1))
        return list(zip(self.x[::every].tolist(), self.labels[::every], strict=True))
