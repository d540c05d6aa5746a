"""LIME's weights."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, to_rgba

from pdlime_widgets.plots.canvas import LOWERS, MUTED, RAISES, as_typed, tidy, wrapped


def draw_weights(
    ax: Axes,
    *,
    labels: Sequence[str],
    weights: np.ndarray,
    margins: np.ndarray,
    clear: np.ndarray,
    title: str,
) -> Axes:
    """Draw signed bars with their intervals. A weight that may be zero is pale."""
    colours = [
        to_rgba(RAISES if weight > 0 else LOWERS, 1.0 if sure else 0.3)
        for weight, sure in zip(weights, clear, strict=True)
    ]
    rows = np.arange(len(labels))
    ax.barh(rows, weights, color=colours or None, height=0.7)
    if margins.any():
        ax.errorbar(weights, rows, xerr=margins, fmt="none", ecolor="0.25", elinewidth=1, capsize=2)
    ax.axvline(0, color=MUTED, linewidth=0.8)
    ax.set_yticks(rows, wrapped(labels), **as_typed())
    ax.set_ylim(max(len(labels), 1) - 0.4, -0.6)
    return tidy(ax, title)


def draw_weight_matrix(
    ax: Axes, *, rows: Sequence[str], columns: Sequence[str], weights: np.ndarray
) -> Axes:
    """Draw several explanations side by side, one column each."""
    colours = LinearSegmentedColormap.from_list("weights", [LOWERS, "white", RAISES])
    reach = np.abs(weights).max(initial=0) or 1.0
    image = ax.imshow(weights, cmap=colours, vmin=-reach, vmax=reach, aspect="auto")
    ax.figure.colorbar(image, ax=ax, label="weight")
    ax.set_xticks(range(len(columns)), columns)
    ax.set_yticks(range(len(rows)), wrapped(rows), **as_typed())
    return tidy(ax, "instance")
