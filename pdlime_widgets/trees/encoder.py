"""Turns rows of X into the numbers that the nodes test, with the model's own transformers."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from pdlime_widgets.core.adapters import transformed
from pdlime_widgets.core.containers import OWN
from pdlime_widgets.core.limits import slices
from pdlime_widgets.core.model_data import ModelData
from pdlime_widgets.core.table import Table
from pdlime_widgets.trees.forest import Unreadable
from pdlime_widgets.trees.pipeline import trace
from pdlime_widgets.trees.readers.base import TreeModel
from pdlime_widgets.trees.sizes import BLOCK, NUMBERS

_REMEMBERED = 5
"""X, the rows averaged, an instance, and two sets of a few rows: all that an Explorer reuses."""


class Encoder:
    """Every result has shape (used columns, rows).

    Attributes
    ----------
    sources : ndarray of int, shape (used columns,)
        The column of X that each depends on.
    at_once : int
        How many rows fit the memory budget.
    """

    def __init__(self, steps: Sequence[Any], trees: TreeModel, data: ModelData) -> None:
        table, self._model = data.table, data.model
        self._steps, self._inner_steps = steps, trees.steps
        self._dialect = trees.dialect
        self._used = trees.forest.used
        self._codes = np.flatnonzero(trees.forest.categorical)
        # An exposure is 1 in every row, so it can count as part of any column.
        sources = trace([*steps, *trees.steps], table.sources.clip(0), table.container.names)
        if len(sources) != trees.n_columns:
            raise Unreadable("the columns that reach the trees could not be traced to those of X")
        self.sources = sources[self._used]
        stays_sparse = table.inputs.is_sparse and not self._steps
        width = max(len(self._used if stays_sparse else sources), table.container.row_bytes / 8)
        self.at_once = max(1, int(NUMBERS / width) // BLOCK) * BLOCK
        self._recent: tuple[tuple[Table, np.ndarray], ...] = ()

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_recent": ()}

    def encode(self, batch: Any) -> np.ndarray:
        with self._model.blaming():
            return self.read(self.transform(batch))

    def transform(self, batch: Any) -> Any:
        """Return what the estimator at the end of the Pipeline would be given."""
        return transformed(self._steps, batch)

    def read(self, data: Any) -> np.ndarray:
        """Return what the estimator's nodes would test."""
        numbers = self._dialect.numbers(transformed(self._inner_steps, data), self._used)
        numbers[self._codes] = self._dialect.whole(numbers[self._codes])
        return numbers

    def whole(self, table: Table) -> np.ndarray:
        """Encode a small table. The last few are remembered, as transformers are slow to call."""
        numbers = next((numbers for known, numbers in self._recent if known is table), None)
        if numbers is None:
            numbers = self.encode(table.batch())
        self.remember(table, numbers)
        return numbers

    def remember(self, table: Table, numbers: np.ndarray) -> None:
        others = [entry for entry in self._recent if entry[0] is not table]
        self._recent = ((table, numbers), *others[: _REMEMBERED - 1])

    def chunks(self, table: Table, *, drawn: bool = False) -> Iterator[tuple[int, np.ndarray]]:
        """Yield each chunk's first row and its numbers. ``drawn`` reads cells as `mix` does."""
        drops_zeros = drawn and table.inputs.is_sparse
        if table.n_rows <= self.at_once and not drops_zeros:
            yield 0, self.whole(table)
            return
        for part in slices(table.n_rows, self.at_once):
            batch = table.batch(np.arange(part.start, part.stop))
            if drops_zeros:  # To XGBoost a stored zero is zero, but an absent one is missing.
                batch = batch.tocsr()
                batch.eliminate_zeros()
                batch = batch.asformat(table.container.native.format)
            yield part.start, self.encode(batch)

    def gather(self, own: np.ndarray, drawn: np.ndarray, donors: np.ndarray) -> np.ndarray:
        """Mix numbers that are already encoded, as `Table.mix` mixes cells."""
        rows = donors.T[self.sources]
        return np.where(rows == OWN, own, np.take_along_axis(drawn, rows, axis=1))
