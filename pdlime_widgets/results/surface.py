"""The result of partial dependence for a pair of features."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pdlime_widgets.core.formatting import format_prediction
from pdlime_widgets.results.base import Result, with_quantity
from pdlime_widgets.results.grid_axis import GridAxis


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Surface(Result):
    """The partial dependence on two features at once. It plots as a heat map.

    Attributes
    ----------
    features : pair of column names or positions
        The two features that are varied.
    grids : pair of ndarrays
        The values that each feature is set to.
    average : ndarray of shape (len(grids[0]), len(grids[1]))
        The mean prediction at each pair of values.
    target : class label, int or None
        The class, or the position of the output, that is explained. None for a single output.
    axes : pair of GridAxis
        Each grid in drawing order, with the number of real rows around each point.
    empty : ndarray of bool, in the shape of ``drawn``
        Which cells have no real row in them or beside them.
    quantity : str
        What the model predicts, in words, such as ``probability of “yes”``.
    scale : float
        The typical size of the predictions, which sets how many decimals are shown.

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
        """``average`` with its rows and columns in the order in which they are drawn."""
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

    @property
    def summary(self) -> str:
        """A sentence that gives the surface's range, and says where it is highest."""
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
