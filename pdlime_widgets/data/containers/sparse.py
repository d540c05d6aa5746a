"""The container for SciPy sparse matrices, which are never made dense."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
import scipy.sparse as sp

from pdlime_widgets.data.containers.base import OWN, Container, Fill, as_numbers, holding_dtype

Cells = tuple[np.ndarray, np.ndarray, np.ndarray]
"""The row numbers, column numbers and values of some stored cells."""


class SparseContainer(Container):
    @cached_property
    def by_row(self) -> sp.csr_array:
        matrix = sp.csr_array(self.native.tocsr())
        if not matrix.has_canonical_format:
            matrix = matrix.copy()
            matrix.sum_duplicates()
        return matrix

    @cached_property
    def by_column(self) -> sp.csc_array:
        return self.by_row.tocsc()

    @property
    def row_bytes(self) -> float:
        # Building a batch holds each stored cell about three times.
        return 48.0 * (self.by_row.nnz / self.n_rows + 1)

    def series(self, j: int) -> pd.Series:
        matrix = self.by_column
        stored = slice(matrix.indptr[j], matrix.indptr[j + 1])
        values = np.zeros(self.n_rows, dtype=matrix.dtype)
        values[matrix.indices[stored]] = matrix.data[stored]
        return pd.Series(values, copy=False)

    def build(self, rows: np.ndarray, fills: Mapping[int, Fill]) -> Any:
        taken = self.by_row[rows].tocoo()
        kept = ~np.isin(taken.col, list(fills))
        parts = [(taken.row[kept], taken.col[kept], taken.data[kept])]
        for j, (values, index) in fills.items():
            column = as_numbers(values).astype(holding_dtype(taken.dtype, values))[index]
            stored = np.flatnonzero(column)
            parts.append((stored, np.full(len(stored), j), column[stored]))
        return self._assemble(parts, len(rows))

    def mix(self, instance: Self, donors: np.ndarray) -> Any:
        instance_row = instance.by_row
        sample, stored = np.nonzero(donors[:, instance_row.indices] == OWN)
        i, j = np.nonzero(donors != OWN)
        drawn = self.by_row[donors[i, j], j] if len(i) else instance_row.data[:0]
        nonzero = drawn != 0
        kept = (sample, instance_row.indices[stored], instance_row.data[stored])
        return self._assemble([kept, (i[nonzero], j[nonzero], drawn[nonzero])], len(donors))

    def _assemble(self, parts: list[Cells], n_rows: int) -> Any:
        """Return the cells as a matrix of the same class and format as X."""
        i, j, values = (np.concatenate(part) for part in zip(*parts, strict=True))
        make = sp.csr_matrix if sp.isspmatrix(self.native) else sp.csr_array
        # scikit-learn's trees take 32-bit indices only.
        cells = (values, (i.astype(np.int32), j.astype(np.int32)))
        return make(cells, shape=(n_rows, self.n_columns)).asformat(self.native.format)
