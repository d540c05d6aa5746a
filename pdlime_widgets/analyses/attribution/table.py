"""Rows of a table as instances. A part is a column or a group of columns.

A part is taken away by giving it the value of another row, its donor. Synthetic rows are described
by a matrix of donors, of shape (samples, parts), in which `OWN` keeps the instance's own value.
"""

from abc import abstractmethod
from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from pdlime_widgets.analyses.attribution.method import (
    AttributionMethod,
    Candidates,
    Instance,
    Masker,
    Part,
)
from pdlime_widgets.core.formatting import format_value, is_missing
from pdlime_widgets.core.limits import BATCH_BYTES, keep_freed_memory, slices
from pdlime_widgets.core.notices import Notice, with_advice
from pdlime_widgets.core.options import check_position, is_integer
from pdlime_widgets.core.progress import Progress, track
from pdlime_widgets.data.instances import read_instance, split_instances
from pdlime_widgets.data.table import Feature, Table, sample_rows
from pdlime_widgets.fastpath.ensemble import Ensemble
from pdlime_widgets.models.model_data import ModelData
from pdlime_widgets.results.base import Method
from pdlime_widgets.results.explanation import Explanation

WIDE = 256
"""A table with more features than this is too wide for work that is done for each of them."""

_PICK_CANDIDATES = 500
_CANCELLED_SHARE, _OVERTAKING_SHARE = 0.5, 1.25
"""The sums of two related weights, as shares of the largest, that change the conclusion."""

_NOTABLE_SHARE = 0.2
"""Only a weight above this share of the largest one earns a notice about correlated columns."""

_SORTED_ROWS = 50_000
_SHOWN_VALUES = 4


def weighted_ranks(weights: np.ndarray, quantiles: np.ndarray) -> np.ndarray:
    """Return the positions at which the running sum of the weights passes these shares of it."""
    ends = np.cumsum(weights)
    return np.searchsorted(ends, np.minimum(quantiles, 1 - 1e-12) * ends[-1], "right")


class TableMasker(Masker):
    """Builds synthetic rows around a row, and predicts them. Here a ``row`` is a one-row `Table`.

    ``features`` are the parts: each group of columns, and each column outside the groups.
    ``part_of_column`` gives each column's part. A derived column belongs to its source's part.
    """

    def __init__(self, data: ModelData, features: list[Feature]) -> None:
        self.data, self.features = data, features
        self.model, self.seed, self.table = data.model, data.seed, data.table
        part_of_column = np.empty(self.table.n_columns, dtype=int)
        for part, feature in enumerate(features):
            part_of_column[list(feature.columns)] = part
        self.part_of_column = part_of_column[self.table.derived.owners(self.table.n_columns)]
        self._constants: dict[int, float | None] = {}

    def read(self, item: Any) -> "Row":
        return Row(self, read_instance(self.table, item))

    def split(self, items: Any) -> list[Any]:
        return split_instances(self.table, items)

    def candidates(self, items: Any) -> Candidates:
        n_rows = self.table.n_rows
        if items is not None:
            listed = self.split(items)
            if not all(map(is_integer, listed)):
                return Candidates(listed, range(len(listed)))
            rows = [check_position(item, n_rows) for item in listed]
            return Candidates(rows, rows)
        rows = sample_rows(n_rows, _PICK_CANDIDATES, self.seed).tolist()
        finding = f"These were picked from a random {len(rows):,} of {n_rows:,} rows"
        notice = with_advice("sampled_rows", finding, "pass instances to choose among others")
        return Candidates(rows, rows, (notice,) if len(rows) < n_rows else ())

    def rng(self, *stream: int) -> np.random.Generator:
        """Return a fresh generator for one use, so that no answer depends on earlier calls."""
        return np.random.default_rng([self.seed, *stream])

    def donors_at(self, quantiles: np.ndarray) -> np.ndarray:
        """Return the rows of X that lie at these quantiles of each part's values.

        Evenly spread quantiles thus give evenly spread values, which lowers the sampling noise.
        """
        sorted_rows, weights = self._sorted_rows, self.table.weights
        if weights is None:
            n = self.table.n_rows if sorted_rows is None else len(sorted_rows)
            ranks = np.minimum(quantiles * n, n - 1).astype(np.intp)
            parts = np.arange(len(self.features))
            return ranks if sorted_rows is None else sorted_rows[ranks, parts]
        if sorted_rows is None:
            return weighted_ranks(weights, quantiles)
        by_part = zip(sorted_rows.T, quantiles.T, strict=True)
        return np.column_stack([rows[weighted_ranks(weights[rows], q)] for rows, q in by_part])

    @cached_property
    def _sorted_rows(self) -> np.ndarray | None:
        """The rows of X in the order of each part's values. None if the table is too wide."""
        if len(self.features) > WIDE:
            return None
        weights = self.table.weights
        counted = self.table.n_rows if weights is None else np.flatnonzero(weights)
        rows = sample_rows(counted, _SORTED_ROWS, self.seed)
        columns = (self.table.column(feature.columns[0]) for feature in self.features)
        return np.column_stack([rows[np.argsort(c.encoded[rows], kind="stable")] for c in columns])

    def ensemble(self) -> Ensemble | None:
        """Return the model on the fast path, if that can mix rows part by part, and else None."""
        fast_path = self.data.fast_path
        ensemble = fast_path.ensemble()
        if ensemble is None or ensemble.mixes_freely:
            return ensemble
        name = self.table.names[self.table.derived.of_several_sources[0]]
        fast_path.decline(f"{name} is derived from several columns, which exact weights keep apart")
        return None

    def mix(self, row: Table, donors: np.ndarray) -> Any:
        """Return the synthetic rows that these donors describe, as a batch for the model."""
        return self.table.mix(row, donors[:, self.part_of_column])

    def predict_mixed(self, row: Table, donors: np.ndarray, progress: Progress) -> np.ndarray:
        """Return the model's outputs for the synthetic rows that these donors describe."""
        if (ensemble := self.data.fast_path.ensemble()) is not None:
            return ensemble.predict_mixed(row, donors[:, self.part_of_column])
        return self.predict(row, lambda span: self.mix(row, donors[span]), len(donors), progress)

    def predict(
        self,
        row: Table,
        build: Callable[[slice], Any],
        n: int,
        progress: Progress,
        ensemble: Ensemble | None = None,
    ) -> np.ndarray:
        """Return the outputs for n synthetic rows, which ``build`` makes one batch at a time.

        They all have the offset of ``row``. The model is called unless ``ensemble`` is given.
        """
        keep_freed_memory()
        batch_rows = min(self.data.batch_rows, max(1, BATCH_BYTES // (8 * self.table.n_columns)))
        spans = slices(n, batch_rows)
        tracked = track(spans, len(spans), "Calling the model", progress)
        if ensemble is not None:
            return np.vstack([ensemble.predict(row.like(build(span))) for span in tracked])
        offsets, outputs = row.offsets(np.zeros(n, dtype=np.intp)), []
        for span in tracked:
            offset = None if offsets is None else offsets[span]
            outputs.append(self.model.predict(build(span), span.stop - span.start, offset))
        return np.vstack(outputs)

    def encoded_value(self, row: Table, j: int) -> float:
        """Return the row's value in column j as a number, or NaN if it is missing."""
        column, value = self.table.column(j), _cell(row, j)
        if column.kind == "number":
            return np.nan if value is None else float(value)
        return float(column.encode([value])[0])

    def is_constant(self, row: Table, part: int) -> bool:
        """Whether all of X shares the row's value of a part, so that replacing it does nothing."""
        for j in self.features[part].columns:
            if j not in self._constants:
                values = self.table.column(j).encoded
                first = np.broadcast_to(values[0], values.shape)
                is_constant = np.array_equal(values, first, equal_nan=True)
                self._constants[j] = values[0] if is_constant else None
            constant = self._constants[j]
            if constant is None or not np.array_equal(
                constant, self.encoded_value(row, j), equal_nan=True
            ):
                return False
        return True

    def notices_on(self, parts: np.ndarray, weights: np.ndarray) -> tuple[Notice, ...]:
        """Return the reasons to doubt these parts' weights, which must come largest first."""
        is_notable = np.abs(weights) > _NOTABLE_SHARE * np.abs(weights).max()
        notable = dict(zip(parts[is_notable][:5].tolist(), weights[is_notable], strict=False))
        on_columns = self.data.notices_on(self.features[part].columns for part in parts)
        return (*on_columns, *self._correlation_notice(notable), *self.data.notices)

    def _correlation_notice(self, weights: dict[int, float]) -> tuple[Notice, ...]:
        """Name two related columns in different parts, given the largest weights by part.

        The notice is minor, unless grouping the two would change which reason comes first.
        """
        pairs = [
            (part, j, other)
            for part in weights
            for j in self.features[part].columns[:WIDE]
            for other in (f.position for f in self.data.partners(self.table.feature_at(j)))
            if self.part_of_column[other] != part
        ]
        if not pairs:
            return ()
        top, names, advice = next(iter(weights)), self.table.names, "group them (groups='auto')"
        for part, j, other in pairs:
            other_part = self.part_of_column[other]
            together = abs(weights[part] + weights.get(other_part, 0)) / abs(weights[top])
            related = f"{names[j]} goes with {names[other]} in real rows"
            if part == top and together < _CANCELLED_SHARE:
                finding = f"{related}, and their effects largely cancel, so read them as one"
                return (with_advice("correlated", finding, advice),)
            if top not in (part, other_part) and together > _OVERTAKING_SHARE:
                finding = f"{related}, and together they outweigh {self.features[top].name}"
                return (with_advice("correlated", finding, advice),)
        _, j, other = pairs[0]
        finding = f"{names[j]} goes with {names[other]} in real rows, so they may share one effect"
        return (with_advice("correlated", finding, advice, minor=True),)


def _cell(row: Table, j: int) -> Any:
    cell = row.container.cell(0, j)
    return None if is_missing(cell) else cell


class Row(Instance):
    """The row to explain. ``table`` holds that one row."""

    def __init__(self, masker: TableMasker, table: Table) -> None:
        self.masker, self.table, self.model = masker, table, masker.model

    def part(self, index: int) -> Part:
        feature = self.masker.features[index]
        shown = feature.columns[:_SHOWN_VALUES]
        values = ", ".join(format_value(_cell(self.table, j)) for j in shown)
        values += ", …" if len(feature.columns) > len(shown) else ""
        return Part(feature.key, f"{feature.name} = {values}", feature.name, values)

    def build_explanation(self, parts: np.ndarray, fields: dict[str, Any]) -> Explanation:
        fields["notices"] += tuple(self.masker.data.mismatches.notices_on_rows(self.table))
        fields["notices"] += self.masker.notices_on(parts, fields["weights"])
        return Explanation(**fields)

    def _decide(self, prediction: np.ndarray) -> int:
        return int(self.masker.data.decide(self.table, None, prediction[None])[0])


class RowWeights(NamedTuple):
    """The weights of all parts for one row, in the parts' order: one line of a `Summary`."""

    weights: np.ndarray
    stderr: np.ndarray
    intercept: float
    output: int  # The position of the model output that the weights explain.
    prediction: np.ndarray  # All of the model's outputs.
    method: Method
    first_class: np.ndarray | None  # The weights and standard errors for the first of two classes.
    n_samples: int = 0  # How many samples the weights come from, or 0 if they are exact.
    explanation: Explanation | None = None  # LIME's own result, for its fit and its labels.


class TableMethod(AttributionMethod):
    """A method for tables, which can also give the weights of many rows as bare arrays."""

    masker: TableMasker
    notices: tuple[Notice, ...] = ()  # What every result says about the user's options.

    @abstractmethod
    def weigh_rows(self, rows: Table, target: Any, *, both_classes: bool) -> list[RowWeights]:
        """Return every part's weight for each row.

        With ``both_classes``, `RowWeights.first_class` holds the first of two classes' weights.
        """

    def check_can_weigh_all_parts(self) -> None:
        """Raise `InputError` if the table is too wide for `weigh_rows`."""
