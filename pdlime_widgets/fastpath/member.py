"""The interface of one estimator on the fast path, which trees and linear models implement."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from pdlime_widgets.core.errors import InputError
from pdlime_widgets.data.table import Table
from pdlime_widgets.fastpath.encoder import Encoder
from pdlime_widgets.fastpath.passes import Pass
from pdlime_widgets.fastpath.trees.sizes import BLOCK

Encoded = Mapping[int, np.ndarray]
"""Maps a column of X to encoded values. The column's encoded columns run along the first axis."""

Bins = tuple[np.ndarray, np.ndarray]
"""LIME's bins: the bin of each cell of X, and the bin of each of the instance's values."""


def not_finite_error() -> InputError:
    return InputError(
        "The model gives NaN or infinity for some inputs. It must give finite numbers: "
        "check how it handles missing values, and values outside its training range."
    )


class Member(ABC):
    """One estimator inside the model, in a form that computes its raw scores quickly.

    The methods take rows that ``encoder`` has encoded. They return new arrays, with the scores
    along the first axis. Where they take ``scores``, it lists the positions of those to compute.
    """

    encoder: Encoder
    base: np.ndarray  # The scores before any leaf or term is added
    tolerance: float  # How far the library's rounding may move an output, relative to the largest
    block = BLOCK  # The most rows that `sweep` and `follow` may be given at once

    @property
    def separable(self) -> bool:
        """Whether each split or term depends on a single feature, which `effects` requires."""
        return True

    @property
    def n_scores(self) -> int:
        return len(self.base)

    def intervals(self, c: int, numbers: np.ndarray) -> np.ndarray:
        """Give values of encoded column c codes from 0, equal where no score could differ."""
        return np.unique(numbers, return_inverse=True)[1]

    @abstractmethod
    def scores(self, numbers: Any, *, skip_compiling: bool = False) -> np.ndarray:
        """Return every score of some encoded rows, with shape (scores, rows).

        Pass ``skip_compiling`` for a single call on a few rows, to avoid waiting for numba.
        """

    @abstractmethod
    def sweep(
        self, one: Pass, points: Sequence[Sequence[Encoded]], scores: Sequence[int], /
    ) -> Callable[[Any], np.ndarray]:
        """Return a function that scores a block of encoded rows at every grid point of a pass.

        ``points`` holds the encoded values along both axes of each slot. The function's result
        has shape (scores, cells of the pass, rows).
        """

    @abstractmethod
    def follow(
        self, block: Any, shared: Encoded, own: Encoded, scores: Sequence[int], /
    ) -> np.ndarray:
        """Score a block of rows along a grid, while other columns move differently in each row.

        ``shared`` holds the grid, in arrays of shape (encoded columns, points). ``own`` holds each
        row's values of the other columns, in arrays of shape (encoded columns, rows, points). The
        result has shape (scores, points, rows).
        """

    @abstractmethod
    def effects(
        self, instance: Table, keep: np.ndarray, bins: Bins | None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return what `Ensemble.lime` does, but for the raw scores.

        The mean has shape (scores,), and the effects have shape (scores, columns of X).
        """
