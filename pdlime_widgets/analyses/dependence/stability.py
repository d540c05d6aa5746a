"""Judges whether a curve's shape stands out from the differences between the fold models."""

import numpy as np

from pdlime_widgets.core.notices import Notice
from pdlime_widgets.results.grid_axis import GridAxis

_BAND_WIDTH = 2.5
"""The band's width in standard deviations. Its drawn width would grow with the number of models."""

_SAME_SHAPE = 0.9
"""From this mean correlation with their average, curves differ in size rather than in shape."""


def within_band(members: np.ndarray | None, axis: GridAxis) -> list[Notice]:
    """Warn if the mean of the ``members``' curves varies less than they differ from each other.

    Each curve is centered first, since a difference in level casts no doubt on the shape. Points
    count by their real rows, so that the sparse ends of an axis do not decide.
    """
    if members is None or len(members) < 2 or not axis.counts.any():
        return []
    shares, curves = axis.counts / axis.counts.sum(), members[:, axis.order]
    shapes = curves - (curves @ shares)[:, None]
    mean = shapes.mean(axis=0)
    size, spread = np.sqrt(shares @ mean**2), np.sqrt(shares @ shapes.var(axis=0, ddof=1))
    rounding = 1e-9 * np.abs(curves).max()
    if spread <= rounding or size > _BAND_WIDTH * spread:
        return []
    sizes = np.maximum(np.sqrt(shapes**2 @ shares), rounding)
    if np.mean(shapes @ (shares * mean) / sizes) > _SAME_SHAPE * max(size, rounding):
        return []
    message = (
        f"This shape may be luck: it lies within the band of the {len(members):,} models, which "
        f"disagree on the effect of {axis.name}."
    )
    return [Notice("unstable", message)]
