"""Rules that choose rows, such as ``age > 70 and plan = yes``, and their wording.

A rule's `str` is exact and complete. Its `label`, for a chart, and its `words`, for a sentence,
count the levels of a long list instead of naming them all.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, get_args

import numpy as np
from scipy.special import gammaln

from pdlime_widgets.core.formatting import MISSING, count_of, format_value
from pdlime_widgets.data.column import CategoryColumn, Column
from pdlime_widgets.data.privacy import FEWEST_SHARED_ROWS, level_rows

_LARGEST = float(np.finfo(float).max)
_MAX_NAMED_LEVELS = 5
_EXAMPLE_LEVELS = 3
_TYPICAL_ROWS = 1_000
_THRESHOLD_DIGITS = 4
_MAX_MOVED_SHARE = 0.001
"""A threshold with more digits is rounded if no more than this share of the rows changes sides."""

_Form = Literal["exact", "label", "words"]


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
        return self.text("exact")

    def text(self, form: _Form) -> str:
        if form == "words":
            return f"{self.column.name} is {self._words}"
        name, ends = self.column.name, ((">", self.low), ("<=", self.high))
        if not self.has_bounds:
            return f"{name} {'!=' if self.is_negated else '='} {MISSING}"
        bounds = [f"{name} {sign} {self._shown(end)}" for sign, end in ends if np.isfinite(end)]
        return f"({' and '.join(bounds)} or missing)" if self.missing else " and ".join(bounds)

    @property
    def _words(self) -> str:
        if not self.has_bounds:
            return "known" if self.is_negated else "missing"
        encoded = self.column.encoded
        inside = encoded[(encoded > self.low) & (encoded <= self.high)]
        signs = ("after", "up to") if self.column.kind == "date" else ("over", "at most")
        ends = zip(signs, (self.low, self.high), strict=True)
        words = " but ".join(f"{sign} {self._shown(end)}" for sign, end in ends if np.isfinite(end))
        # A flag reads better as "is 1" than as "is over 0". A few rows' value is never named.
        if self.column.step and len(inside) >= FEWEST_SHARED_ROWS and inside.min() == inside.max():
            words = self._shown(float(inside[0]))
        return f"missing or {words}" if self.missing else words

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
        return self.text("exact")

    def text(self, form: _Form, *, redacted: bool = False) -> str:
        """Word the condition. If ``redacted``, rare levels are counted instead of named."""
        name, rows = self.column.name, level_rows(self.column)
        listed = np.flatnonzero(self.chosen != self.is_negated)
        named = listed[rows[listed] >= FEWEST_SHARED_ROWS] if redacted else listed
        is_shortened = form != "exact" and len(listed) > _MAX_NAMED_LEVELS
        if is_shortened:
            named = named[np.argsort(-rows[named], kind="stable")[:_EXAMPLE_LEVELS]]
        names = [format_value(self.column.levels[k]) for k in named]
        if n_unnamed := len(listed) - len(named):
            names.append(count_of(n_unnamed, "other" if is_shortened and names else "rare level"))
        if form == "words":
            *first, last = ("missing" if level == MISSING else level for level in names)
            last = f"one of {last}" if n_unnamed > 1 else last
            choices = f"{', '.join(first)} or {last}" if first else last
            return f"{name} is {'not ' * self.is_negated}{choices}"
        if len(listed) == 1:
            return f"{name} {'!=' if self.is_negated else '='} {names[0]}"
        return f"{name} {'not in' if self.is_negated else 'in'} ({', '.join(names)})"

    @property
    def is_negated(self) -> bool:
        """Whether it is worded by the levels that it excludes, because they are fewer."""
        return bool(self.chosen.mean() > 0.5)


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
        return self._text("exact")

    @property
    def label(self) -> str:
        """The rule for a chart's key, such as ``state in (CA, NY, TX, 40 others)``."""
        return self._text("label")

    @property
    def words(self) -> str:
        """The rule for a sentence, such as ``age is over 70 and plan is yes``."""
        return self._text("words")

    def _text(self, form: _Form) -> str:
        return " and ".join(condition.text(form) for _, condition in self.conditions) or "all rows"


def redactions(rules: Sequence[Rule]) -> dict[str, str]:
    """Map each wording of a condition that names a rare level to its redacted form.

    The longest comes first, because one wording may be the start of another.
    """
    conditions = (c for rule in rules for _, c in rule.conditions if isinstance(c, Levels))
    pairs = [(c.text(f), c.text(f, redacted=True)) for c in conditions for f in get_args(_Form)]
    return {old: new for old, new in sorted(pairs, key=lambda pair: -len(pair[0])) if old != new}


def without_rounding_errors(column: Column, values: np.ndarray) -> np.ndarray:
    """Make those of a column's encoded values equal that differ only by rounding error.

    The sines of 15° and of 165° are such a pair, and no readable threshold lies between them. Each
    value becomes the largest of its equals.
    """
    if column.kind != "number" or column.step:
        return values
    finite = np.isfinite(values)
    distinct, inverse = np.unique(values[finite], return_inverse=True)
    if len(distinct) < 2:
        return values
    # The given values may be nothing but one such pair, so others set the scale too.
    typical = np.union1d(distinct, column.encoded[:_TYPICAL_ROWS])
    typical = typical[np.isfinite(typical)]
    precision = np.finfo(np.float32 if column.series.dtype == np.float32 else float).eps
    # The second limit keeps the close values of a dense column apart.
    wide_gap = np.quantile(np.diff(typical), 0.9)
    tolerance = min(32 * precision * np.abs(typical).max(), wide_gap / 1000)
    tops = np.flatnonzero(np.append(np.diff(distinct) > tolerance, True))
    merged = values.copy()
    merged[finite] = distinct[tops[np.searchsorted(tops, inverse)]]
    return merged


def threshold(column: Column, low: float, high: float) -> float:
    """Return a round threshold between two neighboring values, for a rule that is easy to read.

    Among closely spaced values it may pass a few more, so apply the result to find a rule's rows.
    """
    low, high = (min(max(float(end), -_LARGEST), _LARGEST) for end in (low, high))
    if column.kind != "number":
        return low
    # A value such as 0.30000000000000004 is read as 0.3, so the threshold stays clear of it.
    middle = low / 2 + high / 2
    limit = high - min((high - middle) / 2, (high - middle) / 500 + abs(high) / 1e6)
    if low <= 0 < limit:
        return 0.0
    rounded = (float(f"{bound:.{digits}g}") for digits in range(1, 18) for bound in (middle, low))
    exact = next((bound for bound in rounded if low <= bound < limit), low)
    if column.step or (short := float(f"{exact:.{_THRESHOLD_DIGITS}g}")) == exact:
        return exact
    encoded = column.encoded
    moved = np.mean((encoded <= short) != (encoded <= exact))
    is_clear = not np.any((encoded > short) & (encoded < short + abs(short) / 1e7))
    return short if moved <= _MAX_MOVED_SHARE and is_clear else exact


def log_subsets(n: Any, k: Any) -> np.ndarray:
    """Return the log of the number of ways to choose k of n levels."""
    return gammaln(n + 1) - gammaln(k + 1) - gammaln(n - k + 1)
