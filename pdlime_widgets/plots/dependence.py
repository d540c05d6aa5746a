"""Curves and surfaces."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis

from pdlime_widgets.plots.canvas import LINE, MUTED, THIN, as_typed, tidy, wrapped

Ticks = Sequence[tuple[float, str]]

_HISTOGRAM_HEIGHT = 0.14


def draw_curve(
    ax: Axes,
    *,
    x: np.ndarray,
    y: np.ndarray,
    lines: np.ndarray | None,
    edges: np.ndarray,
    heights: np.ndarray,
    thin: Sequence[tuple[float, float]],
    ticks: Ticks,
    levels: bool,
    missing: float | None,
    labels: tuple[str, str],
) -> Axes:
    """Draw the average over the rows' own lines, above a histogram of the real rows."""
    dots = levels or len(x) == 1
    ax.plot(x, y, "o" if dots else "-", color=LINE, linewidth=2.5, zorder=3, label="average")
    if lines is not None:
        ax.plot(x, lines.T, "_" if dots else "-", color=MUTED, alpha=0.25, linewidth=0.6)
    if missing is not None and len(x):
        beside = edges[-1] + 0.07 * (edges[-1] - edges[0])
        ax.plot([beside], [missing], "D", color=LINE)
        ticks = [*ticks, (beside, "\n(missing)")]
    low, high = ax.get_ylim()
    ax.set_yticks([tick for tick in ax.get_yticks() if low <= tick <= high])
    ax.set_ylim(low - (high - low) * _HISTOGRAM_HEIGHT * 1.2, high)
    inset = 0.4 if levels else 0.5
    ax.bar(
        (edges[1:] + edges[:-1]) / 2,
        heights * _HISTOGRAM_HEIGHT,
        width=np.diff(edges) * 2 * inset,
        color=MUTED,
        alpha=0.45,
        transform=ax.get_xaxis_transform(),
    )
    for start, end in thin:
        ax.axvspan(start, end, color=THIN, alpha=0.1, linewidth=0)
    _set_ticks(ax.xaxis, ticks)
    return tidy(ax, *labels)


def draw_surface(
    ax: Axes,
    *,
    edges: tuple[np.ndarray, np.ndarray],
    values: np.ndarray,
    empty: np.ndarray,
    ticks: tuple[Ticks, Ticks],
    labels: tuple[str, str, str],
) -> Axes:
    """Draw a heat map, with a dot on each cell that is far from any real row."""
    mesh = ax.pcolormesh(*edges, values.T, cmap="viridis", rasterized=True)
    x, y = ((edge[1:] + edge[:-1]) / 2 for edge in edges)
    i, j = np.nonzero(empty)
    ax.scatter(x[i], y[j], s=5, color="white", linewidths=0)
    ax.figure.colorbar(mesh, ax=ax).set_label(labels[2], **as_typed())
    _set_ticks(ax.xaxis, ticks[0])
    _set_ticks(ax.yaxis, ticks[1])
    if empty.any():
        ax.set_title("dots: no real rows nearby", loc="right", fontsize="small")
    return tidy(ax, *labels[:2])


def _set_ticks(axis: Axis, ticks: Ticks) -> None:
    texts = [text for _, text in ticks]
    crowded = sum(len(text) + 2 for text in texts) > 80
    axis.set_ticks(
        [at for at, _ in ticks],
        wrapped(texts, 30) if max(map(len, texts), default=0) > 30 else texts,
        rotation=90 if crowded and axis is axis.axes.xaxis else 0,
        fontsize="x-small" if len(ticks) > 20 else None,
        **as_typed(),
    )
