"""The interface of a container, and the conversions of dtypes that containers share."""

import datetime
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

OWN = -1
"""In a matrix of donors, this means that the cell keeps the instance's own value."""


class Fill(NamedTuple):
    """New values for one column: row i gets ``values[order[i]]``, or by default ``values[i]``.

    With ``order``, each distinct value is converted to the column's dtype only once.
    """

    values: np.ndarray
    order: np.ndarray | slice = slice(None)


class Container(ABC):
    """Wraps one kind of table. Every batch that it builds is a copy, so no model can change X.

    A *donor* is a row that gives one of its cells to a synthetic row.

    Attributes
    ----------
    native
        The table itself, such as a DataFrame or an array.
    names : list or None
        Its column names, if it has any.
    """

    def __init__(self, native: Any, names: list[Any] | None = None) -> None:
        self.native = native
        self.names = names
        self.n_rows, self.n_columns = native.shape

    @property
    def row_bytes(self) -> float:
        """About how much memory one row of a batch takes."""
        return 8.0 * self.n_columns

    def row_labels(self, rows: np.ndarray) -> list[Any]:
        """Return the index labels of some rows, or their positions if there is no index."""
        return rows.tolist()

    def copy(self) -> "Container":
        """Return a copy, which later changes to the user's table cannot affect."""
        return self.like(self.native.copy())

    def like(self, batch: Any) -> "Container":
        """Wrap a batch that this container has built."""
        return type(self)(batch)

    def cell(self, i: int, j: int) -> Any:
        return self.series(j).array[i]

    def objects(self) -> np.ndarray:
        """Return all the cells as a new array of objects. It is meant for small tables."""
        cells = np.empty((self.n_rows, self.n_columns), dtype=object)
        for j in range(self.n_columns):
            cells[:, j] = self.series(j).to_numpy(dtype=object)
        return cells

    @abstractmethod
    def series(self, j: int) -> pd.Series:
        """Return column j. It may share memory with the table, and must not be changed."""

    @abstractmethod
    def build(self, rows: np.ndarray, fills: Mapping[int, Fill]) -> Any:
        """Return these rows, with some columns overwritten."""

    @abstractmethod
    def mix(self, instance: Self, donors: np.ndarray) -> Any:
        """Return rows whose cell (i, j) is from row ``donors[i, j]``, or the instance's if OWN."""

    def shuffle(self, donors: np.ndarray) -> Any:
        """Return rows whose cell (i, j) is from row ``donors[i, j]``."""
        first: Any = self.like(self.build(np.zeros(1, dtype=np.intp), {}))
        return self.mix(first, donors)

    def mix_rows(self, instance: Self, rows: np.ndarray, kept: np.ndarray) -> Any:
        """Return these rows, with the instance's cells where ``kept`` is true."""
        return self.mix(instance, np.where(kept, OWN, rows[:, None]))


def gather_donors(donors: np.ndarray, n_rows: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the rows that are donors, and ``donors`` as positions among just those rows.

    The instance counts as one more row, after them.
    """
    used = np.zeros(n_rows + 1, dtype=bool)
    used[donors] = True
    used[OWN] = True
    return np.flatnonzero(used[:-1]), (np.cumsum(used) - 1)[donors]


def holding_dtype(dtype: np.dtype, values: np.ndarray) -> np.dtype:
    """Return ``dtype``, or a wider one if it cannot hold the values, as int cannot hold 2.5."""
    if dtype.kind in "US":
        return np.result_type(dtype, values.astype(dtype.kind).dtype)
    if dtype.kind not in "iub":
        return dtype
    numbers = as_numbers(values)
    if not (numbers == np.rint(numbers)).all():
        return np.dtype(float)
    low, high = (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    if ((numbers >= low) & (numbers <= high)).all():
        return dtype
    return np.dtype(np.int64 if (np.abs(numbers) < 2**63).all() else float)


def as_numbers(values: np.ndarray) -> np.ndarray:
    """Return values as floats, with NaN for any kind of missing value."""
    if values.dtype == object:
        values = np.where(pd.isna(values), np.nan, values)
    return values.astype(float)


def as_objects(values: np.ndarray, column: np.ndarray) -> np.ndarray:
    """Return values as objects, with the column's own type of date and its marker for missing."""
    if values.dtype.kind in "mM":
        values = pd.Index(values).astype(object).to_numpy()
    cells = values.astype(object)
    missing = pd.isna(cells)
    if missing.any() or any(isinstance(cell, pd.Timestamp) for cell in cells[:1]):
        missing_in_column = pd.isna(column)
        if type(next(iter(column[~missing_in_column]), None)) is datetime.date:
            cells[~missing] = [pd.Timestamp(cell).date() for cell in cells[~missing]]
        # Encoders tell None from NaN, so the model must get the one that it knows.
        cells[missing] = column[missing_in_column][0] if missing_in_column.any() else np.nan
    return cells
