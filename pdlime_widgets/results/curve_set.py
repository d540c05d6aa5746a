"""The curves of one feature for several groups of rows, several models, or all classes."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pdlime_widgets.core.formatting import format_prediction, format_share
from pdlime_widgets.results.base import Result, with_quantity
from pdlime_widgets.results.curve import Curve


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class CurveSet(Result):
    """Several curves of one feature on one grid: one for each group of rows, model or class.

    Attributes
    ----------
    feature : column name or position
        The feature that is varied.
    curves : dict of label → Curve
        The curves. A label is a level, a rule such as ``age > 70``, a model's name, or a class.
    positions : dict of label → ndarray of int
        The positions in X of the rows that each curve averages.
    explained : float
        How much of the difference between the rows the groups explain: the share of the centered
        ICE lines' variance that lies between the groups. NaN for models and for classes.
    small : tuple of labels
        The groups that have too few rows to be trusted.
    titles : dict of label → str
        The text that names each curve in a legend.
    overall : Curve or None
        The curve of all the groups together. None for models and for classes.
    redactions : tuple of (str, str)
        The parts of the titles that name a rare level, each with the text that replaces it in
        a report.
    class_quantity : str
        If there is a curve for each class, what they all measure, in words. Otherwise empty.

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
        """The labels, sorted by the range of their curves, the widest first."""

        def sort_key(label: Any) -> tuple[float, float]:
            average = self.curves[label].average
            # Two classes often mirror each other, and rounding must not choose between them.
            return -float(f"{np.ptp(average):.9g}"), -average[-1]

        return sorted(self.curves, key=sort_key)

    @property
    def summary(self) -> str:
        """A sentence that says where the curves differ most."""
        if self.class_quantity:
            return f"{self.curves[self.most_changing[0]].summary} No other class changes more."
        first = next(iter(self.curves.values()))
        name, order = first.axis.name, first.axis.order
        if len(self.curves) == 1 or not len(order):
            return f"{first.summary} The rows are not split."
        trusted = [label for label in self.curves if label not in self.small]
        labels = trusted if len(trusted) > 1 else list(self.curves)
        lines = np.array([self.curves[label].average[order] for label in labels])
        widest = int(np.ptp(lines, axis=0).argmax())
        (low, low_title), (high, high_title) = (
            (format_prediction(lines[line, widest], first.scale), self.titles[labels[line]])
            for line in (lines[:, widest].argmin(), lines[:, widest].argmax())
        )
        difference = f"The curves are the same at every value of {name}."
        if low != high:
            difference = (
                f"Where {name} is {first.axis.labels[widest]}, the average {first.quantity} is "
                f"{high} for {high_title} and {low} for {low_title}."
            )
        if self.overall is None:
            return difference
        share = format_share(self.explained)
        return f"{difference} The split explains {share} of how the lines differ."
