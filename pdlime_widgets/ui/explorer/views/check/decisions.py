"""A classifier's decisions: the confusion matrix and, with two classes, the threshold."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from pdlime_widgets.analyses.cohorts.decisions import (
    ThresholdCounts,
    confusion_counts,
    threshold_counts,
)
from pdlime_widgets.analyses.cohorts.predictions import Predictions
from pdlime_widgets.analyses.cohorts.split import ALL_ROWS, Split
from pdlime_widgets.analyses.diagnostics.observed import why_no_outcomes
from pdlime_widgets.charts.checks import decision_tones, decisions_chart
from pdlime_widgets.core.errors import InputError
from pdlime_widgets.core.formatting import count_of, format_number
from pdlime_widgets.core.units import Units
from pdlime_widgets.data.privacy import FEWEST_SHARED_ROWS
from pdlime_widgets.data.query import parse_number
from pdlime_widgets.models.model_data import ModelData
from pdlime_widgets.ui import controls
from pdlime_widgets.ui.explorer.views.check.blocks import Decisions, ExampleRow, Matrix, Tally
from pdlime_widgets.ui.explorer.views.check.page import Check, Page, in_explain
from pdlime_widgets.ui.jobs import Job
from pdlime_widgets.ui.parsing import as_pair, as_text, choose
from pdlime_widgets.ui.topics import HOW_GOOD, Topic
from pdlime_widgets.ui.view import Actions, Changes

_STEPS = 100
_SLIDER_ENDS = (0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 1.0)
"""The slider runs from 0 to the first of these that holds every probability."""

_MOST_COHORTS = 12
_MOST_CLASSES = 30
_MOST_MENU_FEATURES = 2_000
_EXAMPLE_ROWS = 4
_PERCENT = Units(percent=True)


class DecisionsCheck(Check):
    name, title = "decisions", "How often is it right?"

    @property
    def applies(self) -> bool:
        is_classifier = self._data.model.outputs.task == "classifier"
        return is_classifier and (self._has_slider or self.has_y)

    @property
    def shown_title(self) -> str:
        return self.title if self.has_y else "What does it decide?"

    @property
    def has_y(self) -> bool:
        return not why_no_outcomes(self._data)

    def jobs(self) -> Sequence[Job]:
        return [self.state.instance_table.job]

    def inputs(self) -> tuple[Any, ...]:
        return self.state.threshold, self.state.cohorts, self.state.pd.target

    def actions(self) -> Actions:
        def select_cell(sent: Any) -> Changes:
            self.state.instance_table.job.finish(self.report_progress)
            rows = self._predictions()
            true, decided = (choose(range(len(rows.outputs)), k) for k in as_pair(sent))
            cell = np.flatnonzero((rows.y == true) & (rows.decided == decided) & (rows.weights > 0))
            return in_explain(cell) if len(cell) else {}

        return {
            "threshold": lambda sent: {"threshold": sent},
            "typed_threshold": lambda sent: {"threshold": _read_percentage(as_text(sent))},
            "rates_by": lambda sent: {"cohorts": choose(self._cohort_sources(), sent)[1]},
            "cell": select_cell,
            "example": lambda sent: in_explain(
                instance=choose(range(self.state.table.n_rows), sent)
            ),
        }

    def page(self, *, for_report: bool = False) -> Page:
        if not self.state.instance_table.job.done:
            return Page(self.shown_title)
        details = ["The counts and the rates are weighted."] * (
            self._data.given_weights is not None
        )
        if not self._has_slider:
            return _matrix_page(self.title, self._predictions(), details)

        state = self.state
        inputs = state.instance_table.job, state.cohorts, state.pd.target, for_report
        slider = self.cache.get("thresholds", inputs, lambda: self._slider(for_report))
        predictions = self._predictions()
        threshold = _own_threshold(predictions) if state.threshold is None else state.threshold
        block = slider.block(predictions, threshold, is_own=state.threshold is None)
        if self.has_y:
            details.append(
                "“Caught” is the recall, “right when said” the precision, and “false alarms” the "
                "false positive rate."
            )
        details.append(
            "A bar's height goes by the square root of its count, so that a few rows show."
        )
        if n_hidden := len(slider.split) - max(len(slider.shown), 1):
            details.append(f"The table leaves out {count_of(n_hidden, 'cohort')}, the smallest.")
        sources = self._cohort_sources()
        chosen = [source is not None and name == self._cohorts_name for name, source in sources]
        menu = controls.select(
            "rates_by", "Rates by", (n for n, _ in sources), int(np.argmax(chosen))
        )
        more = [
            controls.text_field("typed_threshold", "Threshold", _write_threshold(threshold)),
            controls.button("threshold", "Back to the model's own threshold"),
        ]
        return Page(self.shown_title, "", [block], details, controls=[menu], more=more)

    def topic(self) -> Topic:
        """Return its section of a report, whose summary says what accuracy alone would hide."""
        topic, rows = self.page(for_report=True).topic(), self._predictions()
        block = topic.blocks[-1]
        if not isinstance(block, Decisions) or not self.has_y:
            return topic
        _, found, right, _ = block.tally.rates[0]
        name, threshold = block.names[rows.output], self.state.threshold
        lead = "It" if threshold is None else f"At a threshold of {_write_threshold(threshold)}, it"
        summary = f"{lead} catches {found} of the rows that are truly {name}"
        summary += "." if right == "–" else f", and is right {right} of the times that it says so."
        return topic if found == "–" else replace(topic, summary=summary, question=HOW_GOOD)

    @property
    def _data(self) -> ModelData:
        return self.state.pd.context.data

    @property
    def _has_slider(self) -> bool:
        outputs = self._data.model.outputs
        return len(outputs) == 2 and outputs.measure == "probability"

    @property
    def _cohorts_name(self) -> str | None:
        return None if self.state.cohorts is None else str(self.state.cohorts.name)

    def _cohort_sources(self) -> list[tuple[str, Any]]:
        """Return each entry of the menu, with the value that it gives to the trait ``cohorts``."""
        by, features = self.state.cohorts, self.state.table.features[:_MOST_MENU_FEATURES]
        sources = {feature.name: feature.key for feature in features}
        if by is not None:
            sources[str(by.name)] = self.state.cohorts_trait
        return [("(none)", None), *sources.items()]

    def _predictions(self) -> Predictions:
        """Return the rows as the table has predicted them, and decided at the threshold."""
        outcomes = self.state.instance_table.outcomes
        output = self._data.model.outputs.position(self.state.pd.target)
        return Predictions.given(self._data, output, outcomes.predictions, outcomes.decisions[:])

    def _slider(self, for_report: bool) -> "_Slider":
        split = Split.read(self.state.table, self.state.cohorts_trait, "cohorts")
        predictions = self._predictions()
        counted = np.bincount(split.codes, predictions.weights > 0)
        largest = np.argsort(-counted, kind="stable")[: _MOST_COHORTS * (len(split) > 1)]
        shown = np.sort(largest[counted[largest] >= (FEWEST_SHARED_ROWS if for_report else 1)])
        label_rows = self.state.instance_table.instances.shown_labels
        return _Slider(predictions, split, self._cohorts_name or "", shown, label_rows)


@dataclass(frozen=True, eq=False)
class _Slider:
    """All that does not depend on where the threshold stands. ``shown`` are cohorts' positions."""

    predictions: Predictions
    split: Split
    split_name: str
    shown: np.ndarray
    label_rows: Callable[[np.ndarray], Sequence[str]]

    @cached_property
    def stops(self) -> np.ndarray:
        end = next((end for end in _SLIDER_ENDS if self.predictions.predicted.max() <= end), 1.0)
        return np.round(np.arange(_STEPS + 1) * end / _STEPS, 12)

    @cached_property
    def tallies(self) -> list[Tally]:
        leads = [f"At a threshold of {_write_threshold(stop)}" for stop in self.stops]
        return self._tallies(self.predictions, self.stops, leads)

    @cached_property
    def histograms(self) -> list[np.ndarray]:
        """The weight between every second stop: of each true class, or without y of all rows."""
        rows, truth = self.predictions, self.predictions.truth
        bins = np.searchsorted(self.stops[2:-1:2], rows.predicted, side="right")
        kinds = [True] if truth is None else [truth == 1, truth == 0]
        return [np.bincount(bins, rows.weights * kind, _STEPS // 2) for kind in kinds]

    @cached_property
    def examples(self) -> np.ndarray:
        """The positions of a few rows whose probabilities are spread along the slider."""
        predicted = self.predictions.predicted
        aims = np.linspace(predicted.min(), predicted.max(), 2 * _EXAMPLE_ROWS + 1)[1::2]
        return np.array(list(dict.fromkeys(np.abs(predicted - aim).argmin() for aim in aims)))

    def block(self, decided: Predictions, threshold: float, *, is_own: bool) -> Decisions:
        """Return the block for these decisions, which with ``is_own`` are the model's."""
        outputs, k, y = decided.outputs, decided.output, decided.y
        names, stop = (
            [f"“{name}”" for name in outputs.names],
            np.abs(self.stops - threshold).argmin(),
        )
        tally = self.tallies[stop]
        if is_own or self.stops[stop] != threshold:
            as_values = replace(decided, values=np.eye(2)[decided.decided])
            lead = f"At a threshold of {_write_threshold(threshold)}"
            (tally,) = self._tallies(as_values, np.ones(1), [lead])
        rows = [
            ExampleRow(
                int(i),
                f"Row {label}: {_PERCENT.value(decided.predicted[i])}",
                float(decided.predicted[i]),
                int(decided.decided[i]),
                None if y is None or np.isnan(y[i]) else int(y[i]),
            )
            for i, label in zip(self.examples, self.label_rows(self.examples), strict=True)
        ]
        headers = [
            f"Says {names[k]}",
            *["Caught", "Right when said", "False alarms"] * (y is not None),
        ]
        titles = [
            self.split.titles[c].removeprefix(f"{self.split_name} = ")
            + " (few rows)" * int(self.split.small[c])
            for c in self.shown
        ]
        chart = decisions_chart(
            self.stops, self.histograms, threshold, outputs.quantity(k), (names[k], names[1 - k])
        )
        return Decisions(
            chart=replace(chart, summary=tally.sentence),
            tones=decision_tones(len(self.histograms)),
            stops=self.stops.tolist(),
            tallies=self.tallies,
            stop=int(stop),
            tally=tally,
            headers=[self.split_name, *headers],
            cohorts=[ALL_ROWS, *titles],
            names=names,
            target=k,
            rows=rows,
        )

    def _tallies(self, rows: Predictions, grid: np.ndarray, leads: Sequence[str]) -> list[Tally]:
        by_cohort = threshold_counts(rows, self.split, grid)
        counts = ThresholdCounts(*(np.vstack([c.sum(axis=0), c[self.shown]]) for c in by_cohort))
        kinds = ["selected", *["recall", "precision", "false_positive_rate"] * (rows.y is not None)]
        by_kind = counts.rates()
        rates = np.array([by_kind[kind] for kind in kinds]).T
        name, tallies = f"“{rows.outputs.names[rows.output]}”", []
        for t, lead in enumerate(leads):
            texts = [["–" if np.isnan(r) else _PERCENT.value(r) for r in row] for row in rates[t]]
            claim, matrix = f"says {name} for {texts[0][0]} of the rows", None
            if rows.y is not None:
                selected = np.array([counts.false_positives[0, t], counts.true_positives[0, t]])
                totals = np.array([counts.negatives[0, 0], counts.positives[0, 0]])
                cells = np.column_stack([totals - selected, selected])
                matrix = _matrix(rows, cells if rows.output else cells[::-1, ::-1], [0, 1])
                claim = (
                    f"is right {_PERCENT.value(np.trace(cells) / (totals.sum() or 1))} of the time"
                )
                if totals[1]:
                    claim += f", and catches {texts[0][1]} of the rows that are truly {name}"
            tallies.append(Tally(f"{lead}, the model {claim}.", matrix, texts))
        return tallies


def _own_threshold(predictions: Predictions) -> float:
    """Return a threshold that gives the model's own decisions: 50%, unless it was tuned."""
    predicted, is_selected = predictions.predicted, predictions.decided == predictions.output
    low, high = predicted[~is_selected].max(initial=0), predicted[is_selected].min(initial=1)
    rounded = (round(float(low + high) / 2, digits) for digits in range(1, 5))
    return next((t for t in (0.5, *rounded) if low <= t <= high), float(high))


def _write_threshold(threshold: float) -> str:
    return f"{format_number(100 * threshold, 4)}%"


def _read_percentage(text: str) -> float:
    """Read "35%", "35" or "0.35" as the same probability."""
    number = parse_number("The threshold", text.strip().removesuffix("%"))
    share = round(number / 100, 12) if "%" in text or number >= 1 else number
    if not 0 <= share <= 1:
        raise InputError(f"The threshold runs from 0% to 100%, so {text!r:.60} won't do.")
    return share


def _matrix(predictions: Predictions, cells: np.ndarray, classes: Sequence[int]) -> Matrix:
    """Return the block for these classes, given the weight in each cell of the whole matrix."""
    shown, totals = np.ix_(classes, classes), cells.sum(axis=1, keepdims=True)
    shares = np.divide(cells, totals, out=np.zeros(cells.shape), where=totals > 0)
    cells = np.where(shares > 1e-12, cells, 0)  # A difference of weighted sums may miss zero.
    counts = [
        [f"{n:,.0f}" if n >= 100 else format_number(n, 3) for n in row] for row in cells[shown]
    ]
    names = [f"“{predictions.outputs.names[k]}”" for k in classes]
    return Matrix(names, list(classes), counts, shares[shown].round(3).tolist())


def _matrix_page(title: str, predictions: Predictions, details: list[str]) -> Page:
    cells, names = confusion_counts(predictions), predictions.outputs.names
    mistakes = cells - np.diag(np.diag(cells))
    sentence = (
        f"The model is right {_PERCENT.value(np.trace(cells) / (cells.sum() or 1))} of the time."
    )
    if mistakes.any():
        true, decided = np.unravel_index(mistakes.argmax(), cells.shape)
        mistake = f"“{names[decided]}” when the truth is “{names[true]}”"
        sentence += f" Its commonest mistake is to say {mistake}."
    involved = mistakes.sum(axis=0) + mistakes.sum(axis=1)
    classes = sorted(np.argsort(-involved, kind="stable")[:_MOST_CLASSES].tolist())
    if len(classes) < len(names):
        sentence += f" These are the {len(classes)} of {len(names):,} classes with most mistakes."
    details = ["This is the confusion matrix. A cell's shade is its share of its row.", *details]
    return Page(title, sentence, [_matrix(predictions, cells, classes)], details)
