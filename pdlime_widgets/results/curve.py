"""The result for one feature."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from pdlime_widgets.core.formatting import format_prediction
from pdlime_widgets.results.base import Result
from pdlime_widgets.results.grid_axis import GridAxis

if TYPE_CHECKING:
    from matplotlib.axes import Axes

DRAWN_LINES = 100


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
    """The size of predictions, which sets how many decimals to show."""
    accumulated: bool = False
    moved: tuple[str, ...] = ()

    def to_frame(self) -> pd.DataFrame:
        """Return a row for each grid point: ``value``, ``average`` and ``stderr``."""
        return pd.DataFrame({"value": self.grid, "average": self.average, "stderr": self.stderr})

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        from pdlime_widgets.plots.dependence import draw_curve

        axis = self.axis
        return draw_curve(
            self._axes(ax),
            x=axis.x,
            y=self.average[axis.order],
            lines=None if self.ice is None else self.ice[self._drawn_rows()][:, axis.order],
            edges=axis.edges,
            heights=axis.heights,
            thin=axis.thin_spans,
            ticks=axis.ticks(),
            levels=axis.kind == "category",
            missing=self.missing,
            labels=(axis.title, self._axis_title),
        )

    @property
    def _axis_title(self) -> str:
        return f"effect on {self.quantity}" if self.accumulated else self.quantity

    def _drawn_rows(self) -> np.ndarray:
        n = 0 if self.ice is None else len(self.ice)
        return np.linspace(0, n - 1, min(n, DRAWN_LINES)).round().astype(int)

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
