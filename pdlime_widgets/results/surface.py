"""The result for a pair of features."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pdlime_widgets.charts.dependence import surface_chart
from pdlime_widgets.charts.description import Chart
from pdlime_widgets.core.formatting import format_prediction
from pdlime_widgets.results.base import Result
from pdlime_widgets.results.frames import with_quantity
from pdlime_widgets.results.grid_axis import GridAxis


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Surface(Result):
    """Partial dependence over two features.

    Attributes
    ----------
    features : pair of column names or positions
    grids : pair of ndarrays
    average : ndarray of shape (len(grids[0]), len(grids[1]))
    target : class label, output position, or None for a single output
    axes : pair of GridAxis
    empty : ndarray of bool
        The cells with no real row in or beside them, in drawing order.
    quantity, scale
        What is averaged, in words; and its size, which sets how many decimals to show.

    Examples
    --------
    >>> import numpy as np, pdlime_widgets as pw
    >>> X = np.random.default_rng(0).normal(size=(50, 2))
    >>> pw.PartialDependence(lambda X: X[:, 0] * X[:, 1], X).surface(0, 1).average.shape
    (30, 30)
    """

    features: tuple[Any, Any]
    grids: tuple[np.ndarray, np.ndarray]
    average: np.ndarray
    target: Any
    axes: tuple[GridAxis, GridAxis]
    empty: np.ndarray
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
        """Return the surface as a table.

        Returns
        -------
        DataFrame
            A row for each cell: the two values ``a`` and ``b``, and ``average``.

        Examples
        --------
        >>> import numpy as np, pdlime_widgets as pw
        >>> X = np.random.default_rng(0).normal(size=(50, 2))
        >>> pw.PartialDependence(lambda X: X[:, 0] * X[:, 1], X).surface(0, 1).to_frame().shape
        (900, 3)
        """
        a, b = self.grids
        cells = {"a": np.repeat(a, len(b)), "b": np.tile(b, len(a))}
        frame = pd.DataFrame({**cells, "average": self.average.ravel()})
        return with_quantity(frame, self.quantity)

    def _charts(self) -> list[Chart]:
        return [surface_chart(self)]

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
