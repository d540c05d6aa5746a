"""Builds the waterfall of the gap between two cohorts."""

import numpy as np

from pdlime_widgets.charts.attribution import REST
from pdlime_widgets.charts.description import Axis, Bars, Chart, Mark, Tone, rules
from pdlime_widgets.charts.weights import HALF_BAR, sign_legend
from pdlime_widgets.results.gap import Gap


def gap_chart(gap: Gap, most: int = 10) -> Chart:
    """Return a waterfall from the second cohort's mean at the top to the first's at the bottom."""
    shown = gap.ranked[:most]
    steps, labels = gap.values[shown], [gap.names[k] for k in shown]
    if rest := np.delete(gap.values, shown).sum():
        steps, labels = np.append(steps, rest), [*labels, REST]
    ends = gap.means[1] + np.cumsum(steps)
    starts, rows = ends - steps, np.arange(len(steps))
    tones: list[Tone] = ["raises" if step > 0 else "lowers" for step in steps]
    marks: list[Mark] = [
        Bars(starts, rows - HALF_BAR, ends, rows + HALF_BAR, tones=tones),
        rules(ends, rows, ends, rows + 1, tone="soft", width=1),
    ]
    low, high = min(*starts, *ends), max(*starts, *ends)
    pad = 0.03 * (high - low) or 1.0
    x_axis = Axis.numbers(gap.quantity, low - pad, high + pad)
    y_axis = Axis.names("", labels, downwards=True)
    return Chart(
        x_axis, y_axis, marks, more_keys=sign_legend(with_faint=False), summary=gap.summary
    )
