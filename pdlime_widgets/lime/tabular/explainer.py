"""LIME on the rows of a table: which sampler, over which features."""

import copy
from collections.abc import Sequence
from typing import Any, Self

from pdlime_widgets.core.features import Feature, read_groups
from pdlime_widgets.core.instances import read_instance, split_instances
from pdlime_widgets.core.model_data import ModelData
from pdlime_widgets.core.notices import Notice, with_advice
from pdlime_widgets.core.options import check_position, is_integer
from pdlime_widgets.core.progress import Progress
from pdlime_widgets.core.table import sample_rows
from pdlime_widgets.lime.explainer import Explainer
from pdlime_widgets.lime.surrogate import Neighborhood
from pdlime_widgets.lime.tabular.bins import BinsSampler
from pdlime_widgets.lime.tabular.gaussian import GaussianSampler
from pdlime_widgets.lime.tabular.local import LocalSampler
from pdlime_widgets.lime.tabular.sampler import WIDE, RowNeighborhood, Sampler
from pdlime_widgets.trees import Route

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
        route: Route,
        features: list[Feature],
        *,
        sampling: str,
        kernel_width: float | None,
        **options: Any,
    ) -> None:
        self.data, self.route, self.sampling = data, route, sampling
        self.sampler = SAMPLERS[sampling](data, features, route)
        width = self.sampler.default_width if kernel_width is None else kernel_width
        super().__init__(data.model, seed=data.seed, kernel_width=width, **options)

    @property
    def features(self) -> list[Feature]:
        """What can have a weight: the groups, and each column outside them."""
        return self.sampler.features

    @property
    def description(self) -> str:
        return f"{self.sampling} sampling"

    @property
    def screens(self) -> bool:
        """Whether the table is so wide that a neighborhood holds good for one K alone."""
        return self.data.table.n_columns > WIDE

    def neighborhood(
        self, instance: Any, kernel_width: float, n_features: int | None, progress: Progress
    ) -> Neighborhood:
        row = read_instance(self.data.table, instance)
        return self.sampler.neighborhood(row, kernel_width, self.n_samples, n_features, progress)

    def decide(self, neighborhood: Neighborhood) -> int:
        assert isinstance(neighborhood, RowNeighborhood)
        return int(self.data.decide(neighborhood.instance, None, neighborhood.prediction[None])[0])

    def grouped(self) -> Self:
        """Return this explainer with related columns grouped."""
        other = copy.copy(self)
        other.sampler = type(self.sampler)(self.data, read_groups(self.data, "auto"), self.route)
        return other

    def redrawn(self, number: int) -> Self:
        """Return this explainer with other random numbers."""
        other = copy.copy(self)
        other.sampler = self.sampler.redrawn(number)
        return other

    def _revalidate(self) -> None:
        if self.sampler.holds_predictions:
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
