"""Partial dependence at one point, with what is needed to judge it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Reading:
    """
    Attributes
    ----------
    low, high : float
        The middle 80% of the rows' own predictions lies between these.
    near : float
        How many real rows lie near the point.
    unlike : float or None
        The share of the made-up rows that is unlike any real row, if the feature has partners.
    """

    mean: float
    low: float
    high: float
    near: float
    unlike: float | None
