"""What tables, texts and images share: options, fitting, and many instances."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Hashable, Sequence
from functools import partial
from typing import Any, Self

import numpy as np
from joblib import effective_n_jobs

from pdlime_widgets.analyses.lime import surrogate
from pdlime_widgets.analyses.lime.selection import SELECTIONS, SYNONYMS
from pdlime_widgets.analyses.lime.submodular import submodular_pick, weight_matrix
from pdlime_widgets.analyses.lime.surrogate import Neighborhood
from pdlime_widgets.analyses.shapley.estimators import KERNELS, Attribution
from pdlime_widgets.core.errors import InputError
from pdlime_widgets.core.limits import SAMPLES, slices
from pdlime_widgets.core.notices import Notice
from pdlime_widgets.core.options import (
    check_choice,
    check_count,
    check_optional_count,
    check_positive,
    is_listlike,
)
from pdlime_widgets.core.parallel import Workers, check_n_jobs
from pdlime_widgets.core.progress import Progress
from pdlime_widgets.models.model import Model
from pdlime_widgets.results.explanation import Explanation
from pdlime_widgets.results.pick import Pick

Evidence = Neighborhood | Attribution
"""What either kernel has learnt of one instance. Any class and K follow from it."""


class Explainer(ABC):
    """The work behind a public LIME engine, which widgets share.

    `explain`, `explain_many` and `pick` first look for a refit. `examine` and `fit` do not.
    """

    def __init__(
        self,
        model: Model,
        *,
        seed: int,
        kernel: str,
        kernel_width: float,
        n_samples: int | None,
        selection: str,
        ridge: float,
        target: Any,
        n_jobs: int | None,
        progress: Progress,
    ) -> None:
        self.model = model
        self.seed = seed
        self.kernel = check_choice("kernel", kernel, KERNELS)
        self.kernel_width = check_positive("kernel_width", kernel_width)
        self.n_samples = check_optional_count("n_samples", n_samples, least=2)
        SAMPLES.check(self.n_samples or 0)
        selection = SYNONYMS.get(selection, selection) if isinstance(selection, str) else selection
        self.selection = check_choice("selection", selection, SELECTIONS)
        self.ridge = check_positive("ridge", ridge, or_zero=True)
        self.target = target
        self.n_jobs = check_n_jobs(n_jobs)
        self.progress = progress

    def explain(self, instance: Any, *, n_features: int | None, target: Any) -> Explanation:
        self._revalidate()
        return self.explain_one(instance, n_features, target)

    def explain_many(
        self, instances: Any, *, n_features: int | None, target: Any
    ) -> list[Explanation]:
        items, n_workers = self.split(instances), effective_n_jobs(self.n_jobs)
        self._revalidate()
        size = 1 if n_workers == 1 else min(32, -(-len(items) // (4 * n_workers)) or 1)
        tasks = [items[part] for part in slices(len(items), max(size, self.at_once))]
        work = partial(_explain_each, n_features, target)
        with Workers(self.reporting(False) if len(items) > 1 else self, self.n_jobs) as workers:
            answers = workers.run(work, tasks, label="LIME", progress=self.progress)
            return [explanation for answer in answers for explanation in answer]

    def pick(self, n: int, instances: Any, *, n_features: int | None, target: Any) -> Pick:
        n = check_count("n", n)
        items, positions, notices = self._candidates(instances)
        if not items:
            raise InputError("There is nothing to pick from. Pass at least one instance.")
        explanations = self.explain_many(items, n_features=n_features, target=target)
        return self.pick_among(n, explanations, positions, notices)

    def explain_one(self, instance: Any, n_features: int | None, target: Any) -> Explanation:
        """`explain`, without the look for a refit."""
        n_features = check_optional_count("n_features", n_features)
        evidence = self.examine(instance, self.kernel_width, n_features, self.progress)
        return self.fit(evidence, n_features, self.target if target is None else target)

    def explain_each(self, items: list[Any], n_features: Any, target: Any) -> list[Explanation]:
        """One task of `explain_many`."""
        return [self.explain_one(item, n_features, target) for item in items]

    @property
    def at_once(self) -> int:
        """How many instances are best explained together."""
        return 1

    def examine(
        self, instance: Any, kernel_width: float, n_features: int | None, progress: Progress
    ) -> Evidence:
        if self.kernel == "shapley":
            return self.attribution(instance, progress)
        return self.neighborhood(instance, kernel_width, n_features, progress)

    def with_kernel(self, kernel: str) -> Self:
        other = copy.copy(self)
        other.kernel = check_choice("kernel", kernel, KERNELS)
        return other

    def _revalidate(self) -> None:
        """Make whatever is kept from the model true of it as it is now."""
        self.model.reread()

    def pick_among(
        self,
        n: int,
        explanations: Sequence[Explanation],
        positions: Sequence[int],
        notices: tuple[Notice, ...] = (),
    ) -> Pick:
        concepts = list(map(self._concepts, explanations))
        picked, coverage = submodular_pick(weight_matrix(concepts), n)
        return Pick(
            positions=np.asarray(positions, dtype=int)[picked],
            explanations=tuple(explanations[i] for i in picked),
            coverage=coverage,
            method=explanations[0].method,
            notices=notices,
        )

    @property
    @abstractmethod
    def description(self) -> str:
        """How it samples, in words that follow "LIME with"."""

    @abstractmethod
    def neighborhood(
        self, instance: Any, kernel_width: float, n_features: int | None, progress: Progress
    ) -> Neighborhood:
        """Call the model around an instance. ``n_features`` matters only to screening."""

    @abstractmethod
    def attribution(self, instance: Any, progress: Progress) -> Attribution:
        """Work out an instance's Shapley values."""

    @abstractmethod
    def decide(self, neighborhood: Evidence) -> int:
        """Return the class that a classifier decides on for the instance."""

    def decision(self, neighborhood: Evidence) -> int:
        """`decide`, which may call the model, but only once."""
        if neighborhood.decision is None:
            neighborhood.decision = self.decide(neighborhood)
        return neighborhood.decision

    def output(self, neighborhood: Evidence, target: Any) -> int:
        """Return the model's column to explain."""
        outputs = self.model.outputs
        return self.decision(neighborhood) if outputs.follows(target) else outputs.position(target)

    def fit(self, neighborhood: Evidence, n_features: int | None, target: Any) -> Explanation:
        """Fit the surrogate. This calls the model no further."""
        outputs, output = self.model.outputs, self.output(neighborhood, target)
        if isinstance(neighborhood, Attribution):
            return neighborhood.explain(outputs, output, n_features)
        return surrogate.explain(
            neighborhood, outputs, output, n_features, self.selection, self.ridge
        )

    def split(self, instances: Any) -> list[Any]:
        if not is_listlike(instances):
            raise InputError("instances must be a list. For a single instance, use explain.")
        return list(instances)

    def _candidates(self, instances: Any) -> tuple[list[Any], Sequence[int], tuple[Notice, ...]]:
        """Return the instances to pick from, and their positions in the caller's data."""
        if instances is None:
            raise InputError("This engine holds no data. Pass the instances to pick from.")
        items = self.split(instances)
        return items, range(len(items)), ()

    def _concepts(self, explanation: Explanation) -> dict[Hashable, float]:
        """Return the weights, under names that mean the same for every instance."""
        return dict(zip(explanation.features, explanation.weights.tolist(), strict=True))

    def reporting(self, progress: Progress) -> Self:
        """Return this explainer with its progress sent elsewhere."""
        other = copy.copy(self)
        other.progress = progress
        return other


def _explain_each(
    n_features: int | None, target: Any, explainer: Explainer, instances: list[Any]
) -> list[Explanation]:
    return explainer.explain_each(instances, n_features, target)
