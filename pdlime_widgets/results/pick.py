"""The result of SP-LIME."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from pdlime_widgets.core.formatting import count_of, format_share
from pdlime_widgets.results.base import Result
from pdlime_widgets.results.explanation import DRAWN_WEIGHTS, Explanation

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Pick(Result):
    """A few instances whose explanations together cover the important features.

    Attributes
    ----------
    positions : ndarray of int
        Where the instances are in the caller's data, in the order picked.
    explanations : tuple of Explanation
    coverage : float
        The share of all features' importance that these explanations touch, from 0 to 1.
    """

    positions: np.ndarray
    explanations: tuple[Explanation, ...]
    coverage: float

    def to_frame(self) -> pd.DataFrame:
        """Return the explanations' frames, stacked, with each one's ``position``."""
        frames = [explanation.to_frame() for explanation in self.explanations]
        stacked = pd.concat(frames, keys=self.positions.tolist(), names=["position", None])
        return stacked.reset_index("position").reset_index(drop=True)

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        from pdlime_widgets.plots.weights import draw_weight_matrix

        matrix = self.matrix
        return draw_weight_matrix(
            self._axes(ax),
            rows=matrix.index.tolist(),
            columns=[str(position) for position in self.positions],
            weights=matrix.to_numpy(),
        )

    @property
    def matrix(self) -> pd.DataFrame:
        columns = [dict(zip(e.names, e.weights, strict=True)) for e in self.explanations]
        matrix = pd.DataFrame(columns, dtype=float).fillna(0.0).T
        return matrix.loc[matrix.abs().sum(axis=1).nlargest(DRAWN_WEIGHTS).index]

    def _figure_size(self) -> tuple[float, float]:
        return 7.0, 1.2 + 0.25 * len(self.matrix)

    @property
    def summary(self) -> str:
        return (
            f"The explanations of {count_of(len(self.positions), 'instance')} cover "
            f"{format_share(self.coverage)} of the features' importance."
        )
