"""The tabs that rest on the weights of many rows: Typical and Beeswarm."""

from collections.abc import Collection
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from pdlime_widgets.analyses.attribution.summary import summary_steps
from pdlime_widgets.analyses.dependence import classes
from pdlime_widgets.analyses.diagnostics.builtin_importance import builtin_importance
from pdlime_widgets.analyses.lime.global_summary import GlobalSummary, global_summary_steps
from pdlime_widgets.charts.beeswarm import beeswarm_chart, swarm_layout
from pdlime_widgets.charts.description import Chart
from pdlime_widgets.core.formatting import count_of, format_share
from pdlime_widgets.core.progress import Steps, stage
from pdlime_widgets.data.table import sample_rows
from pdlime_widgets.results.summary import Summary
from pdlime_widgets.ui.blocks import Block, Plot
from pdlime_widgets.ui.explorer.component import Component
from pdlime_widgets.ui.explorer.tabs.base import Tab, TabContent, ranking
from pdlime_widgets.ui.jobs import Job, job_of_steps
from pdlime_widgets.ui.parsing import nearest_dot
from pdlime_widgets.ui.view import Actions, Changes

_BEESWARM_FEATURES = 8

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
    """A dot for each weight of a sample of the selected rows, or of all rows if there are none."""

    name, title, place, stop_action = "beeswarm", "Beeswarm", "below", "swarming"

    def jobs(self) -> list[Job]:
        return [self._rows_and_job()[1]]

    def inputs(self) -> tuple[Any, ...]:
        return (self.state.original.instance,)

    def actions(self) -> Actions:
        def open_row(sent: Any) -> Changes:
            rows, job = self._rows_and_job()
            if (summary := job.value) is None:
                return {}
            dots = swarm_layout(summary, _BEESWARM_FEATURES)
            dot = nearest_dot(sent, self._chart(rows, summary), dots.x.ravel(), dots.y.ravel())
            if dot is None:
                return {}
            return {"instance": int(rows[dots.instances[dot // len(dots.features)]])}

        return {"pick_weight": open_row}

    def draw(self) -> TabContent:
        (rows, job), selection = self._rows_and_job(), self.state.selection
        if job.value is None:
            return TabContent()
        n_rows = len(selection) or self.state.table.n_rows
        note = count_of(n_rows, "selected row" if selection else "row")
        if len(rows) < n_rows:
            note = f"{len(rows):,} of {note}"
        plot = Plot(self._chart(rows, job.value), click="pick_weight")
        return TabContent(plot, f"{note}. Click a dot to explain its row.", static_note=f"{note}.")

    def _chart(self, rows: np.ndarray, summary: Summary) -> Chart:
        lime = self.state.original
        matches = np.flatnonzero(rows == lime.instance)
        highlighted = (matches[0], lime.name) if len(matches) else None
        return beeswarm_chart(summary, _BEESWARM_FEATURES, highlighted)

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
