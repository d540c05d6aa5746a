"""The containers for NumPy arrays and PyTorch tensors."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
import pandas as pd

from pdlime_widgets.data.containers.base import OWN, Container, Fill, as_objects, holding_dtype
from pdlime_widgets.data.tensors import as_array, as_tensor


class ArrayContainer(Container):
    def copy(self) -> Container:
        # A file that is mapped for reading cannot be edited, and may not fit in memory.
        mapped = isinstance(self.native.base, np.memmap) and not self.native.flags.writeable
        return self if mapped else super().copy()

    def objects(self) -> np.ndarray:
        return self.native.astype(object) if self.native.dtype.kind in "biuf" else super().objects()

    def series(self, j: int) -> pd.Series:
        column = self.native[:, j]
        return pd.Series(column, dtype=object if column.dtype.kind in "OUS" else None, copy=False)

    def cell(self, i: int, j: int) -> Any:
        return self.native[i, j]

    def build(self, rows: np.ndarray, fills: Mapping[int, Fill]) -> np.ndarray:
        batch = self.native[rows]
        for j, (values, index) in fills.items():
            if batch.dtype == object:
                values = as_objects(values, self.native[:, j])
            else:
                batch = batch.astype(holding_dtype(batch.dtype, values), copy=False)
                values = values.astype(batch.dtype)
            batch[:, j] = values[index]
        return batch

    def mix(self, instance: Self, donors: np.ndarray) -> np.ndarray:
        drawn = self.native[donors, np.arange(self.n_columns)]
        return np.where(donors == OWN, instance.native, drawn)

    def mix_rows(self, instance: Self, rows: np.ndarray, kept: np.ndarray) -> np.ndarray:
        return np.where(kept, instance.native, self.native.take(rows, axis=0))


class TensorContainer(ArrayContainer):
    """A tensor is held as an array, and its batches are tensors on the same device."""

    def __init__(self, tensor: Any) -> None:
        super().__init__(as_array(tensor))
        self._on_device = tensor.new_empty(0)

    def copy(self) -> Container:
        return TensorContainer(as_tensor(self.native.copy(), self._on_device))

    def build(self, rows: np.ndarray, fills: Mapping[int, Fill]) -> Any:
        return as_tensor(super().build(rows, fills), self._on_device)

    def mix(self, instance: Self, donors: np.ndarray) -> Any:
        return as_tensor(super().mix(instance, donors), self._on_device)

    def mix_rows(self, instance: Self, rows: np.ndarray, kept: np.ndarray) -> Any:
        return as_tensor(super().mix_rows(instance, rows, kept), self._on_device)
