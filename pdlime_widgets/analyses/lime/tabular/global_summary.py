"""What LIME says of the whole model, from the explanations of a sample of rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from pdlime_widgets.analyses.lime.tabular.explainer import TabularExplainer
from pdlime_widgets.core.progress import Steps
from pdlime_widgets.data.table import sample_rows
from pdlime_widgets.results.pick import Pick

_ROWS = 60
_WIDE_ROWS = 20
_WIDE_WEIGHTS = 20
_PICKED_ROWS = 5
_PICKED_WEIGHTS = 5


@dataclass(frozen=True, eq=False)
class GlobalSummary:
    """
    Attributes
    ----------
    mean_weights : ndarray of shape (columns of X,)
        The mean absolute weight, counting as zero one that cannot be told from zero. Each
        column of a group has the group's.
    explained : int
        How many rows were explained.
    pick : Pick
        SP-LIME's choice among them.
    """

    mean_weights: np.ndarray
    explained: int
    pick: Pick


def summarize(explainer: TabularExplainer, target: Any) -> Steps[GlobalSummary]:
    """Explain a sample of the rows, one in each step.

    With three or more classes and no ``target``, the mean weights are over all the classes, and
    each picked row is explained for its own predicted class.
    """
    outputs = explainer.model.outputs
    targets = outputs.labels if outputs.follows(target) else (target,)
    table, explainer = explainer.data.table, explainer.with_kernel("exponential")
    count, most = (_WIDE_ROWS, _WIDE_WEIGHTS) if explainer.screens else (_ROWS, None)
    rows = sample_rows(table.n_rows, count, explainer.seed).tolist()
    columns = {feature.key: list(feature.columns) for feature in explainer.features}
    totals, short = np.zeros(table.n_columns), []
    for done, row in enumerate(rows):
        # With the same draws, every row would have the same noise, and none would average out.
        explainer = explainer.redrawn(done)
        neighborhood = explainer.neighborhood(row, explainer.kernel_width, most, False)
        for full in (explainer.fit(neighborhood, most, one) for one in targets):
            for key, weight in zip(full.features, full.weights * full.clear, strict=True):
                totals[columns[key]] += abs(weight) / len(targets)
        short.append(explainer.fit(neighborhood, _PICKED_WEIGHTS, target))
        yield (done + 1) / len(rows)
    pick = explainer.pick_among(_PICKED_ROWS, short, rows)
    return GlobalSummary(totals / len(rows), len(rows), pick)
