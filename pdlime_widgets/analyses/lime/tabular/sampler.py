"""What the three ways of sampling a table share: parts, balanced draws and model calls."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from pdlime_widgets.analyses.lime.samples import Moments, Samples
from pdlime_widgets.analyses.lime.surrogate import Neighborhood, Part
from pdlime_widgets.core.formatting import format_value, is_missing
from pdlime_widgets.core.limits import BATCH_BYTES, DESIGN, keep_freed_memory, slices
from pdlime_widgets.core.notices import Notice, with_advice
from pdlime_widgets.core.progress import Progress, track
from pdlime_widgets.data.containers import OWN
from pdlime_widgets.data.features import Feature
from pdlime_widgets.data.table import Table, sample_rows
from pdlime_widgets.fastpath.ensemble import Ensemble
from pdlime_widgets.models.fast_path import FastPath
from pdlime_widgets.models.model_data import ModelData
from pdlime_widgets.results.explanation import Explanation

WIDE = 256
"""With more parts than this, a screening pass chooses those worth fitting."""

SCORING_SAMPLES = 256
"""Exact weights need samples only for their score."""

_BLOCKS = 32
_SORTED_ROWS = 50_000
_NOTED_WEIGHT = 0.2


def block_starts(n: int) -> np.ndarray:
    blocks = max(2, min(_BLOCKS, n // 4))
    return np.arange(blocks) * n // blocks


def latin_hypercube(n: int, d: int, rng: np.random.Generator) -> np.ndarray:
    """Return uniform numbers, shape (n, d), that cover [0, 1) evenly within each block."""
    blocks = []
    for size in np.diff(block_starts(n), append=n):
        strata = rng.permuted(np.broadcast_to(np.arange(size)[:, None], (size, d)), axis=0)
        blocks.append((strata + rng.random((size, d))) / size)
    return np.vstack(blocks)


def weighted_ranks(weights: np.ndarray, quantiles: np.ndarray) -> np.ndarray:
    """Return the positions at these shares of the total weight."""
    ends = np.cumsum(weights)
    return np.searchsorted(ends, np.minimum(quantiles, 1 - 1e-12) * ends[-1], "right")


@dataclass(kw_only=True, eq=False)
class RowNeighborhood(Neighborhood):
    sampler: "Sampler"
    instance: Table
    parts: Sequence[int]
    """The feature behind each column of the design."""

    def part(self, index: int) -> Part:
        return self.sampler.describe(self.instance, self.parts[index])

    def finish(self, chosen: np.ndarray, fields: dict[str, Any]) -> Explanation:
        parts = np.array([self.parts[index] for index in chosen])
        fields["notices"] += tuple(self.sampler.data.mismatches.notices_on_rows(self.instance))
        fields["notices"] += self.sampler.notices_on(parts, fields["weights"])
        return Explanation(**fields)


class Sampler(ABC):
    default_samples = 2048
    drawn: Any = None
    """The last samples, kept where they do not depend on the instance."""
    stream: tuple[int, ...] = ()
    """Joins the seed, to give other random numbers than the user's own explanations have."""

    def __init__(self, data: ModelData, features: list[Feature], fast_path: FastPath) -> None:
        self.data = data
        self.table = data.table
        self.features = features
        self.fast_path = fast_path
        self._constants: dict[int, float | None] = {}
        self.part_of_column = np.empty(self.table.n_columns, dtype=int)
        for index, feature in enumerate(features):
            self.part_of_column[list(feature.columns)] = index
        self.part_of_column = self.part_of_column[self.table.derived.owners(self.table.n_columns)]

    @cached_property
    def first_columns(self) -> np.ndarray:
        """Each part's column, or the first of a group's."""
        return np.array([feature.columns[0] for feature in self.features])

    @property
    def default_width(self) -> float:
        return 0.85

    @property
    def holds_predictions(self) -> bool:
        """Whether the model's outputs for earlier samples will serve the next instance."""
        return False

    @abstractmethod
    def neighborhood(
        self, instance: Table, width: float, n: int | None, k: int | None, progress: Progress
    ) -> RowNeighborhood:
        """Score n samples (by default, enough) around the instance, for up to k weights."""

    def sample_count(self, n: int | None, parts: int) -> int:
        n = n or max(self.default_samples, 8 * parts)
        DESIGN.check(n * len(self.features))
        return n

    def rng(self, *purpose: int) -> np.random.Generator:
        """Return the same random numbers for every instance, whatever came before."""
        return np.random.default_rng([self.data.seed, *purpose, *self.stream])

    def redrawn(self, number: int) -> Self:
        """Return this sampler with other random numbers, and all that it has learnt of X."""
        other = copy.copy(self)
        other.stream, other.drawn = (number + 1,), None
        return other

    def ensemble(self) -> Ensemble | None:
        """Return the model as read, if it can score rows that are mixed part by part."""
        ensemble = self.fast_path.ensemble()
        if ensemble is None or ensemble.mixes_freely:
            return ensemble
        name = self.table.names[self.table.derived.of_several_sources[0]]
        self.fast_path.decline(
            f"{name} is derived from several columns, which exact weights keep apart"
        )
        return None

    def exact_ensemble(self) -> Ensemble | None:
        """Return the model as read if that may give exact weights, else None."""
        if len(self.features) < self.table.n_columns - len(self.table.derived.roots):
            self.fast_path.decline("grouped columns are not independent, which exact weights need")
            return None
        ensemble = self.ensemble()
        if ensemble is not None and not ensemble.has_exact_lime:
            self._decline_inexact(ensemble)
            return None
        return ensemble

    def _decline_inexact(self, ensemble: Ensemble) -> None:
        needed = "exact weights need an output that is a sum of "
        needed += "leaves" if ensemble.method == "trees" else "terms"
        if ensemble.link.slopes is not None:
            self.fast_path.decline("the trees test combinations of features, unlike exact weights")
        self.fast_path.decline(f"{needed}, such as response='raw'", plainly=needed)

    def exact_neighborhood(
        self,
        ensemble: Ensemble,
        instance: Table,
        keep: np.ndarray,
        bins: tuple[np.ndarray, np.ndarray] | None,
        sample: tuple[np.ndarray, np.ndarray, np.ndarray],
        total: float,
    ) -> RowNeighborhood | None:
        """Read the weights from the model. ``sample`` (donors, design, weights) scores them."""
        if (found := ensemble.lime(instance, keep[self.part_of_column], bins)) is None:
            self._decline_inexact(ensemble)
            return None
        mean, effects = found[0], found[1][self.first_columns]
        variances = keep * (1 - keep)
        donors, design, weights = sample
        outputs = ensemble.predict_mixed(
            instance, self.with_instance(donors)[:, self.part_of_column]
        )
        return RowNeighborhood(
            sampler=self,
            instance=instance,
            parts=range(len(keep)),
            samples=Samples(design, outputs[:-1], weights),
            prediction=outputs[-1],
            known=Moments(keep, mean, variances, effects * variances[:, None], total),
            method=ensemble.method,
        )

    def with_instance(self, donors: np.ndarray) -> np.ndarray:
        return np.vstack([donors, np.full(donors.shape[1], OWN)])

    def donors_at(self, quantiles: np.ndarray) -> np.ndarray:
        """Return the rows at these quantiles of each part: even draws then span its values."""
        ranked, weights = self._ranked_rows, self.table.weights
        if weights is not None and ranked is None:
            return weighted_ranks(weights, quantiles)
        if weights is not None and ranked is not None:
            pairs = zip(ranked.T, quantiles.T, strict=True)
            return np.column_stack([rows[weighted_ranks(weights[rows], q)] for rows, q in pairs])
        n = self.table.n_rows if ranked is None else len(ranked)
        ranks = np.minimum(quantiles * n, n - 1).astype(np.intp)
        return ranks if ranked is None else ranked[ranks, np.arange(len(self.features))]

    @cached_property
    def _ranked_rows(self) -> np.ndarray | None:
        if len(self.features) > WIDE:
            return None
        weights = self.table.weights
        counted = self.table.n_rows if weights is None else np.flatnonzero(weights)
        rows = sample_rows(counted, _SORTED_ROWS, self.data.seed)
        columns = (self.table.column(feature.columns[0]) for feature in self.features)
        return np.column_stack([rows[np.argsort(c.axis[rows], kind="stable")] for c in columns])

    def predict(
        self,
        instance: Table,
        build: Callable[[slice], Any],
        n: int,
        progress: Progress,
        ensemble: Ensemble | None = None,
    ) -> np.ndarray:
        """Return the outputs for n rows around the instance, which are built a batch at a time."""
        keep_freed_memory()
        size = min(self.data.batch_rows, max(1, BATCH_BYTES // (8 * self.table.n_columns)))
        batches = slices(n, size)
        steps = track(batches, len(batches), "LIME samples", progress)
        if ensemble is not None:
            return np.vstack([ensemble.predict(instance.like(build(s))) for s in steps])
        own = instance.offsets(np.zeros(n, dtype=np.intp))
        predict = self.data.model.predict
        return np.vstack(
            [predict(build(s), s.stop - s.start, own if own is None else own[s]) for s in steps]
        )

    def mix(self, instance: Table, donors: np.ndarray) -> Any:
        """Return a batch from donors given for each part."""
        return self.table.mix(instance, donors[:, self.part_of_column])

    def predict_mixed(self, instance: Table, donors: np.ndarray, progress: Progress) -> np.ndarray:
        """Return the outputs for samples whose donors are given for each part."""
        if (ensemble := self.fast_path.ensemble()) is not None:
            return ensemble.predict_mixed(instance, donors[:, self.part_of_column])
        return self.predict(
            instance, lambda rows: self.mix(instance, donors[rows]), len(donors), progress
        )

    def own_value(self, instance: Table, j: int) -> Any:
        cell = instance.container.cell(0, j)
        return None if is_missing(cell) else cell

    def own_place(self, instance: Table, j: int) -> float:
        column = self.table.column(j)
        value = self.own_value(instance, j)
        if column.kind == "number":
            return np.nan if value is None else float(value)
        return float(column.to_axis([value])[0])

    def is_fixed(self, instance: Table, part: int) -> bool:
        """Whether every row has the instance's value, so that replacing it changes nothing."""
        for j in self.features[part].columns:
            if j not in self._constants:
                axis = self.table.column(j).axis
                same = np.array_equal(axis, np.broadcast_to(axis[0], axis.shape), equal_nan=True)
                self._constants[j] = axis[0] if same else None
            only = self._constants[j]
            if only is None or not np.array_equal(
                only, self.own_place(instance, j), equal_nan=True
            ):
                return False
        return True

    def describe(self, instance: Table, part: int) -> Part:
        feature = self.features[part]
        values = ", ".join(format_value(self.own_value(instance, j)) for j in feature.columns[:4])
        values += ", …" if len(feature.columns) > 4 else ""
        return Part(feature.key, f"{feature.name} = {values}", feature.name, values)

    def notices_on(self, parts: np.ndarray, weights: np.ndarray) -> tuple[Notice, ...]:
        """Return the doubts about these parts' weights, which come largest first."""
        notable = parts[np.abs(weights) > _NOTED_WEIGHT * np.abs(weights).max()]
        doubts = self.data.notices_on(self.features[part].columns for part in parts)
        return (*doubts, *self.correlated(notable[:5].tolist()), *self.data.notices)

    def correlated(self, parts: list[int]) -> tuple[Notice, ...]:
        for part in parts:
            for j in self.features[part].columns[:WIDE]:
                related = self.data.partners(self.table.feature_at(j))
                apart = [f.position for f in related if self.part_of_column[f.position] != part]
                if apart:
                    finding = (
                        f"{self.table.names[j]} goes with {self.table.names[apart[0]]} in the "
                        "data, so replacing one alone makes unrealistic rows and can split their "
                        "weight"
                    )
                    return (with_advice("correlated", finding, "group them (groups='auto')"),)
        return ()
