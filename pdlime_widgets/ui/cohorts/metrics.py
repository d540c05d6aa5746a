"""The table of each cohort's metrics, and the sentence that says whether they differ."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from pdlime_widgets.analyses.cohorts.metrics import Estimate, chance_gap
from pdlime_widgets.analyses.cohorts.predictions import Predictions
from pdlime_widgets.analyses.cohorts.split import Split
from pdlime_widgets.charts.cohorts import PAIR_TONES
from pdlime_widgets.core.units import Units
from pdlime_widgets.ui.blocks import Block, Images
from pdlime_widgets.ui.markup import html_table

_UNSORTED_COHORTS = 6
"""More cohorts than this are listed from the highest prediction down."""

_MOST_DECIMALS = 3
_FEW_ROWS = "few rows"
_SHARE, _RATIO = Units(percent=True), Units(percent=False)


@dataclass(frozen=True)
class CohortRow:
    """A cohort's number and interval under each header. ``tone`` is its color in the charts."""

    name: str
    cells: Sequence[tuple[str, str]]
    remark: str
    tone: str | None


@dataclass(frozen=True)
class CohortTable(Block):
    """The cohorts' metrics. Each header comes with a tooltip that has the method's own term."""

    kind = "cohorts"
    headers: Sequence[tuple[str, str]]
    rows: Sequence[CohortRow]

    def as_html(self, images: Images) -> Iterator[str]:
        def noted(text: str, note: str) -> str:
            return f"{text} ({note})" if note else text

        rows = [[noted(r.name, r.remark), *(noted(*cell) for cell in r.cells)] for r in self.rows]
        yield html_table(["Cohort", *(title for title, _ in self.headers)], rows)


def headers_of(predictions: Predictions, loss_name: str) -> dict[str, tuple[str, str]]:
    """Return the title and the explanation of each metric that the table may show."""
    outputs = predictions.outputs
    mean = f"the mean {outputs.quantity(predictions.output)}"
    if not outputs.classifies:
        return {
            "prediction": ("Predicted", mean),
            "observed": ("Actual", "the mean of the true outcomes"),
            "loss": (loss_name[:1].upper() + loss_name[1:], "the mean over the rows"),
        }
    name = f"“{outputs.names[predictions.output]}”"
    return {
        "prediction": ("Predicted", mean),
        "observed": ("Actual", f"the share of the rows that truly are {name}"),
        "selected": (f"Says {name}", f"the share that is decided as {name} (selection rate)"),
        "ratio": ("Ratio to top", "the selection rate divided by the highest cohort's"),
        "recall": ("Caught", f"the share of the true {name} that is decided so (recall)"),
        "precision": (
            "Right when said",
            f"the share of the decisions for {name} that are right (precision)",
        ),
        "false_positive_rate": (
            "False alarms",
            f"the share of the other rows that is decided as {name} (false positive rate)",
        ),
    }


def cohort_table(
    predictions: Predictions,
    split: Split,
    estimates: Mapping[str, Estimate],
    headers: Mapping[str, tuple[str, str]],
    pair: Sequence[int],
) -> CohortTable:
    """Return a row for each cohort that has any weight. The two in ``pair`` get their colors."""
    names = [name for name in headers if name in estimates and (name != "ratio" or len(split) > 1)]
    units = {name: _units(predictions, name, estimates) for name in names}
    means, tones = estimates["prediction"].value, dict(zip(pair, PAIR_TONES, strict=False))
    order = np.argsort(-means) if len(split) > _UNSORTED_COHORTS else np.arange(len(split))
    rows = [
        CohortRow(
            split.titles[k],
            [(f"{split.rows[k]:,}", ""), *(_cell(estimates[n], k, units[n]) for n in names)],
            _FEW_ROWS if split.small[k] else "",
            tones.get(k),
        )
        for k in order.tolist()
        if not np.isnan(means[k])
    ]
    return CohortTable([("Rows", "the number of rows"), *(headers[name] for name in names)], rows)


def _units(predictions: Predictions, name: str, estimates: Mapping[str, Estimate]) -> Units:
    outputs = predictions.outputs
    if name == "ratio":
        return _RATIO
    if name != "prediction" and outputs.classifies:
        return _SHARE
    if name == "loss":
        return Units.of("", float(np.nanmax(estimates[name].value)))
    predicted = predictions.predicted
    scale = max(float(predicted.std()), float(np.abs(predicted).max()) / 1000)
    return Units.of(outputs.quantity(predictions.output), scale)


def _cell(estimate: Estimate, k: int, units: Units) -> tuple[str, str]:
    value, low, high = estimate.value[k], estimate.low[k], estimate.high[k]
    if np.isnan(value):
        return "–", ""
    if not low < high:
        return units.value(value), ""
    if not units.percent:
        start, end = units.distinct([low, high])
        return units.value(value), f"{start} to {end}" if low < 0 else f"{start}–{end}"
    # A share and its interval get the same decimals: the share's own, or more if the ends need it.
    decimals = len(units.value(value).removesuffix("%").partition(".")[2])
    while round(100 * low, decimals) == round(100 * high, decimals) and decimals < _MOST_DECIMALS:
        decimals += 1
    return f"{value:.{decimals}%}", f"{100 * low:.{decimals}f}–{high:.{decimals}%}"


def extremes(estimate: Estimate, split: Split) -> list[int]:
    """Return the cohorts with the highest and the lowest value, or none if there are not two.

    Small cohorts are passed over if two others remain, since chance often makes them extreme.
    """
    candidates = np.flatnonzero(~np.isnan(estimate.value))
    large = candidates[~split.small[candidates]]
    candidates = large if len(large) > 1 else candidates
    ranked = candidates[np.argsort(-estimate.value[candidates], kind="stable")].tolist()
    return [ranked[0], ranked[-1]] if len(ranked) > 1 else []


def metrics_sentence(
    predictions: Predictions,
    split: Split,
    estimates: Mapping[str, Estimate],
    threshold: float | None,
) -> str:
    """Say how far apart the cohorts' decisions, or a regressor's predictions, are."""
    outputs = predictions.outputs
    name = "selected" if outputs.classifies else "prediction"
    if not (pair := extremes(estimates[name], split)):
        return ""
    means, units = estimates[name].value[pair], _units(predictions, name, estimates)
    high, low = units.distinct(means)
    a, b = (split.titles[k] for k in pair)
    if outputs.classifies:
        at = "The" if threshold is None else f"At a threshold of {_SHARE.value(threshold)}, the"
        first = f"{at} model decides “{outputs.names[predictions.output]}” {high} of the time"
    else:
        first = f"The {outputs.quantity(predictions.output)} averages {high}"
    is_selected = predictions.decided == predictions.output
    values = 1.0 * is_selected if outputs.classifies else predictions.predicted
    chance = chance_gap(split, values, 1.0 * predictions.weights, pair)
    if means[0] - means[1] > max(chance, 1e-9 * units.scale):
        return f"{first} for {a}, but {low} for {b}."
    return f"{first} for {a} and {low} for {b}: a difference within chance."
