"""The mean and spread of ICE lines, added up a piece of the rows at a time."""

from typing import NamedTuple

import numpy as np


class Tally(NamedTuple):
    """For each point, the rows' weighted mean and their weighted squares about it."""

    weight: float
    mean: np.ndarray
    squares: np.ndarray

    @classmethod
    def of(cls, ice: np.ndarray, weights: np.ndarray) -> "Tally":
        total = float(weights.sum())
        if not total:
            return cls(0.0, np.zeros(ice.shape[1]), np.zeros(ice.shape[1]))
        # einsum adds every column in the same order, so equal columns get equal means.
        mean = np.einsum("i,ij->j", weights, ice) / total
        centred = ice - mean
        return cls(total, mean, np.einsum("i,ij,ij->j", weights, centred, centred))

    def merged(self, other: "Tally") -> "Tally":
        """Chan, Golub and LeVeque's update."""
        total, gap = self.weight + other.weight, other.mean - self.mean
        share = other.weight / total if total else 0.0
        squares = self.squares + other.squares + gap**2 * self.weight * share
        return Tally(total, self.mean + gap * share, squares)


class Swept(NamedTuple):
    tally: Tally
    ice: np.ndarray | None

    def repeated(self, times: int) -> "Swept":
        """Return the answer for one point as that for several."""
        weight, mean, squares = self.tally
        lines = None if self.ice is None else self.ice.repeat(times, axis=1)
        return Swept(Tally(weight, mean.repeat(times), squares.repeat(times)), lines)
