"""The observed outcomes beside the model's predictions, along one feature."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pdlime_widgets.core.formatting import count_of, format_prediction
from pdlime_widgets.results.base import Result, with_quantity
from pdlime_widgets.results.curve import Curve

_COLUMNS = ("value", "observed", "predicted", "weight", "stderr", "low", "high", "rows", "small")


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Observed(Result):
    """The mean outcome and the mean prediction of the real rows, in each bin of one feature.

    A category has a bin for each level. Rows with a missing value are in the last bin.

    Attributes
    ----------
    feature : column name or position
        The feature whose values form the bins.
    value : ndarray of shape (bins,)
        Each bin's level, or the mean of the feature's values in it.
    observed : ndarray of shape (bins,)
        The weighted mean of y. For a classifier, the share of the rows in the target class.
    predicted : ndarray of shape (bins,)
        The weighted mean of the predictions.
    weight : ndarray of shape (bins,)
        The total weight or exposure. Without either, the number of rows.
    stderr : ndarray of shape (bins,)
        The standard error of ``observed``. NaN for a bin of one row.
    low, high : ndarray of shape (bins,)
        The ends of the 95% interval of ``observed``.
    rows : ndarray of int, shape (bins,)
        The number of rows.
    small : ndarray of bool, shape (bins,)
        Which bins have too few rows to be trusted.
    places : ndarray of shape (bins,)
        The encoded ``value``: a float for each, also for a level or a date.
    labels : tuple of str
        A description of each bin.
    curve : Curve
        The feature's partial dependence. The bins are drawn on its axis, and the curve is drawn
        with them if it has the same ``quantity``.
    quantity : str
        What the model predicts, in words, such as ``probability of “yes”``.
    scale : float
        The typical size of the predictions, which sets how many decimals are shown.

    Examples
    --------
    >>> import pandas as pd, pdlime_widgets as pw
    >>> X = pd.DataFrame({"rooms": [1, 1, 2, 2]})
    >>> engine = pw.PartialDependence(lambda X: 10.0 * X.rooms, X, y=[9, 11, 24, 26])
    >>> bins = engine.observed("rooms")
    >>> bins.observed, bins.predicted
    (array([10., 25.]), array([10., 20.]))
    """

    feature: Any
    value: np.ndarray
    observed: np.ndarray
    predicted: np.ndarray
    weight: np.ndarray
    stderr: np.ndarray
    low: np.ndarray
    high: np.ndarray
    rows: np.ndarray
    small: np.ndarray
    places: np.ndarray
    labels: tuple[str, ...]
    curve: Curve
    quantity: str
    scale: float

    def to_frame(self) -> pd.DataFrame:
        """Return the bins as a table.

        Returns
        -------
        DataFrame
            A row for each bin or level: ``value``, ``observed``, ``predicted``, ``weight``,
            ``stderr``, ``low``, ``high``, ``rows``, ``small``, and the ``bin`` in words.

        Examples
        --------
        >>> import pandas as pd, pdlime_widgets as pw
        >>> X = pd.DataFrame({"rooms": [1, 1, 2, 2]})
        >>> engine = pw.PartialDependence(lambda X: 10.0 * X.rooms, X, y=[9, 11, 24, 26])
        >>> engine.observed("rooms").to_frame().stderr.tolist()
        [1.0, 1.0]
        """
        frame = pd.DataFrame(
            {name: getattr(self, name) for name in _COLUMNS} | {"bin": self.labels}
        )
        return with_quantity(frame, self.quantity)

    @property
    def misses(self) -> np.ndarray:
        """How far each bin's mean prediction lies outside the outcomes' 95% interval.

        It is 0 if the prediction is inside the interval, and for a ``small`` bin.
        """
        beyond = np.maximum(self.low - self.predicted, self.predicted - self.high)
        return np.where(~self.small & (beyond > 1e-9 * self.scale), beyond, 0)

    @property
    def summary(self) -> str:
        """A sentence that says in how many bins the predictions miss the outcomes, and where."""
        if self.small.all():
            return "Every bin has too few rows to say whether the predictions match the outcomes."
        outside, bins = np.count_nonzero(self.misses), count_of(int((~self.small).sum()), "bin")
        if self.small.any():
            bins += " with enough rows"
        if not outside:
            return f"The mean prediction is inside the outcomes' 95% interval in all {bins}."
        worst = self.misses.argmax()
        predicted = format_prediction(self.predicted[worst], self.scale)
        observed = format_prediction(self.observed[worst], self.scale)
        return (
            f"The mean prediction is outside the outcomes' 95% interval in {outside} of {bins}, "
            f"most where {self.labels[worst]}: {predicted} against {observed} observed."
        )
