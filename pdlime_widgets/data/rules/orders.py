"""Finds orders that every real row keeps, such as amount ≤ price, or seniority ≤ age − 14.

Any two columns have a smallest difference, so that alone is no evidence. An order is claimed if
shuffling the two columns would break it in at least 2% of rows, and it has a *hard edge*: rows
crowd right up to the limit, in their difference or their ratio. The differences of columns that are
merely correlated thin out gradually instead. Dates need no edge.
"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import fdtr, ndtr, ndtri

from pdlime_widgets.core.formatting import format_value
from pdlime_widgets.data.table import Table, sample_rows

_SCREENED_ROWS = 512
_TESTED_ROWS = 20_000
_MIN_ROWS = 50
_MIN_BROKEN_SHARE = 0.02
"""The share of shuffled rows that must break an order that has a hard edge."""

_MIN_BROKEN_SHARE_WITHOUT_EDGE = 0.05
"""The same for a plain a ≤ b whose differences have no hard edge, such as a start and an end."""

_EDGE_ROWS = 10
"""How many of the rows nearest to the limit are tested for crowding."""

_MIN_DISTINCT_STEPS = 4
_NEAR_ZERO = 0.1
_ALPHA_AT_ZERO = 1e-3
_ALPHA_WITH_SUPPORT = 0.01
_TAIL_DEVIATIONS = 2.4
"""A smallest difference that is this many standard deviations below the mean lies in a tail."""


@dataclass(frozen=True)
class Order:
    """The rule that column ``upper`` is at least ``gap`` above ``lower``, in encoded values."""

    lower: int
    upper: int
    gap: float

    @property
    def columns(self) -> tuple[int, int]:
        return self.lower, self.upper

    def is_broken(self, lower: np.ndarray, upper: np.ndarray) -> np.ndarray:
        """Return which rows break the order. A missing value breaks nothing."""
        with np.errstate(invalid="ignore"):
            # Adding the gap to one value and subtracting it again can lose the last digit.
            rounding = 4 * np.spacing(np.abs(lower) + abs(self.gap)) if self.gap else 0.0
            return upper - lower < self.gap - rounding

    def admitting(self, lower: float, upper: float) -> "Order":
        """Return the order loosened just enough for a row with these values to keep it."""
        return replace(self, gap=upper - lower) if upper - lower < self.gap else self

    def limits(self, j: int, other: np.ndarray) -> tuple[np.ndarray | float, np.ndarray | float]:
        """Return the least and the most that column j may be, given the other column."""
        return (-np.inf, other - self.gap) if j == self.lower else (other + self.gap, np.inf)

    def describe(self, table: Table, lower: float, upper: float) -> str:
        """Return what is wrong with a row, in words that follow "No real row has"."""
        first, second = table.names[self.lower], table.names[self.upper]
        kind, size = table.column(self.lower).kind, abs(self.gap)
        amount = format_value(size if kind == "number" else pd.Timedelta(seconds=size))
        above = "after" if kind == "date" else "above"
        if self.gap > 0:
            return f"{second} less than {amount} {above} {first}"
        return f"{first} {f'more than {amount} ' * bool(self.gap)}{above} {second}"


class OrderScreen:
    """Picks candidates, by comparing a column with all the others of its kind on a few rows."""

    def __init__(self, sample: Table, columns: list[int]) -> None:
        rows = np.random.default_rng(0).permutation(sample.n_rows)[:_SCREENED_ROWS]
        self._columns = np.array(columns)
        self._index = {j: index for index, j in enumerate(columns)}
        values = np.array([sample.column(j).encoded[rows] for j in columns])
        is_present = np.isfinite(values)
        self._means = values.sum(axis=1, where=is_present) / np.maximum(is_present.sum(axis=1), 1)
        # Once centered and scaled alike, even dates fit single precision, which is twice as quick.
        centered = np.where(is_present, values - self._means[:, None], 0.0)
        self._scale = max(np.abs(centered).max() / 1e15, 1.0)
        self._filled = (centered / self._scale).astype(np.float32)
        self._values = np.where(is_present, self._filled, np.float32("nan"))
        self._squares = np.einsum("ij,ij->i", self._filled, self._filled)

    def candidates(self, j: int) -> list[tuple[int, int]]:
        """Return the pairs (lower, upper) that include column j and are worth a full test."""
        index, n_rows = self._index[j], self._values.shape[1]
        values = self._values[index]
        differences = self._values - values
        products = np.einsum("ij,j->i", self._filled, self._filled[index])
        deviations = np.sqrt(np.abs(self._squares + self._squares[index] - 2 * products) / n_rows)
        pairs = []
        for sign, extreme in ((1, np.fmin), (-1, np.fmax)):
            least = sign * extreme.reduce(differences, axis=1)
            gaps = least + sign * (self._means - self._means[index]) / self._scale
            needs_no_gap = gaps >= -1e-4 * deviations
            has_edge = -least < _TAIL_DEVIATIONS * deviations
            others = np.flatnonzero((has_edge | needs_no_gap) & (deviations > 0))
            # The rows are in random order, so reversing one column shuffles it.
            shuffled = sign * (self._values[others] - values[::-1])
            shares = np.count_nonzero(shuffled < least[others, None], axis=1) / n_rows
            needed = (
                np.where(has_edge[others], _MIN_BROKEN_SHARE, _MIN_BROKEN_SHARE_WITHOUT_EDGE) * 0.75
            )
            pairs += [(j, i)[::sign] for i in self._columns[others[shares >= needed]].tolist()]
        return [(lower, upper) for lower, upper in pairs if lower != upper]


def find_order(table: Table, lower: int, upper: int, alpha: float) -> Order | None:
    """Return the order that all rows keep in two columns, if it is significant at ``alpha``."""
    low, high = table.column(lower).encoded, table.column(upper).encoded
    is_present = np.isfinite(low) & np.isfinite(high)
    if is_present.sum() < _MIN_ROWS:
        return None
    gap = float((high[is_present] - low[is_present]).min())
    rows = sample_rows(np.flatnonzero(is_present), _TESTED_ROWS, 0)
    low, high = low[rows], high[rows]
    is_broken_often = _shuffled_share(low, high, gap) >= _MIN_BROKEN_SHARE
    if is_broken_often and _has_edge(low, high, gap, alpha):
        # With fractions, the smallest difference under a plain a ≤ b is merely close to zero.
        nearest = np.partition(high - low, _EDGE_ROWS)[:_EDGE_ROWS] - gap
        is_small = 0 <= gap < 3 * nearest.max()
        needs_no_gap = is_small and np.count_nonzero(nearest == 0) <= 1
        return Order(lower, upper, 0.0 if needs_no_gap else gap)
    if gap < 0 or _shuffled_share(low, high, 0.0) < _MIN_BROKEN_SHARE_WITHOUT_EDGE:
        return None
    if table.column(lower).kind == "date":
        return Order(lower, upper, 0.0)
    # For a part of a whole, the edge is in the ratio. An edge that lies just at a = b is no
    # coincidence, and so needs less evidence.
    positive = low > 0
    ratios = [np.log(high[positive] / low[positive])] if low.min() >= 0 and positive.any() else []
    (distances,) = ratios or [high - low]
    is_at_zero = distances.min() <= _NEAR_ZERO * np.median(distances)
    p_value = _edge_p_value(distances - distances.min())
    has_edge = p_value < (_ALPHA_AT_ZERO if is_at_zero else alpha)
    return Order(lower, upper, 0.0) if has_edge else None


def _has_edge(low: np.ndarray, high: np.ndarray, gap: float, alpha: float) -> bool:
    """Return whether rows crowd at the limit.

    Weak evidence of crowding is enough if mere correlation would have taken many rows across it.
    """
    # Two columns that each stop at zero meet in a corner, which is no edge.
    distances = (high - low - gap)[_is_inner(low) & _is_inner(high)]
    p_value = _edge_p_value(distances)
    if not alpha <= p_value < _ALPHA_WITH_SUPPORT:
        return p_value < alpha
    # Each of two models expects some number m of rows to cross. That none does has p = exp(−m).
    shares = ndtr(-distances.mean() / distances.std()), _correlated_share(low, high, gap)
    return bool(min(shares) * len(low) > -np.log(alpha))


def _correlated_share(low: np.ndarray, high: np.ndarray, gap: float) -> float:
    """Return the share that breaks the order if the same values are joined by a Gaussian copula."""
    scores = [
        ndtri(pd.Series(values).rank().to_numpy() / (len(values) + 1)) for values in (low, high)
    ]
    correlation = float(np.corrcoef(scores)[0, 1])
    limits = ndtri(np.searchsorted(np.sort(high), low + gap) / len(high))
    spread = np.sqrt(max(1 - correlation**2, 1e-12))
    return float(ndtr((limits - correlation * scores[0]) / spread).mean())


def _is_inner(values: np.ndarray) -> np.ndarray:
    """Return which values are not among the lowest or the highest 5%."""
    low, high = np.quantile(values, [0.05, 0.95])
    return (values > low) & (values < high)


def _shuffled_share(low: np.ndarray, high: np.ndarray, gap: float) -> float:
    """Return the share of all pairs of one value from each column that breaks the order."""
    # A difference that equals the gap but for rounding keeps the order.
    limits = np.sort(low) + gap - 4 * np.spacing(np.abs(high).max())
    return float(np.searchsorted(np.sort(high), limits).mean() / len(high))


def _edge_p_value(distances: np.ndarray) -> float:
    """Return the p-value of a test that rows crowd at a limit, given their distances from it.

    The spacings of sorted values are close to independent and exponential. Divided by the means
    that a normal distribution gives them, the first few against the rest of the lower half have
    an F distribution. At a hard edge the first few are far narrower.
    """
    count, steps = len(distances) // 2, np.diff(np.unique(distances))
    steps = steps[steps > 1e-5 * distances.max(initial=0)]
    if count < 2 * _EDGE_ROWS or len(steps) < _MIN_DISTINCT_STEPS:
        return 1.0
    # Rounded values are spread over their step again, or any tie would look like crowding.
    spread = distances + steps.min() * np.random.default_rng(0).random(len(distances))
    spread.sort()
    if spread[0] > spread[_EDGE_ROWS] - spread[0]:
        return 1.0  # They crowd somewhere short of the limit.
    normal = np.diff(ndtri((np.arange(count + 1) + 0.5) / len(distances)))
    spacings = np.diff(spread[:count], prepend=0.0) / normal
    ratio = spacings[:_EDGE_ROWS].mean() / spacings[_EDGE_ROWS:].mean()
    return float(fdtr(2 * _EDGE_ROWS, 2 * (count - _EDGE_ROWS), ratio))
