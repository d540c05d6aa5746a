"""The result for one feature."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from pdlime_widgets.charts.dependence import curve_chart
from pdlime_widgets.charts.description import Chart
from pdlime_widgets.core.errors import InputError
from pdlime_widgets.core.formatting import format_prediction, format_value, is_missing
from pdlime_widgets.core.notices import with_advice
from pdlime_widgets.results.base import Result
from pdlime_widgets.results.frames import with_quantity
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
    derived : tuple of str
        The columns that followed it exactly: those derived from it, or its own source.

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
    derived: tuple[str, ...] = ()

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
        frame = pd.DataFrame({"value": self.grid, "average": self.average, "stderr": self.stderr})
        return with_quantity(frame, self.quantity)

    def relative_to(self, base: Any = None) -> "Curve":
        """Return the curve as ratios to its average at one level or value: relativities.

        Parameters
        ----------
        base : level or value, optional
            By default the grid point with the most weight. NaN stands for a missing value. A
            number between two grid points is interpolated, with a notice.

        Returns
        -------
        Curve
            ``average``, ``stderr``, ``ice`` and ``missing`` are divided by the base's average,
            which ``stderr`` takes as fixed.

        Examples
        --------
        >>> import pandas as pd, pdlime_widgets as pw
        >>> X = pd.DataFrame({"zone": [1, 2, 2, 3]})
        >>> curve = pw.PartialDependence(lambda X: 2.0**X.zone, X).curve("zone")
        >>> curve.relative_to().average, curve.relative_to(1).average
        (array([0.5, 1. , 2. ]), array([1., 2., 4.]))
        """
        axis, notices = self.axis, self.notices
        if self.accumulated:
            raise InputError("ALE is centred on zero, so it has no ratios. Use the PD curve.")
        if base is None and len(axis.values):
            base = axis.values[axis.counts.argmax()]
        if is_missing(base) and self.missing is not None:
            level = self.missing
        else:
            at = axis.find(base)
            level = float(np.interp(at, np.arange(len(axis.order)), self.average[axis.order]))
            if at % 1:
                finding = f"The base lies between grid points, so its level, {level:.4g}, is rough"
                notices = (with_advice("interpolated", finding, "put it in the grid"), *notices)
        where = f"{axis.name} = {format_value(base, 4)}"
        if level <= 0 or self.average.min() < 0:
            raise InputError(
                f"Ratios need a curve that is never negative and a base above zero, but this one "
                f"is {level:.4g} at {where}, and at least {self.average.min():.4g}. Choose "
                "another base, or subtract instead."
            )
        return replace(
            self,
            average=self.average / level,
            stderr=self.stderr / level,
            ice=None if self.ice is None else self.ice / level,
            missing=None if self.missing is None else self.missing / level,
            quantity=f"{self.quantity} relative to {where}",
            scale=1.0,
            notices=notices,
        )

    def _charts(self) -> list[Chart]:
        return [curve_chart(self)]

    @property
    def summary(self) -> str:
        axis, average = self.axis, self.average[self.axis.order]
        what = f"The model's {'local effect on' if self.accumulated else 'average'} {self.quantity}"
        along = ", ".join(self.derived + self.moved)
        moved = f" (moving {along} with it)" if along else ""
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
