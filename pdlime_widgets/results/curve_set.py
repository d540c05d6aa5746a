"""The result for one feature in several groups of rows, several models, or every class."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pdlime_widgets.charts.classes import classes_chart
from pdlime_widgets.charts.description import Chart
from pdlime_widgets.charts.groups import curve_set_chart
from pdlime_widgets.core.formatting import format_prediction, format_share
from pdlime_widgets.results.base import Result
from pdlime_widgets.results.curve import Curve
from pdlime_widgets.results.frames import with_quantity


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class CurveSet(Result):
    """Several curves of one feature, on one grid.

    Attributes
    ----------
    feature : column name or position
    curves : dict of label → Curve
        A label is a level, a rule such as ``age > 70``, a model's name, or a class.
    positions : dict of label → ndarray of int
        The rows of X that each curve averages.
    explained : float
        The share of the centred ICE lines' variance that the split removes. NaN for models
        and classes.
    small : tuple of labels
        The groups with too few rows to trust.
    titles : dict of label → str
        Each label in words.
    overall : Curve, or None for models and classes
        The curve of all the groups together.
    class_quantity : str
        If the curves are those of a model's classes, what they average, in words. Otherwise empty.

    Examples
    --------
    >>> import pandas as pd, pdlime_widgets as pw
    >>> X = pd.DataFrame({"dose": [1, 2, 1, 2], "adult": [0, 0, 1, 1]})
    >>> split = pw.PartialDependence(lambda X: X.dose * X.adult, X).curves_by("dose", "adult")
    >>> split.curves[1].average, split.positions[1], split.explained
    (array([1., 2.]), array([2, 3]), 1.0)
    """

    feature: Any
    curves: dict[Any, Curve]
    positions: dict[Any, np.ndarray]
    explained: float
    small: tuple[Any, ...]
    titles: dict[Any, str]
    overall: Curve | None
    redactions: tuple[tuple[str, str], ...] = ()
    """Words of the titles that name rare levels, each with what a report says instead."""
    class_quantity: str = ""

    def __post_init__(self) -> None:
        for rows in self.positions.values():
            rows.flags.writeable = False

    def to_frame(self) -> pd.DataFrame:
        """Return the curves as one long table.

        Returns
        -------
        DataFrame
            A row for each curve and grid point: ``label``, ``value``, ``average``, ``stderr``,
            and the group's ``rows`` and whether it is ``small``.

        Examples
        --------
        >>> import pandas as pd, pdlime_widgets as pw
        >>> X = pd.DataFrame({"dose": [1, 2, 1, 2], "adult": [0, 0, 1, 1]})
        >>> engine = pw.PartialDependence(lambda X: X.dose * X.adult, X)
        >>> engine.curves_by("dose", "adult").to_frame().shape
        (4, 6)
        """
        parts = [
            curve.to_frame().assign(rows=len(self.positions[label]), small=label in self.small)
            for label, curve in self.curves.items()
        ]
        frame = pd.concat(parts, ignore_index=True)
        frame.insert(0, "label", [label for label in self.curves for _ in range(len(parts[0]))])
        quantity = self.class_quantity or next(iter(self.curves.values())).quantity
        return with_quantity(frame, quantity)

    @property
    def most_changing(self) -> list[Any]:
        """The labels, starting from that of the curve with the widest range."""

        def order(label: Any) -> tuple[float, float]:
            average = self.curves[label].average
            # Two classes often mirror each other, and rounding must not choose between them.
            return -float(f"{np.ptp(average):.9g}"), -average[-1]

        return sorted(self.curves, key=order)

    def _charts(self) -> list[Chart]:
        return [classes_chart(self) if self.class_quantity else curve_set_chart(self)]

    @property
    def summary(self) -> str:
        if self.class_quantity:
            return f"{self.curves[self.most_changing[0]].summary} No other class changes more."
        first = next(iter(self.curves.values()))
        name, order = first.axis.name, first.axis.order
        if len(self.curves) == 1 or not len(order):
            return f"{first.summary} The rows are not split."
        trusted = [label for label in self.curves if label not in self.small]
        labels = trusted if len(trusted) > 1 else list(self.curves)
        lines = np.array([self.curves[label].average[order] for label in labels])
        at = int(np.ptp(lines, axis=0).argmax())
        low, high = (
            (format_prediction(lines[k, at], first.scale), self.titles[labels[k]])
            for k in (lines[:, at].argmin(), lines[:, at].argmax())
        )
        apart = f"The curves are the same at every value of {name}."
        if low[0] != high[0]:
            apart = (
                f"Where {name} is {first.axis.labels[at]}, the average {first.quantity} is "
                f"{high[0]} for {high[1]} and {low[0]} for {low[1]}."
            )
        if self.overall is None:
            return apart
        return f"{apart} The split explains {format_share(self.explained)} of how the lines differ."
