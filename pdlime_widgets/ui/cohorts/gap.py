"""The waterfall of a gap, as rows that a click opens."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from pdlime_widgets.charts.cohorts import PAIR_TONES, gap_chart, gap_strips, waterfall_steps
from pdlime_widgets.charts.description import Chart
from pdlime_widgets.core.units import Units
from pdlime_widgets.results.gap import Gap
from pdlime_widgets.ui.blocks import Block, ChartBlock, Plot
from pdlime_widgets.ui.serialization import PYTHON_ONLY

_SHOWN_FEATURES = 8


@dataclass(frozen=True)
class WaterfallRow:
    """A feature's step, or with a ``tone`` a cohort's mean. A click sends ``opens``."""

    name: str
    number: str
    opens: int | None
    selected: bool
    tone: str | None


@dataclass(frozen=True, kw_only=True)
class GapWaterfall(ChartBlock):
    """Each row has a strip of the chart. ``whole`` is that chart with its numbers drawn in."""

    kind = "gap"
    rows: Sequence[WaterfallRow]
    whole: Chart = field(metadata=PYTHON_ONLY)

    def static(self) -> Block:
        return Plot(self.whole)


def gap_waterfall(gap: Gap, n_openable: int, opened: int | None) -> GapWaterfall:
    """Return the waterfall. Its first ``n_openable`` features have curves, one of them open."""
    units, steps = Units.of(gap.quantity, gap.scale), waterfall_steps(gap, _SHOWN_FEATURES)
    last, first = (
        WaterfallRow(title, mean, None, False, tone)
        for title, mean, tone in zip(gap.titles, units.distinct(gap.means), PAIR_TONES, strict=True)
    )
    rows = [first]
    for name, size, _, _, k in steps:
        opens = k if k is not None and k < n_openable else None
        rows.append(
            WaterfallRow(name, units.signed(size), opens, k is not None and k == opened, None)
        )
    whole = gap_chart(gap, _SHOWN_FEATURES)
    return GapWaterfall(gap_strips(gap, steps), rows=[*rows, last], whole=whole)


def gap_method(gap: Gap) -> list[str]:
    """Return how a gap was computed, and how sure it is."""
    amount = Units.of(gap.quantity, gap.scale).amount
    lines = [
        "A bar is the feature's mean Shapley value for one cohort's rows, with the other's as the "
        "background. It is long if the cohorts differ in the feature and the model responds to it."
    ]
    if gap.errors.any():
        error = amount(gap.errors.max())
        lines.append(f"Pairs of rows were sampled. A bar's standard error is at most {error}.")
    else:
        lines.append("The bars are exact.")
    if gap.chance < float("inf"):
        lines.append(f"Chance alone could make a gap of up to {amount(gap.chance)}, at 95%.")
    return lines
