"""LIME on the rows of a table: which sampler, over which features."""

import copy
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np

from pdlime_widgets.analyses.lime.explainer import Evidence, Explainer
from pdlime_widgets.analyses.lime.kernel import replacement_rate
from pdlime_widgets.analyses.lime.surrogate import Neighborhood
from pdlime_widgets.analyses.lime.tabular.additivity import additivity
from pdlime_widgets.analyses.lime.tabular.bins import BinsSampler
from pdlime_widgets.analyses.lime.tabular.gaussian import GaussianSampler
from pdlime_widgets.analyses.lime.tabular.local import LocalSampler
from pdlime_widgets.analyses.lime.tabular.sampler import WIDE, RowNeighborhood, Sampler
from pdlime_widgets.analyses.lime.tabular.summary import summarize
from pdlime_widgets.analyses.shapley.background import Background
from pdlime_widgets.analyses.shapley.estimators import Attribution
from pdlime_widgets.analyses.shapley.tabular import Row, RowShapley
from pdlime_widgets.core.notices import Notice, with_advice
from pdlime_widgets.core.options import check_optional_count, check_position, is_integer
from pdlime_widgets.core.progress import Progress
from pdlime_widgets.data.derived.columns import DerivedColumns
from pdlime_widgets.data.features import Feature, read_groups
from pdlime_widgets.data.instances import read_instance, split_instances
from pdlime_widgets.data.rows import read_rows
from pdlime_widgets.data.table import sample_rows
from pdlime_widgets.models.fast_path import FastPath
from pdlime_widgets.models.model_data import ModelData
from pdlime_widgets.results.explanation import Explanation
from pdlime_widgets.results.summary import Summary

SAMPLERS: dict[str, type[Sampler]] = {
    "local": LocalSampler,
    "bins": BinsSampler,
    "gaussian": GaussianSampler,
}
_PICK_CANDIDATES = 500


class TabularExplainer(Explainer):
    def __init__(
        self,
        data: ModelData,
        fast_path: FastPath,
        *,
        groups: Any,
        sampling: str,
        background: Any,
        kernel_width: float | None,
        **options: Any,
    ) -> None:
        self.data, self.fast_path, self.sampling = data, fast_path, sampling
        self._groups = list(groups) if isinstance(groups, Iterator) else groups
        self.sampler = SAMPLERS[sampling](data, read_groups(data, self._groups), fast_path)
        width = self.sampler.default_width if kernel_width is None else kernel_width
        super().__init__(data.model, seed=data.seed, kernel_width=width, **options)
        # Copies of this explainer share the background, and so what it has kept of the model.
        self._background = Background(data, background)

    @cached_property
    def local(self) -> LocalSampler:
        """What keeps or replaces the instance's own values, whichever sampling was asked for."""
        if isinstance(self.sampler, LocalSampler):
            return self.sampler
        return LocalSampler(self.data, self.features, self.fast_path)

    @cached_property
    def shapley(self) -> RowShapley:
        return RowShapley(self.local, self._background, self.n_samples)

    @property
    def features(self) -> list[Feature]:
        """What can have a weight: the groups, and each column outside them."""
        return self.sampler.features

    @property
    def description(self) -> str:
        if self.kernel == "shapley":
            return self._background.description
        return f"{self.sampling} sampling"

    @property
    def screens(self) -> bool:
        """Whether the table is so wide that a neighborhood holds good for one K alone."""
        return self.kernel != "shapley" and self.data.table.n_columns > WIDE

    @property
    def at_once(self) -> int:
        return self.shapley.at_once if self.kernel == "shapley" else 1

    def neighborhood(
        self, instance: Any, kernel_width: float, n_features: int | None, progress: Progress
    ) -> Neighborhood:
        row = read_instance(self.data.table, instance)
        return self.sampler.neighborhood(row, kernel_width, self.n_samples, n_features, progress)

    def attribution(self, instance: Any, progress: Progress) -> Attribution:
        row = read_instance(self.data.table, instance)
        return Attribution(self.shapley.values(row, progress)[0], Row(self.local, row))

    def explain_each(self, items: list[Any], n_features: Any, target: Any) -> list[Explanation]:
        if self.at_once == 1:
            return super().explain_each(items, n_features, target)
        k, rows = (
            check_optional_count("n_features", n_features),
            read_rows(self.data.table, items).rows,
        )
        target = self.target if target is None else target
        return [
            self.fit(Attribution(values, Row(self.local, rows.take([at]))), k, target)
            for at, values in enumerate(self.shapley.values(rows, False))
        ]

    def summarize(self, instances: Any, target: Any) -> Summary:
        self._revalidate()
        return summarize(self, instances, self.target if target is None else target)

    def decide(self, neighborhood: Evidence) -> int:
        row = neighborhood.whole if isinstance(neighborhood, Attribution) else neighborhood
        assert isinstance(row, Row | RowNeighborhood)
        return int(self.data.decide(row.instance, None, neighborhood.prediction[None])[0])

    def additivity(self, neighborhood: RowNeighborhood, kernel_width: float) -> np.ndarray:
        width = kernel_width if self.sampling == "local" else self.local.default_width
        return additivity(
            self.local, neighborhood.instance, replacement_rate(width), self.n_samples
        )

    def for_many(self, kernel_width: float, shapley_samples: int) -> Self:
        """Return this explainer with that width, and fewer samples unless the user has said."""
        other = self._with_sampler(self.sampler)
        other.kernel_width = kernel_width
        other.n_samples = self.n_samples or (shapley_samples if self.kernel == "shapley" else None)
        return other

    def grouped(self) -> Self:
        """Return this explainer with related columns grouped."""
        features = read_groups(self.data, "auto")
        return self._with_sampler(type(self.sampler)(self.data, features, self.fast_path))

    def without_derived(self) -> Self:
        """Return this explainer with every column replaced alone."""
        data = self.data.with_derived(DerivedColumns())
        fast_path = data.fast_path
        other = self._with_sampler(
            type(self.sampler)(data, read_groups(data, self._groups), fast_path)
        )
        vars(other).update(
            data=data, fast_path=fast_path, _background=self._background.for_data(data)
        )
        return other

    def redrawn(self, number: int) -> Self:
        """Return this explainer with other random numbers."""
        return self._with_sampler(self.sampler.redrawn(number))

    def reporting(self, progress: Progress) -> Self:
        # The copy may go to workers, each of which would otherwise predict all of X.
        if self.kernel == "shapley":
            self.shapley.prepare(self.progress)
        return super().reporting(progress)

    def _with_sampler(self, sampler: Sampler) -> Self:
        other = copy.copy(self)
        other.sampler = sampler
        for name in ("local", "shapley"):
            vars(other).pop(name, None)
        return other

    def _revalidate(self) -> None:
        if self.sampler.holds_predictions or self._background.holds_predictions:
            self.data.refresh()
        else:
            self.data.revalidate()

    def split(self, instances: Any) -> list[Any]:
        return split_instances(self.data.table, instances)

    def _candidates(self, instances: Any) -> tuple[list[Any], Sequence[int], tuple[Notice, ...]]:
        n_rows = self.data.table.n_rows
        if instances is not None:
            items = self.split(instances)
            if not all(map(is_integer, items)):
                return items, range(len(items)), ()
            rows = [check_position(item, n_rows) for item in items]
            return rows, rows, ()
        rows = sample_rows(n_rows, _PICK_CANDIDATES, self.data.seed).tolist()
        finding = f"These were picked from a random {len(rows):,} of {n_rows:,} rows"
        notice = with_advice("sampled_rows", finding, "pass instances to choose among others")
        return rows, rows, (notice,) if len(rows) < n_rows else ()
