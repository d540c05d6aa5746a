"""Finds pairings that every real row keeps: February is in one season; a holiday is no workday.

In the contingency table of two columns, a pairing is a set of empty cells. But cells can also be
empty by chance, or because a correlation makes them rare. Those are not claimed.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import gammaln

from pdlime_widgets.core.formatting import format_value
from pdlime_widgets.core.limits import slices
from pdlime_widgets.data.column import Column
from pdlime_widgets.data.privacy import RARE_LEVEL, is_rare
from pdlime_widgets.data.table import Table, sample_rows

_MAX_VALUES = 50
_FEW_VALUES = 12
_MAX_LEVELS = 500
_USUAL_SHARE = 0.15
_SCREENED_CELLS = 400_000
_MIN_SCREENED_ROWS = 400
_COUNTED_CELLS = 200_000
_SCREENING_ALPHA = 1e-4
_BAND_ALPHA_FACTOR = 1e-3
"""Empty corners need this much more evidence, since a correlation makes them likelier."""

_MIN_ROWS = 20
_TINY_LEAK = 0.005
_MISSED_STRAYS = 6
"""Cells in which this many stray rows were to be expected are not empty by chance."""


@dataclass(frozen=True)
class Levels:
    """The few values of a column that a contingency table distinguishes."""

    encoded: np.ndarray  # The levels' encoded values, ascending
    # True for a number with many values whose lowest is common, as zero messages is. It has two
    # levels: that value, and any other.
    is_usual_or_not: bool = False

    @classmethod
    def of(cls, column: Column, rows: np.ndarray | slice = slice(None)) -> "Levels | None":
        """Return the levels of a column, or None if it has too many values, or only one."""
        values = column.encoded[rows]
        encoded, counts = np.unique(values[column.is_known(values)], return_counts=True)
        is_measured = column.kind == "number" and len(encoded) > _FEW_VALUES
        if is_measured and counts[0] >= _USUAL_SHARE * counts.sum():
            return cls(encoded[:1], is_usual_or_not=True)
        is_few = 1 < len(encoded) <= (_MAX_LEVELS if column.kind == "category" else _MAX_VALUES)
        return cls(encoded) if is_few else None

    def __len__(self) -> int:
        return len(self.encoded) + self.is_usual_or_not

    def around(self, encoded: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the levels just below and just above each value. They are equal at a level.

        A missing value, or one beyond all the levels, gets ``len(self)``.
        """
        if self.is_usual_or_not:
            codes = np.where(np.isnan(encoded), 2, encoded != self.encoded[0])
            return codes, codes
        inside = (encoded >= self.encoded[0]) & (encoded <= self.encoded[-1])
        below = np.searchsorted(self.encoded, encoded, "right") - 1
        above = np.searchsorted(self.encoded, encoded, "left")
        return np.where(inside, below, len(self)), np.where(inside, above, len(self))


@dataclass(frozen=True, eq=False)
class Pairing:
    """The rule that no row has levels a and b in its two columns, wherever ``forbidden[a, b]``.

    The last row and column of ``forbidden`` are for missing values, which break nothing.
    """

    columns: tuple[int, int]
    levels: tuple[Levels, Levels]
    forbidden: np.ndarray

    def is_broken(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """Return which rows break it. A value between two levels must suit them both."""
        (a, next_a), (b, next_b) = self.levels[0].around(first), self.levels[1].around(second)
        cells = self.forbidden
        return cells[a, b] | cells[a, next_b] | cells[next_a, b] | cells[next_a, next_b]

    @property
    def has_few_levels(self) -> bool:
        """Whether both columns have only a few values, as a month and a season do."""
        return all(
            len(levels) <= _FEW_VALUES and not levels.is_usual_or_not for levels in self.levels
        )

    def admitting(self, first: float, second: float) -> "Pairing":
        """Return the pairing loosened just enough for a row with these values to keep it."""
        values = np.array(first), np.array(second)
        if not self.is_broken(*values):
            return self
        forbidden = self.forbidden.copy()
        down, across = self.levels[0].around(values[0]), self.levels[1].around(values[1])
        forbidden[np.ix_(down, across)] = False
        return replace(self, forbidden=forbidden)

    def describe(self, table: Table, first: float, second: float) -> str:
        """Return what is wrong with a row, in words that follow "No real row has"."""
        parts = []
        for column, encoded in zip(map(table.column, self.columns), (first, second), strict=True):
            value = column.decode(np.array([encoded]))[0]
            shown = RARE_LEVEL if is_rare(column, value) else format_value(value)
            parts.append(f"{column.name} = {shown}")
        return " with ".join(parts)


class PairingScreen:
    """Picks candidates, from one column's contingency tables with all the others on a sample."""

    def __init__(self, sample: Table, columns: list[int]) -> None:
        n_rows = max(_MIN_SCREENED_ROWS, _SCREENED_CELLS // len(columns))
        rows, codes, is_measurement = sample_rows(sample.n_rows, n_rows, 0), {}, []
        for j in columns:
            if (levels := Levels.of(column := sample.column(j), rows)) is not None:
                codes[j] = levels.around(column.encoded[rows])[0]
                is_measurement.append(_is_measurement(column, levels))
        self._columns, self._is_measurement = np.array(list(codes)), np.array(is_measurement)
        self._index = {j: index for index, j in enumerate(codes)}
        self._codes = np.array(list(codes.values()), dtype=np.intp).reshape(-1, len(rows))
        self._widths = self._codes.max(axis=1) + 1

    def candidates(self, j: int) -> list[int]:
        """Return the columns whose pairs of levels with column j are worth a full test."""
        if (index := self._index.get(j)) is None:
            return []
        others = np.flatnonzero(~(self._is_measurement & self._is_measurement[index]))
        # Columns with as many levels are counted together, in tables of one size.
        others = others[np.argsort(self._widths[others], kind="stable")]
        codes, width, passed = self._codes[index], self._widths[index], []
        at_once = max(1, _COUNTED_CELLS // max(len(codes), width * self._widths.max()))
        for group in (others[part] for part in slices(len(others), at_once)):
            shape = len(group), self._widths[group[-1]], width
            cells = self._codes[group]
            cells += np.arange(len(group))[:, None] * shape[1]
            cells *= width
            cells += codes
            counts = np.bincount(cells.ravel(), minlength=np.prod(shape)).reshape(shape)
            log_p = np.minimum(*(by_level.min(axis=1) for by_level in _log_p_values(counts)))
            passed += self._columns[group[log_p < np.log(_SCREENING_ALPHA)]].tolist()
        return sorted(i for i in passed if i != j)


def _is_measurement(column: Column, levels: Levels) -> bool:
    """Return whether a column has many ordered values.

    Two such columns leave many pairs of values out by chance, so they can only have an order.
    """
    return getattr(column, "ordered", True) and len(levels) > _FEW_VALUES


def find_pairing(table: Table, first: int, second: int, alpha: float) -> Pairing | None:
    """Return the pairing that all rows keep in two columns, if it is significant at ``alpha``."""
    columns = table.column(first), table.column(second)
    down, across = map(Levels.of, columns)
    if down is None or across is None:
        return None
    is_ordered = [getattr(column, "ordered", True) for column in columns]
    if _is_measurement(columns[0], down) and _is_measurement(columns[1], across):
        return None
    shape = len(down) + 1, len(across) + 1
    cells = down.around(columns[0].encoded)[0] * shape[1] + across.around(columns[1].encoded)[0]
    counts = np.bincount(cells, minlength=shape[0] * shape[1]).reshape(shape)[:-1, :-1]
    if not counts.any():
        return None
    sizes = counts.sum(axis=1, keepdims=True), counts.sum(axis=0, keepdims=True)
    expected = sizes[0] * sizes[1] / counts.sum()
    # A stray row is in a cell that is nearly empty, which shows that such cells can be filled.
    # One row of a rare town shows nothing of the kind, but one row of a rare number does.
    is_rare = [(size < 3) & (not ordered) for size, ordered in zip(sizes, is_ordered, strict=True)]
    is_lone = (counts == 1) & ~is_rare[0] & ~is_rare[1]
    strays = np.where(is_lone | (counts < expected / 4), counts, 0)
    is_band = _is_diagonal_band(counts - strays, is_ordered)
    alpha *= _BAND_ALPHA_FACTOR if is_band else 1
    restricted_rows = _restricted_levels(counts, expected, strays, alpha)
    restricted_columns = _restricted_levels(counts.T, expected.T, strays.T, alpha)
    forbidden = (restricted_rows[:, None] | restricted_columns) & (counts == 0) & (expected > 0)
    if not forbidden.any():
        return None
    if is_band:
        # Correlation alone empties the corners, so many rows must be fully determined too.
        determined = max(
            _determined_share(counts, restricted_rows),
            _determined_share(counts.T, restricted_columns),
        )
        is_gradual = (all(is_ordered) and strays.any()) or down.is_usual_or_not
        if is_gradual or across.is_usual_or_not or determined < (0.5 if all(is_ordered) else 0.25):
            return None
    return Pairing((first, second), (down, across), np.pad(forbidden, (0, 1)))


def _log_p_values(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return a log p-value for the empty cells of each row, and of each column, of ``counts``.

    It bounds the probability that shuffling would leave as many cells empty: the hypergeometric
    probability of missing those levels, times the number of ways to choose them.
    """
    down, across = np.einsum("...ij->...i", counts), np.einsum("...ij->...j", counts)
    total, filled = down.sum(axis=-1, keepdims=True), np.minimum(counts, 1)
    log_factorials = gammaln(np.arange(total.max() + 1) + 1)

    def log_choose(n: np.ndarray, k: np.ndarray) -> np.ndarray:
        return log_factorials[n] - log_factorials[k] - log_factorials[n - k]

    def log_p(filled: np.ndarray, sizes: np.ndarray, others: np.ndarray) -> np.ndarray:
        met, n_met = np.einsum("...ij,...j->...i", filled, others), np.einsum("...ij->...i", filled)
        ways = log_choose(np.count_nonzero(others, axis=-1, keepdims=True), n_met)
        return log_choose(met, sizes) - log_choose(total, sizes) + ways

    return log_p(filled, down, across), log_p(filled.swapaxes(-1, -2), across, down)


def _restricted_levels(
    counts: np.ndarray, expected: np.ndarray, strays: np.ndarray, alpha: float
) -> np.ndarray:
    """Return which rows of a contingency table have empty cells that chance does not explain."""
    missed = np.where(counts == 0, expected, 0).sum(axis=1)
    # The leak is how full the other rows' empty and nearly empty cells are, against chance.
    elsewhere = missed.sum() - missed + expected[strays > 0].sum()
    leak = strays.sum() / np.maximum(elsewhere, 1e-9)
    is_tight = (leak < _TINY_LEAK) | (leak * missed >= _MISSED_STRAYS)
    is_unlikely = _log_p_values(counts)[0] < np.log(alpha / len(counts))
    return is_unlikely & is_tight & ~strays.any(axis=1) & (counts.sum(axis=1) >= _MIN_ROWS)


def _determined_share(counts: np.ndarray, restricted: np.ndarray) -> float:
    """Return the share of all rows whose level goes with just one level of the other column."""
    return float(counts[restricted & (np.count_nonzero(counts, axis=1) == 1)].sum() / counts.sum())


def _is_diagonal_band(counts: np.ndarray, is_ordered: list[bool]) -> bool:
    """Return whether the filled cells form one band from corner to corner, as under correlation.

    Levels that have no order of their own are put in the best one, by correspondence analysis.
    """
    counts = counts[counts.any(axis=1)][:, counts.any(axis=0)]
    if min(counts.shape) < 2:
        return True
    if not all(is_ordered):
        down, across = np.sqrt(counts.sum(axis=1)), np.sqrt(counts.sum(axis=0))
        left, _, right = np.linalg.svd(counts / np.outer(down, across), full_matrices=False)
        counts = counts if is_ordered[0] else counts[np.argsort(left[:, 1] / down)]
        counts = counts if is_ordered[1] else counts[:, np.argsort(right[1] / across)]
    for filled in (counts > 0, counts[::-1] > 0):
        starts, stops = filled.argmax(axis=1), filled.shape[1] - filled[:, ::-1].argmax(axis=1)
        # At the rim of a band, chance leaves a hole or moves an end by one cell.
        has_no_holes = (stops - starts - filled.sum(axis=1) <= (stops - starts > 3)).all()
        slack = int(filled.shape[1] > 4)
        rises = all((np.maximum.accumulate(ends) - ends <= slack).all() for ends in (starts, stops))
        if has_no_holes and rises and (starts[1:] < stops[:-1]).all():
            return True
    return False
