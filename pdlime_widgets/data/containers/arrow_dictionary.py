"""pandas frames with Arrow's categories, as ``read_parquet(dtype_backend="pyarrow")`` makes them.

pandas can do little with such a column. So rows are built from its own kind of category, and turned
back into Arrow's for the model. pyarrow is imported only once a frame shows that it is installed.
"""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
import pandas as pd

from pdlime_widgets.data.containers.base import Container, Fill
from pdlime_widgets.data.containers.pandas_frame import PandasContainer


def is_dictionary(dtype: Any) -> bool:
    """Return whether it is Arrow's type for a category, which Arrow calls a dictionary."""
    if not isinstance(dtype, pd.ArrowDtype):
        return False
    import pyarrow as pa

    return bool(pa.types.is_dictionary(dtype.pyarrow_dtype))


def as_categorical(series: pd.Series) -> pd.Series:
    import pyarrow as pa

    return pd.Series(pa.array(series).to_pandas().array, index=series.index, name=series.name)


def _as_dictionary(series: pd.Series, dtype: pd.ArrowDtype) -> Any:
    import pyarrow as pa

    cells, own = pa.array(series), dtype.pyarrow_dtype
    # New levels may need wider codes than X has.
    codes = max(own.index_type, cells.type.index_type, key=lambda codes: codes.bit_width)
    wanted = pa.dictionary(codes, own.value_type, own.ordered)
    return pd.arrays.ArrowExtensionArray(cells.cast(wanted))


class ArrowDictionaryContainer(Container):
    def __init__(self, frame: pd.DataFrame) -> None:
        super().__init__(frame, frame.columns.tolist())
        self._dictionaries = {j: t for j, t in enumerate(frame.dtypes) if is_dictionary(t)}
        converted = frame.copy(deep=False)
        for j in self._dictionaries:
            converted.isetitem(j, as_categorical(frame.iloc[:, j]).array)
        self.converted = PandasContainer(converted)

    def row_labels(self, rows: np.ndarray) -> list[Any]:
        return self.converted.row_labels(rows)

    def objects(self) -> np.ndarray:
        return self.converted.objects()

    def series(self, j: int) -> pd.Series:
        return self.converted.series(j)

    def build(self, rows: np.ndarray, fills: Mapping[int, Fill]) -> pd.DataFrame:
        return self._restored(self.converted.build(rows, fills))

    def mix(self, instance: Self, donors: np.ndarray) -> pd.DataFrame:
        return self._restored(self.converted.mix(instance.converted, donors))

    def _restored(self, batch: pd.DataFrame) -> pd.DataFrame:
        batch = batch.copy(deep=False)
        for j, dtype in self._dictionaries.items():
            batch.isetitem(j, _as_dictionary(batch.iloc[:, j], dtype))
        return batch
