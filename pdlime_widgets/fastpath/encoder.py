"""Encodes rows of X for one member, by running the model's own transformers.

Each encoded column depends on one column of X alone. So a row with one value changed can be put
together from pieces that are already encoded, which avoids most calls to the slow transformers.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse as sp

from pdlime_widgets.core.limits import slices
from pdlime_widgets.data.containers import OWN, Fill
from pdlime_widgets.data.table import Table
from pdlime_widgets.fastpath.pipeline import OTHER, trace, transformed
from pdlime_widgets.fastpath.trees.forest import Unreadable
from pdlime_widgets.fastpath.trees.sizes import BLOCK, NUMBERS

_CACHED_TABLES = 5
"""An Explorer reuses X, the rows that it averages, an instance, and two small sets of rows."""

_LARGEST_VALUE = 1e30
"""A library may refuse a larger number, so those go through its own transformers."""

ErrorContext = Callable[[], AbstractContextManager[None]]
"""Makes the context in which the model's own steps run, so that the caller can reword errors."""


class Encoder(ABC):
    """Turns rows of X into the numbers that a member works on, of shape (encoded columns, rows).

    ``steps`` are the transformers in front of the estimator, and ``table`` is X. ``sources`` gives
    the column of X behind each encoded column. ``width`` is the most columns that a row has at any
    stage, which sets ``max_rows``: how many rows fit the memory budget.
    """

    def __init__(
        self,
        steps: Sequence[Any],
        table: Table,
        errors: ErrorContext,
        sources: np.ndarray,
        width: int,
    ) -> None:
        self.steps, self.sources = steps, np.ascontiguousarray(sources)
        self._table, self._errors = table, errors
        width = max(width, int(table.container.row_bytes / 8), 1)
        self.max_rows = max(1, NUMBERS // width // BLOCK) * BLOCK
        self._recent: tuple[tuple[Table, np.ndarray], ...] = ()
        self._encoded_x: np.ndarray | None = None
        self._formula_holds: dict[int, bool] = {}

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_recent": ()}

    @abstractmethod
    def encode_transformed(self, data: Any) -> Any:
        """Encode data that has already been through the steps."""

    @abstractmethod
    def _apply_formulas(self, j: int, x: np.ndarray) -> np.ndarray | None:
        """Encode finite values of column j by the scalers' formulas, or return None if unable."""

    def encode(self, batch: Any) -> Any:
        """Encode a batch of rows, given as the model would take them."""
        with self._errors():
            return self.encode_transformed(transformed(self.steps, batch))

    def columns_of(self, j: int) -> np.ndarray:
        """Return the encoded columns that come from column j of X."""
        order, starts = self._by_source
        return order[starts[j] : starts[j + 1]]

    @cached_property
    def _by_source(self) -> tuple[np.ndarray, list[int]]:
        """The encoded columns sorted by their source, and where those of each source start."""
        counts = np.bincount(self.sources, minlength=self._table.n_columns)
        return np.argsort(self.sources, kind="stable"), [0, *np.cumsum(counts).tolist()]

    def cache_x(self, numbers: np.ndarray, data: Any) -> None:
        """Cache the encoded values of all of X. ``data`` shows the type that the steps put out."""
        self._encoded_x = numbers

    def encode_x(self) -> None:
        """Encode all of X and cache it, unless that has been done."""
        if self._encoded_x is None:
            with self._errors():
                data = transformed(self.steps, self._table.batch())
                self.cache_x(np.ascontiguousarray(self.encode_transformed(data)), data)

    def encode_table(self, table: Table, *, remember: bool = True) -> Any:
        """Encode a small table in one piece. The last few are cached, unless told otherwise."""
        if self._encoded_x is not None:
            if table is self._table:
                return self._encoded_x
            if (rows := table.rows_in(self._table)) is not None:
                return self._encoded_x.take(rows, axis=1)
        if not remember:
            return self.encode(table.batch())
        numbers = next((numbers for cached, numbers in self._recent if cached is table), None)
        if numbers is None:
            numbers = self.encode(table.batch())
        others = [entry for entry in self._recent if entry[0] is not table]
        self._recent = ((table, numbers), *others[: _CACHED_TABLES - 1])
        return numbers

    def chunks(self, table: Table, *, drawn: bool = False) -> Iterator[tuple[int, Any]]:
        """Encode a table of any size, and yield each chunk's first row and its encoded values.

        Pass ``drawn`` if the cells will be drawn into synthetic rows. `Table.mix` stores no zeros
        in a sparse matrix, and some models take a zero that is not stored as missing.
        """
        drops_zeros = drawn and table.inputs.is_sparse
        if table.n_rows <= self.max_rows and not drops_zeros:
            yield 0, self.encode_table(table)
            return
        for part in slices(table.n_rows, self.max_rows):
            batch = table.batch(np.arange(part.start, part.stop))
            if drops_zeros:
                batch = batch.tocsr()
                batch.eliminate_zeros()
                batch = batch.asformat(table.container.native.format)
            yield part.start, self.encode(batch)

    def encode_values(
        self, rows: Table, values: Mapping[int, np.ndarray], *, widened: bool
    ) -> dict[int, np.ndarray]:
        """Encode new values for some columns of X, each into that column's own `columns_of`.

        ``widened`` says that ``rows`` has wider dtypes than X, so that the cache does not apply.
        """
        encoded, remaining = {}, {}
        for j, column in values.items():
            numbers = None if widened else self._without_transformers(j, column)
            if numbers is None:
                remaining[j] = column
            else:
                encoded[j] = numbers
        # No encoded column depends on two columns of X, so one batch can carry all their values.
        pieces: dict[int, list[np.ndarray]] = {j: [] for j in remaining}
        for part in slices(max(map(len, remaining.values()), default=0), self.max_rows):
            points = np.arange(part.start, part.stop)
            fills = {j: Fill(v, np.minimum(points, len(v) - 1)) for j, v in remaining.items()}
            batch = rows.container.build(np.zeros(len(points), dtype=np.intp), fills)
            numbers = dense(self.encode(batch))
            for j, column in remaining.items():
                pieces[j].append(numbers[self.columns_of(j), : max(len(column) - part.start, 0)])
        return encoded | {j: np.hstack(parts) for j, parts in pieces.items()}

    def _without_transformers(self, j: int, values: np.ndarray) -> np.ndarray | None:
        """Encode values of column j with no call to a transformer, or return None if unable.

        A level, or a missing value, is copied from a row of X that has it. A number goes through
        the scalers' formulas.
        """
        if self._encoded_x is None:
            return None
        column, encoded_columns = self._table.column(j), self.columns_of(j)
        if not len(encoded_columns):
            return np.zeros((0, len(values)))
        if column.kind == "category":
            first_row = np.full(int(column.encoded.max()) + 2, -1)  # For each level, then any other
            first_row[column.encoded[::-1].astype(int)] = np.arange(len(column.encoded))[::-1]
            codes = column.encode(values)
            rows = first_row[np.where(codes < len(first_row), codes, -1).astype(int)]
            return self._encoded_x[encoded_columns][:, rows] if rows.min() >= 0 else None
        if column.kind != "number":
            return None
        x = column.encode(values)
        if not (is_missing := np.isnan(x)).any():
            return self._by_formula(j, x)
        missing_rows = np.flatnonzero(np.isnan(column.encoded))
        if not len(missing_rows) or (numbers := self._by_formula(j, np.nan_to_num(x))) is None:
            return None
        numbers[:, is_missing] = self._encoded_x[encoded_columns, missing_rows[0], None]
        return numbers

    def _by_formula(self, j: int, x: np.ndarray) -> np.ndarray | None:
        """Apply column j's formulas, if on all of X they give what the transformers gave."""
        if j in self._formula_holds:
            return self._apply_formulas(j, x) if self._formula_holds[j] else None
        assert self._encoded_x is not None
        column = self._table.column(j)
        if column.series.dtype not in (np.float64, np.int64):
            return None
        is_finite = np.isfinite(column.encoded)
        numbers = self._apply_formulas(j, np.concatenate([x, column.encoded[is_finite]]))
        if numbers is None:
            return None
        expected = self._encoded_x[self.columns_of(j)].compress(is_finite, axis=1)
        self._formula_holds[j] = self.agree(numbers[:, len(x) :], expected)
        return numbers[:, : len(x)] if self._formula_holds[j] else None

    def agree(self, a: np.ndarray, b: np.ndarray) -> bool:
        """Whether two encodings of the same values are equal. NaN equals NaN."""
        return bool(((a == b) | ((a != a) & (b != b))).all())

    def mix(self, instance: np.ndarray, pool: np.ndarray, donors: np.ndarray) -> np.ndarray:
        """Build synthetic rows from encoded values, as `Table.mix` does from cells.

        In row i, column j of X comes from row ``donors[i, j]`` of the pool, or from the instance
        where that is OWN.
        """
        rows = donors.T.take(self.sources, axis=0)
        cells = pool.take(rows + np.arange(len(pool))[:, None] * pool.shape[1])
        return np.where(rows == OWN, instance, cells)


def lineage(steps: Sequence[Any], table: Table, n_columns: int) -> np.ndarray:
    """Trace each of the estimator's ``n_columns`` back to X, and return their LINEAGE records."""
    # A column that is held constant has the source -1. It depends on nothing, so any will do.
    columns = trace(steps, np.maximum(table.sources, 0), table.container.names)
    if len(columns) != n_columns:
        raise Unreadable("the columns that reach the estimator could not be traced to those of X")
    return columns


def scaled(columns: np.ndarray, x: np.ndarray) -> np.ndarray | None:
    """Apply the formula of each LINEAGE record to x. Return None if the transformers must run."""
    if not len(x) or (columns["kind"] == OTHER).any():
        return None
    a, b, c, d = columns["formula"].T[:, :, None]
    numbers = (x - a) / b * c + d
    return numbers if np.abs(numbers).max(initial=0) < _LARGEST_VALUE else None


def dense(numbers: Any) -> np.ndarray:
    return numbers.toarray() if sp.issparse(numbers) else numbers
