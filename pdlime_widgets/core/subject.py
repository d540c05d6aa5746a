"""A model together with its table: what both tabular engines start from."""

from collections.abc import Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np

from pdlime_widgets.core.limits import rows_per_batch, slices
from pdlime_widgets.core.model import Model
from pdlime_widgets.core.notices import Notice
from pdlime_widgets.core.options import check_optional_count, check_seed
from pdlime_widgets.core.positions import warn_if_reordered
from pdlime_widgets.core.relations import Relations
from pdlime_widgets.core.scoring import Examiner, Score, read_truth
from pdlime_widgets.core.table import Table

_PROBED_ROWS = 8
_SCORED_ROWS = 5_000


class Subject:
    """An engine calls `check` at once, so that a mismatch is named before any work."""

    examiner: Examiner | None = None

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

    def check(self, y: Any, *, proven: bool = False) -> None:
        """Try the model on X, unless that is already ``proven`` to work; and read y."""
        if not proven:
            n = min(self.table.n_rows, _PROBED_ROWS, self.batch_rows)
            self.model.probe(self.table.batch(range(n)), n)
        if y is not None:
            truth = read_truth(y, self.table.n_rows, self.model.outputs)
            warn_if_reordered("y", y, self.table.container.native)
            self.examiner = Examiner(truth, _SCORED_ROWS, self.seed, "row")

    def predict(self, table: Table, rows: np.ndarray | None = None) -> np.ndarray:
        """Return the model's outputs for rows of a table like X, shape (rows, outputs)."""
        rows = np.arange(table.n_rows) if rows is None else rows
        parts = (rows[part] for part in slices(len(rows), self.batch_rows))
        return np.vstack([self.model.predict(table.batch(part), len(part)) for part in parts])

    def rescore(self) -> None:
        """Score the model as it is now, if there is a y."""
        if self.examiner is not None:
            self.examiner.examine(partial(self.predict, self.table), self.model.outputs)

    @property
    def score(self) -> Score | None:
        """As of the last `rescore`."""
        return self.examiner.score if self.examiner else None

    @property
    def notices(self) -> tuple[Notice, ...]:
        return self.score.notices if self.score else ()

    @cached_property
    def relations(self) -> Relations:
        return Relations(self.table, self.seed)
