"""What counterfactuals ask of a model as read: many variants of a few rows."""

from collections.abc import Mapping

import numpy as np

from pdlime_widgets.core.limits import slices
from pdlime_widgets.data.containers import Fill
from pdlime_widgets.data.table import Table
from pdlime_widgets.fastpath import link_functions as links
from pdlime_widgets.fastpath.encoder import dense
from pdlime_widgets.fastpath.ensemble import Ensemble
from pdlime_widgets.fastpath.links import EstimatorLink
from pdlime_widgets.fastpath.trees.member import Trees

_RISING = (links.identity, links.share, links.exp, links.logistic)


def predict_changed(
    ensemble: Ensemble, instance: Table, changed: Mapping[int, tuple[np.ndarray, Fill]], n: int
) -> np.ndarray:
    """Return the outputs for n copies of an instance. Each column changes in its own few rows."""
    values, raw = {j: fill.values for j, (_, fill) in changed.items()}, []
    for member in ensemble.members:
        encoder, parts = member.encoder, []
        own, encoded = (
            dense(encoder.whole(instance)),
            encoder.values(instance, values, widened=False),
        )
        for part in slices(n, encoder.at_once):
            numbers = np.repeat(own, part.stop - part.start, axis=1)
            for j, (rows, fill) in changed.items():
                inside = (rows >= part.start) & (rows < part.stop)
                cells = encoder.columns_of(j)[:, None], rows[inside] - part.start
                numbers[cells] = encoded[j][:, np.asarray(fill.order)[inside]]
            parts.append(member.scores(numbers))
        raw.append(np.hstack(parts))
    return ensemble.outputs(raw, instance.offset)


def reach(ensemble: Ensemble, output: int) -> tuple[float, float]:
    """Return bounds on an output from each tree's extreme leaves; infinite where there are none."""
    member, link = ensemble.members[0], ensemble.link
    if (
        not isinstance(member, Trees)
        or not isinstance(link, EstimatorLink)
        or link.function not in _RISING
    ):
        return -np.inf, np.inf
    forest, ends = member.forest, np.zeros((member.n_scores, 2))
    for k in link.needs(output):
        trees, values = forest.part(k)
        leaves = np.where(forest.nodes.column < 0, values, np.nan)
        for side, extreme in enumerate((np.fmin, np.fmax)):
            ends[k, side] = (
                forest.base[k] + extreme.reduceat(leaves, forest.starts[:-1])[trees].sum()
            )
    with np.errstate(over="ignore"):
        low, high = np.sort(link.all(ends)[output])
    slack = member.tolerance * max(abs(low), abs(high))
    return float(low - slack), float(high + slack)
