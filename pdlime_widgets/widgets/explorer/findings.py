"""The slow questions about a whole model, asked in the order in which they are wanted."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from pdlime_widgets.core.progress import finish, relay
from pdlime_widgets.dependence.interactions import rank_interactions
from pdlime_widgets.dependence.overview import importance, quick_curves, quick_rows
from pdlime_widgets.dependence.own_importance import own_importance
from pdlime_widgets.lime.tabular.global_summary import summarize
from pdlime_widgets.results.curve import Curve
from pdlime_widgets.results.pick import Pick
from pdlime_widgets.widgets.background import Job
from pdlime_widgets.widgets.explorer.state import ExplorerState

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

    def report(text: str, done: float, total: int) -> Any:
        job.pause()
        last = found.working or ("", 0.0)
        if last[0] != text or done / total - last[1] >= _PROGRESS_STEP:
            publish(working=(text, done / total))

    study = replace(state.pd.study, target=state.target, progress=job.pause, n_jobs=1)
    try:
        publish(rows=len(quick_rows(study)))
        for found_now in quick_curves(study):
            job.pause()
            step = {feature.position: curve for feature, curve in found_now.items()}
            curves = found.curves | step
            scores = found.importances | {j: importance(curve) for j, curve in step.items()}
            working = (_DRAWING, len(curves) / state.table.n_columns)
            publish(curves=curves, importances=scores, working=working)
        steps = summarize(state.lime.engine, state.target)
        summary = finish(relay(steps, lambda share: report("Explaining rows…", share, 1)))
        weights, explained, pick = summary.mean_weights, summary.explained, summary.pick
        own = finish(
            relay(
                own_importance(study.data, state.output),
                partial(report, "Explaining rows…", total=1),
            )
        )
        measures = {"Mean |LIME weight|": weights, **dict([own] if own else [])}
        publish(measures=measures, explained=explained, pick=pick)
        publish(pairs=rank_interactions(replace(study, progress=partial(report, "Ranking pairs…"))))
    finally:
        publish(working=None)
