"""What a reader hands over: the trees, their link, and how the library takes its input."""

from collections.abc import Callable, Sequence
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
import pandas as pd
import scipy.sparse as sp

from pdlime_widgets.data.containers import wrap
from pdlime_widgets.fastpath.link_functions import Function
from pdlime_widgets.fastpath.trees.forest import Forest
from pdlime_widgets.fastpath.trees.oblivious import Oblivious

Read = TypeVar("Read")

_METHODS = frozenset({"predict", "predict_proba", "decision_function", "transform"})


def stock_name(thing: Any, package: str = "sklearn") -> str | None:
    """Return the name of a package's own class. A subclass or a patched object may do anything."""
    own = type(thing).__module__.partition(".")[0] == package
    return type(thing).__name__ if own and _METHODS.isdisjoint(vars(thing)) else None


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
    n_columns : int
        How many columns the trees were fitted on.
    tolerance : float
        How far the library's own rounding may move an output, relative to the largest.
    steps : tuple
        Transformers that the estimator applies itself.
    derived : sequence of int
        The dialect may add columns after those. This is the column that each is worked out from.
    """

    forest: Forest | Oblivious
    function: Function
    dialect: Dialect
    n_columns: int
    tolerance: float = 1e-10
    steps: tuple[Any, ...] = ()
    derived: Sequence[int] = ()


class Reader(NamedTuple, Generic[Read]):
    """``read(estimator, raw)``, and ``state(estimator)``, which is unequal after any refit."""

    read: Callable[[Any, bool], Read]
    state: Callable[[Any], object]
