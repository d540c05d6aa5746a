"""Turns the user's ``rcParams`` into the colors, widths and markers of a chart's marks."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import Colormap, LinearSegmentedColormap, to_hex, to_rgb, to_rgba
from matplotlib.lines import Line2D

from pdlime_widgets.charts.description import (
    COLORS,
    LOW_TO_HIGH,
    SERIES,
    SIGNED,
    VIRIDIS,
    Chart,
    Dots,
    Key,
    Line,
    Mark,
    Shaded,
    Tone,
    legend_entry,
)

_LINE_POINTS_PER_PIXEL, _DOT_POINTS_PER_PIXEL = 0.6, 0.75
_MARKERS = dict(zip(SERIES, "os^DvP", strict=True))


def is_default(name: Any) -> bool:
    return bool(matplotlib.rcParams[name] == matplotlib.rcParamsDefault[name])


def setting(name: Any, unless_set: Any) -> Any:
    """Return one of the ``rcParams`` if the user has changed it, and otherwise our own choice."""
    return unless_set if is_default(name) else matplotlib.rcParams[name]


def _relative(name: Any) -> float:
    return matplotlib.rcParams[name] / matplotlib.rcParamsDefault[name]


def _mixed(color: Any, other: Any, share: float) -> str:
    red, green, blue = share * np.array(to_rgb(color)) + (1 - share) * np.array(to_rgb(other))
    return to_hex((red, green, blue))


@dataclass(frozen=True)
class Style:
    """How marks look. The default is that of a web page, whose pictures must also be small."""

    colors: dict[Tone, str] = field(default_factory=COLORS.copy)
    paper: str = "#ffffff"
    dashes: dict[Tone, Any] = field(default_factory=dict)
    markers: dict[Tone, str] = field(default_factory=dict)  # They tell series apart in grayscale.
    for_page: bool = True

    @classmethod
    def of_user(cls, charts: Sequence[Chart], ax: Axes, n_earlier: int = 0) -> "Style":
        """Return the style that ``rcParams`` ask for, for charts that share a legend.

        If the axes hold ``n_earlier`` charts already, a curve takes a later color of the cycle.
        """
        grounds = [ax.get_facecolor(), ax.figure.get_facecolor(), "white"]
        paper = to_hex(next(color for color in grounds if to_rgba(color)[3]))
        ink = to_hex(matplotlib.rcParams["text.color"])
        cycle = matplotlib.rcParams["axes.prop_cycle"].by_key()
        given = [to_hex(color) for color in cycle.get("color", [ink])]
        is_gray = all(np.ptp(to_rgb(color)) < 0.05 for color in given)
        colors = {
            tone: _mixed(ink, paper, 0.55) if is_gray and tone != "white" else color
            for tone, color in COLORS.items()
        }
        colors |= {"ink": ink, "soft": _mixed(ink, paper, 0.56), "faint": _mixed(ink, paper, 0.22)}
        if is_gray:
            colors["group"] = ink
        tones = {key.tone for chart in charts for key in chart.keys}
        has_series = bool(tones & {"first", "second"})
        colors.update(zip(SERIES if has_series else (), given, strict=False))
        if len(set(given[:2])) == 2:
            colors |= {"lowers": given[0], "raises": given[1]}
        if "first" not in tones:
            colors["accent"] = given[n_earlier % len(given)]
        elif "ink" not in tones:
            colors["accent"] = ink
        dashes = dict(zip(SERIES, cycle.get("linestyle", ()), strict=False))
        markers = _MARKERS if len(tones.intersection(SERIES)) > 1 else {}
        return cls(colors, paper, dashes, markers, for_page=False)

    def text_color(self, tone: Tone) -> str:
        return _mixed(self.colors[tone], self.colors["ink"], 0.75)

    def line(self, mark: Line) -> dict[str, Any]:
        """Return the options of a line, which also suit a collection of lines."""
        return {
            "color": self.colors[mark.tone],
            "linewidth": mark.width * _LINE_POINTS_PER_PIXEL * _relative("lines.linewidth"),
            "linestyle": "dashed" if mark.dashed else self.dashes.get(mark.tone, "solid"),
        }

    def diameters(self, area: Any) -> Any:
        return 2 * np.sqrt(area / np.pi) * _DOT_POINTS_PER_PIXEL * _relative("lines.markersize")

    def dots(self, mark: Dots, area: float) -> dict[str, Any]:
        """Return the options of a line that has only markers."""
        edge = (
            {"fillstyle": "none", "markeredgewidth": 1} if mark.hollow else {"markeredgewidth": 0}
        )
        return {
            "color": self.colors[mark.tone],
            "linestyle": "",
            "marker": self.markers.get(mark.tone, "o"),
            "markersize": self.diameters(area),
            **edge,
        }

    def colormap(self, mark: Shaded) -> Colormap:
        colors: Any = list(mark.ramp)
        users = matplotlib.colormaps.get_cmap(matplotlib.rcParams["image.cmap"])
        if mark.ramp == VIRIDIS:
            return users
        if mark.ramp == SIGNED:
            colors = [self.colors["lowers"], self.paper, self.colors["raises"]]
        elif mark.ramp == LOW_TO_HIGH and not is_default("image.cmap"):
            colors = users(np.linspace(0.15, 0.85, 9))  # Either end may be the paper's color.
        return LinearSegmentedColormap.from_list("ramp", colors)

    def legend_handles(self, chart: Chart) -> dict[Key, Line2D]:
        """Return a sample of each mark that the chart's legend lists."""
        handles = {legend_entry(mark): self._handle(mark) for mark in chart.listed_marks}
        for key in chart.more_keys:
            is_line = key.shape in ("line", "dashed")
            mark = Mark(tone=key.tone, opacity=0.2 if key.shape == "tint" else 1)
            if is_line:
                mark = Line([], [], tone=key.tone, dashed=key.shape == "dashed")
            elif key.shape in ("dot", "ring"):
                mark = Dots([], [], tone=key.tone, hollow=key.shape == "ring")
            handles[key] = self._handle(mark)
        return handles

    def _handle(self, mark: Mark) -> Line2D:
        if isinstance(mark, Line):
            marker = self.markers.get(mark.tone, "") if np.ndim(mark.y) == 1 else ""
            options: dict[str, Any] = self.line(mark) | {
                "marker": marker,
                "markersize": self.diameters(30),
            }
            return Line2D([], [], alpha=min(2 * mark.opacity, 1), **options)
        if isinstance(mark, Dots):
            return Line2D([], [], alpha=mark.opacity, **self.dots(mark, 40))
        square: dict[str, Any] = {
            "linestyle": "",
            "marker": "s",
            "markersize": 8,
            "markeredgewidth": 0,
        }
        return Line2D(
            [], [], color=self.colors[mark.tone], alpha=min(1.5 * mark.opacity, 1), **square
        )
