"""The result of partial dependence or ALE for one feature."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from pdlime_widgets.core.errors import InputError
from pdlime_widgets.core.formatting import format_prediction, format_value, is_missing
from pdlime_widgets.core.notices import with_advice
from pdlime_widgets.results.base import Result, with_quantity
from pdlime_widgets.results.grid_axis import GridAxis


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Curve(Result):
    """How the prediction changes along one feature.

    It holds the partial dependence, or the accumulated local effects (ALE), at each point of a
    grid of the feature's values.

    Attributes
    ----------
    feature : column name or position
        The feature that is varied.
    grid : ndarray of shape (points,)
        The values that the feature is set to. For a category, None is the missing level.
    average : ndarray of shape (points,)
        The mean prediction at each value. For ALE it is the effect, centered on zero.
    stderr : ndarray of shape (points,)
        The standard error of ``average``, taking the rows as a random sample.
    ice : ndarray of shape (rows, points), or None
        Each row's own curve (its individual conditional expectation), if that was asked for.
    missing : float or None
        The mean prediction when the feature is left blank. None unless the feature is a number
        or a date that has missing values.
    members : ndarray of shape (models, points), or None
        Each model's own curve, if the model is a list of fold models. Their mean is ``average``,
        and their range is drawn as a band.
    target : class label, int or None
        The class, or the position of the output, that is explained. None for a single output.
    axis : GridAxis
        The grid in drawing order, with the number of real rows around each point.
    quantity : str
        What the model predicts, in words, such as ``probability of “yes”``.
    scale : float
        The typical size of the predictions, which sets how many decimals are shown.
    accumulated : bool
        True for ALE, and False for partial dependence.
    moved : tuple of str
        The related features that were moved together with this one.
    derived : tuple of str
        The columns that were recomputed from this feature. If the feature is itself a derived
        column, it is the source that followed it.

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
    members: np.ndarray | None = None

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
        """Return the curve divided by its value at a base point (an actuary's relativities).

        Parameters
        ----------
        base : level or value, optional
            Where the new curve equals 1. By default, the grid point with the most rows, or the
            most weight. NaN stands for a missing value. A number between two grid points is
            interpolated, with a notice.

        Returns
        -------
        Curve
            A curve whose ``average``, ``stderr``, ``ice``, ``missing`` and ``members`` are divided
            by the average at the base. Its ``stderr`` ignores the uncertainty of that average.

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
            position = axis.find(base)
            level = float(np.interp(position, np.arange(len(axis.order)), self.average[axis.order]))
            if position % 1:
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
            members=None if self.members is None else self.members / level,
            missing=None if self.missing is None else self.missing / level,
            quantity=f"{self.quantity} relative to {where}",
            scale=1.0,
            notices=notices,
        )

    @property
    def summary(self) -> str:
        """A sentence that says where the curve is lowest and where it is highest."""
        axis, average = self.axis, self.average[self.axis.order]
        subject = (
            f"The model's {'local effect on' if self.accumulated else 'average'} {self.quantity}"
        )
        followers = ", ".join(self.derived + self.moved)
        moved = f" (moving {followers} with it)" if followers else ""
        if not len(average):
            return f"{subject} with {axis.name} missing is {self.average[0]:.4g}."
        low, high = int(average.argmin()), int(average.argmax())
        lowest, highest = (format_prediction(average[i], self.scale) for i in (low, high))
        if lowest == highest:
            return f"{subject} stays at {highest} whatever {axis.name} is{moved}."
        return (
            f"{subject} runs from {lowest} where {axis.name} is {axis.labels[low]} "
            f"to {highest} where it is {axis.labels[high]}{moved}."
        )
