"""The plain descriptions of a fitted estimator from which the fast path is built."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse as sp

from pdlime_widgets.data.containers import wrap
from pdlime_widgets.fastpath.links import InverseLink
from pdlime_widgets.fastpath.trees.forest import Forest
from pdlime_widgets.fastpath.trees.oblivious import Oblivious


class InputConverter:
    """Converts an estimator's input into the numbers that its splits compare with thresholds.

    Libraries differ in how they round, what they take as missing and how they code categories.
    This class converts to float64 and changes nothing else. Each library overrides what differs.
    """

    implicit_value = 0.0
    """The value of a cell that a sparse matrix does not store."""

    to_code: np.ufunc = np.floor
    """Rounds a number to a category's code."""

    def numbers(self, data: Any, used: np.ndarray) -> np.ndarray:
        """Return the columns at the positions ``used``, as a new array of shape (used, rows)."""
        if sp.issparse(data):
            cells = sp.csr_array(data)[:, used].tocoo()
            numbers = np.full((len(used), data.shape[0]), self.implicit_value)
            numbers[cells.col, cells.row] = self.convert(cells.data.astype(float), data)
            return numbers
        if isinstance(data, np.ndarray):
            numbers = np.asarray(data).T[used].astype(float, order="C", copy=False)
        else:
            numbers = self._frame_numbers(data, used)
        return self.convert(numbers, data)

    def convert(self, numbers: np.ndarray, data: Any) -> np.ndarray:
        """Round numbers taken from ``data`` as the library does, with NaN for missing values."""
        return numbers

    def convert_finite(self, numbers: np.ndarray, used: np.ndarray) -> np.ndarray:
        """Convert finite float64 values, of shape (used, rows), that come from no table."""
        return self.convert(numbers, None)

    def category_codes(self, frame: Any) -> dict[int, np.ndarray]:
        """Return, by position, the codes of the columns that the library encodes itself."""
        return {}

    def _frame_numbers(self, frame: Any, used: np.ndarray) -> np.ndarray:
        codes = self.category_codes(frame)
        is_number = ~np.isin(used, list(codes))
        numbers = np.empty((len(used), frame.shape[0]))
        if isinstance(frame, pd.DataFrame):
            numeric = frame.take(used[is_number], axis=1)
            numbers[is_number] = numeric.to_numpy(float, na_value=np.nan).T
        else:
            container = wrap(frame)
            for i in np.flatnonzero(is_number):
                numbers[i] = container.series(used[i]).to_numpy(float, na_value=np.nan)
        for i in np.flatnonzero(~is_number):
            numbers[i] = codes[used[i]]
        return numbers


class TreeModel(NamedTuple):
    """A tree ensemble: its trees, and everything else that its predictions depend on."""

    forest: Forest | Oblivious
    inverse_link: InverseLink  # From the sums of leaves to the outputs
    converter: InputConverter
    n_columns: int  # How many columns the trees were fitted on
    tolerance: float = 1e-10  # How far rounding may move an output, relative to the largest
    steps: tuple[Any, ...] = ()  # Transformers that the estimator itself applies to its input
    derived: Sequence[int] = ()  # The input column behind each extra column of the converter
    offset_replaces_base: bool = False  # Otherwise an offset is added to the base score.


class LinearModel(NamedTuple):
    """A linear model, whose outputs are ``inverse_link(coefficients @ x + intercepts)``.

    ``coefficients`` has shape (scores, columns). ``predict`` is the model's own method. It is
    called only on input that is not finite, so that the user sees the model's own error.
    """

    coefficients: np.ndarray
    intercepts: np.ndarray
    inverse_link: InverseLink
    predict: Callable[[Any], Any]


def as_float32(numbers: np.ndarray) -> np.ndarray:
    """Round float64 numbers to float32 precision, in place."""
    with np.errstate(over="ignore"):
        numbers[...] = numbers.astype(np.float32)
    return numbers


def category_columns(frame: pd.DataFrame) -> list[int]:
    """Return the positions of the columns whose dtype is a pandas category."""
    return [j for j, dtype in enumerate(frame.dtypes) if isinstance(dtype, pd.CategoricalDtype)]


def recode(cells: pd.Categorical, known_levels: Sequence[Any] | None) -> np.ndarray:
    """Return each cell's position among the known levels, or NaN if it is missing or unknown.

    Without known levels, the cells keep their own codes.
    """
    levels = cells.categories
    codes = np.arange(len(levels))
    if known_levels is not None:
        codes = pd.Index(known_levels).get_indexer(levels)
    return np.append(np.where(codes < 0, np.nan, codes), np.nan)[cells.codes]
