"""A DataFrame's section of a report. Those of importances and of cohorts also get a chart."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from pdlime_widgets.charts import html
from pdlime_widgets.charts.description import Axis, Bars, Chart, rules
from pdlime_widgets.charts.weights import HALF_BAR
from pdlime_widgets.core.formatting import count_of, format_label, join_words
from pdlime_widgets.core.units import Units
from pdlime_widgets.data.privacy import FEWEST_SHARED_ROWS
from pdlime_widgets.report import tables
from pdlime_widgets.report.layout import sentence_and_picture
from pdlime_widgets.report.page import Section
from pdlime_widgets.report.redaction import FEW_ROWS
from pdlime_widgets.ui.markup import html_table

_MOST_BARS = 15
_MOST_COHORTS_ACROSS = 4
_Z_95 = 1.96

_RATES = ("selected", "precision", "recall", "false_positive_rate")
_METRIC_TITLES = {
    "prediction": "average prediction",
    "observed": "actual",
    "selected": "share selected",
    "ratio": "ratio to the highest share",
    "precision": "right when selected (precision)",
    "recall": "true cases caught (recall)",
    "false_positive_rate": "false alarms",
}


def frame_section(frame: pd.DataFrame) -> Section:
    """Return the section for a frame. An engine's is known by its note and its columns."""
    note, columns = str(frame.attrs.get("note", "")), list(frame.columns)
    if note and len(frame) and columns == ["feature", "importance", "stderr"]:
        return _loss_importance_section(frame, note)
    of_cohorts = {"rows", "prediction", "prediction_low", "prediction_high", "small"}
    if "quantity" in frame.attrs and frame.columns.is_unique and of_cohorts <= set(columns):
        return _cohorts_section(frame)
    if rare := frame.attrs.get("rare_cohorts"):
        frame, n_cells = _without_cohorts(frame, set(rare)), frame.size
        note += f" This page leaves out any cohort of {FEW_ROWS}." * (frame.size < n_cells)
    return _table_section(*tables.frame_as_text(frame), note.strip())


def _without_cohorts(frame: pd.DataFrame, labels: set[str]) -> pd.DataFrame:
    """Drop these cohorts from a table of `Cohorts`, which the user may have cut or turned."""

    def is_kept(axis: pd.Index) -> np.ndarray:
        if "cohort" not in axis.names:
            return np.ones(len(axis), dtype=bool)
        return np.array([str(each) not in labels for each in axis.get_level_values("cohort")], bool)

    rows = is_kept(frame.index)
    for j in np.flatnonzero([name == "cohort" for name in frame.columns]):
        rows &= is_kept(pd.Index(frame.iloc[:, j]))
    return frame.loc[rows, is_kept(frame.columns)]


def _table_section(headers: Sequence[str], rows: Sequence[Sequence[str]], note: str) -> Section:
    return Section(
        f'<div class="pdlime-frame" tabindex="0">{html_table(headers, rows)}</div>',
        paper_html=tables.for_paper(headers, rows),
        footnote=note,
        reveals=["Its tables, in full."],
    )


def _with_chart(table: Section, heading: str, chart: Chart) -> Section:
    above = sentence_and_picture(chart.summary, html.picture([chart], chart.summary))
    return replace(
        table, static_html=above + table.static_html, title=heading, finding=chart.summary
    )


def _interval_chart(
    axis: Axis, names: Sequence[str], estimates: np.ndarray, sentence: str
) -> Chart:
    """Return a bar for each row of ``estimates``: a value, and the two ends of its interval."""
    values, low, high = estimates[:_MOST_BARS].T
    rows, known = np.arange(len(values)), np.append(estimates[np.isfinite(estimates)], 0)
    marks = [
        Bars(0, rows - HALF_BAR, np.nan_to_num(values), rows + HALF_BAR),
        rules(low, rows, high, rows, tone="ink", width=1.2, label="95% interval"),
    ]
    x_axis = axis.spanning(1.03 * known.min(), 1.03 * known.max() or float(not known.min()))
    return Chart(
        x_axis, Axis.names("", names[:_MOST_BARS], downwards=True), marks, summary=sentence
    )


def _loss_importance_section(frame: pd.DataFrame, note: str) -> Section:
    frame = frame.sort_values("importance", ascending=False, kind="stable")
    names, values = list(map(format_label, frame.feature)), frame.importance.to_numpy(float)
    margins = _Z_95 * frame.stderr.to_numpy(float)
    helpful = [name for name, is_clear in zip(names, values > margins, strict=True) if is_clear]
    sentence = "None of these features clearly helps the model to predict."
    if helpful:
        then = f", then on {join_words(helpful[1:3])}" if helpful[1:] else ""
        sentence = f"To predict well, the model relies most on {helpful[0]}{then}."
    axis = Axis.numbers("how much the error grows when the feature is shuffled", 0, 1)
    estimates = np.column_stack([values, values - margins, values + margins])
    units = Units.of("", float(np.abs(values).max()))
    rows = [
        [name, units.value(value), units.value(stderr)]
        for name, value, stderr in zip(names, values, frame.stderr, strict=True)
    ]
    table = _table_section(["feature", "importance", "standard error"], rows, note)
    return _with_chart(
        table, "Which features help?", _interval_chart(axis, names, estimates, sentence)
    )


def _cohorts_section(frame: pd.DataFrame) -> Section:
    quantity, is_shared = frame.attrs["quantity"], frame.rows >= FEWEST_SHARED_ROWS
    note = f"{frame.attrs['note']} The ranges are 95% intervals."
    if not is_shared.all():
        note += f" This page leaves out {count_of((~is_shared).sum(), 'cohort')} of {FEW_ROWS}."
    frame = frame[is_shared & frame.prediction.notna()]
    if frame.empty:
        return Section("", footnote=note)
    frame = frame.sort_values("prediction", ascending=False, kind="stable")
    names = list(map(format_label, frame.index))
    ends = {f"{name}_{end}" for name in frame for end in ("low", "high")}
    metrics = [name for name in frame if name not in {*ends, "small"}]
    titles = [
        name + " (few rows)" * is_small for name, is_small in zip(names, frame.small, strict=True)
    ]
    lines = [["cohort", *titles]]
    lines += [
        [_METRIC_TITLES.get(name, str(name)), *_metric_cells(frame, name)] for name in metrics
    ]
    if len(frame) > _MOST_COHORTS_ACROSS:
        lines = list(map(list, zip(*lines, strict=True)))
    table = _table_section(lines[0], lines[1:], note)

    # Chance often makes a small cohort the most extreme.
    large = np.flatnonzero(~frame.small) if (~frame.small).sum() > 1 else np.arange(len(frame))
    a, b = large[0], large[-1]
    high, low = _units(frame, "prediction").distinct(frame.prediction.iloc[[a, b]])
    sentence = f"The {quantity} averages {high} in the cohort “{names[a]}”"
    sentence += f", and {low} in “{names[b]}”." if a != b else "."
    axis = Axis.predictions(quantity, 0, 1, f"average {quantity}")
    estimates = frame[["prediction", "prediction_low", "prediction_high"]].to_numpy(float)
    chart = _interval_chart(axis, names, estimates, sentence)
    return _with_chart(table, "For whom does it differ?", chart)


def _units(frame: pd.DataFrame, metric: str) -> Units:
    values = frame[metric].abs()
    is_share = metric in _RATES or (metric == "observed" and "selected" in frame)
    is_share |= metric == "prediction" and Units.of(frame.attrs["quantity"]).percent
    if is_share and not (values > 1).any():
        return Units(percent=True)
    return Units.of("", float(values.max()))


def _metric_cells(frame: pd.DataFrame, metric: str) -> list[str]:
    """Return a metric's value in each cohort, followed by its interval if it has one."""
    if not {f"{metric}_low", f"{metric}_high"} <= set(frame):
        return [cell for _, cell in tables.frame_as_text(frame[[metric]])[1]]
    write = _units(frame, metric).value
    return [
        "–"
        if np.isnan(value)
        else write(value) + f" ({write(low)} to {write(high)})" * (low < high)
        for value, low, high in frame[[metric, f"{metric}_low", f"{metric}_high"]].values.tolist()
    ]
