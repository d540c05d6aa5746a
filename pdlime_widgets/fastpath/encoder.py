"""Turns rows of X into the numbers that a member works on, with the model's own transformers."""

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

_REMEMBERED = 5
"""X, the rows averaged, an instance, and two sets of a few rows: all that an Explorer reuses."""

_LARGEST = 1e30
"""Beyond this a library may refuse a number, and is left to say so."""

ErrorContext = Callable[[], AbstractContextManager[None]]
"""Makes the context in which the model's own steps run, so that the caller can reword errors."""


class Encoder(ABC):
    """Every result has shape (encoded columns, rows).

    Attributes
    ----------
    sources : ndarray of int, shape (encoded columns,)
        The column of X that each depends on.
    at_once : int
        How many rows fit the memory budget.
    """

    def __init__(
        self,
        steps: Sequence[Any],
        table: Table,
        errors: ErrorContext,
        sources: np.ndarray,
        width: int,
    ) -> None:
        """``width`` is the most numbers that a row has on its way."""
        self._errors = errors
        self.steps, self.sources, self._table = steps, np.ascontiguousarray(sources), table
        width = max(width, int(table.container.row_bytes / 8), 1)
        self.at_once = max(1, NUMBERS // width // BLOCK) * BLOCK
        self._recent: tuple[tuple[Table, np.ndarray], ...] = ()
        self._known: np.ndarray | None = None
        self._formulas: dict[int, bool] = {}

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_recent": ()}

    def encode(self, batch: Any) -> Any:
        with self._errors():
            return self.read(transformed(self.steps, batch))

    @abstractmethod
    def read(self, data: Any) -> Any:
        """Encode what the estimator at the end of the steps would be given."""

    def columns_of(self, j: int) -> np.ndarray:
        """Return the encoded columns that come from column j of X."""
        order, starts = self._by_source
        return order[starts[j] : starts[j + 1]]

    @cached_property
    def _by_source(self) -> tuple[np.ndarray, list[int]]:
        counts = np.bincount(self.sources, minlength=self._table.n_columns)
        return np.argsort(self.sources, kind="stable"), [0, *np.cumsum(counts).tolist()]

    def keep(self, numbers: np.ndarray, data: Any) -> None:
        """Keep all of X, encoded. ``data`` is the like of what the estimator was given for it."""
        self._known = numbers

    def whole(self, table: Table, *, remember: bool = True) -> Any:
        """Encode a small table. The last few are remembered, as transformers are slow to call."""
        if self._known is not None and table is self._table:
            return self._known
        if self._known is not None and (rows := table.rows_in(self._table)) is not None:
            return self._known.take(rows, axis=1)
        if not remember:
            return self.encode(table.batch())
        numbers = next((numbers for known, numbers in self._recent if known is table), None)
        if numbers is None:
            numbers = self.encode(table.batch())
        others = [entry for entry in self._recent if entry[0] is not table]
        self._recent = ((table, numbers), *others[: _REMEMBERED - 1])
        return numbers

    def chunks(self, table: Table, *, drawn: bool = False) -> Iterator[tuple[int, Any]]:
        """Yield each chunk's first row and its numbers. ``drawn`` reads cells as `mix` does."""
        drops_zeros = drawn and table.inputs.is_sparse
        if table.n_rows <= self.at_once and not drops_zeros:
            yield 0, self.whole(table)
            return
        for part in slices(table.n_rows, self.at_once):
            batch = table.batch(np.arange(part.start, part.stop))
            if drops_zeros:  # Some models take a zero that is not stored as missing.
                batch = batch.tocsr()
                batch.eliminate_zeros()
                batch = batch.asformat(table.container.native.format)
            yield part.start, self.encode(batch)

    def values(
        self, rows: Table, values: Mapping[int, np.ndarray], *, widened: bool
    ) -> dict[int, np.ndarray]:
        """Encode values of columns of X, each into its own `columns_of`.

        ``widened`` says that the rows no longer have the types of X, so X is no guide to them.
        """
        found, rest = {}, {}
        for j, column in values.items():
            numbers = None if widened or self._known is None else self._from_known(j, column)
            if numbers is None:
                rest[j] = column
            else:
                found[j] = numbers
        # Each encoded column depends on one column of X, so all the values can share rows.
        pieces: dict[int, list[np.ndarray]] = {j: [] for j in rest}
        for part in slices(max(map(len, rest.values()), default=0), self.at_once):
            at = np.arange(part.start, part.stop)
            fills = {j: Fill(v, np.minimum(at, len(v) - 1)) for j, v in rest.items()}
            numbers = dense(
                self.encode(rows.container.build(np.zeros(len(at), dtype=np.intp), fills))
            )
            for j, column in rest.items():
                pieces[j].append(numbers[self.columns_of(j), : max(len(column) - part.start, 0)])
        return found | {j: np.hstack(parts) for j, parts in pieces.items()}

    def _from_known(self, j: int, values: np.ndarray) -> np.ndarray | None:
        """Encode values with no call to a transformer, if X and the steps' formulas allow."""
        assert self._known is not None
        column, encoded = self._table.column(j), self.columns_of(j)
        if not len(encoded):
            return np.zeros((0, len(values)))
        if column.kind == "category":
            first_row = np.full(int(column.axis.max()) + 2, -1)
            first_row[column.axis[::-1].astype(int)] = np.arange(len(column.axis))[::-1]
            places = column.to_axis(values)
            rows = first_row[np.where(places < len(first_row), places, -1).astype(int)]
            return self._known[encoded][:, rows] if rows.min() >= 0 else None
        if column.kind != "number":
            return None
        x = column.to_axis(values)
        if not (missing := np.isnan(x)).any():
            return self._by_formula(j, x)
        lacking = np.flatnonzero(np.isnan(column.axis))[:1]
        if not len(lacking) or (numbers := self._by_formula(j, np.nan_to_num(x))) is None:
            return None
        numbers[:, missing] = self._known[encoded, lacking[0], None]
        return numbers

    def _by_formula(self, j: int, x: np.ndarray) -> np.ndarray | None:
        """A formula is used only if it gives all of X what the steps gave it."""
        if j in self._formulas:
            return self._apply(j, x) if self._formulas[j] else None
        assert self._known is not None
        column = self._table.column(j)
        finite, found = np.isfinite(column.axis), None
        if column.series.dtype in (np.float64, np.int64):
            found = self._apply(j, np.concatenate([x, column.axis[finite]]))
        if found is None:
            return None
        known = self._known[self.columns_of(j)].compress(finite, axis=1)
        self._formulas[j] = self.agree(found[:, len(x) :], known)
        return found[:, : len(x)] if self._formulas[j] else None

    @abstractmethod
    def _apply(self, j: int, x: np.ndarray) -> np.ndarray | None:
        """Encode finite values of column j by the steps' formulas, if they have any."""

    def agree(self, a: np.ndarray, b: np.ndarray) -> bool:
        """Whether two ways of encoding the same values gave the same."""
        return bool(((a == b) | ((a != a) & (b != b))).all())

    def gather(self, own: np.ndarray, drawn: np.ndarray, donors: np.ndarray) -> np.ndarray:
        """Mix numbers that are already encoded, as `Table.mix` mixes cells."""
        rows = donors.T.take(self.sources, axis=0)
        cells = drawn.take(rows + np.arange(len(drawn))[:, None] * drawn.shape[1])
        return np.where(rows == OWN, own, cells)


def scaled(columns: np.ndarray, x: np.ndarray) -> np.ndarray | None:
    """Return what x becomes in each column of a lineage, unless the steps must be asked."""
    if not len(x) or (columns["kind"] == OTHER).any():
        return None
    a, b, c, d = columns["formula"].T[:, :, None]
    numbers = (x - a) / b * c + d
    return numbers if np.abs(numbers).max(initial=0) < _LARGEST else None


def lineage(steps: Sequence[Any], table: Table, n_columns: int) -> np.ndarray:
    """Trace the columns that an estimator was fitted on back to X."""
    # A column that is held at 1 depends on nothing, so any source will do for it.
    traced = trace(steps, np.maximum(table.sources, 0), table.container.names)
    if len(traced) != n_columns:
        raise Unreadable("the columns that reach the estimator could not be traced to those of X")
    return traced


def dense(numbers: Any) -> np.ndarray:
    return numbers.toarray() if sp.issparse(numbers) else numbers
