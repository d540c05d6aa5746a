"""The fast path's part in Shapley values: exact values of a sum, and predictions for coalitions."""

import numpy as np

from pdlime_widgets.core.limits import slices
from pdlime_widgets.data.table import Table
from pdlime_widgets.fastpath.encoder import dense
from pdlime_widgets.fastpath.ensemble import Ensemble
from pdlime_widgets.fastpath.linear import Linear
from pdlime_widgets.fastpath.tree_members import Trees
from pdlime_widgets.fastpath.trees.compiler import Compiler
from pdlime_widgets.fastpath.trees.shapley import ForestShapley


class AdditiveShapley:
    """Exact Shapley values of an additive ensemble, which are the sums of its members' values.

    ``players`` gives the feature or group that each column of X belongs to. Absent players take
    their values from the ``background``. So that the caller can estimate a standard error, its row
    i belongs to replicate ``i % replicates``. The weights, ``shares``, sum to 1 in each replicate.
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
        self._baselines: list[np.ndarray | ForestShapley] = []
        for member in ensemble.members:
            if isinstance(member, Linear):
                self._baselines.append(_mean_terms(member, background, shares, replicates))
                continue
            assert isinstance(member, Trees)
            _, renumbered = np.unique(players[member.encoder.sources], return_inverse=True)
            rows = dense(member.encoder.encode_table(background))
            self._baselines.append(
                ForestShapley(member.forest, renumbered, rows, shares, replicates, compiler)
            )

    def values(self, instances: Table) -> np.ndarray:
        """Return the Shapley values, of shape (replicates, instances, players, outputs).

        Raises `TooManyPlayers` if a path through a tree tests too many of them.
        """
        players, n, by_member = self._players, instances.n_rows, []
        for member, baseline in zip(self.ensemble.members, self._baselines, strict=True):
            encoded = dense(member.encoder.encode_table(instances))
            values = np.zeros((players.max() + 1, member.n_scores, n, self._replicates))
            if isinstance(baseline, ForestShapley):
                used = np.unique(players[member.encoder.sources])
                values[used] = np.moveaxis(baseline.values(encoded), 2, 0)
            else:
                # The Shapley value of a linear term is its distance from its mean.
                terms = (encoded[:, :, None] - baseline[:, None]).reshape(-1, *values.shape[1:])
                np.add.at(values, players[member.encoder.sources[:: member.n_scores]], terms)
            by_member.append(values)
        slopes = self.ensemble.link.slopes
        assert slopes is not None
        return np.asarray(np.concatenate(by_member, axis=1).transpose(3, 2, 0, 1) @ slopes.T + 0.0)


def _mean_terms(member: Linear, rows: Table, shares: np.ndarray, replicates: int) -> np.ndarray:
    """Return each term's mean in each replicate, with shape (terms, replicates)."""
    is_in_replicate = np.arange(len(shares))[:, None] % replicates == range(replicates)
    weights = shares[:, None] * is_in_replicate
    means, lowest, highest = 0.0, np.inf, -np.inf
    for start, terms in member.encoder.chunks(rows):
        means = means + terms @ weights[start : start + terms.shape[1]]
        lowest = np.minimum(lowest, dense(terms.min(axis=1)).reshape(-1, 1))
        highest = np.maximum(highest, dense(terms.max(axis=1)).reshape(-1, 1))
    # Rounding must not move the mean of a constant, or that would pass for a Shapley value.
    return np.clip(means, lowest, highest)


def predict_subsets(
    ensemble: Ensemble,
    players: np.ndarray,
    instance: Table,
    background: Table,
    kept: np.ndarray,
    donors: np.ndarray,
) -> np.ndarray:
    """Return the outputs for samples that mix an instance with rows of the background.

    Sample i has the instance's values for the players where ``kept[i]`` is true, and the values of
    background row ``donors[i]`` for the others.
    """
    scores = []
    for member in ensemble.members:
        encoder, parts = member.encoder, []
        encoded_instance, pool = (
            dense(encoder.encode_table(table)) for table in (instance, background)
        )
        for part in slices(len(donors), encoder.max_rows):
            numbers = pool.take(donors[part], axis=1)
            np.copyto(numbers, encoded_instance, where=kept[part].T[players[encoder.sources]])
            parts.append(member.scores(numbers))
        scores.append(np.hstack(parts))
    return ensemble.outputs(scores, instance.offset)
