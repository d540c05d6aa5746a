"""What Shapley weights and counterfactuals ask of a model as read: many variants of a few rows."""

from collections.abc import Mapping

import numpy as np

from pdlime_widgets.core.containers import Fill
from pdlime_widgets.core.limits import slices
from pdlime_widgets.core.table import Table
from pdlime_widgets.routes.encoder import dense
from pdlime_widgets.routes.ensemble import Ensemble
from pdlime_widgets.routes.linear import Linear
from pdlime_widgets.routes.links import Own
from pdlime_widgets.routes.trees import Trees
from pdlime_widgets.trees import links
from pdlime_widgets.trees.shapley import shapley_values
from pdlime_widgets.trees.walks import Compiler

_RISING = (links.identity, links.share, links.exp, links.logistic)


def exact_shapley(
    ensemble: Ensemble,
    players: np.ndarray,
    instances: Table,
    background: tuple[Table, np.ndarray],
    compiler: Compiler,
) -> tuple[np.ndarray, np.ndarray, np.ndarray] | None:
    """Return the baselines, the predictions, and weights of shape (instances, players, outputs).

    The ensemble must be ``additive``. ``players`` has the player of each column of X. Returns None
    if a tree's path has too many players.
    """
    (rows, shares), slopes = background, ensemble.link.slopes
    scores, means, found = [], [], []
    for member in ensemble.members:
        own, drawn = (dense(member.encoder.whole(table)) for table in (instances, rows))
        weights = np.zeros((member.n_scores, instances.n_rows, players.max() + 1))
        if isinstance(member, Linear):
            # Measured from one row, a term that never differs has exactly no weight.
            terms = own - drawn[:, :1] - ((drawn - drawn[:, :1]) @ shares)[:, None]
            np.add.at(weights.T, players, terms.reshape(len(players), -1, own.shape[1]).mT)
        else:
            assert isinstance(member, Trees)
            used, numbered = np.unique(players[member.encoder.sources], return_inverse=True)
            values = shapley_values(member.forest, numbered, own, drawn, shares, compiler)
            if values is None:
                return None
            weights[:, :, used] = values
        both = member.scores(np.hstack([own, drawn]))
        scores.append(both[:, : instances.n_rows])
        means.append(np.repeat(both[:, instances.n_rows :] @ shares[:, None], instances.n_rows, 1))
        found.append(weights)
    baselines, predictions = (ensemble.outputs(raw, instances.offset) for raw in (means, scores))
    assert slopes is not None
    return baselines, predictions, np.moveaxis(np.concatenate(found), 0, -1) @ slopes.T + 0.0


def predict_subsets(
    ensemble: Ensemble,
    players: np.ndarray,
    instance: Table,
    background: Table,
    kept: np.ndarray,
    donors: np.ndarray,
) -> np.ndarray:
    """Each sample keeps some players, and takes the others from its row of the background."""
    raw = []
    for member in ensemble.members:
        encoder, parts = member.encoder, []
        own, drawn = (dense(encoder.whole(table)) for table in (instance, background))
        for part in slices(len(donors), encoder.at_once):
            numbers = drawn.take(donors[part], axis=1)
            np.copyto(numbers, own, where=kept[part].T[players[encoder.sources]])
            parts.append(member.scores(numbers))
        raw.append(np.hstack(parts))
    return ensemble.outputs(raw, instance.offset)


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
    if not isinstance(member, Trees) or not isinstance(link, Own) or link.function not in _RISING:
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
