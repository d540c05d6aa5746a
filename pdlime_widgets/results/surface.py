"""The result for a pair of features."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from pdlime_widgets.core.formatting import format_prediction
from pdlime_widgets.results.base import Result
from pdlime_widgets.results.support import Support

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Surface(Result):
    """Partial dependence over two features.

    Attributes
    ----------
    features : pair of column names or positions
    grids : pair of ndarrays
    average : ndarray of shape (len(grids[0]), len(grids[1]))
    target : class label, output position, or None for a single output
    """

    features: tuple[Any, Any]
    grids: tuple[np.ndarray, np.ndarray]
    average: np.ndarray
    target: Any
    _supports: tuple[Support, Support]
    _empty: np.ndarray
    """Cells with no real row in or beside them, in drawing order."""
    _quantity: str
    _scale: float

    def __post_init__(self) -> None:
        super().__post_init__()
        for grid in self.grids:
            grid.flags.writeable = False

    @property
    def _drawn(self) -> np.ndarray:
        return self.average[np.ix_(*(support.order for support in self._supports))]

    def to_frame(self) -> pd.DataFrame:
        """Return a row for each cell: the two values ``a`` and ``b``, and ``average``."""
        a, b = self.grids
        cells = {"a": np.repeat(a, len(b)), "b": np.tile(b, len(a))}
        return pd.DataFrame({**cells, "average": self.average.ravel()})

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        from pdlime_widgets.plots.dependence import draw_surface

        a, b = self._supports
        return draw_surface(
            self._axes(ax),
            edges=(a.edges, b.edges),
            values=self._drawn,
            empty=self._empty,
            ticks=(a.ticks(), b.ticks()),
            labels=(a.title, b.title, self._quantity),
        )

    def _figure_size(self) -> tuple[float, float]:
        return 7.0, 4.4

    def _summary(self) -> str:
        (a, b), drawn = self._supports, self._drawn
        i, j = np.unravel_index(drawn.argmax(), drawn.shape)
        least, most = (format_prediction(v, self._scale) for v in (drawn.min(), drawn.max()))
        if least == most:
            return (
                f"The model's average {self._quantity} stays at {most} over {a.name} and {b.name}."
            )
        return (
            f"The model's average {self._quantity} runs from {least} to {most}, highest where "
            f"{a.name} is {a.labels[i]} and {b.name} is {b.labels[j]}."
        )
