"""Reads the derived columns that a user declares as ``{column: function of the table}``."""

import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from graphlib import CycleError
from typing import Any

import numpy as np
import pandas as pd

from pdlime_widgets.core.errors import InputError
from pdlime_widgets.core.formatting import format_value, join_words
from pdlime_widgets.data.column import Column
from pdlime_widgets.data.containers import Container, Fill
from pdlime_widgets.data.derivations import Derivation, DerivedColumns, encode_series
from pdlime_widgets.data.derived.formulas import Precision
from pdlime_widgets.data.derived.search import find_derived
from pdlime_widgets.data.table import Table, sample_rows
from pdlime_widgets.data.tensors import as_array

_SAMPLE_CELLS = 500_000


@dataclass(frozen=True, eq=False)
class _Declared:
    """A user's function. Given a ``precision``, its results are rounded as the column is in X."""

    function: Callable[[Any], Any]
    column: Column
    precision: Precision | None = None

    def __call__(self, rows: Container) -> Fill:
        # The function gets a copy, as some write their result into the table.
        values = as_array(self.function(rows.copy().native))
        values = values[:, 0] if values.shape[1:] == (1,) else values
        if values.shape != (rows.n_rows,):
            raise InputError(
                f"The function for {self.column.name} returned shape {values.shape} for "
                f"{rows.n_rows:,} rows. It must return one value for each row of the table that "
                "it is given."
            )
        if self.column.kind == "number":
            numbers = encode_series(self.column, pd.Series(values))
            return Fill(self.precision.rounded(numbers) if self.precision else numbers)
        codes, distinct = pd.factorize(values)
        checked = [self.column.check(value, strict=False) for value in distinct]
        return Fill(self.column.array([*checked, *[None] * bool((codes < 0).any())]), codes)

    def encoded(self, rows: Container) -> np.ndarray:
        values, order = self(rows)
        return self.column.encode(values)[order]


def read_derived(table: Table, declared: Any) -> DerivedColumns:
    """Read the option ``derived``. Each function is checked against X."""
    if isinstance(declared, str) and declared == "auto":
        return find_derived(table)
    if not isinstance(declared, Mapping):
        raise InputError(
            "derived must be 'auto', {} for none, or a dict of column → function, such as "
            f"{{'age_sq': lambda table: table['age'] ** 2}}, not {declared!r:.60}."
        )
    derivations = [_derivation(table, key, function) for key, function in declared.items()]
    try:
        return DerivedColumns(derivations)
    except CycleError as error:
        names = [table.names[j] for j in error.args[1][1:]]
        problem = f"{join_words(names)} are derived from each other. Leave one of them out."
        if len(names) == 1:
            problem = f"The function for {names[0]} reads {names[0]} itself. Use only its sources."
        raise InputError(problem) from None


def _derivation(table: Table, key: Any, function: Any) -> Derivation:
    """Check one entry of the option, and find out which columns its function reads."""
    j = table.position(key)
    column = table.column(j)
    if not callable(function):
        raise InputError(
            f"derived must map {column.name} to a function of the table, such as "
            f"lambda table: table['age'] ** 2, not {function!r:.60}."
        )
    if table.dummy_level(key) is not None:
        raise InputError(
            f"{key!r} is a level of the one-hot set {column.name}. Declare {column.name!r}, with a "
            "function that returns its levels, or pass one_hot=None."
        )
    declared = _verified(table, _Declared(function, column))
    if not (sources := _columns_read(table, declared)):
        raise InputError(
            f"The function for {column.name} gives the same whatever the other columns hold. "
            "Compute it from the table that it is given, or leave it out of derived."
        )
    return Derivation(j, sources, declared, {i: table.column(i) for i in (j, *sources)})


def _verified(table: Table, declared: _Declared) -> _Declared:
    """Raise unless the function reproduces X's column, whichever rows it is given together.

    If the column in X is rounded, the function that is returned rounds likewise.
    """
    column = declared.column
    precision = Precision.of(column.encoded) if column.kind == "number" else Precision()

    def compute(rows: np.ndarray) -> np.ndarray:
        try:
            return declared.encoded(table.container.like(table.batch(rows)))
        except InputError:
            raise
        except Exception as error:
            raise InputError(
                f"The function for {column.name} failed ({type(error).__name__}: {error}). It is "
                f"given rows of X, as a {type(table.container.native).__name__}, and must return "
                "one value for each."
            ) from error

    computed = compute(np.arange(table.n_rows))
    if len(wrong := np.flatnonzero(~precision.matches(computed, column.encoded))):
        values, order = declared(table.container.like(table.batch()))
        raise InputError(
            f"The function for {column.name} does not reproduce that column in {len(wrong):,} of "
            f"{table.n_rows:,} rows: at position {wrong[0]} it gives "
            f"{format_value(values[order][wrong[0]])}, where X has "
            f"{format_value(column.value(wrong[0]))}. Correct it, or leave it out of derived."
        )
    # The rows with the lowest values, reversed, differ from X in their mean, range and order. So a
    # function that depends on any of those gives itself away here.
    lowest = np.argsort(column.encoded, kind="stable")[: max(1, table.n_rows // 3)][::-1]
    if not precision.matches(compute(lowest), column.encoded[lowest]).all():
        raise InputError(
            f"The function for {column.name} gives a row another value among other rows, as it "
            "would with a mean, a rank or a shift. Write such figures into it as constants."
        )
    is_rounded = precision.was_rounded(computed, column.encoded)
    return _Declared(declared.function, column, precision) if is_rounded else declared


def _columns_read(table: Table, declared: _Declared) -> tuple[int, ...]:
    """Return the columns that the function reads.

    A set of columns is changed, and if the answer changes too, each half of the set is tried in
    turn.
    """
    rows = sample_rows(table.n_rows, max(100, _SAMPLE_CELLS // table.n_columns), 0)
    sample, every_row = table.take(rows), np.arange(len(rows))
    expected = declared.encoded(sample.container)
    rng = np.random.default_rng(0)

    def changed(j: int, direction: int) -> Fill:
        """Shuffle a column, or move a number far up or down, to trigger any extreme case."""
        column = table.column(j)
        if column.kind != "number" or not direction:
            return Fill(sample.container.series(j).to_numpy(), rng.permutation(len(rows)))
        values = np.nan_to_num(column.encoded[rows], posinf=0, neginf=0)
        return Fill(values + direction * np.ceil(100 * np.abs(values).max() + 100))

    def reads_any(columns: range) -> bool:
        for direction in (0, 1, -1):
            batch = sample.container.build(every_row, {j: changed(j, direction) for j in columns})
            try:
                with warnings.catch_warnings(action="ignore"):
                    answer = declared.encoded(sample.container.like(batch))
            except Exception:  # Only a function that reads these columns can fail on them.
                return True
            if not np.allclose(answer, expected, rtol=1e-6, atol=0, equal_nan=True):
                return True
        return False

    def search(columns: range) -> tuple[int, ...]:
        if not reads_any(columns):
            return ()
        half = len(columns) // 2
        return search(columns[:half]) + search(columns[half:]) if half else (columns[0],)

    return search(range(table.n_columns))
