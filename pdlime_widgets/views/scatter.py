"""Predictions against one feature, a dot for each row."""

from dataclasses import dataclass

import numpy as np

from pdlime_widgets.core.ticks import number_ticks
from pdlime_widgets.results.curve import Curve
from pdlime_widgets.views.curve import Frame, frame_of, y_extent

_JITTER = 0.6


@dataclass(frozen=True, eq=False)
class Cloud:
    """Dots for rows of X. Those ``beyond`` the curve's range are held at its edge."""

    x: np.ndarray
    y: np.ndarray
    beyond: np.ndarray
    frame: Frame


def cloud_of(curve: Curve, rows: np.ndarray, places: np.ndarray, predictions: np.ndarray) -> Cloud:
    support = curve.axis
    low, high = y_extent([predictions[np.isfinite(predictions)]], curve.scale)
    pad = 0.05 * (high - low)
    across = frame_of(curve, (low, high))
    frame = Frame(
        across.x_range,
        (low - pad, high + pad),
        across.x_ticks,
        number_ticks(low, high, 5),
        across.missing_x,
    )
    distinct, inverse = np.unique(places, return_inverse=True)
    x = np.array([support.locate(place) for place in distinct])[inverse]
    beyond = (places < support.places.min()) | (places > support.places.max())
    beyond &= support.kind != "category"
    x = x.clip(support.x[0], support.x[-1])
    if support.kind == "category" or (support.step and len(support.x) <= 20):
        # Each row has its own jitter, so a dot stays where it is from one drawing to the next.
        x += (rows * 0.6180339887 % 1 - 0.5) * _JITTER * np.diff(support.edges).min()
    if frame.missing_x is not None:
        x[np.isnan(places)] = frame.missing_x
    return Cloud(x, predictions, beyond, frame)
