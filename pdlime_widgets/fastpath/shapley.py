"""What Shapley values ask of a model as read: exact values of a sum, or the outputs of subsets."""

import numpy as np

from pdlime_widgets.core.limits import slices
from pdlime_widgets.data.table import Table
from pdlime_widgets.fastpath.encoder import dense
from pdlime_widgets.fastpath.ensemble import Ensemble
from pdlime_widgets.fastpath.linear import Linear
from pdlime_widgets.fastpath.trees.member import Trees
from pdlime_widgets.fastpath.trees.shapley import ForestShapley
from pdlime_widgets.fastpath.trees.walks import Compiler


class AdditiveShapley:
    """Exact Shapley values of an ``additive`` ensemble: the sums of its members' values.

    Parameters
    ----------
    players : ndarray of int, shape (columns of X,)
        The player that each column belongs to.
    background : Table
    shares : ndarray of shape (background rows,)
        The rows' weights, which sum to 1 within each replicate.
    replicates : int
        Row i belongs to replicate ``i % replicates``.
    """

    def __init__(
        self,
        ensemble: Ensemble,
        players: np.ndarray,
        background: Table,
        shares: np.ndarray,
        replicates: int,
        compiler: Compiler,
    ) -> None:
        self.ensemble, self._players, self._replicates = ensemble, players, replicates
        self._against: list[np.ndarray | ForestShapley] = []
        for member in ensemble.members:
            if isinstance(member, Linear):
                self._against.append(_mean_terms(member, background, shares, replicates))
                continue
            assert isinstance(member, Trees)
            _, numbered = np.unique(players[member.encoder.sources], return_inverse=True)
            rows = dense(member.encoder.whole(background))
            self._against.append(
                ForestShapley(member.forest, numbered, rows, shares, replicates, compiler)
            )

    def values(self, instances: Table) -> np.ndarray:
        """Return shape (replicates, instances, players, outputs), or raise `TooManyPlayers`."""
        players, n, by_member = self._players, instances.n_rows, []
        for member, against in zip(self.ensemble.members, self._against, strict=True):
            own = dense(member.encoder.whole(instances))
            values = np.zeros((players.max() + 1, member.n_scores, n, self._replicates))
            if isinstance(against, ForestShapley):
                used = np.unique(players[member.encoder.sources])
                values[used] = np.moveaxis(against.values(own), 2, 0)
            else:
                # A term's Shapley value is its distance from its mean.
                terms = (own[:, :, None] - against[:, None]).reshape(-1, *values.shape[1:])
                np.add.at(values, players[member.encoder.sources[:: member.n_scores]], terms)
            by_member.append(values)
        slopes = self.ensemble.link.slopes
        assert slopes is not None
        return np.asarray(np.concatenate(by_member, axis=1).transpose(3, 2, 0, 1) @ slopes.T + 0.0)


def _mean_terms(member: Linear, rows: Table, shares: np.ndarray, replicates: int) -> np.ndarray:
    """Return each term's mean in each replicate, shape (terms, replicates)."""
    by_replicate = shares[:, None] * (
        np.arange(len(shares))[:, None] % replicates == range(replicates)
    )
    means, lowest, highest = 0.0, np.inf, -np.inf
    for start, terms in member.encoder.chunks(rows):
        means = means + terms @ by_replicate[start : start + terms.shape[1]]
        lowest = np.minimum(lowest, dense(terms.min(axis=1)).reshape(-1, 1))
        highest = np.maximum(highest, dense(terms.max(axis=1)).reshape(-1, 1))
    # Rounding must not move a constant's mean, which would pass for a weight.
    return np.clip(means, lowest, highest)


def raw_scores(ensemble: Ensemble, rows: Table) -> list[np.ndarray]:
    """Return each member's scores for the rows, before any offset, of shape (scores, rows)."""
    return [
        np.hstack([member.scores(numbers) for _, numbers in member.encoder.chunks(rows)])
        for member in ensemble.members
    ]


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
