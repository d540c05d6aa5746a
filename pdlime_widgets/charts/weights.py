"""The charts of LIME's weights, and of any ranking."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from pdlime_widgets.charts.description import COLOURS, Axis, Bars, Cells, Chart, Key, Tone, rules
from pdlime_widgets.core.formatting import format_prediction

if TYPE_CHECKING:
    from pdlime_widgets.results.explanation import Explanation
    from pdlime_widgets.results.pick import Pick

_HALF_BAR = 0.3


def weight_tones(explanation: "Explanation") -> list[Tone]:
    """Return each weight's colour: none of the pair, if it may be zero."""
    pairs = zip(explanation.weights, explanation.clear, strict=True)
    return [("raises" if w > 0 else "lowers") if clear else "faint" for w, clear in pairs]


def weights_chart(explanation: "Explanation", most: int) -> Chart:
    """Return signed bars with their intervals, the largest at the top."""
    weights, margins = explanation.weights[:most], explanation.margins[:most]
    low, high = (weights - margins).min(initial=0), (weights + margins).max(initial=0)
    # Rounding error must not be stretched to fill the chart.
    low, high = (low, high) if high - low > 1e-9 * explanation.scale else (-1.0, 1.0)
    pad, rows, tones = (
        0.02 * (high - low),
        np.arange(len(weights)),
        weight_tones(explanation)[:most],
    )
    marks = [
        rules(0, rows - 0.5, 0, rows + 0.5, tone="faint", width=1),
        Bars(0, rows - _HALF_BAR, weights, rows + _HALF_BAR, tones=tones),
    ]
    if margins.any():
        marks.append(rules(weights - margins, rows, weights + margins, rows, tone="ink", width=1.2))
    keys = [Key("area", "raises", "raises it"), Key("area", "lowers", "lowers it")]
    keys += [Key("area", "faint", "cannot be told from zero")] * ("faint" in tones)
    return Chart(
        Axis.numbers(f"weight on {explanation.quantity}", low - pad, high + pad),
        Axis.names("", explanation.labels[:most], downwards=True),
        marks,
        more_keys=keys,
        summary=explanation.summary,
    )


def ranking_chart(title: str, names: Sequence[str], values: np.ndarray, largest: float) -> Chart:
    """Return a bar of each value's size. NaN has none."""
    rows, sizes = np.arange(len(names)), np.nan_to_num(np.abs(values))
    bars = Bars(0, rows - _HALF_BAR, sizes, rows + _HALF_BAR)
    return Chart(Axis.numbers(title, 0, largest), Axis.names("", names, downwards=True), [bars])


def abreast_charts(
    names: Sequence[str], columns: Mapping[str, Sequence[tuple[float, Tone]]]
) -> list[Chart]:
    """Return a chart of signed bars for each title, all on one scale."""
    every, rows = [0.0, *(w for bars in columns.values() for w, _ in bars)], np.arange(len(names))
    low, high = (min(every), max(every)) if any(every) else (-1.0, 1.0)
    zero, charts = rules(0, rows - 0.5, 0, rows + 0.5, tone="faint", width=1), []
    for title, found in columns.items():
        weights, tones = [weight for weight, _ in found], [tone for _, tone in found]
        bars = Bars(0, rows - _HALF_BAR, weights, rows + _HALF_BAR, tones=tones)
        up = Axis.names("", names, downwards=True)
        charts.append(Chart(Axis.numbers(title, low, high), up, [zero, bars]))
    return charts


def pick_chart(pick: "Pick") -> Chart:
    """Return several explanations side by side, one column each."""
    matrix = pick.matrix
    weights = matrix.to_numpy().T
    reach = float(np.abs(weights).max(initial=0)) or 1.0
    cells = Cells(
        np.arange(weights.shape[0] + 1) - 0.5,
        np.arange(weights.shape[1] + 1) - 0.5,
        weights,
        extent=(-reach, reach),
        ends=(format_prediction(-reach, reach), format_prediction(reach, reach)),
        ramp=(COLOURS["lowers"], COLOURS["white"], COLOURS["raises"]),
        label=f"weight on {pick.quantity}" if pick.quantity else "weight",
    )
    names = [str(position) for position in pick.positions]
    if not pick.quantity:
        names = [f"{at}: {one.quantity}" for at, one in zip(names, pick.explanations, strict=True)]
    across = Axis.names("instance", names)
    up = Axis.names("", matrix.index.tolist(), downwards=True)
    return Chart(across, up, [cells], summary=pick.summary)
