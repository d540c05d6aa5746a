"""The rows of X as instances."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from pdlime_widgets.core.column import Column
from pdlime_widgets.core.formatting import format_value
from pdlime_widgets.core.instances import read_instance
from pdlime_widgets.core.model_data import ModelData
from pdlime_widgets.core.options import is_integer
from pdlime_widgets.lime.explainer import Explainer as Lime
from pdlime_widgets.lime.surrogate import Neighborhood
from pdlime_widgets.lime.tabular.sampler import WIDE
from pdlime_widgets.views.instances import Cell, Header
from pdlime_widgets.views.search import holds
from pdlime_widgets.widgets.lime.source import Source
from pdlime_widgets.widgets.lime.state import LimeState

_SHOWN_COLUMNS = 40
_STEP_ROWS = 10_000


class TableSource(Source):
    noun = "row"

    def __init__(self, subject: ModelData) -> None:
        self.subject, self.table = subject, subject.table
        self.model, self.scorer, self.seed = subject.model, subject.scorer, subject.seed
        self.data, self.batch = self.table.container.native, _STEP_ROWS
        self.refits = subject.refits
        self._shown = range(min(self.table.n_columns, _SHOWN_COLUMNS))

    def __len__(self) -> int:
        return self.table.n_rows

    def item(self, position: int) -> int:
        return position

    def predict(self, positions: np.ndarray) -> np.ndarray:
        return self.subject.predict(self.table, positions)

    @cached_property
    def headers(self) -> Sequence[Header]:
        first = self.table.take(range(min(len(self), 200)))
        return [Header(self.table.names[j], first.column(j).kind == "number") for j in self._shown]

    def cells(self, positions: np.ndarray) -> list[list[Cell]]:
        rows = self.table.take(positions).container
        columns = [map(format_value, rows.series(j).array) for j in self._shown]
        return [list(cells) for cells in zip(*columns, strict=True)]

    @property
    def names(self) -> Sequence[str]:
        return self.table.names

    def column(self, j: int) -> Column:
        return self.table.column(j)

    def search(self, query: str) -> np.ndarray:
        return np.logical_or.reduce([holds(self.table.column(j), query) for j in self._shown])

    def labels(self, positions: np.ndarray) -> list[Any]:
        return self.table.container.row_labels(positions)

    def resolve(self, instance: Any) -> tuple[Any, Any]:
        if is_integer(instance):
            return super().resolve(instance)
        return instance, read_instance(self.table, instance)

    def survey(self, engine: Lime, state: LimeState, old: LimeState | None) -> Neighborhood:
        # A wide table is screened for a given K, so another K needs another survey.
        stale = (
            old is not None and old.n_features != state.n_features and self.table.n_columns > WIDE
        )
        return super().survey(engine, state, None if stale else old)

    def holdings(self) -> str:
        if len(self._shown) == self.table.n_columns:
            return "with all their values"
        return f"with their first {len(self._shown)} values and any others that have a weight"
