"""Rules that choose rows, such as ``age > 70 and plan = yes``, and their wording."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import gammaln

from pdlime_widgets.core.formatting import MISSING, count_of, format_value
from pdlime_widgets.data.column import CategoryColumn, Column
from pdlime_widgets.data.privacy import FEWEST_SHARED_ROWS, level_rows

_LARGEST = float(np.finfo(float).max)


@dataclass(frozen=True, eq=False)
class Range:
    """The condition ``low < encoded value <= high``. A missing value meets it if ``missing``."""

    column: Column
    low: float = -np.inf
    high: float = np.inf
    missing: bool = False

    @property
    def log_choices(self) -> float:
        """The log of how many conditions of this kind differ enough to count as separate tests."""
        return 2.5

    def holds(self, rows: np.ndarray) -> np.ndarray:
        """Return which of these rows of X meet the condition."""
        encoded = self.column.encoded[rows]
        above = (encoded > self.low) | (self.low == -np.inf)
        return np.where(np.isnan(encoded), self.missing, above & (encoded <= self.high))

    def opposite(self) -> "Range":
        """Return the condition that all other rows meet. The range must be open at one end."""
        missing = not self.missing and bool(np.isnan(self.column.encoded).any())
        if self.low == -np.inf:
            return Range(self.column, low=self.high, missing=missing)
        return Range(self.column, high=self.low, missing=missing)

    def within(self, other: "Range") -> "Range":
        """Return the condition that holds where both of the two do."""
        low, high = max(self.low, other.low), min(self.high, other.high)
        return Range(self.column, low, high, self.missing and other.missing)

    @property
    def has_bounds(self) -> bool:
        """False for a condition that only asks whether the value is missing."""
        return bool(self.low < self.high and np.isfinite([self.low, self.high]).any())

    @property
    def is_negated(self) -> bool:
        """Whether its wording says what it excludes, as in ``age != (missing)``."""
        return not self.has_bounds and not self.missing

    def __str__(self) -> str:
        name, ends = self.column.name, ((">", self.low), ("<=", self.high))
        if not self.has_bounds:
            return f"{name} {'!=' if self.is_negated else '='} {MISSING}"
        bounds = [f"{name} {sign} {self._shown(end)}" for sign, end in ends if np.isfinite(end)]
        return f"({' and '.join(bounds)} or missing)" if self.missing else " and ".join(bounds)

    def _shown(self, bound: float) -> str:
        if self.column.kind == "number":  # All digits, so that the text selects the same rows.
            return repr(bound + 0.0).removesuffix(".0")
        return format_value(self.column.decode(np.array([bound]))[0])


@dataclass(frozen=True, eq=False)
class Levels:
    """The condition that a category has one of the levels that the mask ``chosen`` marks."""

    column: CategoryColumn
    chosen: np.ndarray

    @property
    def log_choices(self) -> float:
        """The log of how many subsets of this size a search could have chosen."""
        return float(log_subsets(len(self.chosen), self.chosen.sum()))

    def holds(self, rows: np.ndarray) -> np.ndarray:
        return self.chosen[self.column.encoded[rows].astype(np.intp)]

    def opposite(self) -> "Levels":
        return replace(self, chosen=~self.chosen)

    def within(self, other: "Levels") -> "Levels":
        return replace(self, chosen=self.chosen & other.chosen)

    def __str__(self) -> str:
        return self._words(np.zeros(len(self.chosen), dtype=bool))

    @property
    def redacted(self) -> str:
        """The wording for an exported page, which counts rare levels and does not name them."""
        return self._words(self._rare)

    @property
    def is_negated(self) -> bool:
        """Whether it is worded by the levels that it excludes, because they are fewer."""
        return bool(self.chosen.mean() > 0.5)

    @property
    def names_rare_level(self) -> bool:
        """Whether its wording names a level that an exported page must not show."""
        return bool(self._rare[self.chosen != self.is_negated].any())

    @property
    def _rare(self) -> np.ndarray:
        return level_rows(self.column) < FEWEST_SHARED_ROWS

    def _words(self, hidden: np.ndarray) -> str:
        listed = np.flatnonzero(self.chosen != self.is_negated)
        named = [format_value(self.column.levels[k]) for k in listed if not hidden[k]]
        if n_hidden := len(listed) - len(named):
            named.append(count_of(n_hidden, "rare level"))
        names = ", ".join(named)
        if len(listed) == 1:
            return f"{self.column.name} {'!=' if self.is_negated else '='} {names}"
        return f"{self.column.name} {'not in' if self.is_negated else 'in'} ({names})"


Condition = Range | Levels


@dataclass(frozen=True, eq=False)
class Rule:
    """Conditions that must all hold, each with the position of its column in X."""

    conditions: tuple[tuple[int, Condition], ...] = ()

    def narrowed(self, j: int, condition: Condition) -> "Rule":
        """Return the rule with one more condition, merged with any that column j already has."""
        by_column = dict(self.conditions)
        if j in by_column:
            condition = by_column[j].within(condition)  # type: ignore[arg-type]
        return Rule(tuple((by_column | {j: condition}).items()))

    def holds(self, rows: np.ndarray) -> np.ndarray:
        met = np.ones(len(rows), dtype=bool)
        for _, condition in self.conditions:
            met &= condition.holds(rows)
        return met

    @property
    def columns(self) -> list[int]:
        """The positions in X of the columns that the rule tests."""
        return [j for j, _ in self.conditions]

    def __str__(self) -> str:
        return " and ".join(str(condition) for _, condition in self.conditions) or "all rows"


def redactions(rules: Sequence[Rule]) -> dict[str, str]:
    """Map the wording of each condition that names a rare level to its redacted wording."""
    conditions = (c for rule in rules for _, c in rule.conditions if isinstance(c, Levels))
    return {str(c): c.redacted for c in conditions if c.names_rare_level}


def threshold(column: Column, low: float, high: float) -> float:
    """Return the roundest threshold t with ``low <= t < high``, for a rule that is easy to read."""
    low, high = (min(max(float(end), -_LARGEST), _LARGEST) for end in (low, high))
    if column.kind != "number":
        return low
    if low <= 0 < high:
        return 0.0
    middle = low / 2 + high / 2
    rounded = (float(f"{bound:.{digits}g}") for digits in range(1, 18) for bound in (middle, low))
    return next((bound for bound in rounded if low <= bound < high), low)


def log_subsets(n: Any, k: Any) -> np.ndarray:
    """Return the log of the number of ways to choose k of n levels."""
    return gammaln(n + 1) - gammaln(k + 1) - gammaln(n - k + 1)
