"""One estimator inside the model, read into a form that gives its raw scores quickly."""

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
"""Columns of X, each with values in its own encoded columns, which run along the first axis."""

Bins = tuple[np.ndarray, np.ndarray]
"""The bins of X's cells, and of the instance's."""


def not_finite() -> InputError:
    return InputError(
        "The model gives NaN or infinity for some inputs. It must give finite numbers: "
        "check how it handles missing values, and values outside its training range."
    )


class Member(ABC):
    """Every result is a new array, with the scores along its first axis.

    Attributes
    ----------
    base : ndarray of shape (scores,)
        The scores before any leaf or term is added.
    tolerance : float
        How far the library's own rounding may move an output, relative to the largest.
    block : int
        The most rows for one walk.
    """

    encoder: Encoder
    base: np.ndarray
    tolerance: float
    block = BLOCK

    @property
    def separable(self) -> bool:
        """Whether each test or term depends on one feature, so that `effects` can be had."""
        return True

    @property
    def n_scores(self) -> int:
        return len(self.base)

    @abstractmethod
    def scores(self, numbers: Any, *, briefly: bool = False) -> np.ndarray:
        """Return every score of encoded rows. ``briefly``: too few to compile a walk for."""

    @abstractmethod
    def sweep(
        self, one: Pass, points: Sequence[Sequence[Encoded]], scores: Sequence[int]
    ) -> Callable[[Any], np.ndarray]:
        """Return a function from a block of encoded rows to shape (scores, the pass's cells, rows).

        ``points`` has each slot's values along each of its axes.
        """

    @abstractmethod
    def follow(
        self, block: Any, shared: Encoded, own: Encoded, scores: Sequence[int]
    ) -> np.ndarray:
        """Return shape (scores, points, rows). ``own`` has shapes (columns, rows, points)."""

    @abstractmethod
    def effects(
        self, instance: Table, keep: np.ndarray, bins: Bins | None
    ) -> tuple[np.ndarray, np.ndarray]:
        """`Ensemble.lime` for the raw scores: shapes (scores,) and (scores, columns of X)."""
