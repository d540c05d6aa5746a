"""The fast path's part in Shapley values: exact values of a sum, and predictions for coalitions."""

from collections.abc import Callable
from functools import partial
from types import ModuleType

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from pdlime_widgets.core.limits import slices
from pdlime_widgets.data.table import Table
from pdlime_widgets.fastpath.encoder import dense
from pdlime_widgets.fastpath.ensemble import Ensemble
from pdlime_widgets.fastpath.linear import Linear
from pdlime_widgets.fastpath.member import Member
from pdlime_widgets.fastpath.tree_members import ObliviousTrees, Trees
from pdlime_widgets.fastpath.trees.compiler import Compiler
from pdlime_widgets.fastpath.trees.forest import Forest
from pdlime_widgets.fastpath.trees.shapley import ForestShapley
from pdlime_widgets.fastpath.trees.sizes import BLOCK, POINTS
from pdlime_widgets.fastpath.trees.threads import map_in_threads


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


class SubsetPredictor:
    """Predicts samples that mix an instance with rows of the ``background``.

    ``players`` gives the feature or group that each column of X belongs to.
    """

    def __init__(
        self, ensemble: Ensemble, players: np.ndarray, background: Table, compiler: Compiler
    ) -> None:
        self._ensemble, self._players, self._compiler = ensemble, players, compiler
        self._backgrounds = self._encode(background)

    def of_instances(self, instances: Table) -> list[Callable[..., np.ndarray]]:
        """Return a function of ``kept`` and ``donors`` for each instance, which gives the outputs.

        Sample i has the instance's values for the players where ``kept[i]`` is true, and the values
        of background row ``donors[i]`` for the others.
        """
        encoded, rows = self._encode(instances), slices(instances.n_rows, 1)
        return [
            partial(self._predict, [each[:, row] for each in encoded], instances.offsets(row))
            for row in rows
        ]

    def _encode(self, rows: Table) -> list[np.ndarray]:
        return [dense(member.encoder.encode_table(rows)) for member in self._ensemble.members]

    def _predict(
        self,
        instances: list[np.ndarray],
        offset: np.ndarray | None,
        kept: np.ndarray,
        donors: np.ndarray,
    ) -> np.ndarray:
        members, scores = self._ensemble.members, []
        for member, instance, background in zip(members, instances, self._backgrounds, strict=True):
            kept_columns = kept.T[self._players[member.encoder.sources]]
            score = self._scorer(member, len(donors))
            scores.append(score(instance, background, kept_columns, donors))
        return self._ensemble.outputs(scores, offset)

    def _scorer(self, member: Member, n_samples: int) -> Callable[..., np.ndarray]:
        # Symmetric trees have a walk of their own, which is quicker on samples that are built.
        if isinstance(member, Trees) and not isinstance(member, ObliviousTrees):
            size = member.forest.walk_size(n_samples, member.n_scores)
            if kernels := self._compiler.kernels("following", size):
                return partial(_walk_mixtures, kernels, member.forest)
        return partial(_build_mixtures, member)


def _build_mixtures(
    member: Member,
    instance: np.ndarray,
    background: np.ndarray,
    kept: np.ndarray,
    donors: np.ndarray,
) -> np.ndarray:
    """Build every sample, and return their scores. ``kept`` has a row for each encoded column."""
    parts = []
    for part in slices(len(donors), member.encoder.max_rows):
        numbers = background.take(donors[part], axis=1)
        np.copyto(numbers, instance, where=kept[:, part])
        parts.append(member.scores(numbers))
    return np.hstack(parts)


def _walk_mixtures(
    kernels: ModuleType,
    forest: Forest,
    instance: np.ndarray,
    background: np.ndarray,
    kept: np.ndarray,
    donors: np.ndarray,
) -> np.ndarray:
    """Do as `_build_mixtures`, but without building the samples.

    Up to 64 consecutive samples with the same donor go down the trees together, as one word. That
    is several times quicker where each donor has hundreds of samples, as for exact values.
    """
    n_samples = len(donors)
    run_starts = np.flatnonzero(np.diff(donors, prepend=-1))
    words_in_run = -(-np.diff(run_starts, append=n_samples) // POINTS)
    words_before = np.cumsum(words_in_run) - words_in_run
    starts = POINTS * np.arange(words_in_run.sum())
    starts += np.repeat(run_starts - POINTS * words_before, words_in_run)
    in_use = np.arange(POINTS) < np.diff(starts, append=n_samples)[:, None]
    windows = sliding_window_view(np.pad(kept, ((0, 0), (0, POINTS))), POINTS, axis=1)
    instance = np.ascontiguousarray(instance, dtype=float)

    def score(part: slice) -> list[np.ndarray]:
        bits = windows[:, starts[part]] & in_use[part]
        words = np.packbits(bits, bitorder="little").view("<i8").reshape(bits.shape[:2])
        rows = background.take(donors[starts[part]], axis=1).astype(float, copy=False)
        return [
            kernels.mix(forest, k, rows, instance, words)[in_use[part]]
            for k in range(forest.n_scores)
        ]

    return np.hstack(map_in_threads(score, slices(len(starts), BLOCK)))
