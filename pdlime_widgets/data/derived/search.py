"""Finds the columns of X that are exact functions of others. This is ``derived="auto"``.

A sample of rows suggests candidates. A candidate is *claimed* as derived only if its formula holds
in every row of X, up to the column's own rounding. A correlation of 0.99 is not enough. It finds:

- from one number or date: a polynomial, power, logarithm, exponential or wave; straight pieces;
  another smooth function; bins; or whether it is missing;
- from one column of up to 100 codes, or from a part of a date such as its month: a lookup;
- from up to six numbers: a weighted sum, or a product with whole or half powers.

An exact relation can often be read either way, as charge = 0.17 × minutes can. The derived column
is taken to be the one that is named after the other or after a function, such as ``log_income``; or
else the one with more digits; or else the one further to the right.

Some exact relations are left alone: shares of a fixed whole, whatever an identifier determines, and
a flag that sets one distant value apart, since the flag may be the cause. Sparse matrices and
tables of under 30 rows are not searched. Bins need 150 rows, unless they are named after their
source.
"""

import math
import re
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property, partial
from itertools import product

import numpy as np
import pandas as pd

from pdlime_widgets.data.column import Column
from pdlime_widgets.data.containers import Container, Fill
from pdlime_widgets.data.derivations import Derivation, DerivedColumns, decoded_fill, encode_series
from pdlime_widgets.data.derived import formulas, screening
from pdlime_widgets.data.derived.formulas import Fitted, Formula, Precision, Steps
from pdlime_widgets.data.one_hot import find_one_hot
from pdlime_widgets.data.table import Table

_MIN_ROWS = 30
_ROWS_OF_A_LONG_TABLE = 150
_SAMPLED_CELLS = 200_000
_SAMPLED_ROWS = (200, 600)
_MAX_LOOKUP_KEYS = 100
"""A column with more values than this is an identifier, and not the key of a lookup."""

_FEW_FRACTIONS = 12
"""A column of fractions can be the key of a lookup only if it has at most this many values."""

_MIN_ROWS_PER_KEY = 4
_MIN_VALUES_PER_BIN = 5
_MIN_UNUSUAL_ROWS = 20
_CALENDAR = ("year", "quarter", "month", "day_of_week", "day", "hour", "day_of_year")
_COMPUTED_WORD = re.compile(
    "total|sum|mean|avg|average|diff|net|ratio|per|rate|share|pct|log|ln|sq|sqrt|squared|sin|cos"
)
_MAX_COLUMNS_FROM_LEFT = 60


def find_derived(table: Table) -> DerivedColumns:
    """Return the derived columns of a table."""
    if table.is_sparse or table.n_rows < _MIN_ROWS or table.n_columns < 2:
        return DerivedColumns()
    search = _Search(table)
    search.claim_functions_of_one_column()
    search.claim_sums_and_products()
    return DerivedColumns(search.claimed.values())


class _Search:
    """The state of one search. ``claimed`` holds the derived columns that it has found so far."""

    def __init__(self, table: Table) -> None:
        self._table = table
        self._columns = list(map(table.column, range(table.n_columns)))
        n_rows = min(table.n_rows, int(np.clip(_SAMPLED_CELLS // table.n_columns, *_SAMPLED_ROWS)))
        # The seed is fixed, because which columns are derived must not depend on random_state.
        rows = np.random.default_rng(0).choice(table.n_rows, n_rows, replace=False)
        self._sample = np.array([column.encoded.take(rows) for column in self._columns])
        self._may_be_derived = np.array([c.kind in ("number", "category") for c in self._columns])
        # A column of a one-hot set follows from the others, but the set is one feature.
        self._may_be_derived[[j for one in find_one_hot(table) for j in one.columns]] = False
        self._precisions: dict[int, Precision] = {}
        self.claimed: dict[int, Derivation] = {}

    def _claim(self, target: int, sources: Sequence[int], formula: Formula) -> None:
        columns, derived = {j: self._columns[j] for j in sources}, self._columns[target]
        compute, in_table = partial(_apply, formula, columns, derived), columns | {target: derived}
        self.claimed[target] = Derivation(target, tuple(sources), compute, in_table)

    def _can_claim(self, target: int, sources: Sequence[int]) -> bool:
        """Return whether the target is unclaimed, and none of the sources is derived from it."""
        if target in self.claimed or not self._may_be_derived[target]:
            return False
        ancestors = list(sources)
        while ancestors and target not in ancestors:
            ancestors = [i for j in ancestors if j in self.claimed for i in self.claimed[j].sources]
        return not ancestors

    def _precision(self, j: int) -> Precision:
        if j not in self._precisions:
            self._precisions[j] = Precision.of(self._columns[j].encoded)
        return self._precisions[j]

    def claim_functions_of_one_column(self) -> None:
        """Mark as derived each column that is a curve, a binning or a lookup of one other.

        The likeliest sources are tried first.
        """
        # A month or a weekday depends on a part of a date, so each part is a candidate source.
        dates = [j for j, column in enumerate(self._columns) if column.kind == "date"]
        keys: list[tuple[int, str | None]] = [(j, None) for j in range(len(self._columns))]
        keys += product(dates, _CALENDAR)
        parts = [_calendar_part(part, self._sample[j]) for j, part in keys if part]
        encoded = np.vstack([self._sample, *parts])
        pairs = screening.likely_pairs(encoded, np.flatnonzero(self._may_be_derived))

        ranks = {j: self._derived_rank(j) for j in {keys[pair.source][0] for pair in pairs}}

        def preference(pair: screening.Pair) -> tuple[object, ...]:
            source, part = keys[pair.source]
            return ranks[source], part is None, pair.target

        for pair in pairs:
            if keys[pair.source][1] is None:
                self._claim_if_times_flag(pair.source, pair.target)

        for pair in sorted(pairs, key=preference):
            (source, part), target = keys[pair.source], pair.target
            if not self._can_claim(target, [source]):
                continue
            x, column = self._columns[source].encoded, self._columns[target]
            x = x if part is None else _calendar_part(part, x)
            formula: Formula | None = None
            if column.kind == "number" and self._columns[source].kind != "category":
                formula = formulas.fit_curve(x, column.encoded, self._precision(target))
            if formula is None and pair.is_stepped:
                steps = formulas.fit_steps(x, column.encoded, _MAX_LOOKUP_KEYS)
                formula = steps if steps and self._is_convincing(steps, source, target, x) else None
            if formula is not None:
                formula = partial(_of_calendar_part, formula, part) if part else formula
                self._claim(target, [source], formula)

    def _claim_if_times_flag(self, j: int, flag: int) -> None:
        """Claim column j if it is another column times a 0/1 flag.

        This comes first, because otherwise the flag would seem to be derived from j.
        """
        values, is_on = self._sample[j], self._sample[flag] == 1
        if self._sample[flag][~is_on].any() or values[~is_on].any():
            return
        for other in np.flatnonzero((self._sample[:, is_on] == values[is_on]).all(axis=1)).tolist():
            sources = [other, flag]
            if self._sample[other][~is_on].any() and other != flag and self._can_claim(j, sources):
                encoded, y = [self._columns[i].encoded for i in sources], self._columns[j].encoded
                if formula := formulas.fit_product(encoded, [1, 1], y, self._precision(j)):
                    self._claim(j, sources, formula)

    def _derived_rank(self, j: int) -> tuple[int, float, float, int]:
        """Return a sort key that is low for a likely source, and high for a likely derived column.

        A derived column is often named after its source or its function, and has more digits.
        """
        decimals = self._precision(j).decimals if self._columns[j].kind == "number" else 0
        digits = math.inf if decimals is None else max(decimals, 0)
        return self._name_hints(j), digits, self._bits(j), j

    def _bits(self, j: int) -> float:
        """Return about how many binary digits it takes to write down a number of the column."""
        values = self._sample[j][np.isfinite(self._sample[j])]
        if self._columns[j].kind != "number" or not len(values):
            return 0
        step = self._precision(j).step
        return round(math.log2(np.ptp(values) / step + 1)) if step else math.inf

    def _name_hints(self, j: int) -> int:
        """Count the signs that a name is derived: it extends another, or names a function."""
        words = self._words[j]
        extends = any(other < words for other in self._words if other)
        return extends + any(map(_COMPUTED_WORD.fullmatch, words))

    @cached_property
    def _words(self) -> list[frozenset[str]]:
        # A capital or a digit begins a word too, as in logIncome and age2.
        split = (re.findall(r"[A-Z]?[^\W\d_A-Z]+|[A-Z]+|\d+", name) for name in self._table.names)
        return [frozenset(word.casefold() for word in words) for words in split]

    def _is_convincing(self, steps: Steps, source: int, target: int, x: np.ndarray) -> bool:
        """Return whether the steps are a real lookup or bins, and not an accident of these rows."""
        column, values = self._columns[source], np.unique(x[~np.isnan(x)])
        is_named_after = self._words[source] < self._words[target]
        # In a short table, columns that are merely related may happen never to disagree.
        is_credible = len(x) >= _ROWS_OF_A_LONG_TABLE or is_named_after
        if column.kind == "number" and _singles_out_one_value(steps, values, column.step):
            # "No plan, so no messages": the flag may as well be the cause. Only its name can tell.
            return is_named_after
        # Any column is a function of one whose values are all distinct. Rows that repeat a value
        # are the test of a lookup, unless they are copies of one row.
        is_code = column.kind != "number" or column.step or len(values) <= _FEW_FRACTIONS
        if is_code and len(values) <= min(_MAX_LOOKUP_KEYS, len(x) / _MIN_ROWS_PER_KEY):
            has_evidence = _unusual_rows(self._columns[target].encoded) >= _MIN_UNUSUAL_ROWS
            has_evidence &= is_credible or len(values) > _MIN_VALUES_PER_BIN
            return has_evidence and self._n_distinct_rows >= 2 * len(values)
        # If a table is sorted by a column, that column looks like bins of a row counter.
        is_counter = column.step == 1 and len(values) == len(x) and np.ptp(values) < 2 * len(x)
        if column.kind == "category" or is_counter:
            return False
        if not len(steps.cuts):  # It only says whether the source is missing.
            return True
        return is_credible and _are_bins(steps, values, self._columns[target].encoded)

    @cached_property
    def _n_distinct_rows(self) -> int:
        return len(pd.DataFrame(self._sample.T).drop_duplicates())

    def claim_sums_and_products(self) -> None:
        numbers = [j for j, column in enumerate(self._columns) if column.kind == "number"]
        numbers = [j for j in numbers if j not in self.claimed]
        self._claim_from_left(numbers, is_product=False)
        self._claim_from_left(numbers, is_product=True)

    def _claim_from_left(self, columns: list[int], *, is_product: bool) -> None:
        """Claim sums, or products, among some columns, those further to the left first.

        Two totals of the same parts can be written in terms of each other. New columns are mostly
        added on the right, so going from the left finds each total in terms of its own parts.
        """
        sets = self._likely_sets(columns, is_product=is_product)
        if sets and len(columns) <= _MAX_COLUMNS_FROM_LEFT:
            before = set(self.claimed)
            last = max(sets[-1])
            self._claim_from_left([j for j in columns if j < last], is_product=is_product)
            if new := self.claimed.keys() - before:
                rest = [j for j in columns if j not in new]
                sets = self._likely_sets(rest, is_product=is_product) + sets
        for weights in sets:
            self._claim_one_of(weights, is_product=is_product)

    def _likely_sets(self, columns: list[int], *, is_product: bool) -> list[dict[int, float]]:
        """Return the distinct sets of columns that pass screening, as dicts of their weights."""
        values = self._sample[columns]
        with np.errstate(all="ignore"):
            spacings = np.diff(np.sort(values))
            # The least spacing is the rounding step, or more, which only lets more sets through.
            rounding = np.where(spacings > 0, spacings, np.inf).min(axis=1) ** 2 / 12
            if is_product:
                rounding *= np.where(np.abs(values) > 0, 1 / np.square(values), 0).mean(axis=1)
                values = np.log(np.abs(values))
            sets = {
                tuple(sorted(weights)): {columns[at]: weight for at, weight in weights.items()}
                for weights in screening.likely_sets(values, rounding)
            }
        return [sets[key] for key in sorted(sets, key=lambda key: (key[-1], len(key), key))]

    def _claim_one_of(self, weights: dict[int, float], *, is_product: bool) -> None:
        """Claim one of some columns whose weighted sum, or that of their logarithms, is fixed."""
        if self._is_implied(weights):
            return
        named = [j for j in weights if self._name_hints(j)]

        def rank(j: int) -> tuple[bool, float, int]:
            # Digits say nothing about a sum: a = b + c has the same ones as c = a − b.
            return [j] == named, self._bits(j) if is_product else 0, j

        options = [
            (target, sources, formula)
            for target in sorted(weights, key=rank, reverse=True)
            for sources in self._alternative_sources(sorted(weights.keys() - {target}))
            if self._can_claim(target, sources)
            and (formula := self._fit(target, sources, weights if is_product else None))
        ]
        if options:
            self._claim(*min(options, key=lambda option: option[2].is_rounded))

    def _fit(
        self, target: int, sources: list[int], log_weights: dict[int, float] | None
    ) -> Fitted | None:
        """Fit the target as a sum of the sources, or, given ``log_weights``, as their product."""
        encoded, y = [self._columns[j].encoded for j in sources], self._columns[target].encoded
        if log_weights is None:
            return formulas.fit_sum(encoded, y, self._precision(target))
        others = sorted(log_weights.keys() - {target})
        powers = [round(-2 * log_weights[j] / log_weights[target]) / 2 for j in others]
        return formulas.fit_product(encoded, powers, y, self._precision(target))

    def _is_implied(self, columns: Collection[int]) -> bool:
        """Return whether the claims so far already make one of these a function of the others."""
        return len(DerivedColumns(self.claimed.values()).roots_of(columns)) < len(columns)

    def _alternative_sources(self, sources: list[int]) -> Iterator[list[int]]:
        """Yield the sources, and then the same with each replaced by a column derived from it.

        A total of rounded charges is an exact sum of those charges, but not of their minutes.
        """
        yield sources
        copies = {d.sources[0]: d.column for d in self.claimed.values() if len(d.sources) == 1}
        copies = {j: i for j, i in copies.items() if self._columns[i].kind == "number"}
        if copies.keys() & set(sources):
            yield [copies.get(j, j) for j in sources]


def _apply(formula: Formula, sources: dict[int, Column], derived: Column, rows: Container) -> Fill:
    """Apply a formula to rows: encode the sources, and decode the result."""
    encoded = (encode_series(column, rows.series(j)) for j, column in sources.items())
    return decoded_fill(derived, formula(*encoded))


def _unusual_rows(encoded: np.ndarray) -> int:
    """Count the rows that do not have the column's commonest value."""
    return int(len(encoded) - np.unique(encoded, return_counts=True)[1].max())


def _are_bins(steps: Steps, values: np.ndarray, derived: np.ndarray) -> bool:
    """Return whether the steps look like bins of a number, which has these distinct ``values``."""
    last_of_each = values.searchsorted(steps.gaps[:, 0])
    sizes = np.diff([-1, *last_of_each, len(values) - 1])
    # A level that comes back after a few values is the overlap of two merely related columns.
    comes_back = len(np.unique(steps.levels)) < len(steps.levels)
    if (comes_back and sizes.min() < _MIN_VALUES_PER_BIN) or np.median(sizes) < _MIN_VALUES_PER_BIN:
        return False
    # Clusters with wide gaps between them are separated by the source, but were not cut from it.
    spacings = np.diff(values)
    beside = [np.delete(spacings[max(i - 10, 0) : i + 11], min(i, 10)).max() for i in last_of_each]
    are_adjacent = np.median(spacings[last_of_each] / beside) <= 2
    return bool(are_adjacent) and _unusual_rows(derived) >= _MIN_UNUSUAL_ROWS


def _singles_out_one_value(steps: Steps, values: np.ndarray, step: float) -> bool:
    """Return whether the steps only separate one value from others that are not next to it."""
    if len(values) <= 2 or len(set(steps.levels.tolist())) != 2 or len(steps.cuts) > 2:
        return False
    lows, highs = np.append(values[0], steps.gaps[:, 1]), np.append(steps.gaps[:, 0], values[-1])
    return bool((lows == highs).any() and np.diff(steps.gaps).min() > step)


def _calendar_part(part: str, seconds: np.ndarray) -> np.ndarray:
    return np.asarray(getattr(pd.to_datetime(seconds, unit="s"), part), dtype=float)


def _of_calendar_part(formula: Formula, part: str, seconds: np.ndarray) -> np.ndarray:
    return formula(_calendar_part(part, seconds))
