"""Builds the map of predictions: a dot for each row, against the value of one feature."""

from typing import Any

import numpy as np

from pdlime_widgets.charts.dependence import feature_axis, y_extent
from pdlime_widgets.charts.description import Axis, Chart, Dots
from pdlime_widgets.core.formatting import count_of
from pdlime_widgets.results.curve import Curve

_JITTER = 0.6


def dot_positions(curve: Curve, rows: np.ndarray, encoded: np.ndarray) -> np.ndarray:
    """Return the x of each row's dot, given the rows' positions and their encoded values.

    A value beyond the curve's range is drawn at its edge. Dots of a category or of a count are
    spread sideways, so that they do not hide each other.
    """
    axis = curve.axis
    distinct, inverse = np.unique(encoded, return_inverse=True)
    if axis.kind == "category":
        x = np.array([axis.locate(value) for value in distinct])[inverse]
    else:
        x = np.interp(encoded, axis.places, axis.x)
    if axis.kind == "category" or (axis.step and len(axis.x) <= 20):
        # Multiples of the golden ratio spread evenly, and give a row the same offset every time.
        x += (rows * 0.6180339887 % 1 - 0.5) * _JITTER * np.diff(axis.edges).min()
    return np.where(np.isnan(encoded), feature_axis(curve)[1], x)


def predictions_chart(
    curve: Curve,
    x: np.ndarray,
    y: np.ndarray,
    *,
    wrong: np.ndarray,
    wrong_label: str,
    selected: np.ndarray | None,
    own: tuple[float, float, str],
) -> Chart:
    """Return a chart of the predictions ``y`` at the positions ``x``, on the curve's x-axis.

    ``wrong`` and ``selected`` are masks of the rows. A selected mistake keeps its color, inside a
    ring of the selection's color. ``own`` is the x, y and label of the current instance.
    """
    low, high = y_extent([y, own[1]], curve.scale)
    pad = 0.08 * (high - low)
    chosen = np.zeros(len(x), dtype=bool) if selected is None else selected

    def dots(where: np.ndarray, **style: Any) -> Dots:
        return Dots(x[where], y[where], **{"area": 22, **style})

    faded = 1.0 if selected is None else 0.3
    marks = [
        dots(~wrong & ~chosen, tone="soft", opacity=0.45 * faded, label=count_of(len(x), "row")),
        dots(wrong & ~chosen, tone="danger", opacity=0.9 * faded, label=wrong_label),
    ]
    if selected is not None:
        marks += [
            dots(chosen & ~wrong, tone="group", opacity=0.9, label="selection"),
            dots(chosen & wrong, tone="group", area=90),
            dots(chosen & wrong, tone="danger"),
        ]
    marks.append(Dots([own[0]], [own[1]], tone="ink", area=130, hollow=True, label=own[2]))
    y_axis = Axis.predictions(curve.quantity, low - pad, high + pad)
    summary = f"Each row's {curve.quantity} against its {curve.axis.name}"
    return Chart(feature_axis(curve)[0], y_axis, marks, summary=summary)
