"""Builds the waterfall of the gap between two cohorts, and a curve above their distributions."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pdlime_widgets.charts.attribution import steps_chart
from pdlime_widgets.charts.dependence import curve_chart, feature_axis
from pdlime_widgets.charts.description import Bars, Chart, Key, Mark, Tone
from pdlime_widgets.results.curve import Curve
from pdlime_widgets.results.explanation import REST
from pdlime_widgets.results.gap import Gap

PAIR_TONES: tuple[Tone, Tone] = ("group", "fourth")
"""The colors of the two cohorts. Neither looks like a bar that raises or lowers."""

_SLIVER = 0.005
"""A weight below this share of the largest gets no bar of its own."""

_DISTRIBUTION_SHARE = 0.36
"""How much of a chart's height the distributions take."""

Distribution = tuple[np.ndarray, np.ndarray, float]
"""The edges of some bins, the share of a cohort in each, and its share with a missing value."""


class WaterfallStep(NamedTuple):
    """One bar. ``feature`` is its position in the gap, or None for all the others together."""

    name: str
    size: float
    margin: float
    tone: Tone
    feature: int | None


def waterfall_steps(gap: Gap, most: int) -> list[WaterfallStep]:
    """Return a step for each of the largest weights, and one for the others."""
    ranked = [k for k in gap.ranked.tolist() if abs(gap.values[k]) > 1e-9 * gap.scale]
    sliver = _SLIVER * np.abs(gap.values).max()
    shown = [k for k in ranked[:most] if abs(gap.values[k]) >= sliver]
    shown = ranked if len(ranked) == len(shown) + 1 else shown

    def tone(size: float, is_clear: bool = True) -> Tone:
        return "faint" if not is_clear else "raises" if size > 0 else "lowers"

    steps = [
        WaterfallStep(gap.names[k], size, gap.margins[k], tone(size, gap.clear[k]), k)
        for k, size in zip(shown, gap.values[shown].tolist(), strict=True)
    ]
    if len(shown) < len(ranked) or not steps:
        rest = float(np.delete(gap.values, shown).sum())
        steps.append(WaterfallStep(REST if steps else "all features", rest, 0, tone(rest), None))
    return steps


def gap_chart(gap: Gap, most: int = 10) -> Chart:
    """Return a waterfall from the second cohort's mean at the top to the first's at the bottom."""
    return _waterfall(gap, waterfall_steps(gap, most), numbered=True)


def gap_strips(gap: Gap, steps: Sequence[WaterfallStep]) -> Chart:
    """Return the waterfall with no numbers, and a row for each cohort's mean, to fill a table."""
    last, first = (WaterfallStep(title, 0, 0, "faint", None) for title in gap.titles)
    chart = _waterfall(gap, [first, *steps, last], numbered=False)
    tones = dict(zip(_end_names(gap), PAIR_TONES[::-1], strict=True))
    return replace(chart, marks=[replace(m, tone=tones.get(m.label, m.tone)) for m in chart.marks])


def _end_names(gap: Gap) -> tuple[str, str]:
    return f"{gap.titles[1]}:", f"{gap.titles[0]}:"


def _waterfall(gap: Gap, steps: Sequence[WaterfallStep], *, numbered: bool) -> Chart:
    names, sizes, margins, tones, _ = zip(*steps, strict=True)
    chart = steps_chart(
        names,
        np.array(sizes),
        np.array(margins),
        tones,
        start=gap.means[1],
        end_names=_end_names(gap),
        quantity=gap.quantity,
        scale=gap.scale,
        numbered=numbered,
    )
    return replace(chart, summary=gap.summary)


def distributions_chart(
    curve: Curve, titles: Sequence[str], distributions: Sequence[Distribution], summary: str
) -> Chart:
    """Return the chart of a curve, with two cohorts' distributions in place of its histogram."""
    chart = curve_chart(curve)
    curve_marks = [m for m in chart.marks if not (isinstance(m, Bars) and m.pinned)]
    floor = chart.y.value(chart.y.blank)
    base = floor - (chart.y.end - floor) * _DISTRIBUTION_SHARE / (1 - _DISTRIBUTION_SHARE)
    edges, x_axis, missing_x = distributions[0][0], *feature_axis(curve)
    lefts, widths = edges[:-1], np.diff(edges)
    heights = np.array([[*shares, missing] for _, shares, missing in distributions])
    missing_width = 0.07 * (x_axis.end - x_axis.start)
    lefts, widths = (
        np.append(lefts, missing_x - missing_width / 2),
        np.append(widths, missing_width),
    )
    drawn = ~np.isnan(lefts)
    lefts, widths, heights = lefts[drawn], widths[drawn], heights[:, drawn]
    tops = base + 0.94 * (floor - base) * heights / (heights.max(initial=0) or 1)
    bars: list[Mark] = [
        Bars(lefts + at * widths, base, lefts + (at + 0.42) * widths, top, tone=tone, pinned=True)
        for at, top, tone in zip((0.08, 0.5), tops, PAIR_TONES, strict=True)
    ]
    keys = [Key("dot", tone, title) for tone, title in zip(PAIR_TONES, titles, strict=True)]
    y_axis = replace(chart.y, start=base, blank=_DISTRIBUTION_SHARE)
    return replace(chart, y=y_axis, marks=[*bars, *curve_marks], more_keys=keys, summary=summary)
