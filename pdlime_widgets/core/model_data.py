"""A model together with its table: what both tabular engines start from."""

from collections.abc import Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np

from pdlime_widgets.core.features import Feature
from pdlime_widgets.core.limits import rows_per_batch, slices
from pdlime_widgets.core.model import Model
from pdlime_widgets.core.notices import Notice
from pdlime_widgets.core.options import check_optional_count, check_seed
from pdlime_widgets.core.positions import warn_if_reordered
from pdlime_widgets.core.refit import RefitCheck
from pdlime_widgets.core.relations import Relations
from pdlime_widgets.core.scoring import Score, Scorer, read_truth
from pdlime_widgets.core.table import Table, evenly_spaced

_PROBED_ROWS = 8
_SCORED_ROWS = 5_000
_MIXED_SENTINELS = 32


class ModelData:
    """An engine calls `check` at once, so that a mismatch is named before any work."""

    def __init__(
        self,
        model: Any,
        X: Any,
        *,
        response: str,
        class_names: Sequence[str] | None,
        feature_names: Sequence[str] | None,
        categorical: Any,
        batch_size: int | None,
        random_state: Any,
    ) -> None:
        self.model = Model(model, response=response, class_names=class_names)
        self.table = Table(X, feature_names=feature_names, categorical=categorical)
        self.seed = check_seed(random_state)
        batch_size = check_optional_count("batch_size", batch_size)
        self.batch_rows = rows_per_batch(self.table.container.row_bytes, batch_size)
        self.refits = RefitCheck(self._predict_sentinels, self.table.n_rows)
        self._sentinels: tuple[np.ndarray, Table] | None = None

    def check(self, y: Any, *, proven: bool = False) -> None:
        """Try the model on X, unless that is already ``proven`` to work; and read y."""
        if not proven:
            n = min(self.table.n_rows, _PROBED_ROWS, self.batch_rows)
            self.model.probe(self.table.batch(range(n)), n)
        if y is not None:
            truth = read_truth(y, self.table.n_rows, self.model.outputs)
            warn_if_reordered("y", y, self.table.container.native)
            predict = partial(self.predict, self.table)
            self.refits.scorer = Scorer(
                self.model, predict, truth, most=_SCORED_ROWS, seed=self.seed, noun="row"
            )

    def predict(self, table: Table, rows: np.ndarray | None = None) -> np.ndarray:
        """Return the model's outputs for rows of a table like X, shape (rows, outputs)."""
        rows = np.arange(table.n_rows) if rows is None else rows
        parts = (rows[part] for part in slices(len(rows), self.batch_rows))
        return np.vstack([self.model.predict(table.batch(part), len(part)) for part in parts])

    def refresh(self) -> int:
        """Look for a refit now, and return a version that rises with each one noticed.

        The score and the trees are as of the last look: nothing else checks the model.
        """
        return self.refits.refresh()

    def revalidate(self, *, scored: bool = True) -> None:
        """Begin an engine's call: `refresh`, but only as far as something kept could be stale.

        ``scored`` says whether the call reports the score.
        """
        if scored and self.scorer is not None:
            self.refits.refresh()
        elif self.refits.has_looked:
            self.refits.compare_structure()

    @property
    def scorer(self) -> Scorer | None:
        """None unless there is a y."""
        return self.refits.scorer

    @property
    def score(self) -> Score | None:
        """As of the last `refresh`."""
        return self.scorer.score if self.scorer else None

    @property
    def notices(self) -> tuple[Notice, ...]:
        return self.score.notices if self.score else ()

    @cached_property
    def relations(self) -> Relations:
        return Relations(self.table, self.seed)

    def partners(self, feature: Feature) -> list[Feature]:
        """Return the features strongly related to this one, the strongest first."""
        related = (i for j in feature.columns for i in self.relations.partners(j))
        partners = dict.fromkeys(map(self.table.feature_at, related))
        return [other for other in partners if other != feature]

    def _predict_sentinels(self, rows: np.ndarray) -> np.ndarray:
        """Add rows mixed from others: a model that memorises X can change only off the data."""
        table = self.table
        if self._sentinels is None or self._sentinels[0] is not rows:
            real = np.union1d(rows, evenly_spaced(np.arange(table.n_rows), _PROBED_ROWS))
            pool, n, d = table.take(real), len(real), table.n_columns
            mixed = np.random.default_rng(0).integers(n, size=(_MIXED_SENTINELS, d))
            donors = np.vstack([np.broadcast_to(np.arange(n)[:, None], (n, d)), mixed])
            self._sentinels = rows, table.like(pool.mix(pool.take([0]), donors))
        try:
            with np.errstate(all="ignore"):
                return self.predict(self._sentinels[1])
        except Exception:  # The model may refuse made-up rows that the user's calls never make.
            return self.predict(table, rows)
