"""The Cohorts view, which answers one question: for whom does the model differ, and why?"""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, ClassVar

import numpy as np

from pdlime_widgets.analyses.cohorts.gap import check_distinct, gap_between
from pdlime_widgets.analyses.cohorts.metrics import Estimate, cohort_estimates, loss_of
from pdlime_widgets.analyses.cohorts.predictions import Predictions
from pdlime_widgets.analyses.cohorts.split import Split
from pdlime_widgets.analyses.dependence import partial_dependence
from pdlime_widgets.core.errors import InputError
from pdlime_widgets.core.formatting import count_of
from pdlime_widgets.core.progress import Steps, finish, stage
from pdlime_widgets.data.privacy import FEWEST_SHARED_ROWS
from pdlime_widgets.data.table import Feature
from pdlime_widgets.results.gap import Gap, causes_sentence
from pdlime_widgets.ui import controls
from pdlime_widgets.ui.blocks import Columns, Details, Pane, Sentence, Toolbar
from pdlime_widgets.ui.cohorts.feature import feature_blocks
from pdlime_widgets.ui.cohorts.gap import gap_method, gap_waterfall
from pdlime_widgets.ui.cohorts.metrics import (
    CohortTable,
    cohort_table,
    extremes,
    headers_of,
    metrics_sentence,
)
from pdlime_widgets.ui.controls import Control
from pdlime_widgets.ui.explorer.views.base import SinglePaneView
from pdlime_widgets.ui.jobs import Job
from pdlime_widgets.ui.notices import notices_without_advice
from pdlime_widgets.ui.parsing import as_pair, choose
from pdlime_widgets.ui.topics import Topic
from pdlime_widgets.ui.view import Actions, Changes, same

_FEW_COHORTS, _SEARCHED_COLUMNS, _MOST_SUGGESTIONS = range(2, 7), 100, 6

_WHO, _WHY = "For whom does it differ?", "Why do the cohorts differ?"
_INTERVALS = "The ranges are 95% intervals: Wilson's for a share, and Student's for a mean."
_PROMPT = (
    "Choose a feature to divide the rows by. Or select some rows in Explain, to compare them with "
    "the others."
)


class CohortsView(SinglePaneView):
    """The cohorts are those of the trait ``cohorts``, or else the selected rows and the others.

    ``gap_cohorts`` holds the labels of the two whose gap is shown, and ``gap_feature`` the feature
    whose curve is. With None, they are the two furthest apart, and the one with the most weight
    apart from the feature that defines the cohorts.
    """

    name, title = "cohorts", "Cohorts"
    settings: ClassVar = {"gap_cohorts": None, "gap_feature": None}

    # Changes

    def checked_settings(self, changes: Changes) -> Changes:
        state, checked = self.state, dict[str, Any]()
        if "cohorts" in changes or ("selection" in changes and state.cohorts is None):
            checked = dict(self.settings)
        if "gap_cohorts" in changes:
            checked["gap_cohorts"] = self._checked_pair(changes["gap_cohorts"])
        if "gap_feature" in changes:
            key = changes["gap_feature"]
            checked["gap_feature"] = key if key is None else state.table.feature(key).key
        return checked

    def _checked_pair(self, labels: Any) -> tuple[Any, ...] | None:
        if labels is None:
            return None
        if not isinstance(labels, tuple | list) or len(labels) != 2:
            raise InputError(f"gap_cohorts must be the labels of two cohorts, not {labels!r:.80}.")
        a, b = map(self.split.position, labels)
        check_distinct(self.split, a, b)
        for k in (a, b):
            self.split.members(k)  # This raises if the cohort is empty.
        return self.split.labels[a], self.split.labels[b]

    def actions(self) -> Actions:
        def suggested_cohorts(sent: Any) -> Changes:
            return {"cohorts": choose(self.state.table.keys, as_pair(sent)[0])}

        def open_feature(sent: Any) -> Changes:
            return {"gap_feature": choose(self.state.table.features, sent).key}

        return {
            "cohorts": lambda sent: {"cohorts": choose(self._sources(), sent)[1]},
            "suggested_cohorts": suggested_cohorts,
            "gap_cohort": self._choose_cohort,
            "gap_feature": open_feature,
        }

    def _choose_cohort(self, sent: Any) -> Changes:
        """Put a cohort on one side of the gap. If it is on the other side, the two swap."""
        side, position = as_pair(sent)
        self.state.instance_table.job.finish()
        pair, chosen = self._pair(), choose(range(len(self.split)), position)
        old = choose(pair, side)
        new = [chosen if k == old else old if k == chosen else k for k in pair]
        return {"gap_cohorts": [self.split.labels[k] for k in new], "gap_feature": None}

    def _sources(self) -> list[tuple[str, Any]]:
        """Return each entry of the menu, with the value that it gives to the trait ``cohorts``."""
        state, labels = self.state, self.state.cohort_labels
        selected = f"{count_of(len(state.selection), 'row')} selected"
        return [
            (selected if self._has_selection else "(none)", None),
            *([] if labels is None else [(str(labels.name), labels)]),
            *zip(state.table.names, state.table.keys, strict=True),  # Derived columns too.
        ]

    # Results

    @property
    def _has_selection(self) -> bool:
        return 0 < len(self.state.selection) < self.state.table.n_rows

    @cached_property
    def split(self) -> Split:
        table, by = self.state.table, self.state.cohorts
        if by is None and self._has_selection:
            rows = self.state.selection
            return self.cache.get("cohorts", (rows,), partial(Split.of_selection, table, rows))
        given = self.state.cohorts_trait
        return self.cache.get("cohorts", (by,), partial(Split.read, table, given, "cohorts"))

    @cached_property
    def _predictions(self) -> Predictions:
        """The rows as the list has predicted and decided them. Its job must have finished."""
        pd_state, outcomes = self.state.pd, self.state.instance_table.outcomes
        data = pd_state.context.data
        output = data.model.outputs.position(pd_state.target)
        return Predictions.given(data, output, outcomes.predictions, outcomes.decisions[:])

    def _estimates(self) -> dict[str, Estimate]:
        def estimate() -> dict[str, Estimate]:
            return cohort_estimates(self.state.pd.context.data, self._predictions, self.split)

        return self.cache.get("cohort metrics", self.inputs(), estimate)

    def _pair(self) -> list[int]:
        """Return the positions of the two cohorts whose gap is shown, or none."""
        if (labels := self.state.choices["gap_cohorts"]) is not None:
            return list(map(self.split.position, labels))
        pair = extremes(self._estimates()["prediction"], self.split)
        return sorted(pair) if self.state.cohorts is None else pair  # A selection comes first.

    def _gap_steps(self, pair: Sequence[int]) -> Steps[Gap]:
        data = self.state.pd.context.data
        return gap_between(data, self._predictions, self.split, pair[0], pair[1], quick=True)

    @property
    def _gap_job(self) -> Job[Gap | None]:
        def steps() -> Steps[Gap | None]:
            yield from self.state.instance_table.job.finish_as_stage(0, 0.1)
            pair = self._pair()
            return (yield from stage(self._gap_steps(pair), 0.1, 1)) if pair else None

        inputs = self.split, self.state.pd.target, self.state.choices["gap_cohorts"]
        return self.job("Explaining the gap", inputs, steps)

    def jobs(self) -> Sequence[Job]:
        return [self.state.instance_table.job, *([self._gap_job] if len(self.split) > 1 else [])]

    def inputs(self) -> tuple[Any, ...]:
        state = self.state
        return self.split, state.pd.version, state.pd.target, state.threshold, len(state.selection)

    # The screen

    def draw(self) -> Pane:
        state, sources = self.state, self._sources()
        current = state.cohorts_trait
        chosen = next(k for k, (_, source) in enumerate(sources) if same(source, current))
        menu = controls.select("cohorts", "Group by", (name for name, _ in sources), chosen)
        top = Toolbar.of(menu, title=_WHO)
        if not state.instance_table.job.done:
            return [top]
        pair, gap = self._pair(), self._gap_job.value if len(self.split) > 1 else None
        sentence, table = self._metrics_blocks(self._predictions, self._estimates(), pair)
        if not pair:
            return [top, Sentence(_PROMPT, "prompt"), Toolbar(self._suggestions()), table]
        why: Pane = [self._pair_toolbar(pair)]
        beside: Pane = []
        if gap is not None:
            feature = self._opened_feature(gap)
            why = [*why, *self._gap_blocks(gap, feature), Details([*gap_method(gap), _INTERVALS])]
            beside = [Toolbar(title=feature.name), *self._feature_blocks(feature, pair)]
        return [top, sentence, table, Columns([why, beside], widths=(1, 1))]

    def _pair_toolbar(self, pair: Sequence[int]) -> Toolbar:
        if len(self.split) == 2:
            return Toolbar.of(controls.button("gap_cohort", "Swap", pair[1], key=0), title=_WHY)
        menus = [
            controls.select("gap_cohort", label, self.split.titles, k, key=side)
            for side, (label, k) in enumerate(zip(("Compare", "with"), pair, strict=True))
        ]
        return Toolbar(menus)

    def _suggestions(self) -> list[Control]:
        """Return a button for each of the first columns that have only a few values."""
        table = self.state.table
        searched = range(min(table.n_columns, _SEARCHED_COLUMNS))
        columns = [j for j in searched if len(np.unique(table.column(j).encoded)) in _FEW_COHORTS]
        # With a key each, the page does not take neighboring buttons for a pair.
        return [
            controls.button("suggested_cohorts", table.names[j], key=j)
            for j in columns[:_MOST_SUGGESTIONS]
        ]

    def _metrics_blocks(
        self, predictions: Predictions, estimates: dict[str, Estimate], pair: Sequence[int]
    ) -> tuple[Sentence, CohortTable]:
        data, split = self.state.pd.context.data, self.split
        loss_name = loss_of(data, predictions).name if "loss" in estimates else ""
        table = cohort_table(
            predictions, split, estimates, headers_of(predictions, loss_name), pair
        )
        return Sentence(
            metrics_sentence(predictions, split, estimates, self.state.threshold)
        ), table

    def _opened_feature(self, gap: Gap) -> Feature:
        table, key = self.state.table, self.state.choices["gap_feature"]
        if key is not None:
            return table.feature(key)
        ranked = [table.features[k] for k in gap.ranked if k < len(table.features)]
        # It is no news that the cohorts differ in the feature that defines them.
        by = self.state.cohorts if isinstance(self.state.cohorts, Feature) else None
        return next((feature for feature in ranked if feature != by), ranked[0])

    def _gap_blocks(self, gap: Gap, opened: Feature) -> Pane:
        features = self.state.table.features
        position = features.index(opened) if opened in features else None
        small = [notice for notice in gap.notices if notice.code == "small_group"]
        return [
            Sentence(causes_sentence(gap)),
            gap_waterfall(gap, len(features), position),
            notices_without_advice(small) if small else None,
        ]

    def _feature_blocks(self, feature: Feature, pair: Sequence[int]) -> Pane:
        """Return the feature's curve over the cohorts, or nothing if a report may not show it."""
        pd_state = self.state.pd
        context = replace(pd_state.context, target=pd_state.target, progress=False)
        inputs = feature, pd_state.target, pd_state.version
        curve = self.cache.get(
            "cohort curve", inputs, partial(partial_dependence.curve, context, feature)
        )
        if (shown := self.redact(curve)) is None:
            return []
        column, defines_cohorts = context.table.column_of(feature), self._divides_by(feature)
        return feature_blocks(shown, column, self.split, pair, defines_cohorts=defines_cohorts)

    def _divides_by(self, feature: Feature) -> bool:
        return isinstance(self.state.cohorts, Feature) and self.state.cohorts == feature

    # Reports

    def report_topics(self) -> list[Topic]:
        """Return the metrics, the gap and the open feature, without the cohorts of a few rows."""
        split, data = self.split, self.state.pd.context.data
        counted = split.codes if split.weights is None else split.codes[split.weights > 0]
        is_shared = np.bincount(counted, minlength=len(split)) >= FEWEST_SHARED_ROWS
        if is_shared.sum() < 2:
            return []
        self.state.instance_table.job.finish()
        weights = self._predictions.weights * is_shared[split.codes]
        shared = replace(self._predictions, weights=weights)
        estimates, pair = cohort_estimates(data, shared, split), self._pair()
        if is_shared[pair].all():
            gap = self._gap_job.finish()
        else:
            pair = extremes(estimates["prediction"], split)
            gap = finish(self._gap_steps(pair))
        assert gap is not None

        sentence, table = self._metrics_blocks(shared, estimates, pair)
        method = " ".join([*(f"{name} is {hint}." for name, hint in table.headers[1:]), _INTERVALS])
        if n_hidden := len(split) - is_shared.sum():
            hidden = f"{count_of(n_hidden, 'cohort')} of fewer than {FEWEST_SHARED_ROWS} rows"
            method += f" This page leaves out {hidden}."
        feature = self._opened_feature(gap)
        why = [Sentence(gap.summary), *self._gap_blocks(gap, feature)[1:]]
        topics = [
            Topic(_WHO, [sentence, table], method=method),
            Topic(_WHY, why, summary=gap.summary, method=" ".join(gap_method(gap))),
        ]
        # The distribution of a small cohort would reveal the values of single rows.
        is_worth_showing = not split.small[pair].any() and not self._divides_by(feature)
        if is_worth_showing and (blocks := self._feature_blocks(feature, pair)):
            topics.append(Topic(f"How do the cohorts differ in {feature.name}?", blocks))
        return topics
