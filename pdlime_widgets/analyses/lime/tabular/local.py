"""The paper's sampling: keep each column at the instance's value, or draw it from X."""

import numpy as np
import scipy.sparse as sp

from pdlime_widgets.analyses.lime.kernel import replacement_rate
from pdlime_widgets.analyses.lime.samples import Samples
from pdlime_widgets.analyses.lime.tabular.sampler import (
    SCORING_SAMPLES,
    WIDE,
    RowNeighborhood,
    Sampler,
    block_starts,
    latin_hypercube,
)
from pdlime_widgets.core.limits import WEIGHTS
from pdlime_widgets.core.progress import Progress
from pdlime_widgets.data.containers import OWN
from pdlime_widgets.data.table import Table

_SCREENED = 128
_KEPT_CELLS = 1_000_000


def drawing_rate(rate: float, parts: int) -> float:
    """Return how often to replace a part. A narrow kernel alone would replace almost none."""
    return max(rate, min(0.1, 1 / max(parts, 1)))


def importance_weights(kept: np.ndarray, rate: float, drawn_at: float) -> np.ndarray:
    """Return the weights that make samples drawn at one rate count as drawn at another."""
    replaced = (~kept).sum(axis=1)
    odds_ratio = (rate / (1 - rate)) / (drawn_at / (1 - drawn_at))
    return odds_ratio ** (replaced - replaced.min())


class LocalSampler(Sampler):
    drawn: tuple[int, float, np.ndarray] | None

    def neighborhood(
        self, instance: Table, width: float, n: int | None, k: int | None, progress: Progress
    ) -> RowNeighborhood:
        rate, d = replacement_rate(width), len(self.features)
        if (ensemble := self.exact_ensemble()) is not None:
            drawn_at = drawing_rate(rate, d)
            donors = self._donors(SCORING_SAMPLES, drawn_at)
            kept = donors == OWN
            sample = (donors, kept, importance_weights(kept, rate, drawn_at))
            total = n or self.default_samples
            keep = np.full(d, 1 - rate)
            if exact := self.exact_neighborhood(ensemble, instance, keep, None, sample, total):
                return exact

        fitted = d if k is None or d <= WIDE else min(d, max(_SCREENED, 2 * k))
        WEIGHTS.check(fitted)
        n = self.sample_count(n, fitted)
        drawn_at = drawing_rate(rate, fitted)
        if fitted == d:
            parts, donors = np.arange(d), self._donors(n, drawn_at)
            kept = donors == OWN
            outputs = self.predict_mixed(instance, self.with_instance(donors), progress)
        else:
            parts = self._screen(instance, rate, n, fitted, progress)
            kept, outputs = self._score_screened(instance, parts, n, (rate, drawn_at), progress)
        weights = importance_weights(kept, rate, drawn_at)
        kept[:, [self.is_fixed(instance, part) for part in parts.tolist()]] = True
        return RowNeighborhood(
            sampler=self,
            instance=instance,
            parts=parts.tolist(),
            samples=Samples(kept, outputs[:-1], weights, block_starts(n)),
            prediction=outputs[-1],
        )

    def draw(self, uniform: np.ndarray, rate: np.ndarray | float) -> np.ndarray:
        """Return donors: a number below the rate replaces the part, and also says with what."""
        return np.where(uniform < rate, self.donors_at(uniform / rate), OWN)

    def _donors(self, n: int, rate: float) -> np.ndarray:
        """Return balanced donors. They do not depend on the instance, so the last are kept."""
        last = self.drawn
        if last is None or last[:2] != (n, rate):
            last = n, rate, self.draw(latin_hypercube(n, len(self.features), self.rng(1)), rate)
            self.drawn = last if last[2].size <= _KEPT_CELLS else None
        return last[2]

    def _score_screened(
        self,
        instance: Table,
        parts: np.ndarray,
        n: int,
        rates: tuple[float, float],
        progress: Progress,
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return z′ for the chosen parts, and the outputs with the instance's last.

        The other parts still vary, at the first of the two rates, as the definition demands.
        """
        d, rng = len(self.features), self.rng(1)
        quantiles = latin_hypercube(n, len(parts), rng)
        each = np.where(np.isin(np.arange(d), parts), rates[1], rates[0])

        def build(rows: slice) -> object:
            uniform, chosen = rng.random((rows.stop - rows.start, d)), quantiles[rows]
            uniform[: len(chosen), parts] = chosen
            uniform[len(chosen) :] = 1.0
            return self.mix(instance, self.draw(uniform, each))

        return quantiles >= rates[1], self.predict(instance, build, n + 1, progress)

    def _screen(
        self, instance: Table, rate: float, n: int, count: int, progress: Progress
    ) -> np.ndarray:
        """Return the parts whose change goes most with a change of any output."""
        d, rng = len(self.features), self.rng(2)
        rate = max(rate, 0.05)
        changes = []

        def build(rows: slice) -> object:
            donors = self.draw(rng.random((rows.stop - rows.start, d)), rate)
            batch = self.mix(instance, donors)
            changes.append(self._changed(instance, donors, batch))
            return batch

        outputs = self.predict(instance, build, n, progress)
        changed = sp.vstack(changes)
        covariances = changed.T @ (outputs - outputs.mean(axis=0))
        evidence = np.abs(covariances).max(axis=1) / np.sqrt(changed.sum(axis=0) + 1)
        return np.sort(np.argsort(-evidence, kind="stable")[:count])

    def _changed(self, instance: Table, donors: np.ndarray, batch: object) -> sp.csr_array:
        if not self.table.is_sparse:
            return sp.csr_array(donors != OWN)
        # Most replacements in a sparse matrix put a zero for a zero, and are no evidence.
        own = sp.csr_array(instance.batch(np.zeros(len(donors), dtype=int)))
        cells = (sp.csr_array(batch) != own).tocoo()
        return sp.csr_array((cells.data, (cells.row, self.part_of_column[cells.col])), donors.shape)
