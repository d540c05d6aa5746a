"""The weights of many rows as a beeswarm, in which a click on a dot selects its row."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from pdlime_widgets.analyses.lime.tabular.summary import summary_steps
from pdlime_widgets.charts.attribution import beeswarm_chart, swarm_of
from pdlime_widgets.charts.description import Chart
from pdlime_widgets.core.formatting import count_of
from pdlime_widgets.data.table import sample_rows
from pdlime_widgets.results.summary import Summary
from pdlime_widgets.ui import blocks
from pdlime_widgets.ui.blocks import Control, Pane
from pdlime_widgets.ui.explorer.state import ExplorerState
from pdlime_widgets.ui.jobs import Job, of_steps, progress_blocks
from pdlime_widgets.ui.parsing import as_flag, nearest_dot
from pdlime_widgets.ui.view import Actions, Changes

_FEATURES = 8
_ROWS, _EXACT_ROWS, _WIDE_ROWS = 100, 300, 20
_SAMPLES = 4096
"""For sampled Shapley weights: one dot among many needs less precision than a row's own bar."""


class Beeswarm(NamedTuple):
    """Of the selected rows, if there are any, and else of all; of a sample, if they are many."""

    state: ExplorerState
    rows: np.ndarray
    job: Job[Summary | None]

    @classmethod
    def of(cls, state: ExplorerState, remember: Callable[..., Any]) -> "Beeswarm | None":
        if state.below != "beeswarm":
            return None
        lime = state.original
        inputs = (lime.active, lime.target, lime.version, lime.kernel_width, state.selection)
        return cls(state, *remember("beeswarm", inputs, partial(_begin, state)))

    def actions(self) -> Actions:
        def pick(sent: Any) -> Changes:
            if (summary := self.job.value) is None:
                return {}
            dots = swarm_of(summary, _FEATURES)
            at = nearest_dot(sent, self._chart(summary), dots.x.ravel(), dots.y.ravel())
            row = None if at is None else self.rows[dots.instances[at // len(dots.features)]]
            return {} if row is None else {"instance": int(row)}

        def stop(sent: Any) -> Changes:
            self.job.pause(as_flag(sent))
            return {}

        return {"pick_weight": pick, "swarming": stop}

    def pane(self, tabs: Control) -> Pane:
        if (summary := self.job.value) is None:
            return [blocks.controls(tabs), None, *progress_blocks("swarming", [self.job])]
        among = len(self.state.selection) or self.state.table.n_rows
        rows = count_of(among, "selected row" if self.state.selection else "row")
        note = f"{len(self.rows):,} of {rows}" if len(self.rows) < among else rows
        chart = blocks.chart(self._chart(summary), click="pick_weight")
        return [blocks.controls(tabs, note=f"{note}. Click a dot to explain its row."), chart]

    def _chart(self, summary: Summary) -> Chart:
        lime = self.state.original
        at = np.flatnonzero(self.rows == lime.instance)
        return beeswarm_chart(summary, _FEATURES, (at[0], lime.name) if len(at) else None)


def _begin(state: ExplorerState) -> tuple[np.ndarray, Job[Summary | None]]:
    lime = state.original
    explainer = lime.active.for_many(lime.kernel_width, _SAMPLES)
    most = _EXACT_ROWS if explainer.at_once > 1 else _WIDE_ROWS if explainer.screens else _ROWS
    among = np.array(state.selection, dtype=int) if state.selection else state.table.n_rows
    rows = sample_rows(among, most, explainer.seed)
    return rows, of_steps("Weighing rows", partial(summary_steps, explainer, rows, lime.target))
