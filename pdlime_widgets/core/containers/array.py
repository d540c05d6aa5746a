"""NumPy arrays."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
import pandas as pd

from pdlime_widgets.core.containers.base import OWN, Container, Fill, as_objects, holding_dtype


class ArrayContainer(Container):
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
