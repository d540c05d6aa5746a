"""Judges whether a curve's shape stands out from the differences between the fold models."""

from dataclasses import replace

import numpy as np

from pdlime_widgets.core.notices import Notice
from pdlime_widgets.results.curve import Curve

_BAND_WIDTH = 2.5
"""The band's width in standard deviations. Its drawn width would grow with the number of models."""

_SAME_SHAPE = 0.9
"""From this mean correlation with their average, curves differ in size rather than in shape."""

_FLAT = 0.01
"""A curve is nearly flat if it stays within this share of the scale, and a tenth of its level."""


def with_stability_notice(curve: Curve) -> Curve:
    """Return the curve with a notice, if its shape is within the band of its ``members``.

    Each of those is centered first, since a difference in level casts no doubt on the shape. Points
    count by their real rows, so that the sparse ends of an axis do not decide.
    """
    if curve.members is None or len(curve.members) < 2 or not curve.axis.counts.any():
        return curve
    shares, lines = curve.axis.counts / curve.axis.counts.sum(), curve.members[:, curve.axis.order]
    shapes = lines - (lines @ shares)[:, None]
    notices = [notice for notice in curve.notices if notice.code != "unstable"]
    if _disagree(shapes, shares, rounding=1e-9 * np.abs(lines).max()):
        message = (
            f"This curve's shape may be luck: it lies within the band of the {len(lines):,} "
            f"models, which disagree on the effect of {curve.axis.name}."
        )
        # If every model's curve is nearly flat, there is no conclusion to warn against.
        is_flat = np.abs(shapes).max() <= _FLAT * min(curve.scale, 10 * np.abs(lines).mean())
        notices.insert(0, Notice("unstable", message, minor=bool(is_flat)))
    return replace(curve, notices=tuple(notices))


def _disagree(shapes: np.ndarray, shares: np.ndarray, rounding: float) -> bool:
    mean = shapes.mean(axis=0)
    size, spread = np.sqrt(shares @ mean**2), np.sqrt(shares @ shapes.var(axis=0, ddof=1))
    if spread <= rounding or size > _BAND_WIDTH * spread:
        return False
    sizes = np.maximum(np.sqrt(shapes**2 @ shares), rounding)
    return bool(np.mean(shapes @ (shares * mean) / sizes) <= _SAME_SHAPE * max(size, rounding))
