"""The outcomes beside the predictions, along one feature."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pdlime_widgets.charts.description import Chart
from pdlime_widgets.charts.groups import observed_chart
from pdlime_widgets.core.formatting import count_of, format_prediction
from pdlime_widgets.results.base import Result
from pdlime_widgets.results.curve import Curve
from pdlime_widgets.results.frames import with_quantity

_COLUMNS = ("value", "observed", "predicted", "weight", "stderr", "low", "high", "rows", "small")


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Observed(Result):
    """The mean outcome and the mean prediction of the real rows, in each bin or level.

    Attributes
    ----------
    feature : column name or position
    value : ndarray of shape (bins,)
        The level, or the bin's mean value. Missing values have the last bin.
    observed, predicted : ndarray of shape (bins,)
        Weighted means. For a class, ``observed`` is the share of rows that are of it.
    weight : ndarray of shape (bins,)
        The bin's total weight or exposure; without either, its number of rows.
    stderr, low, high : ndarray of shape (bins,)
        The standard error of ``observed``, and its 95% interval. NaN for a single row.
    rows : ndarray of int
    small : ndarray of bool
        Whether the bin has too few rows to trust.
    places : ndarray of shape (bins,)
        ``value`` as numbers on the feature's axis.
    labels : tuple of str
        Each bin in words.
    curve : Curve
        The partial dependence, whose axis and histogram the bins are drawn on.
    quantity : str
        What is predicted, in words. Unless it is the curve's too, the curve is not drawn.
    scale : float
        The size of the predictions, which sets how many decimals to show.

    Examples
    --------
    >>> import pandas as pd, pdlime_widgets as pw
    >>> X = pd.DataFrame({"rooms": [1, 1, 2, 2]})
    >>> engine = pw.PartialDependence(lambda X: 10.0 * X.rooms, X, y=[9, 11, 24, 26])
    >>> found = engine.observed("rooms")
    >>> found.observed, found.predicted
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
        """How far each bin's prediction lies outside its interval: 0 if inside, or if small."""
        beyond = np.maximum(self.low - self.predicted, self.predicted - self.high)
        return np.where(~self.small & (beyond > 1e-9 * self.scale), beyond, 0)

    def _charts(self) -> list[Chart]:
        return [observed_chart(self)]

    @property
    def summary(self) -> str:
        if self.small.all():
            return "Every bin has too few rows to say whether the predictions match the outcomes."
        outside, bins = np.count_nonzero(self.misses), count_of(int((~self.small).sum()), "bin")
        bins += " with enough rows" * bool(self.small.any())
        if not outside:
            return f"The mean prediction is inside the outcomes' 95% interval in all {bins}."
        at = self.misses.argmax()
        said, true = (format_prediction(v[at], self.scale) for v in (self.predicted, self.observed))
        return (
            f"The mean prediction is outside the outcomes' 95% interval in {outside} of {bins}, "
            f"most where {self.labels[at]}: {said} against {true} observed."
        )
