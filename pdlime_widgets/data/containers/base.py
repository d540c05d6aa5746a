"""What every container can do."""

import datetime
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

OWN = -1
"""In a matrix of donors: keep the instance's own value."""


class Fill(NamedTuple):
    """New values for a column: row i gets ``values[order[i]]``, or ``values[i]``."""

    values: np.ndarray
    order: np.ndarray | slice = slice(None)


class Container(ABC):
    """The user's X. Everything returned is a copy, so no model can change X."""

    def __init__(self, native: Any, names: list[Any] | None = None) -> None:
        self.native = native
        self.names = names
        self.n_rows, self.n_columns = native.shape

    @property
    def row_bytes(self) -> float:
        return 8.0 * self.n_columns

    def row_labels(self, rows: np.ndarray) -> list[Any]:
        return rows.tolist()

    def copy(self) -> "Container":
        """Return the same rows, which no later change to the user's own can reach."""
        return self.like(self.native.copy())

    def like(self, batch: Any) -> "Container":
        """Return the container for a batch that this one has built."""
        return type(self)(batch)

    def cell(self, i: int, j: int) -> Any:
        return self.series(j).array[i]

    def objects(self) -> np.ndarray:
        """Return a copy of all the cells of a small table."""
        cells = np.empty((self.n_rows, self.n_columns), dtype=object)
        for j in range(self.n_columns):
            cells[:, j] = self.series(j).to_numpy(dtype=object)
        return cells

    @abstractmethod
    def series(self, j: int) -> pd.Series:
        """Return column j for reading."""

    @abstractmethod
    def build(self, rows: np.ndarray, fills: Mapping[int, Fill]) -> Any:
        """Return these rows, with some columns overwritten."""

    @abstractmethod
    def mix(self, instance: Self, donors: np.ndarray) -> Any:
        """Return rows whose cell (i, j) is from row ``donors[i, j]``, or is the instance's."""

    def shuffle(self, donors: np.ndarray) -> Any:
        """Return rows whose cell (i, j) is from row ``donors[i, j]``."""
        first: Any = self.like(self.build(np.zeros(1, dtype=np.intp), {}))
        return self.mix(first, donors)

    def mix_rows(self, instance: Self, rows: np.ndarray, kept: np.ndarray) -> Any:
        """Return these rows, with the instance's cells where ``kept`` is true."""
        return self.mix(instance, np.where(kept, OWN, rows[:, None]))


def gather_donors(donors: np.ndarray, n_rows: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the rows that donate, and ``donors`` as positions in those rows + the instance."""
    used = np.zeros(n_rows + 1, dtype=bool)
    used[donors] = True
    used[OWN] = True
    return np.flatnonzero(used[:-1]), (np.cumsum(used) - 1)[donors]


def holding_dtype(dtype: np.dtype, values: np.ndarray) -> np.dtype:
    """Return ``dtype``, widened only if it would change a value (2.5 in an integer column)."""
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
    return (np.where(pd.isna(values), np.nan, values) if values.dtype == object else values).astype(
        float
    )


def as_objects(values: np.ndarray, column: np.ndarray) -> np.ndarray:
    """Return values as an object column holds them: its marker for missing, its type of date."""
    if values.dtype.kind in "mM":
        values = pd.Index(values).astype(object).to_numpy()
    cells = values.astype(object)
    missing = pd.isna(cells)
    if missing.any() or any(isinstance(cell, pd.Timestamp) for cell in cells[:1]):
        absent = pd.isna(column)
        if type(next(iter(column[~absent]), None)) is datetime.date:
            cells[~missing] = [pd.Timestamp(cell).date() for cell in cells[~missing]]
        # Encoders tell None from NaN, so the model must get the one that it knows.
        cells[missing] = column[absent][0] if absent.any() else np.nan
    return cells
