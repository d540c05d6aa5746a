"""Finds the condition on one column that best splits some rows, as a regression tree does.

The searches for regions and for weak spots both build their rules from such splits. Every column is
first screened in bins, and only the best few are then searched over all their values.

A column with many possible splits will have a good one by chance. So splits are ranked by their
gain less a multiple-testing penalty: the gain that the best of that many random splits would have.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from pdlime_widgets.core.limits import slices
from pdlime_widgets.core.progress import Steps
from pdlime_widgets.data.column import CategoryColumn, Column
from pdlime_widgets.data.conditions import (
    Condition,
    Levels,
    Range,
    log_subsets,
    threshold,
    without_rounding_errors,
)
from pdlime_widgets.data.table import Table

BINS = 64
"""A column is screened in this many bins. One extra bin holds missing values or rare levels."""

MIN_ROWS = 10
"""No rule is made for fewer rows."""

_SEARCHED_CELLS = 4_000_000
_SEARCHED_ROWS = (500, 20_000)
_STEP_COLUMNS = 50
_SCREENED_COLUMNS = 200
_REFINED_COLUMNS = 3


class Split(NamedTuple):
    """A condition on column j. ``gain`` is the weighted sum of squares that it explains."""

    j: int
    condition: Condition
    gain: float
    penalty: float


class _BinnedSplit(NamedTuple):
    """A split of the splitter's k-th column: ``bins``, and maybe the extra bin, go to one side."""

    k: int
    bins: np.ndarray
    with_extra_bin: bool
    gain: float
    penalty: float


def searched_rows(table: Table) -> int:
    """Return how many rows a search should use. More would hardly move a threshold."""
    return int(np.clip(_SEARCHED_CELLS // table.n_columns, *_SEARCHED_ROWS))


def searchable_columns(table: Table, rows: np.ndarray) -> list[int]:
    """Return the columns worth searching: all, or in a sparse matrix those with enough entries."""
    if not table.is_sparse:
        return list(range(table.n_columns))
    entries = np.bincount(sp.csr_array(table.batch(rows)).indices)
    return np.flatnonzero(entries >= MIN_ROWS).tolist()


def bin_rows(column: Column, rows: np.ndarray) -> np.ndarray:
    """Return each row's bin, from 0 to `BINS`: its level's rank by count, or its quantile."""
    values = column.encoded[rows]
    if column.kind == "category":
        levels = values.astype(np.intp)
        ranks = np.argsort(np.argsort(-np.bincount(levels), kind="stable"))
        return np.minimum(ranks, BINS)[levels]
    known = np.sort(values[~np.isnan(values)])
    tops = np.unique(known)
    if len(tops) > BINS:
        tops = np.unique(known[np.arange(1, BINS + 1) * len(known) // BINS - 1])
    return np.where(np.isnan(values), BINS, np.searchsorted(tops, values))


@dataclass(frozen=True, eq=False)
class Splitter:
    """Some ``rows`` of X in bins, so that one sparse product scores every split of every column.

    ``bins`` has shape (rows, columns). It holds only the columns that vary, which are at
    ``positions`` in X.
    """

    rows: np.ndarray
    positions: Sequence[int]
    columns: Sequence[Column]
    bins: np.ndarray

    @classmethod
    def of(cls, table: Table, rows: np.ndarray) -> Steps["Splitter"]:
        positions, columns, binned = [], [], []
        candidates = searchable_columns(table, rows)
        for k, j in enumerate(candidates):
            column = table.column(j)
            if (bins := bin_rows(column, rows)).min() < bins.max():
                positions.append(j)
                columns.append(column)
                binned.append(bins)
            if k % _STEP_COLUMNS == _STEP_COLUMNS - 1:
                yield k / len(candidates)
        by_column = np.array(binned, np.uint8).reshape(-1, len(rows))
        return cls(rows, positions, columns, np.ascontiguousarray(by_column.T))

    def best(
        self,
        node: np.ndarray,
        values: np.ndarray,
        weights: np.ndarray,
        min_rows: int,
        *,
        exclude: int | None = None,
        min_gain_ratio: float = 0.0,
    ) -> list[Split]:
        """Return the best split of each of up to three columns, ranked by gain less penalty.

        ``node`` lists the rows to split, as positions in `rows`. The split should explain
        ``values``, of shape (rows, k). The column ``exclude`` is skipped, and so is any whose gain
        in bins is less than ``min_gain_ratio`` times the best.
        """
        values, weights = values.take(node, axis=0), weights[node]
        if len(node) < 2 * min_rows or not self.columns:
            return []
        centered = values - np.einsum("i,ij->j", weights, values) / weights.sum()
        terms = np.column_stack([np.ones(len(node)), weights, centered * weights[:, None]])
        noise = float(np.einsum("ij,ij->", terms[:, 2:], terms[:, 2:]) / weights.sum())
        screened = []
        for part in slices(len(self.columns), _SCREENED_COLUMNS):
            screened += self._screen(self._bin_sums(node, terms, part), part, min_rows, noise)
        screened.sort(key=lambda split: split.penalty - split.gain)
        best = [s for s in screened if self.positions[s.k] != exclude][:_REFINED_COLUMNS]
        best = [split for split in best if split.gain >= min_gain_ratio * best[0].gain]
        refined = [self._refine(split, node, terms, min_rows) for split in best]
        return sorted((s for s in refined if s.gain > 0), key=lambda s: s.penalty - s.gain)

    def _bin_sums(self, node: np.ndarray, terms: np.ndarray, columns: slice) -> np.ndarray:
        """Add up the rows' terms by bin, into an array of shape (columns, BINS + 1, terms)."""
        bins = self.bins[:, columns].take(node, axis=0)
        n, d = bins.shape
        cells = (bins + np.arange(d, dtype=np.int32) * (BINS + 1)).ravel()
        starts = np.arange(n + 1, dtype=np.int32) * d
        members = sp.csc_array((np.ones(n * d), cells, starts), shape=(d * (BINS + 1), n))
        return (members @ terms).reshape(d, BINS + 1, -1)

    def _screen(
        self, sums: np.ndarray, part: slice, min_rows: int, noise: float
    ) -> list[_BinnedSplit]:
        """Return the best split between bins of each column that has one."""
        columns, order = self.columns[part], np.tile(np.arange(BINS), (len(sums), 1))
        for k, column in enumerate(columns):
            if column.kind == "category":
                order[k] = _order_levels(sums[k, :BINS])
                sums[k, :BINS] = sums[k, order[k]]
        below, total = np.cumsum(sums[:, :BINS], axis=1), sums[0].sum(axis=0)
        # The middle axis says whether the extra bin joins the lower side.
        gains = np.zeros((len(sums), 2, BINS))
        gains[:, 0] = _gains(below, total, min_rows)
        has_extra = sums[:, BINS, 0] > 0
        if has_extra.any():
            gains[has_extra, 1] = _gains(below[has_extra] + sums[has_extra, BINS:], total, min_rows)
        # The best of m random splits gains about 2 log m times the noise. A number has one split
        # for each bin, but a category has one for each subset of its levels.
        used_below = np.cumsum(sums[:, :BINS, 0] > 0, axis=1)
        used = used_below[:, -1:]
        is_category = np.array([column.kind == "category" for column in columns])[:, None]
        choices = np.where(is_category, log_subsets(used, used_below), np.log(np.maximum(used, 1)))
        penalty = 2 * noise * (choices + np.log(len(self.columns)))
        net = np.where(gains > 0, gains - penalty[:, None], -np.inf).reshape(len(sums), -1)
        extras, ends = np.divmod(net.argmax(axis=1), BINS)
        return [
            _BinnedSplit(part.start + k, order[k, : end + 1], bool(extra), gain, penalty[k, end])
            for k, (extra, end) in enumerate(zip(extras, ends, strict=True))
            if (gain := gains[k, extra, end]) > 0
        ]

    def _refine(
        self, split: _BinnedSplit, node: np.ndarray, terms: np.ndarray, min_rows: int
    ) -> Split:
        """Turn a category's bins into levels, or find a number's threshold among all its values."""
        j, column = self.positions[split.k], self.columns[split.k]
        values = column.encoded[self.rows[node]]
        if isinstance(column, CategoryColumn):
            bins = [*split.bins, BINS] if split.with_extra_bin else split.bins
            left = np.isin(self.bins[node, split.k], bins)
            sides = (np.unique(values[side]).astype(np.intp) for side in (left, ~left))
            chosen = np.zeros(len(column.levels), dtype=bool)
            chosen[min(sides, key=len)] = True
            return Split(j, Levels(column, chosen), split.gain, split.penalty)
        values = without_rounding_errors(column, values)
        order, n_known = np.argsort(values, kind="stable"), np.count_nonzero(~np.isnan(values))
        cumulative = np.cumsum(terms.take(order, axis=0), axis=0)
        values, below, total = values[order[:n_known]], cumulative[:n_known], cumulative[-1]
        if split.with_extra_bin:
            below = below + (total - below[-1])
        gains = _gains(below, total, min_rows)
        gains[:-1][values[:-1] == values[1:]] = 0  # No threshold separates equal values.
        best = int(gains.argmax())
        high = np.inf if best + 1 == len(values) else threshold(column, *values[best : best + 2])
        condition = Range(column, high=high, missing=split.with_extra_bin)
        return Split(j, condition, float(gains[best]), split.penalty)


def _order_levels(sums: np.ndarray) -> np.ndarray:
    """Order levels along the first principal component of their means (Coppersmith, 1999).

    Similar levels end up adjacent, so that a category can be split like a number.
    """
    used = np.flatnonzero(sums[:, 0])
    roots = np.sqrt(sums[used, 1:2])
    scores = np.full(len(sums), np.inf)
    scores[used] = 0
    if len(used) > 2:
        scores[used] = np.linalg.svd(sums[used, 2:] / roots, False)[0][:, 0] / roots[:, 0]
    return np.argsort(scores, kind="stable")


def _gains(left: np.ndarray, total: np.ndarray, min_rows: int) -> np.ndarray:
    """Return the sum of squares that each split explains, or 0 if a side has too few rows.

    Along their last axis, both arrays hold a count, a weight, and weighted sums about the mean.
    """
    count, weight, sums = left[..., 0], left[..., 1], left[..., 2:]
    balance = weight * (total[1] - weight) / total[1]
    allowed = (count >= min_rows) & (total[0] - count >= min_rows) & (balance > 0)
    squares = np.einsum("...k,...k->...", sums, sums)
    return np.where(allowed, squares / np.where(allowed, balance, 1), 0)
