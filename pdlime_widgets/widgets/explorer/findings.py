"""The slow questions about a whole model, asked in the order in which they are wanted."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from pdlime_widgets.core.table import sample_rows
from pdlime_widgets.dependence.interactions import rank_interactions
from pdlime_widgets.dependence.overview import quick_curves, quick_rows
from pdlime_widgets.dependence.own_importance import own_importance
from pdlime_widgets.dependence.plan import importance
from pdlime_widgets.lime.tabular import TabularLime
from pdlime_widgets.lime.tabular.sampler import WIDE
from pdlime_widgets.results.curve import Curve
from pdlime_widgets.results.pick import Pick
from pdlime_widgets.widgets.background import Job
from pdlime_widgets.widgets.explorer.state import ExplorerState
from pdlime_widgets.widgets.lime.grouping import columns_of

_EXPLAINED_ROWS = 60
_PICKED_ROWS = 5
_PICKED_WEIGHTS = 5
_PROGRESS_STEP = 0.1
_DRAWING = "Drawing every feature's curve…"


@dataclass(frozen=True, eq=False)
class Findings:
    """What is known so far. ``working`` is what comes next, and how far it has got."""

    rows: int = 0
    curves: dict[int, Curve] = field(default_factory=dict)
    importances: dict[int, float] = field(default_factory=dict)
    measures: dict[str, np.ndarray] = field(default_factory=dict)
    explained: int = 0
    pick: Pick | None = None
    pairs: pd.DataFrame | None = None
    working: tuple[str, float] | None = (_DRAWING, 0.0)


def investigate(state: ExplorerState, show: Callable[[Findings], object], job: Job) -> None:
    found = Findings()

    def publish(**more: Any) -> None:
        nonlocal found
        found = replace(found, **more)
        job.publish(partial(show, found))

    def report(text: str, done: int, total: int) -> None:
        job.pause()
        last = found.working or ("", 0.0)
        if last[0] != text or done / total - last[1] >= _PROGRESS_STEP:
            publish(working=(text, done / total))

    study = replace(state.pd.study, target=state.target, progress=job.pause, n_jobs=1)
    try:
        publish(rows=len(quick_rows(study)))
        for step in quick_curves(study):
            curves = found.curves | step
            scores = found.importances | {j: importance(curve) for j, curve in step.items()}
            working = (_DRAWING, len(curves) / state.table.n_columns)
            publish(curves=curves, importances=scores, working=working)
        weights, explained, pick = _explain_sample(state, job, partial(report, "Explaining rows…"))
        own = own_importance(study.subject, state.output, job.pause)
        measures = {"Mean |LIME weight|": weights, **dict([own] if own else [])}
        publish(measures=measures, explained=explained, pick=pick)
        publish(pairs=rank_interactions(replace(study, progress=partial(report, "Ranking pairs…"))))
    finally:
        publish(working=None)


def _explain_sample(
    state: ExplorerState, job: Job, report: Callable[[int, int], None]
) -> tuple[np.ndarray, int, Pick]:
    """Return each column's mean absolute weight, the rows explained, and SP-LIME's pick."""
    lime, table = state.lime, state.table
    engine = lime.engine._reporting(job.pause)
    assert isinstance(engine, TabularLime)
    wide = table.n_columns > WIDE
    rows = sample_rows(
        table.n_rows, _EXPLAINED_ROWS // (3 if wide else 1), lime.source.seed
    ).tolist()
    columns = columns_of(lime)
    most, totals, short = 20 if wide else None, np.zeros(table.n_columns), []
    for done, row in enumerate(rows):
        report(done, len(rows))
        # With the same draws, every row would have the same noise, and none would average out.
        engine = engine._redrawn(done)
        survey = engine._survey(row, engine._kernel_width, most)
        full = engine._fit(survey, most, state.target)
        for feature, weight in zip(full.features, full.weights * full._clear, strict=True):
            totals[columns[feature]] += abs(weight)
        short.append(engine._fit(survey, _PICKED_WEIGHTS, state.target))
    return totals / len(rows), len(rows), engine._pick_among(_PICKED_ROWS, short, rows)
