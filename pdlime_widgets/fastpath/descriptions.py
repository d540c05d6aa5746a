"""What a reader hands over: the trees, their link, and how the library takes its input."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse as sp

from pdlime_widgets.data.containers import wrap
from pdlime_widgets.fastpath.link_functions import Function
from pdlime_widgets.fastpath.trees.forest import Forest
from pdlime_widgets.fastpath.trees.oblivious import Oblivious


class Dialect:
    """How a library turns its input into the numbers that its nodes test."""

    absent = 0.0
    """What a cell that a sparse matrix does not store counts as."""

    whole: np.ufunc = np.floor
    """How a number becomes a category's code."""

    def numbers(self, data: Any, used: np.ndarray) -> np.ndarray:
        """Return the used columns as a new array of shape (used, rows)."""
        if sp.issparse(data):
            cells = sp.csr_array(data)[:, used].tocoo()
            numbers = np.full((len(used), data.shape[0]), self.absent)
            numbers[cells.col, cells.row] = self.convert(cells.data.astype(float), data)
            return numbers
        if isinstance(data, np.ndarray):
            numbers = np.asarray(data).T[used].astype(float, order="C", copy=False)
        else:
            numbers = self._frame_numbers(data, used)
        return self.convert(numbers, data)

    def convert(self, numbers: np.ndarray, data: Any) -> np.ndarray:
        """Return numbers from ``data`` as the library rounds them, with NaN for missing."""
        return numbers

    def rounded(self, numbers: np.ndarray, used: np.ndarray) -> np.ndarray:
        """`numbers`, for finite values of these columns as an array of float64 would hold them."""
        return self.convert(numbers, None)

    def codes(self, frame: Any) -> dict[int, np.ndarray]:
        """Return the columns of a frame that the library reads as category codes."""
        return {}

    def _frame_numbers(self, frame: Any, used: np.ndarray) -> np.ndarray:
        codes = self.codes(frame)
        plain = ~np.isin(used, list(codes))
        numbers = np.empty((len(used), frame.shape[0]))
        if isinstance(frame, pd.DataFrame):
            numbers[plain] = frame.take(used[plain], axis=1).to_numpy(float, na_value=np.nan).T
        else:
            container = wrap(frame)
            for at in np.flatnonzero(plain):
                numbers[at] = container.series(used[at]).to_numpy(float, na_value=np.nan)
        for at in np.flatnonzero(~plain):
            numbers[at] = codes[used[at]]
        return numbers


def as_float32(numbers: np.ndarray) -> np.ndarray:
    """Round float64 numbers to float32 precision, in place."""
    with np.errstate(over="ignore"):
        numbers[...] = numbers.astype(np.float32)
    return numbers


def category_columns(frame: pd.DataFrame) -> list[int]:
    return [j for j, dtype in enumerate(frame.dtypes) if isinstance(dtype, pd.CategoricalDtype)]


def recode(cells: pd.Categorical, known: Sequence[Any] | None) -> np.ndarray:
    """Return each cell's position among the levels known from training (its own if None)."""
    own = cells.categories
    places = np.arange(len(own)) if known is None else pd.Index(known).get_indexer(own)
    return np.append(np.where(places < 0, np.nan, places), np.nan)[cells.codes]


class TreeModel(NamedTuple):
    """A model's trees, and all else that its predictions depend on.

    Attributes
    ----------
    function : function
        The inverse link, which turns sums of leaves into outputs.
    n_columns : int
        How many columns the trees were fitted on.
    tolerance : float
        How far the library's own rounding may move an output, relative to the largest.
    steps : tuple
        Transformers that the estimator applies itself.
    derived : sequence of int
        The converter may compute extra columns. This lists the input column behind each.
    offset_replaces_base : bool
        Whether an offset takes the place of the base score, instead of being added to it.
    """

    forest: Forest | Oblivious
    function: Function
    dialect: Dialect
    n_columns: int
    tolerance: float = 1e-10
    steps: tuple[Any, ...] = ()
    derived: Sequence[int] = ()
    offset_replaces_base: bool = False


class LinearModel(NamedTuple):
    """``coefficients`` has shape (scores, columns). ``predict`` refuses what the model refuses."""

    coefficients: np.ndarray
    intercepts: np.ndarray
    function: Function
    predict: Callable[[Any], Any]
