"""Builds batches of rows in the same kind of container as X, with its names and dtypes.

A model may accept only what it was fitted on, so there is a `Container` for each kind of table.
"""

from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from pdlime_widgets.core.errors import InputError
from pdlime_widgets.data.containers.array import ArrayContainer, TensorContainer
from pdlime_widgets.data.containers.base import OWN, Container, Fill
from pdlime_widgets.data.containers.pandas_frame import (
    ArrowDictionaryContainer,
    PandasContainer,
    is_dictionary,
)
from pdlime_widgets.data.containers.sparse import SparseContainer
from pdlime_widgets.data.tensors import is_tensor

__all__ = ["OWN", "Container", "Fill", "SparseContainer", "select_columns", "wrap"]


def wrap(X: Any) -> Container:
    """Return the container for X's type, or raise `InputError` if X is not a table."""
    if isinstance(X, pd.DataFrame):
        has_dictionaries = any(map(is_dictionary, X.dtypes))
        return ArrowDictionaryContainer(X) if has_dictionaries else PandasContainer(X)
    if isinstance(X, list | tuple):
        X = _from_rows(X)
    if isinstance(X, pd.Series) or hasattr(X, "__dlpack__") or sp.issparse(X):
        if len(shape := tuple(X.shape)) != 2:
            raise InputError(
                f"X must have rows and columns, but its shape is {shape}. {_remedy(shape)}"
            )
        if is_tensor(X):
            return TensorContainer(X)
        return SparseContainer(X) if sp.issparse(X) else ArrayContainer(np.asarray(X))
    # This is imported here because most users never need narwhals loaded.
    from pdlime_widgets.data.containers.other_frame import wrap_frame

    return wrap_frame(X)


def select_columns(X: Any, positions: list[int]) -> Any:
    """Return these columns of a table, in its own kind of container."""
    if isinstance(X, pd.DataFrame):
        return X.iloc[:, positions]
    if sp.issparse(X):
        return X.tocsc()[:, positions].asformat(X.format)
    names = wrap(X).names
    return X.select([names[j] for j in positions]) if names else X[:, positions]


def _remedy(shape: tuple[int, ...]) -> str:
    if len(shape) < 2:
        return (
            "For one column, pass X.reshape(-1, 1) or X.to_frame(). For texts, use TextLimeWidget."
        )
    return (
        "Pass X.reshape(len(X), -1), with the model inside a function that restores the shape: "
        f"lambda rows: model.predict(rows.reshape(-1, {', '.join(map(str, shape[1:]))})). "
        "For images, use ImageLimeWidget."
    )


def _from_rows(rows: Any) -> np.ndarray:
    try:
        array = np.array(rows)
    except ValueError as error:
        raise InputError("The rows of X differ in length. Pass a rectangular table.") from error
    return np.array(rows, dtype=object) if array.dtype.kind in "US" else array
