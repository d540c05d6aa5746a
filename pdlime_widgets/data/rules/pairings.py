"""Pairings that every real row keeps: February is in one season, and a holiday is no working day.

In the table that counts the rows for each pair of levels, a pairing is a set of empty cells. Cells
are also empty by chance, or because a correlation makes them rare, and those are not claimed.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import gammaln

from pdlime_widgets.core.formatting import format_value
from pdlime_widgets.core.limits import slices
from pdlime_widgets.data.column import CategoryColumn, Column
from pdlime_widgets.data.privacy import RARE_LEVEL, is_rare
from pdlime_widgets.data.table import Table, sample_rows

_MOST_VALUES = 50
_FEW_VALUES = 12
_MOST_LEVELS = 500
_USUAL_SHARE = 0.15
_SCREENED_CELLS = 400_000
_FEWEST_SCREENED_ROWS = 400
_COUNTED_CELLS = 200_000
_SCREENING_LEVEL = 1e-4
_BAND_LEVEL = 1e-3
"""Empty corners need this much more evidence, since a correlation makes them likelier."""
_FEWEST_ROWS = 20
_TINY_LEAK = 0.005
_MISSED_STRAYS = 6
"""Cells in which this many stray rows were to be expected are not empty by luck."""


@dataclass(frozen=True)
class Levels:
    """A column's values as a few levels. ``places`` is where they lie on its axis, ascending.

    A number with many values has two levels if its lowest is usual, as zero messages is: that
    value, and any other.
    """

    places: np.ndarray
    is_usual_or_not: bool = False

    @classmethod
    def of(cls, column: Column, rows: np.ndarray | slice = slice(None)) -> "Levels | None":
        """Return None for a column with too many values, or with only one."""
        axis = column.encoded[rows]
        places, counts = np.unique(axis[np.isfinite(axis)], return_counts=True)
        is_category = isinstance(column, CategoryColumn)
        if isinstance(column, CategoryColumn) and column.levels[-1] is None:
            places = places[places < len(column.levels) - 1]
        is_measured = column.kind == "number" and len(places) > _FEW_VALUES
        if is_measured and counts[0] >= _USUAL_SHARE * counts.sum():
            return cls(places[:1], is_usual_or_not=True)
        is_few = 1 < len(places) <= (_MOST_LEVELS if is_category else _MOST_VALUES)
        return cls(places) if is_few else None

    def __len__(self) -> int:
        return len(self.places) + self.is_usual_or_not

    def around(self, places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return each place's level twice, or the two that it lies between.

        A missing value, and one beyond the levels, gets ``len(self)``.
        """
        if self.is_usual_or_not:
            codes = np.where(np.isnan(places), 2, places != self.places[0])
            return codes, codes
        inside = (places >= self.places[0]) & (places <= self.places[-1])
        below = np.searchsorted(self.places, places, "right") - 1
        above = np.searchsorted(self.places, places, "left")
        return np.where(inside, below, len(self)), np.where(inside, above, len(self))


@dataclass(frozen=True, eq=False)
class Pairing:
    """``forbidden[a, b]`` says that no row has level a of one column with level b of the other.

    Its last row and column are for missing values, which break nothing.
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
    def is_of_codes(self) -> bool:
        """Whether both columns have only a few values, as a month and a season do."""
        return all(len(one) <= _FEW_VALUES and not one.is_usual_or_not for one in self.levels)

    def admitting(self, first: float, second: float) -> "Pairing":
        """Return the pairing loosened just enough for a row with these values to keep it."""
        own = np.array(first), np.array(second)
        if not self.is_broken(*own):
            return self
        forbidden = self.forbidden.copy()
        forbidden[np.ix_(self.levels[0].around(own[0]), self.levels[1].around(own[1]))] = False
        return replace(self, forbidden=forbidden)

    def describe(self, table: Table, first: float, second: float) -> str:
        """Return what is wrong with a row, in words that follow "No real row has"."""
        parts = []
        for column, place in zip(map(table.column, self.columns), (first, second), strict=True):
            value = column.decode(np.array([place]))[0]
            shown = RARE_LEVEL if is_rare(column, value) else format_value(value)
            parts.append(f"{column.name} = {shown}")
        return " with ".join(parts)


class PairingScreen:
    """Counts the pairs of levels of one column and of all the others at once, on a sample."""

    def __init__(self, sample: Table, columns: list[int]) -> None:
        n_rows = max(_FEWEST_SCREENED_ROWS, _SCREENED_CELLS // len(columns))
        rows, codes, is_measurement = sample_rows(sample.n_rows, n_rows, 0), {}, []
        for j in columns:
            if (levels := Levels.of(column := sample.column(j), rows)) is not None:
                codes[j] = levels.around(column.encoded[rows])[0]
                is_measurement.append(_is_measurement(column, levels))
        self._columns, self._is_measurement = np.array(list(codes)), np.array(is_measurement)
        self._index = {j: at for at, j in enumerate(codes)}
        self._codes = np.array(list(codes.values()), dtype=np.intp).reshape(-1, len(rows))
        self._widths = self._codes.max(axis=1) + 1

    def candidates(self, j: int) -> list[int]:
        """Return the columns whose pairs of levels with column j are worth a full test."""
        if (at := self._index.get(j)) is None:
            return []
        others = np.flatnonzero(~(self._is_measurement & self._is_measurement[at]))
        # Columns with as many levels are counted together, in tables of one size.
        others = others[np.argsort(self._widths[others], kind="stable")]
        own, width, found = self._codes[at], self._widths[at], []
        at_once = max(1, _COUNTED_CELLS // max(len(own), width * self._widths.max()))
        for some in (others[part] for part in slices(len(others), at_once)):
            shape = len(some), self._widths[some[-1]], width
            cells = self._codes[some]
            cells += np.arange(len(some))[:, None] * shape[1]
            cells *= width
            cells += own
            counts = np.bincount(cells.ravel(), minlength=np.prod(shape)).reshape(shape)
            chances = np.minimum(*(chances.min(axis=1) for chances in _log_chances(counts)))
            found += self._columns[some[chances < np.log(_SCREENING_LEVEL)]].tolist()
        return sorted(i for i in found if i != j)


def _is_measurement(column: Column, levels: Levels) -> bool:
    """Two such columns leave many pairs of values out, and have an order if they have a rule."""
    return getattr(column, "ordered", True) and len(levels) > _FEW_VALUES


def find_pairing(table: Table, first: int, second: int, level: float) -> Pairing | None:
    """Return the pairing of two columns, if all rows keep one. ``level`` is that of the tests."""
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
    level *= _BAND_LEVEL if is_band else 1
    closed_rows = _closed_levels(counts, expected, strays, level)
    closed_columns = _closed_levels(counts.T, expected.T, strays.T, level)
    forbidden = (closed_rows[:, None] | closed_columns) & (counts == 0) & (expected > 0)
    if not forbidden.any():
        return None
    if is_band:
        # Correlation alone empties the corners, so here many rows must have no choice.
        decided = max(_decided_share(counts, closed_rows), _decided_share(counts.T, closed_columns))
        is_gradual = (all(is_ordered) and strays.any()) or down.is_usual_or_not
        if is_gradual or across.is_usual_or_not or decided < (0.5 if all(is_ordered) else 0.25):
            return None
    return Pairing((first, second), (down, across), np.pad(forbidden, (0, 1)))


def _log_chances(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Bound the chance that shuffling would leave each row, and each column, of counts as empty.

    That is the hypergeometric chance of missing those levels, times the ways to choose as many.
    """
    down, across = np.einsum("...ij->...i", counts), np.einsum("...ij->...j", counts)
    total, filled = down.sum(axis=-1, keepdims=True), np.minimum(counts, 1)
    log_factorials = gammaln(np.arange(total.max() + 1) + 1)

    def log_choose(n: np.ndarray, k: np.ndarray) -> np.ndarray:
        return log_factorials[n] - log_factorials[k] - log_factorials[n - k]

    def chances(filled: np.ndarray, sizes: np.ndarray, others: np.ndarray) -> np.ndarray:
        met, n_met = np.einsum("...ij,...j->...i", filled, others), np.einsum("...ij->...i", filled)
        ways = log_choose(np.count_nonzero(others, axis=-1, keepdims=True), n_met)
        return log_choose(met, sizes) - log_choose(total, sizes) + ways

    return chances(filled, down, across), chances(filled.swapaxes(-1, -2), across, down)


def _closed_levels(
    counts: np.ndarray, expected: np.ndarray, strays: np.ndarray, level: float
) -> np.ndarray:
    """Return which rows of a table of counts have empty cells that luck does not explain."""
    missed = np.where(counts == 0, expected, 0).sum(axis=1)
    # The leak is how full the other rows' empty and nearly empty cells are, against chance.
    elsewhere = missed.sum() - missed + expected[strays > 0].sum()
    leak = strays.sum() / np.maximum(elsewhere, 1e-9)
    is_tight = (leak < _TINY_LEAK) | (leak * missed >= _MISSED_STRAYS)
    is_unlikely = _log_chances(counts)[0] < np.log(level / len(counts))
    return is_unlikely & is_tight & ~strays.any(axis=1) & (counts.sum(axis=1) >= _FEWEST_ROWS)


def _decided_share(counts: np.ndarray, closed: np.ndarray) -> float:
    """Return the share of all rows whose level goes with just one level of the other column."""
    return float(counts[closed & (np.count_nonzero(counts, axis=1) == 1)].sum() / counts.sum())


def _is_diagonal_band(counts: np.ndarray, is_ordered: list[bool]) -> bool:
    """Whether the filled cells form one unbroken band from corner to corner, as a correlation's do.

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
