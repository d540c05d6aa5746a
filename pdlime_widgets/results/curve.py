"""The result for one feature."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from pdlime_widgets.core.formatting import format_prediction
from pdlime_widgets.results.base import Result
from pdlime_widgets.results.support import Support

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
        The mean prediction with a number or date left blank, if the column has gaps.
    target : class label, output position, or None for a single output
    """

    feature: Any
    grid: np.ndarray
    average: np.ndarray
    stderr: np.ndarray
    ice: np.ndarray | None
    missing: float | None
    target: Any
    _support: Support
    _quantity: str
    _scale: float
    """The size of predictions, which sets how many decimals to show."""
    _accumulated: bool = False
    _moved: tuple[str, ...] = ()

    def to_frame(self) -> pd.DataFrame:
        """Return a row for each grid point: ``value``, ``average`` and ``stderr``."""
        return pd.DataFrame({"value": self.grid, "average": self.average, "stderr": self.stderr})

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        from pdlime_widgets.plots.dependence import draw_curve

        support = self._support
        return draw_curve(
            self._axes(ax),
            x=support.x,
            y=self.average[support.order],
            lines=None if self.ice is None else self.ice[self._drawn_rows()][:, support.order],
            edges=support.edges,
            heights=support.heights,
            thin=support.thin_spans,
            ticks=support.ticks(),
            levels=support.kind == "category",
            missing=self.missing,
            labels=(support.title, self._axis_title),
        )

    @property
    def _axis_title(self) -> str:
        return f"effect on {self._quantity}" if self._accumulated else self._quantity

    def _drawn_rows(self) -> np.ndarray:
        n = 0 if self.ice is None else len(self.ice)
        return np.linspace(0, n - 1, min(n, DRAWN_LINES)).round().astype(int)

    def _summary(self) -> str:
        support, average = self._support, self.average[self._support.order]
        what = (
            f"The model's {'local effect on' if self._accumulated else 'average'} {self._quantity}"
        )
        moved = f" (moving {', '.join(self._moved)} with it)" if self._moved else ""
        if not len(average):
            return f"{what} with {support.name} missing is {self.average[0]:.4g}."
        low, high = int(average.argmin()), int(average.argmax())
        least, most = (format_prediction(average[i], self._scale) for i in (low, high))
        if least == most:
            return f"{what} stays at {most} whatever {support.name} is{moved}."
        return (
            f"{what} runs from {least} where {support.name} is {support.labels[low]} "
            f"to {most} where it is {support.labels[high]}{moved}."
        )
