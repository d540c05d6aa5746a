"""The values that one feature may be given, and how far each is from the instance's own."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from pdlime_widgets.core.errors import InputError
from pdlime_widgets.core.options import is_listlike
from pdlime_widgets.data.column import CategoryColumn, Column
from pdlime_widgets.data.table import Table, evenly_spaced

_LEVELS = 1_000
_FINENESS = 1_000
"""Fractions go in powers of ten, of which at least this many make one MAD."""


class Domain:
    """Places on a column's axis: whole steps within a range, or those ``listed``.

    Attributes
    ----------
    low, high : float
        By default, the ends of the values in X.
    direction : int
        1 for only up, −1 for only down, and else 0.
    scale : float
        The unit of distance: the MAD, or where most rows are alike, the mean absolute deviation.
    """

    def __init__(self, column: Column, limit: Any = None) -> None:
        self.column, self.is_category = column, isinstance(column, CategoryColumn)
        observed = column.axis[np.isfinite(column.axis)]
        if isinstance(column, CategoryColumn) and column.levels[-1] is None:
            observed = observed[observed < len(column.levels) - 1]
        self._observed = observed = np.sort(observed)
        self.listed = np.unique(observed) if self.is_category or not len(observed) else None
        self.low: float = observed[0] if len(observed) else 0.0
        self.high: float = observed[-1] if len(observed) else 0.0
        self._median = observed[len(observed) // 2] if len(observed) else 0.0
        deviations = np.abs(observed - np.median(observed)) if len(observed) else np.zeros(1)
        self.scale = float(np.median(deviations) or deviations.mean() or 1.0)
        self._decimals = -math.floor(math.log10(self.scale / _FINENESS))
        self.step = column.step or 10.0**-self._decimals
        self.direction = 0
        self._last: tuple[Any, np.ndarray] = None, observed
        if limit is not None:
            self._read(limit)

    def _read(self, limit: Any) -> None:
        column, name = self.column, self.column.name
        if isinstance(limit, str) and limit in ("up", "down"):
            if isinstance(column, CategoryColumn) and not _has_order(column):
                raise InputError(
                    f"The levels of {name} have no order, so it cannot go {limit}. "
                    "List the levels that it may take."
                )
            self.direction = 1 if limit == "up" else -1
        elif not is_listlike(limit) or not (limit := _listed(limit)):
            raise InputError(
                f"The limit of {name} must be 'up', 'down', a tuple (low, high), or a list of "
                f"the values that it may take, not {limit!r}."
            )
        elif isinstance(limit, tuple) and len(limit) == 2 and not self.is_category:
            low, high = (self._bound(end) for end in limit)
            if low is not None and high is not None and low > high:
                raise InputError(f"The limit of {name} is {limit!r}. Put the lower end first.")
            self.low = min(self.low, high if high is not None else np.inf) if low is None else low
            self.high = max(self.high, self.low) if high is None else high
        else:
            places = column.to_axis([column.check(value) for value in limit])
            places = np.unique(places[np.isfinite(places)])
            self.listed = places if self.listed is None else np.intersect1d(places, self.listed)
            self.low, self.high = -np.inf, np.inf

    def _bound(self, end: Any) -> float | None:
        place = self.column.to_axis([self.column.check(end, strict=False)])[0]
        return float(place) if np.isfinite(place) else None

    def has_value(self, own: float) -> bool:
        """Whether a place is a value that a change can be measured from."""
        levels = getattr(self.column, "levels", ())
        return bool(np.isfinite(own)) and not (levels and levels[int(own)] is None)

    def reach(self, own: float) -> tuple[float, float]:
        """Return the lowest and the highest place for an instance that is at ``own``."""
        direction = self.direction * self.has_value(own)
        low = max(self.low, own) if direction > 0 else self.low
        return low, min(self.high, own) if direction < 0 else self.high

    def snap(self, places: np.ndarray) -> np.ndarray:
        return self.column.snap(places) if self.column.step else places.round(self._decimals)

    def between(self, low: float, high: float, count: int) -> np.ndarray:
        """Return up to ``count`` places, evenly spread: all, if there are no more."""
        if self.listed is not None:
            inside = self.listed[(self.listed >= low) & (self.listed <= high)]
            return inside if len(inside) <= count else evenly_spaced(inside, count)
        first, last = np.ceil(low / self.step - 1e-6), np.floor(high / self.step + 1e-6)
        n = int(max(0, min(last - first + 1, count)))
        steps = first + np.arange(n) * ((last - first) / max(n - 1, 1))
        places = self.snap(steps.round() * self.step)
        return places[(places >= low) & (places <= high)]

    def inside(self, low: float, high: float, count: int) -> np.ndarray:
        """Return places strictly between two. Fractions get more decimals if it takes that."""
        places = self.between(low, high, count + 2)
        places = places[(places > low) & (places < high)]
        if len(places) or self.listed is not None or self.column.step or not low < high:
            return places
        decimals = 1 - math.floor(math.log10(high - low))
        places = np.unique(np.linspace(low, high, 11).round(decimals))
        return places[(places > low) & (places < high)]

    def choices(self, own: float) -> np.ndarray:
        """Return the places that it may take to keep a rule, ascending."""
        return np.union1d(
            self._spread(*self.reach(own), _LEVELS), [own] if self.has_value(own) else []
        )

    def candidates(self, own: float, count: int) -> np.ndarray:
        """Return about ``count`` other places, spread over both the range and the rows."""
        asked, last = (*self.reach(own), count), self._last
        if last[0] != asked:  # Only a direction makes them depend on the instance.
            self._last = last = asked, self._spread(*asked)
        places = last[1][last[1] != own]
        if self.is_category:
            return places[np.argsort(-self._counts[places.astype(int)], kind="stable")]
        # Of equally distant changes the first wins, so a missing value is filled with a usual one.
        return places if np.isfinite(own) else places[np.argsort(np.abs(places - self._median))]

    def _spread(self, low: float, high: float, count: int) -> np.ndarray:
        places = self.between(low, high, count if self.listed is None else max(count, _LEVELS))
        if self.listed is None and (high - low) / self.step >= count:
            quantiles = self.snap(evenly_spaced(self._observed, count // 2))
            places = np.union1d(self.between(low, high, count // 2), quantiles)
        return places[(places >= low) & (places <= high)]

    @cached_property
    def _counts(self) -> np.ndarray:
        return np.bincount(self._observed.astype(int))

    def held(self, own: float, places: np.ndarray) -> np.ndarray:
        """Return a follower's places, kept within its limits, or else at its own."""
        low, high = self.reach(own)
        moved = places != own
        if self.listed is None:
            places = np.clip(self.snap(places), *self._ends(low, high))
        return np.where(moved & self.allows(own, places), places, own)

    def allows(self, own: float, places: np.ndarray) -> np.ndarray:
        """Return which places are within the limits."""
        low, high = self.reach(own)
        allowed = (places >= low) & (places <= high)
        return allowed if self.listed is None else allowed & np.isin(places, self.listed)

    def _ends(self, low: float, high: float) -> tuple[float, float]:
        ends = self.between(low, high, 2)
        return (ends[0], ends[-1]) if len(ends) else (np.nan, np.nan)


@dataclass(frozen=True)
class Constraints:
    """What the user allows.

    Attributes
    ----------
    domains : dict of column → Domain
        The features that may change.
    derived : dict of column → Domain or None
        The derived columns that are limited, or with None locked. Their sources may change only
        as far as that allows.
    """

    domains: Mapping[int, Domain]
    derived: Mapping[int, Domain | None]


def _listed(limit: Any) -> Any:
    return limit if isinstance(limit, tuple) else list(limit)


def _has_order(column: CategoryColumn) -> bool:
    return column.ordered or not any(isinstance(level, str) for level in column.levels)


def read_limits(table: Table, limits: Any) -> dict[int, Domain]:
    if limits is not None and not isinstance(limits, Mapping):
        raise InputError(
            "limits must map features to their limits, such as {'age': 'up', 'debt': (0, 5000)}."
        )
    given = {table.position(key): limit for key, limit in (limits or {}).items()}
    return {j: Domain(table.column(j), limit) for j, limit in given.items()}
