"""What the table, text and image engines share: options, fitting, and many instances."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Hashable, Sequence
from functools import partial
from typing import Any, Self

import numpy as np
from joblib import effective_n_jobs

from pdlime_widgets.core.errors import InputError
from pdlime_widgets.core.limits import SAMPLES, slices
from pdlime_widgets.core.model import Model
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
from pdlime_widgets.lime import surrogate
from pdlime_widgets.lime.selection import SELECTIONS, SYNONYMS
from pdlime_widgets.lime.submodular import submodular_pick, weight_matrix
from pdlime_widgets.lime.surrogate import Survey
from pdlime_widgets.results.explanation import Explanation
from pdlime_widgets.results.pick import Pick


class Lime(ABC):
    def __init__(
        self,
        model: Model,
        *,
        kernel_width: float,
        n_samples: int | None,
        selection: str,
        ridge: float,
        target: Any,
        n_jobs: int | None,
        progress: Progress,
    ) -> None:
        self._model = model
        self._kernel_width = check_positive("kernel_width", kernel_width)
        self._n_samples = check_optional_count("n_samples", n_samples, least=2)
        SAMPLES.check(self._n_samples or 0)
        selection = SYNONYMS.get(selection, selection) if isinstance(selection, str) else selection
        self._selection = check_choice("selection", selection, SELECTIONS)
        self._ridge = check_positive("ridge", ridge, or_zero=True)
        self._target = target
        self._n_jobs = check_n_jobs(n_jobs)
        self._progress = progress

    def explain(
        self, instance: Any, *, n_features: int | None = 10, target: Any = None
    ) -> Explanation:
        """Explain the model's output for one instance.

        Parameters
        ----------
        instance
            A position in X or a new row; a text or a list of tokens; an image.
        n_features : int or None
            K, the most weights to fit. None keeps every part.
        target : class label or output position, optional
            By default the engine's; else the second class of two, or the predicted class of more.
        """
        self._rescore()
        return self._explain(instance, n_features, target)

    def explain_many(
        self, instances: Any, *, n_features: int | None = 10, target: Any = None
    ) -> list[Explanation]:
        """Return what `explain` gives for each instance, spread over ``n_jobs`` workers."""
        items, n_workers = self._split(instances), effective_n_jobs(self._n_jobs)
        self._rescore()
        size = 1 if n_workers == 1 else min(32, -(-len(items) // (4 * n_workers)) or 1)
        tasks = [items[part] for part in slices(len(items), size)]
        work = partial(_explain_each, n_features, target)
        with Workers(self._reporting(False) if len(items) > 1 else self, self._n_jobs) as workers:
            answers = workers.run(work, tasks, label="LIME", progress=self._progress)
            return [explanation for answer in answers for explanation in answer]

    def pick(
        self, n: int, instances: Any = None, *, n_features: int | None = 10, target: Any = None
    ) -> Pick:
        """Pick ``n`` instances whose explanations together cover the important features.

        ``positions`` count in X if ``instances`` are positions in X, and else in ``instances``.
        """
        n = check_count("n", n)
        items, positions, notices = self._candidates(instances)
        if not items:
            raise InputError("There is nothing to pick from. Pass at least one instance.")
        explanations = self.explain_many(items, n_features=n_features, target=target)
        return self._pick_among(n, explanations, positions, notices)

    def _explain(self, instance: Any, n_features: int | None, target: Any) -> Explanation:
        n_features = check_optional_count("n_features", n_features)
        survey = self._survey(instance, self._kernel_width, n_features)
        return self._fit(survey, n_features, self._target if target is None else target)

    def _rescore(self) -> None:  # noqa: B027  (only an engine that holds data has a score)
        """Make any notice of a weak model true of the model as it is now."""

    def _pick_among(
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

    @abstractmethod
    def _survey(self, instance: Any, kernel_width: float, n_features: int | None) -> Survey:
        """Call the model around an instance. ``n_features`` matters only to screening."""

    def _fit(self, survey: Survey, n_features: int | None, target: Any) -> Explanation:
        """Fit the surrogate. This calls the model no further."""
        outputs = self._model.outputs
        output = outputs.position(target, survey.prediction)
        return surrogate.explain(survey, outputs, output, n_features, self._selection, self._ridge)

    def _split(self, instances: Any) -> list[Any]:
        if not is_listlike(instances):
            raise InputError("instances must be a list. For a single instance, use explain.")
        return list(instances)

    def _candidates(self, instances: Any) -> tuple[list[Any], Sequence[int], tuple[Notice, ...]]:
        """Return the instances to pick from, and their positions in the caller's data."""
        if instances is None:
            raise InputError("This engine holds no data. Pass the instances to pick from.")
        items = self._split(instances)
        return items, range(len(items)), ()

    def _concepts(self, explanation: Explanation) -> dict[Hashable, float]:
        """Return the weights, under names that mean the same for every instance."""
        return dict(zip(explanation.features, explanation.weights.tolist(), strict=True))

    def _reporting(self, progress: Progress) -> Self:
        """Return this engine with its progress sent elsewhere."""
        other = copy.copy(self)
        other._progress = progress
        return other


def _explain_each(
    n_features: int | None, target: Any, engine: Lime, instances: list[Any]
) -> list[Explanation]:
    return [engine._explain(instance, n_features, target) for instance in instances]
