"""The fast path's part in counterfactuals: predictions for variants of a row, and their bounds."""

from collections.abc import Mapping

import numpy as np

from pdlime_widgets.core.limits import slices
from pdlime_widgets.data.containers import Fill
from pdlime_widgets.data.table import Table
from pdlime_widgets.fastpath import links
from pdlime_widgets.fastpath.encoder import dense
from pdlime_widgets.fastpath.ensemble import Ensemble
from pdlime_widgets.fastpath.tree_members import Trees

_INCREASING = (links.identity, links.mean_vote, links.exp, links.logistic)


def predict_changed(
    ensemble: Ensemble, instance: Table, changed: Mapping[int, tuple[np.ndarray, Fill]], n: int
) -> np.ndarray:
    """Return the outputs for n variants of an instance, with shape (n, outputs).

    ``changed`` maps a column to the variants in which it changes, and to its values in those.
    """
    values, scores = {j: fill.values for j, (_, fill) in changed.items()}, []
    for member in ensemble.members:
        encoder, parts = member.encoder, []
        encoded_instance = dense(encoder.encode_table(instance))
        encoded_values = encoder.encode_values(instance, values, widened=False)
        for part in slices(n, encoder.max_rows):
            numbers = np.repeat(encoded_instance, part.stop - part.start, axis=1)
            for j, (variants, fill) in changed.items():
                inside = (variants >= part.start) & (variants < part.stop)
                cells = encoder.columns_of(j)[:, None], variants[inside] - part.start
                numbers[cells] = encoded_values[j][:, np.asarray(fill.order)[inside]]
            parts.append(member.scores(numbers))
        scores.append(np.hstack(parts))
    return ensemble.outputs(scores, instance.offset)


def output_bounds(ensemble: Ensemble, output: int) -> tuple[float, float]:
    """Return limits that an output cannot pass, from the lowest and highest leaf of each tree.

    They are infinite unless the model is a single tree ensemble with an increasing link.
    """
    member, link = ensemble.members[0], ensemble.link
    if (
        not isinstance(member, Trees)
        or not isinstance(link, links.EstimatorLink)
        or link.function not in _INCREASING
    ):
        return -np.inf, np.inf
    forest, score_bounds = member.forest, np.zeros((member.n_scores, 2))
    for k in link.needed_scores(output):
        trees, values = forest.part(k)
        leaves = np.where(forest.nodes.column < 0, values, np.nan)
        for side, extreme in enumerate((np.fmin, np.fmax)):
            by_tree = extreme.reduceat(leaves, forest.starts[:-1])
            score_bounds[k, side] = forest.base[k] + by_tree[trees].sum()
    with np.errstate(over="ignore"):
        low, high = np.sort(link.all_outputs(score_bounds)[output])
    rounding = member.tolerance * max(abs(low), abs(high))
    return float(low - rounding), float(high + rounding)
