"""The values that each feature of a counterfactual may take, given the user's limits."""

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

_MAX_VALUES = 1_000
_STEPS_PER_SCALE = 1_000
"""A continuous column moves in steps of a power of ten, at least this many to one `scale`."""


class Domain:
    """The encoded values that one column may take: whole steps in a range, or those ``listed``.

    ``direction`` is 1 if the value may only rise, and −1 if it may only fall. ``scale`` is the unit
    of distance: the median absolute deviation (MAD), or the mean one if the MAD is zero. An
    argument called ``original`` is the instance's own encoded value.
    """

    def __init__(self, column: Column, limit: Any = None) -> None:
        self.column, self.is_category = column, isinstance(column, CategoryColumn)
        self._observed = observed = np.sort(column.known_values())
        self.listed = np.unique(observed) if self.is_category or not len(observed) else None
        values = observed if len(observed) else np.zeros(1)
        self.low, self._median, self.high = values[[0, len(values) // 2, -1]]
        deviations = np.abs(values - np.median(values))
        self.scale = float(np.median(deviations) or deviations.mean() or 1.0)
        self._decimals = -math.floor(math.log10(self.scale / _STEPS_PER_SCALE))
        self.step = column.step or 10.0**-self._decimals
        self.direction = 0
        self._cached_candidates: tuple[Any, np.ndarray] = None, observed
        if limit is not None:
            self._read_limit(limit)

    def _read_limit(self, limit: Any) -> None:
        """Apply "up", "down", a tuple (low, high), or a list of values."""
        column, name = self.column, self.column.name
        if is_listlike(limit) and not isinstance(limit, tuple):
            limit = list(limit)
        if isinstance(limit, str) and limit in ("up", "down"):
            if isinstance(column, CategoryColumn) and not _has_order(column):
                raise InputError(
                    f"The levels of {name} have no order, so it cannot go {limit}. "
                    "List the levels that it may take."
                )
            self.direction = 1 if limit == "up" else -1
        elif not is_listlike(limit) or not limit:
            raise InputError(
                f"The limit of {name} must be 'up', 'down', a tuple (low, high), or a list of "
                f"the values that it may take, not {limit!r}."
            )
        elif isinstance(limit, tuple) and len(limit) == 2 and not self.is_category:
            low, high = (self._encode_bound(end) for end in limit)
            if low is not None and high is not None and low > high:
                raise InputError(f"The limit of {name} is {limit!r}. Put the lower end first.")
            self.low = min(self.low, high if high is not None else np.inf) if low is None else low
            self.high = max(self.high, self.low) if high is None else high
        else:
            values = column.encode([column.check(value) for value in limit])
            values = np.unique(values[np.isfinite(values)])
            self.listed = values if self.listed is None else np.intersect1d(values, self.listed)
            self.low, self.high = -np.inf, np.inf

    def _encode_bound(self, end: Any) -> float | None:
        encoded = self.column.encode([self.column.check(end, strict=False)])[0]
        return float(encoded) if np.isfinite(encoded) else None

    def bounds(self, original: float) -> tuple[float, float]:
        """Return the lowest and the highest value that the instance may be given."""
        direction = self.direction if self.column.is_known(original) else 0
        low = max(self.low, original) if direction > 0 else self.low
        high = min(self.high, original) if direction < 0 else self.high
        return low, high

    def allows(self, original: float, values: np.ndarray) -> np.ndarray:
        low, high = self.bounds(original)
        allowed = (values >= low) & (values <= high)
        return allowed if self.listed is None else allowed & np.isin(values, self.listed)

    def clip(self, original: float, values: np.ndarray) -> np.ndarray:
        """Bring a follower's values within the limits. If that fails, it keeps its original."""
        has_moved = values != original
        if self.listed is None:
            ends = self.between(*self.bounds(original), 2)
            low, high = (ends[0], ends[-1]) if len(ends) else (np.nan, np.nan)
            values = np.clip(self._round(values), low, high)
        return np.where(has_moved & self.allows(original, values), values, original)

    def between(self, low: float, high: float, count: int) -> np.ndarray:
        """Return all the values from ``low`` to ``high``, or ``count`` evenly spaced ones."""
        if self.listed is not None:
            inside = self.listed[(self.listed >= low) & (self.listed <= high)]
            return inside if len(inside) <= count else evenly_spaced(inside, count)
        first, last = np.ceil(low / self.step - 1e-6), np.floor(high / self.step + 1e-6)
        n = int(max(0, min(last - first + 1, count)))
        steps = first + np.arange(n) * ((last - first) / max(n - 1, 1))
        values = self._round(steps.round() * self.step)
        return values[(values >= low) & (values <= high)]

    def strictly_between(self, low: float, high: float, count: int) -> np.ndarray:
        """Return values between two others. A continuous column gets more decimals if need be."""
        values = self.between(low, high, count + 2)
        values = values[(values > low) & (values < high)]
        if len(values) or self.listed is not None or self.column.step or not low < high:
            return values
        decimals = 1 - math.floor(math.log10(high - low))
        values = np.unique(np.linspace(low, high, 11).round(decimals))
        return values[(values > low) & (values < high)]

    def choices(self, original: float) -> np.ndarray:
        """Return a fine ascending grid, from which to pick a value that keeps a rule."""
        grid = self._grid(*self.bounds(original), _MAX_VALUES)
        return np.union1d(grid, [original] if self.column.is_known(original) else [])

    def candidates(self, original: float, count: int) -> np.ndarray:
        """Return about ``count`` new values for the search to try.

        Of changes at the same distance the first wins, so the most usual values come first for a
        category, and for a number that the instance lacks.
        """
        key, cached = (*self.bounds(original), count), self._cached_candidates
        if cached[0] != key:  # Without a direction, every instance has the same key.
            self._cached_candidates = cached = key, self._grid(*key)
        values = cached[1][cached[1] != original]
        if self.is_category:
            return values[np.argsort(-self._level_counts[values.astype(int)], kind="stable")]
        if np.isfinite(original):
            return values
        return values[np.argsort(np.abs(values - self._median))]

    def _grid(self, low: float, high: float, count: int) -> np.ndarray:
        """Return all the values in a range or, if there are many, even steps and quantiles of X."""
        values = self.between(low, high, count if self.listed is None else max(count, _MAX_VALUES))
        if self.listed is None and (high - low) / self.step >= count:
            quantiles = self._round(evenly_spaced(self._observed, count // 2))
            values = np.union1d(self.between(low, high, count // 2), quantiles)
        return values[(values >= low) & (values <= high)]

    def _round(self, values: np.ndarray) -> np.ndarray:
        return self.column.snap(values) if self.column.step else values.round(self._decimals)

    @cached_property
    def _level_counts(self) -> np.ndarray:
        return np.bincount(self._observed.astype(int))


def _has_order(column: CategoryColumn) -> bool:
    return column.ordered or not any(isinstance(level, str) for level in column.levels)


@dataclass(frozen=True)
class Constraints:
    """The ``domains`` of the features that may change, and the limits on ``derived`` columns.

    A source may change only as far as its derived columns allow. None marks a locked one.
    """

    domains: Mapping[int, Domain]
    derived: Mapping[int, Domain | None]


def read_limits(table: Table, limits: Any) -> dict[int, Domain]:
    """Check the user's ``limits``, and return a domain for each column that they name."""
    if limits is not None and not isinstance(limits, Mapping):
        raise InputError(
            "limits must map features to their limits, such as {'age': 'up', 'debt': (0, 5000)}."
        )
    by_column = {table.position(key): limit for key, limit in (limits or {}).items()}
    return {j: Domain(table.column(j), limit) for j, limit in by_column.items()}
