"""The result for one feature."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pdlime_widgets.charts.dependence import curve_chart
from pdlime_widgets.charts.description import Chart
from pdlime_widgets.core.formatting import format_prediction
from pdlime_widgets.results.base import Result
from pdlime_widgets.results.grid_axis import GridAxis


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Curve(Result):
    """Partial dependence, or accumulated local effects, along one feature.

    Attributes
    ----------
    feature : column name or position
    grid : ndarray of shape (points,)
        The feature's values. A category's missing level is None.
    average : ndarray of shape (points,)
        The mean prediction at each value; for ALE, the effect, centred on zero.
    stderr : ndarray of shape (points,)
        The standard error of ``average``, taking the rows as a sample.
    ice : ndarray of shape (rows, points), or None
        Each row's own curve.
    missing : float or None
        The mean prediction with a number or date left blank, if the column has missing values.
    target : class label, output position, or None for a single output
    axis : GridAxis
        Where the grid points lie, and where the real rows do.
    quantity : str
        What is averaged, in words.
    scale : float
        The size of the predictions, which sets how many decimals to show.
    accumulated : bool
        Whether this is ALE.
    moved : tuple of str
        The features that moved with this one.

    Examples
    --------
    >>> import numpy as np, pdlime_widgets as pw
    >>> X = np.random.default_rng(0).normal(size=(50, 2))
    >>> pw.PartialDependence(lambda X: 2 * X[:, 0], X).curve(0, grid=[1, 2]).average
    array([2., 4.])
    """

    feature: Any
    grid: np.ndarray
    average: np.ndarray
    stderr: np.ndarray
    ice: np.ndarray | None
    missing: float | None
    target: Any
    axis: GridAxis
    quantity: str
    scale: float
    accumulated: bool = False
    moved: tuple[str, ...] = ()

    def to_frame(self) -> pd.DataFrame:
        """Return the curve as a table.

        Returns
        -------
        DataFrame
            A row for each grid point: ``value``, ``average`` and ``stderr``.

        Examples
        --------
        >>> import numpy as np, pdlime_widgets as pw
        >>> X = np.random.default_rng(0).normal(size=(50, 2))
        >>> pw.PartialDependence(lambda X: X[:, 0] * X[:, 1], X).curve(0).to_frame().shape
        (50, 3)
        """
        return pd.DataFrame({"value": self.grid, "average": self.average, "stderr": self.stderr})

    def _charts(self) -> list[Chart]:
        return [curve_chart(self)]

    @property
    def summary(self) -> str:
        axis, average = self.axis, self.average[self.axis.order]
        what = f"The model's {'local effect on' if self.accumulated else 'average'} {self.quantity}"
        moved = f" (moving {', '.join(self.moved)} with it)" if self.moved else ""
        if not len(average):
            return f"{what} with {axis.name} missing is {self.average[0]:.4g}."
        low, high = int(average.argmin()), int(average.argmax())
        least, most = (format_prediction(average[i], self.scale) for i in (low, high))
        if least == most:
            return f"{what} stays at {most} whatever {axis.name} is{moved}."
        return (
            f"{what} runs from {least} where {axis.name} is {axis.labels[low]} "
            f"to {most} where it is {axis.labels[high]}{moved}."
        )
