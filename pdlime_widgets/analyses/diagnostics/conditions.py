"""Rules such as ``age > 70 and plan = yes``, and the search for the best next condition."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from scipy.special import gammaln

from pdlime_widgets.core.formatting import MISSING, count_of, format_value
from pdlime_widgets.core.limits import slices
from pdlime_widgets.core.progress import Steps
from pdlime_widgets.data.column import CategoryColumn, Column
from pdlime_widgets.data.privacy import FEWEST_SHARED_ROWS, level_rows
from pdlime_widgets.data.table import Table

BINS = 64
"""A column is screened in this many bins. One more holds missing values, or the rarest levels."""

FEWEST_ROWS = 10
"""No rule is made for fewer."""

_CELLS = 4_000_000
_ROWS = (500, 20_000)
_STEP_COLUMNS = 50
_LARGEST = float(np.finfo(float).max)


@dataclass(frozen=True, eq=False)
class Range:
    """``low < value <= high`` on a column's axis, or a ``missing`` value."""

    column: Column
    low: float = -np.inf
    high: float = np.inf
    missing: bool = False

    @property
    def choices(self) -> float:
        """The log of how many such conditions differ enough to be separate tries."""
        return 2.5

    def holds(self, rows: np.ndarray) -> np.ndarray:
        places = self.column.axis[rows]
        above = (places > self.low) | (self.low == -np.inf)
        return np.where(np.isnan(places), self.missing, above & (places <= self.high))

    def opposite(self) -> "Range":
        """Of a range with one end. Missing values go to the other side, if there are any."""
        missing = not self.missing and bool(np.isnan(self.column.axis).any())
        if self.low == -np.inf:
            return Range(self.column, low=self.high, missing=missing)
        return Range(self.column, high=self.low, missing=missing)

    def within(self, other: "Range") -> "Range":
        low, high = max(self.low, other.low), min(self.high, other.high)
        return Range(self.column, low, high, self.missing and other.missing)

    def __str__(self) -> str:
        name, ends = self.column.name, ((">", self.low), ("<=", self.high))
        bounds = [f"{name} {sign} {self._shown(end)}" for sign, end in ends if np.isfinite(end)]
        if self.low >= self.high or not bounds:
            return f"{name} {'=' if self.missing else '!='} {MISSING}"
        return f"({' and '.join(bounds)} or missing)" if self.missing else " and ".join(bounds)

    def _shown(self, place: float) -> str:
        if self.column.kind == "number":  # In full, so that the words choose the same rows.
            return repr(place + 0.0).removesuffix(".0")
        return format_value(self.column.from_axis(np.array([place]))[0])


@dataclass(frozen=True, eq=False)
class Levels:
    """``chosen`` is a mask over a category's levels."""

    column: CategoryColumn
    chosen: np.ndarray

    @property
    def choices(self) -> float:
        return float(_log_subsets(len(self.chosen), self.chosen.sum()))

    def holds(self, rows: np.ndarray) -> np.ndarray:
        return self.chosen[self.column.axis[rows].astype(np.intp)]

    def opposite(self) -> "Levels":
        return replace(self, chosen=~self.chosen)

    def within(self, other: "Levels") -> "Levels":
        return replace(self, chosen=self.chosen & other.chosen)

    def __str__(self) -> str:
        return self._words(np.zeros(len(self.chosen), dtype=bool))

    @property
    def redacted(self) -> str:
        """Its words for an exported page, which counts rare levels and does not name them."""
        return self._words(level_rows(self.column) < FEWEST_SHARED_ROWS)

    def _words(self, hidden: np.ndarray) -> str:
        plainly = self.chosen.mean() <= 0.5
        listed = np.flatnonzero(self.chosen == plainly)
        named = [format_value(self.column.levels[k]) for k in listed if not hidden[k]]
        if rare := len(listed) - len(named):
            named.append(count_of(rare, "rare level"))
        names = ", ".join(named)
        if len(listed) == 1:
            return f"{self.column.name} {'=' if plainly else '!='} {names}"
        return f"{self.column.name} {'in' if plainly else 'not in'} ({names})"


Condition = Range | Levels


@dataclass(frozen=True, eq=False)
class Rule:
    """Conditions that all hold, one for each of some columns of X."""

    conditions: tuple[tuple[int, Condition], ...] = ()

    def narrowed(self, j: int, condition: Condition) -> "Rule":
        found = dict(self.conditions)
        found[j] = found[j].within(condition) if j in found else condition  # type: ignore[arg-type]
        return Rule(tuple(found.items()))

    def holds(self, rows: np.ndarray) -> np.ndarray:
        """Return which of these rows of X meet it."""
        met = np.ones(len(rows), dtype=bool)
        for _, condition in self.conditions:
            met &= condition.holds(rows)
        return met

    @property
    def columns(self) -> list[int]:
        return [j for j, _ in self.conditions]

    def __str__(self) -> str:
        return " and ".join(str(condition) for _, condition in self.conditions) or "all rows"


def redactions(rules: Sequence[Rule]) -> dict[str, str]:
    """Map the words of each condition that names a rare level to those for an exported page."""
    conditions = (c for rule in rules for _, c in rule.conditions if isinstance(c, Levels))
    return {str(c): c.redacted for c in conditions if c.redacted != str(c)}


class Split(NamedTuple):
    """``gain`` is the weighted sum of squares that it removes; luck could remove ``chance``."""

    j: int
    condition: Condition
    gain: float
    chance: float


def searched_rows(table: Table) -> int:
    """Return how many rows a search can afford. More would hardly move a threshold."""
    return int(np.clip(_CELLS // table.n_columns, *_ROWS))


def searchable(table: Table, rows: np.ndarray) -> list[int]:
    """Return the columns that could set some of the rows apart: in a sparse matrix, few can."""
    if not table.is_sparse:
        return list(range(table.n_columns))
    filled = np.bincount(sp.csr_array(table.batch(rows)).indices)
    return np.flatnonzero(filled >= FEWEST_ROWS).tolist()


@dataclass(frozen=True, eq=False)
class Splitter:
    """Some ``rows`` of X in bins, so that one sparse product scores every split of every column.

    ``codes`` has shape (rows, columns). ``positions`` are those columns' own, in X.
    """

    rows: np.ndarray
    positions: Sequence[int]
    columns: Sequence[Column]
    codes: np.ndarray

    @classmethod
    def of(cls, table: Table, rows: np.ndarray) -> Steps["Splitter"]:
        positions, columns, codes = [], [], []
        candidates = searchable(table, rows)
        for k, j in enumerate(candidates):
            column = table.column(j)
            if (bins := bin_rows(column, rows)).min() < bins.max():
                positions.append(j)
                columns.append(column)
                codes.append(bins)
            if k % _STEP_COLUMNS == _STEP_COLUMNS - 1:
                yield k / len(candidates)
        by_column = np.array(codes, np.uint8).reshape(-1, len(rows))
        return cls(rows, positions, columns, np.ascontiguousarray(by_column.T))

    def sums(self, inside: np.ndarray, values: np.ndarray, columns: slice) -> np.ndarray:
        """Add up the rows ``inside`` by bin: (inside, k) → (columns, BINS + 1, k)."""
        codes = self.codes[:, columns].take(inside, axis=0)
        n, d = codes.shape
        cells = (codes + np.arange(d, dtype=np.int32) * (BINS + 1)).ravel()
        starts = np.arange(n + 1, dtype=np.int32) * d
        members = sp.csc_array((np.ones(n * d), cells, starts), shape=(d * (BINS + 1), n))
        return (members @ values).reshape(d, BINS + 1, -1)

    def best(
        self,
        inside: np.ndarray,
        values: np.ndarray,
        weights: np.ndarray,
        fewest: int,
        without: int | None = None,
        close: float = 0.0,
    ) -> list[Split]:
        """Return each column's best split of the rows ``inside``, the furthest beyond chance first.

        ``values`` (rows, k) and ``weights`` go with `rows`, and ``inside`` is positions in those.
        Each side keeps ``fewest`` rows. Only the best three columns are listed, and of those only
        the ones that gain ``close`` times what the first does.
        """
        values, weights = values.take(inside, axis=0), weights[inside]
        if len(inside) < 2 * fewest or not self.columns:
            return []
        centred = values - np.einsum("i,ij->j", weights, values) / weights.sum()
        terms = np.column_stack([np.ones(len(inside)), weights, centred * weights[:, None]])
        noise = float(np.einsum("ij,ij->", terms[:, 2:], terms[:, 2:]) / weights.sum())
        found = []
        for part in slices(len(self.columns), 4 * _STEP_COLUMNS):
            found += self._screened(self.sums(inside, terms, part), part, fewest, noise)
        ranked = sorted(found, key=lambda one: one.chance - one.gain)
        leading = [one for one in ranked if self.positions[one.at] != without][:3]
        leading = [one for one in leading if one.gain >= close * leading[0].gain]
        splits = [self._exact(one, inside, terms, fewest) for one in leading]
        return sorted(splits, key=lambda split: split.chance - split.gain)

    def _screened(self, sums: np.ndarray, part: slice, fewest: int, noise: float) -> list["_Cut"]:
        columns, order = self.columns[part], np.tile(np.arange(BINS), (len(sums), 1))
        for k, column in enumerate(columns):
            if column.kind == "category":
                order[k] = _alike_together(sums[k, :BINS])
                sums[k, :BINS] = sums[k, order[k]]
        below, total = np.cumsum(sums[:, :BINS], axis=1), sums[0].sum(axis=0)
        gains = np.zeros((len(sums), 2, BINS))
        gains[:, 0] = _gains(below, total, fewest)
        spare = sums[:, BINS, 0] > 0
        if spare.any():
            gains[spare, 1] = _gains(below[spare] + sums[spare, BINS:], total, fewest)
        # The best of m choices gains about 2 log m times the noise, and levels offer many.
        held = np.cumsum(sums[:, :BINS, 0] > 0, axis=1)
        levels = held[:, -1:]
        subsets = _log_subsets(levels, held)
        unordered = np.array([column.kind == "category" for column in columns])[:, None]
        choices = np.where(unordered, subsets, np.log(np.maximum(levels, 1)))
        chance = 2 * noise * (choices + np.log(len(self.columns)))
        net = np.where(gains > 0, gains - chance[:, None], -np.inf).reshape(len(sums), -1)
        sides, ends = np.divmod(net.argmax(axis=1), BINS)
        return [
            _Cut(part.start + k, order[k, : end + 1], side, gains[k, side, end], chance[k, end])
            for k, (side, end) in enumerate(zip(sides, ends, strict=True))
            if gains[k, side, end] > 0
        ]

    def _exact(self, cut: "_Cut", inside: np.ndarray, terms: np.ndarray, fewest: int) -> Split:
        """Turn bins into levels; or find a number's threshold among all its values."""
        j, column = self.positions[cut.at], self.columns[cut.at]
        places = column.axis[self.rows[inside]]
        if isinstance(column, CategoryColumn):
            left = np.isin(self.codes[inside, cut.at], [*cut.bins, *[BINS] * cut.with_spare])
            here, there = (np.unique(places[side]).astype(np.intp) for side in (left, ~left))
            chosen = np.zeros(len(column.levels), dtype=bool)
            chosen[min(here, there, key=len)] = True
            return Split(j, Levels(column, chosen), cut.gain, cut.chance)
        order, known = np.argsort(places, kind="stable"), np.count_nonzero(~np.isnan(places))
        running = np.cumsum(terms.take(order, axis=0), axis=0)
        places, below, total = places[order[:known]], running[:known], running[-1]
        gains = _gains(below + (total - below[-1]) if cut.with_spare else below, total, fewest)
        gains[:-1][places[:-1] == places[1:]] = 0
        at = int(gains.argmax())
        high = np.inf if at + 1 == len(places) else threshold(column, *places[at : at + 2])
        condition = Range(column, high=high, missing=bool(cut.with_spare))
        return Split(j, condition, float(gains[at]), cut.chance)


class _Cut(NamedTuple):
    at: int
    bins: np.ndarray
    with_spare: int
    gain: float
    chance: float


def threshold(column: Column, low: float, high: float) -> float:
    """Return the roundest place from ``low`` up to, but not at, ``high``."""
    low, high = (min(max(float(end), -_LARGEST), _LARGEST) for end in (low, high))
    if column.kind != "number" or low <= 0 < high:
        return low if column.kind != "number" else 0.0
    middle = low / 2 + high / 2
    rounded = (float(f"{place:.{digits}g}") for digits in range(1, 18) for place in (middle, low))
    return next((place for place in rounded if low <= place < high), low)


def bin_rows(column: Column, rows: np.ndarray) -> np.ndarray:
    """Return each row's bin, from 0 to `BINS`."""
    places = column.axis[rows]
    if column.kind == "category":
        levels = places.astype(np.intp)
        ranks = np.argsort(np.argsort(-np.bincount(levels), kind="stable"))
        return np.minimum(ranks, BINS)[levels]
    known = np.sort(places[~np.isnan(places)])
    tops = np.unique(known)
    if len(tops) > BINS:
        tops = np.unique(known[np.arange(1, BINS + 1) * len(known) // BINS - 1])
    return np.where(np.isnan(places), BINS, np.searchsorted(tops, places))


def _log_subsets(n: Any, k: Any) -> np.ndarray:
    return gammaln(n + 1) - gammaln(k + 1) - gammaln(n - k + 1)


def _alike_together(sums: np.ndarray) -> np.ndarray:
    """Order levels along the first principal component of their means (Coppersmith, 1999)."""
    held = np.flatnonzero(sums[:, 0])
    roots = np.sqrt(sums[held, 1:2])
    scores = np.full(len(sums), np.inf)
    scores[held] = 0
    if len(held) > 2:
        scores[held] = np.linalg.svd(sums[held, 2:] / roots, False)[0][:, 0] / roots[:, 0]
    return np.argsort(scores, kind="stable")


def _gains(left: np.ndarray, total: np.ndarray, fewest: int) -> np.ndarray:
    """The last axis holds a count, a weight, and weighted sums about the mean."""
    count, weight, sums = left[..., 0], left[..., 1], left[..., 2:]
    both = weight * (total[1] - weight) / total[1]
    allowed = (count >= fewest) & (total[0] - count >= fewest) & (both > 0)
    return np.where(
        allowed, np.einsum("...k,...k->...", sums, sums) / np.where(allowed, both, 1), 0
    )
