"""The tabs that rest on the weights of many rows: Typical and Beeswarm."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar, NamedTuple

import numpy as np

from pdlime_widgets.analyses.attribution.summary import summary_steps
from pdlime_widgets.analyses.dependence import classes
from pdlime_widgets.analyses.diagnostics.builtin_importance import builtin_importance
from pdlime_widgets.analyses.lime.global_summary import GlobalSummary, global_summary_steps
from pdlime_widgets.charts.beeswarm import beeswarm_chart, swarm_layout
from pdlime_widgets.charts.description import Chart
from pdlime_widgets.charts.scatter import names_rare_levels, scatter_chart, scatter_layout
from pdlime_widgets.core.errors import InputError, suggest
from pdlime_widgets.core.formatting import count_of, format_share
from pdlime_widgets.core.progress import Steps, stage
from pdlime_widgets.data.table import sample_rows
from pdlime_widgets.results.summary import Summary, partner_of
from pdlime_widgets.ui import controls
from pdlime_widgets.ui.blocks import Block, Plot
from pdlime_widgets.ui.controls import Control
from pdlime_widgets.ui.explorer.component import Component
from pdlime_widgets.ui.explorer.tabs.base import Tab, TabContent, ranking
from pdlime_widgets.ui.jobs import Job, job_of_steps
from pdlime_widgets.ui.parsing import as_point, choose, nearest_dot
from pdlime_widgets.ui.view import Actions, Changes

_BEESWARM_FEATURES, _MOST_IN_MENU = 10, 100

# The beeswarm has more rows if they can be explained all at once, and fewer for a very wide table.
_BEESWARM_ROWS, _BEESWARM_EXACT_ROWS, _BEESWARM_WIDE_ROWS = 100, 300, 20

_BEESWARM_SAMPLES = 4096
"""For sampled Shapley weights. One dot among many needs less precision than a row's own bar."""


class GlobalWeights(NamedTuple):
    """The LIME weights of a sample of rows, and the name and values of the model's own importances.

    Those are its ``feature_importances_``, or else its scaled coefficients, if it has either.
    """

    summary: GlobalSummary
    builtin_importance: tuple[str, np.ndarray] | None


def global_weights_job(tab: Component) -> Job[GlobalWeights | None]:
    """Return the job that Typical shares with the Check view's importances."""
    state, explainer = tab.state.pd, tab.state.lime.explainer

    def steps() -> Steps[GlobalWeights]:
        context = state.overview_context
        summary = yield from stage(global_summary_steps(explainer.lime, context.target), 0, 0.8)
        outputs = context.data.model.outputs
        output = None if classes.covers_every_class(context) else outputs.position(context.target)
        builtin = yield from stage(builtin_importance(context.data, output), 0.8, 1)
        return GlobalWeights(summary, builtin)

    return tab.job("Explaining rows", [state.overview_target, explainer], steps)


class TypicalRowsTab(Tab):
    """A few rows, picked by SP-LIME, whose weights together cover the important features."""

    name, title = "typical", "Typical"
    left_out_note = "The typical rows are left out, as they were not all chosen."

    def jobs(self) -> list[Job]:
        return [global_weights_job(self)]

    def inputs(self) -> tuple[Any, ...]:
        return (self.state.original.instance,)

    def fits_report(self, included: Collection[int], has_curves: bool) -> bool:
        weights = global_weights_job(self).value
        return weights is not None and set(weights.summary.pick.positions) <= set(included)

    def draw(self) -> TabContent:
        if (weights := global_weights_job(self).value) is None:
            return TabContent()
        pick, instances = weights.summary.pick, self.state.lime.instances
        labels, quantity = instances.shown_labels(pick.positions), pick.explanations[0].quantity
        if self.state.pd.all_classes:
            outputs = instances.model.outputs
            quantity = f"{outputs.measure} of the predicted class"
            predicted = (outputs.names[outputs.position(e.target)] for e in pick.explanations)
            labels = [f"{label}, “{name}”" for label, name in zip(labels, predicted, strict=True)]
        names = {
            k: f"row {labels[k]}: {', '.join(explanation.labels[:2])}"
            for k, explanation in enumerate(pick.explanations)
        }

        def bars(shown: list[int]) -> Block:
            entries = [(k, names[k], int(pick.positions[k])) for k in shown]
            measures = {quantity: np.array([e.prediction for e in pick.explanations])}
            return ranking("instance", entries, measures, self.state.original.instance)

        note = (
            f"Typical rows, with their largest weights. SP-LIME picked them from "
            f"{count_of(weights.summary.explained, 'row')}; they cover "
            f"{format_share(pick.coverage)} of the features' importance."
        )
        return self.paged(names, bars, note)


class BeeswarmTab(Tab):
    """A dot for each weight of a sample of the selected rows, or of all rows if there are none.

    With the setting ``weights_of``, it shows that one feature's weights against its values.
    """

    name, title, place = "beeswarm", "Beeswarm", "below"
    left_out_note = "The chart of one feature's weights is left out, as it names rare levels."
    settings: ClassVar[Mapping[str, Any]] = {"weights_of": None, "colored_by": None}

    def checked_settings(self, changes: Changes) -> Changes:
        checked: dict[str, Any] = {}
        for setting in self.settings:
            name = changes.get(setting, self.state.choices[setting])
            if name is not None and (not isinstance(name, str) or name not in self._names()):
                if setting in changes:
                    raise InputError(
                        f"{setting} must name a feature. {suggest(name, self._names())}"
                    )
                name = None  # The feature has become part of a group.
            checked[setting] = name
        return checked

    def jobs(self) -> list[Job]:
        return [self._rows_and_job()[1]]

    def inputs(self) -> tuple[Any, ...]:
        return (self.state.original.instance,)

    def fits_report(self, included: Collection[int], has_curves: bool) -> bool:
        if self.state.choices["weights_of"] is None:
            return True
        if (summary := self._rows_and_job()[1].value) is None:
            return False
        return not any(
            j is not None and names_rare_levels(summary, j) for j in self._chosen(summary)
        )

    def actions(self) -> Actions:
        def show(name: str | None) -> Changes:
            return {"weights_of": name, "colored_by": None}

        def click(sent: Any) -> Changes:
            """A click on a dot explains its row. One beside the dots opens that line's feature."""
            rows, job = self._rows_and_job()
            if (summary := job.value) is None:
                return {}
            chart, (j, _) = self._chart(rows, summary), self._chosen(summary)
            if j is not None:
                dot = nearest_dot(sent, chart, scatter_layout(summary, j)[0], summary.matrix[:, j])
                return {} if dot is None else {"instance": int(rows[dot])}
            dots = swarm_layout(summary, _BEESWARM_FEATURES)
            if (dot := nearest_dot(sent, chart, dots.x.ravel(), dots.y.ravel())) is not None:
                return {"instance": int(rows[dots.instances[dot // len(dots.features)]])}
            line = round(chart.y.value(as_point(sent[0])[1]))
            return show(summary.names[dots.features[np.clip(line, 0, len(dots.features) - 1)]])

        return {
            "pick_weight": click,
            "weights_of": lambda sent: show(choose([None, *self._menu()], sent)),
            "colored_by": lambda sent: {"colored_by": choose([None, *self._menu()], sent)},
        }

    def draw(self) -> TabContent:
        (rows, job), selection = self._rows_and_job(), self.state.selection
        if (summary := job.value) is None:
            return TabContent()
        n_rows = len(selection) or self.state.table.n_rows
        counted = count_of(n_rows, "selected row" if selection else "row")
        if len(rows) < n_rows:
            counted = f"{len(rows):,} of {counted}"
        plot, (j, _) = Plot(self._chart(rows, summary), click="pick_weight"), self._chosen(summary)
        menus = [self._select("weights_of", "Weights of", "all features")]
        if j is None:
            note = f"How far each feature moves the {summary.quantity}, in {counted}."
            hint = "Click a dot to explain its row, or a name to see that feature alone."
            return TabContent(plot, f"{note} {hint}", note, more=menus)
        note = f"How far {summary.names[j]} moves the {summary.quantity}, in {counted}."
        menus.append(self._select("colored_by", "Colour by", "what it interacts with most"))
        back = controls.button("weights_of", "‹ All features", 0)
        return TabContent(plot, f"{note} Click a dot to explain its row.", note, [back], menus)

    def _names(self) -> list[str]:
        return [feature.name for feature in self.state.original.active_explainer.masker.features]

    def _menu(self) -> list[str]:
        """Return the names that the menus offer: the most important, and any that is chosen."""
        summary = self._rows_and_job()[1].value
        top = [] if summary is None else [summary.names[j] for j in summary.ranked[:_MOST_IN_MENU]]
        chosen = filter(None, (self.state.choices[setting] for setting in self.settings))
        return list(dict.fromkeys([*top, *chosen]))

    def _select(self, setting: str, label: str, default: str) -> Control:
        chosen = [None, *self._menu()].index(self.state.choices[setting])
        return controls.select(
            setting, label, [default, *self._menu()], chosen, in_reports="hidden"
        )

    def _chosen(self, summary: Summary) -> tuple[int | None, int | None]:
        """Return the positions of the feature shown alone, and of the one that colors it."""
        name, color = (self.state.choices[setting] for setting in self.settings)
        if name is None:
            return None, None
        j = summary.names.index(name)
        if color is None:
            return j, self.cache.get("partner", (summary, j), lambda: partner_of(summary, j))
        return j, summary.names.index(color)

    def _chart(self, rows: np.ndarray, summary: Summary) -> Chart:
        lime, (j, color) = self.state.original, self._chosen(summary)
        matches = np.flatnonzero(rows == lime.instance)
        own = (matches[0], lime.name) if len(matches) else None
        if j is None:
            return beeswarm_chart(summary, _BEESWARM_FEATURES, own)
        chart = scatter_chart(summary, j, color, own)
        title = chart.y.title.replace(summary.weight_name, "weight", 1)  # It shares the key's line.
        return replace(chart, y=replace(chart.y, title=title))

    def _rows_and_job(self) -> tuple[np.ndarray, Job[Summary | None]]:
        """Return the rows that get dots, and the job that explains them."""
        lime, selection, label = self.state.original, self.state.selection, "Weighing rows"

        def begin() -> tuple[np.ndarray, Job[Summary | None]]:
            explainer = lime.active_explainer.with_kernel_width(lime.kernel_width)
            method = explainer.with_default_shapley_samples(_BEESWARM_SAMPLES).method
            most = _BEESWARM_WIDE_ROWS if method.evidence_depends_on_k else _BEESWARM_ROWS
            most = _BEESWARM_EXACT_ROWS if method.instances_at_once > 1 else most
            among = np.array(selection, dtype=int) if selection else self.state.table.n_rows
            rows = sample_rows(among, most, explainer.masker.seed)
            return rows, job_of_steps(label, partial(summary_steps, method, rows, lime.target))

        inputs = (lime.active_explainer, lime.target, lime.version, lime.kernel_width, selection)
        return self.cache.get(label, inputs, begin)
