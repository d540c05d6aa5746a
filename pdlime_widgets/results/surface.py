"""The result for a pair of features."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from pdlime_widgets.core.formatting import format_prediction
from pdlime_widgets.results.base import Result
from pdlime_widgets.results.grid_axis import GridAxis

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
    axes: tuple[GridAxis, GridAxis]
    empty: np.ndarray
    """Cells with no real row in or beside them, in drawing order."""
    quantity: str
    scale: float

    def __post_init__(self) -> None:
        super().__post_init__()
        for grid in self.grids:
            grid.flags.writeable = False

    @property
    def drawn(self) -> np.ndarray:
        return self.average[np.ix_(*(axis.order for axis in self.axes))]

    def to_frame(self) -> pd.DataFrame:
        """Return a row for each cell: the two values ``a`` and ``b``, and ``average``."""
        a, b = self.grids
        cells = {"a": np.repeat(a, len(b)), "b": np.tile(b, len(a))}
        return pd.DataFrame({**cells, "average": self.average.ravel()})

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        from pdlime_widgets.plots.dependence import draw_surface

        a, b = self.axes
        return draw_surface(
            self._axes(ax),
            edges=(a.edges, b.edges),
            values=self.drawn,
            empty=self.empty,
            ticks=(a.ticks(), b.ticks()),
            labels=(a.title, b.title, self.quantity),
        )

    def _figure_size(self) -> tuple[float, float]:
        return 7.0, 4.4

    @property
    def summary(self) -> str:
        (a, b), drawn = self.axes, self.drawn
        i, j = np.unravel_index(drawn.argmax(), drawn.shape)
        least, most = (format_prediction(v, self.scale) for v in (drawn.min(), drawn.max()))
        if least == most:
            return (
                f"The model's average {self.quantity} stays at {most} over {a.name} and {b.name}."
            )
        return (
            f"The model's average {self.quantity} runs from {least} to {most}, highest where "
            f"{a.name} is {a.labels[i]} and {b.name} is {b.labels[j]}."
        )
