"""What LIME says about the whole model: each column's mean weight, and a few telling rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from pdlime_widgets.analyses.attribution.pick import pick_explanations
from pdlime_widgets.analyses.lime.tables import TabularLimeMethod
from pdlime_widgets.core.progress import Steps
from pdlime_widgets.data.table import sample_rows
from pdlime_widgets.results.pick import Pick

_ROWS = 60
_WIDE_ROWS, _WIDE_WEIGHTS = 20, 20
_PICKED_ROWS, _PICKED_WEIGHTS = 5, 5


@dataclass(frozen=True, eq=False)
class GlobalSummary:
    """LIME's explanations of a sample of rows. A weight within its noise counts as zero."""

    mean_weights: np.ndarray  # The mean absolute weight of each column of X, or of its group.
    explained: int  # How many rows were explained.
    pick: Pick  # SP-LIME's choice among them.


def global_summary_steps(lime: TabularLimeMethod, target: Any) -> Steps[GlobalSummary]:
    """Explain a sample of the rows, one in each step.

    With three or more classes and no ``target``, the mean weights are over all the classes, and
    each picked row is explained for its own predicted class.
    """
    masker, outputs = lime.masker, lime.masker.model.outputs
    targets = outputs.labels if outputs.follows(target) else (target,)
    n_rows, n_weights = (_WIDE_ROWS, _WIDE_WEIGHTS) if lime.evidence_depends_on_k else (_ROWS, None)
    rows = sample_rows(masker.table.n_rows, n_rows, masker.seed).tolist()
    columns = {feature.key: list(feature.columns) for feature in masker.features}
    totals, candidates = np.zeros(masker.table.n_columns), []
    for done, row in enumerate(rows):
        # With the same draws, every row would have the same noise, and none would average out.
        lime = lime.with_stream(done)
        neighborhood = lime.examine(row, n_weights, False)
        for each_target in targets:
            explanation = neighborhood.explain(n_weights, each_target)
            clear_weights = explanation.weights * explanation.clear
            for key, weight in zip(explanation.features, clear_weights, strict=True):
                totals[columns[key]] += abs(weight) / len(targets)
        candidates.append(neighborhood.explain(_PICKED_WEIGHTS, target))
        yield (done + 1) / len(rows)
    pick = pick_explanations(_PICKED_ROWS, candidates, rows)
    return GlobalSummary(totals / len(rows), len(rows), pick)
