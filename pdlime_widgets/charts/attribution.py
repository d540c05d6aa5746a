"""Builds waterfalls, in which each feature's step leads from one number towards another."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pdlime_widgets.charts.description import Axis, Bars, Chart, Label, Mark, Tone, rules
from pdlime_widgets.charts.weights import HALF_BAR, sign_legend, weight_tones
from pdlime_widgets.core.units import Units
from pdlime_widgets.results.explanation import REST, Explanation

_LETTER_WIDTH = 0.02
"""About the share of a page's chart that one letter of a label covers."""


def with_labels(chart: Chart, labels: Sequence[Label]) -> Chart:
    """Return the chart with these labels, on an x-axis that has room for them."""
    widths = [_LETTER_WIDTH * (len(label.text) + 1) for label in labels]
    return replace(chart, x=chart.x.with_room_for(labels, widths), labels=labels)


def remaining_weight(explanation: Explanation, shown: Sequence[int]) -> float:
    """Return the sum of the weights that are not among those ``shown``."""
    return explanation.rest + float(np.delete(explanation.weights, list(shown)).sum())


def waterfall_chart(
    explanation: Explanation, shown: Sequence[int], *, numbered: bool = False
) -> Chart:
    """Return a waterfall that leads from the baseline at the top to the prediction at the bottom.

    It has a step for each weight whose position is in ``shown``, and one for all the others.
    """
    shown, all_tones = list(shown), weight_tones(explanation)
    steps, margins = explanation.weights[shown], explanation.margins[shown]
    names, tones = [explanation.labels[k] for k in shown], [all_tones[k] for k in shown]
    if rest := remaining_weight(explanation, shown):
        steps, margins, names = np.append(steps, rest), np.append(margins, 0), [*names, REST]
        tones.append("raises" if rest > 0 else "lowers")
    chart = steps_chart(
        names,
        steps,
        margins,
        tones,
        start=explanation.intercept,
        end_names=(explanation.baseline_name, "prediction"),
        quantity=explanation.quantity,
        scale=explanation.scale,
        numbered=numbered,
    )
    return replace(chart, summary=explanation.summary)


def steps_chart(
    names: Sequence[str],
    steps: np.ndarray,
    margins: np.ndarray,
    tones: Sequence[Tone],
    *,
    start: float,
    end_names: tuple[str, str],
    quantity: str,
    scale: float,
    numbered: bool = True,
) -> Chart:
    """Return a waterfall of steps with 95% ``margins``, which lead down from ``start``.

    ``end_names`` say what the first and the last number are. If ``numbered``, they are written
    above and below the steps, and each step has its size beside it. Otherwise the chart has just
    a row for each step, so that a table can show each row beside its own text.
    """
    ends = start + np.cumsum(steps)
    starts, rows, end = ends - steps, np.arange(len(steps)), start + float(steps.sum())
    lefts, rights = np.minimum(starts, ends - margins), np.maximum(starts, ends + margins)
    low, high = lefts.min(initial=start), rights.max(initial=start)
    # Rounding error must not be stretched to fill the chart.
    pad = (0.03 if numbered else 0.01) * (high - low) if high - low > 1e-9 * scale else 1.0
    top, bottom = rows - 0.5, rows + 0.5
    marks: list[Mark] = [
        # The connectors from the end of each bar to the start of the next.
        rules(
            [*starts, *ends],
            [*top, *rows],
            [*starts, *ends],
            [*rows, *bottom],
            tone="soft",
            width=1,
        ),
        Bars(starts, rows - HALF_BAR, ends, rows + HALF_BAR, tones=tones),
    ]
    if margins.any():
        marks.append(rules(ends - margins, rows, ends + margins, rows, tone="ink", width=1.2))
    x_axis = Axis.predictions(quantity, low - pad, high + pad)
    y_axis = Axis.names("", names, downwards=True)
    keys = sign_legend(with_faint="faint" in tones and bool(margins.any()))
    if not numbered:
        guides = [
            rules(end, top, end, bottom, tone="accent", width=1.5, label=end_names[1]),
            rules(start, top, start, bottom, tone="soft", width=1, dashed=True, label=end_names[0]),
        ]
        return Chart(x_axis, y_axis, [*guides, *marks], more_keys=keys)

    units = Units.of(quantity, scale)
    first, last = map("{} {}".format, end_names, units.distinct([start, end]))
    labels = [
        Label(start, -1, first, "across"),
        *map(Label, rights.tolist(), rows.tolist(), map(units.signed, steps.tolist())),
        Label(end, len(steps), last, "across"),
    ]
    if units.percent:
        x_axis = replace(x_axis, title=f"{quantity} (steps in points)")
    y_axis = replace(y_axis, start=len(steps) + 0.6, end=-1.6)
    # The numbers' signs say what the two colors mean.
    return with_labels(Chart(x_axis, y_axis, marks, more_keys=keys[2:]), labels)
