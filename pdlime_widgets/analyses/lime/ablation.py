"""What text and images share: take parts away from one instance, and score what is left."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np

from pdlime_widgets.analyses.lime.coalitions import Draw
from pdlime_widgets.analyses.lime.explainer import Evidence, Explainer
from pdlime_widgets.analyses.lime.kernel import kernel, usable_width
from pdlime_widgets.analyses.lime.samples import Samples
from pdlime_widgets.analyses.lime.surrogate import Neighborhood, Part
from pdlime_widgets.analyses.shapley.estimators import Attribution, estimate
from pdlime_widgets.core.limits import DESIGN, WEIGHTS
from pdlime_widgets.core.notices import Notice, with_advice
from pdlime_widgets.core.options import check_optional_count, check_seed
from pdlime_widgets.core.progress import Progress, track
from pdlime_widgets.models.model import Model
from pdlime_widgets.results.explanation import Explanation

PROBED = 8
_WIDE = 1024
"""With more parts than this, a screening pass chooses those worth fitting."""

_SCREENED = 512
_LEAST_KERNEL = 1e-11
"""At this weight for the nearest samples, the fit has reached its limit for a narrow kernel."""


class Whole(ABC):
    """An instance cut into parts, any of which can be taken away."""

    @abstractmethod
    def __len__(self) -> int:
        """The number of parts."""

    @property
    @abstractmethod
    def batch_rows(self) -> int:
        """How many variants go into one model call, unless the user says."""

    @abstractmethod
    def build(self, kept: np.ndarray) -> Any:
        """Return a new batch for the model, with a variant for each row of ``kept``."""

    @abstractmethod
    def part(self, index: int) -> Part: ...

    @abstractmethod
    def explanation(self, chosen: np.ndarray, fields: dict[str, Any]) -> Explanation: ...


def cosine_distance(removed: np.ndarray, parts: int) -> np.ndarray:
    """The cosine distance from z′ = 1 to a z′ with this many zeros."""
    return 1 - np.sqrt(1 - removed / parts)


def weigh(draw: Draw, distances: np.ndarray, width: float) -> tuple[np.ndarray, tuple[Notice, ...]]:
    """Return each sample's mass times π, and a notice if the kernel is too narrow to use as is."""
    squared, masses = distances[1:] ** 2, draw.masses[1:]
    used, notices = usable_width(squared, width, masses, draw.unsampled[1:])
    nearest = max(kernel(np.array([0, squared.min()]), used)[1], _LEAST_KERNEL)
    others = masses * nearest * kernel(squared, used)
    weights = np.concatenate([draw.masses[:1], others])
    return weights, notices or _too_few(weights, draw.kept.shape[1], width)


def _too_few(weights: np.ndarray, parts: int, width: float) -> tuple[Notice, ...]:
    if weights[1:].sum() < 1e-4 * weights[0]:
        finding = (
            f"A kernel width of {width:.3g} leaves nearly all the weight on the instance itself, "
            "so only the samples nearest to it were fitted"
        )
        return (with_advice("few_samples", finding, "raise kernel_width"),)
    if len(weights) < parts:
        finding = (
            f"There are only {len(weights):,} samples for {parts:,} parts, so the smaller "
            "weights may have been chosen by chance"
        )
        return (with_advice("few_samples", finding, "raise n_samples"),)
    return ()


@dataclass(kw_only=True, eq=False)
class AblationNeighborhood(Neighborhood):
    whole: Whole
    draw: Draw
    distances: np.ndarray
    parts: np.ndarray
    """The part behind each column of the design."""

    def part(self, index: int) -> Part:
        return self.whole.part(int(self.parts[index]))

    def finish(self, chosen: np.ndarray, fields: dict[str, Any]) -> Explanation:
        return self.whole.explanation(self.parts[chosen], fields)

    def reweighted(self, width: float) -> Self:
        """Return what another kernel width would have given, with no model call."""
        weights, notices = weigh(self.draw, self.distances, width)
        return replace(self, samples=replace(self.samples, weights=weights), notices=notices)

    def screened(self, output: int, count: int) -> Self:
        """Keep the parts whose removal goes most with a change of the output."""
        design, weights = self.samples.design, self.samples.weights
        # Every part goes with the number removed, so that common trend is taken out first.
        trend = np.column_stack([np.ones(len(design)), self.draw.removed / design.shape[1]])
        f, root = self.samples.outputs[:, output], np.sqrt(weights)
        residuals = f - trend @ np.linalg.lstsq(trend * root[:, None], f * root)[0]
        evidence = np.abs(np.einsum("i,ij->j", weights * residuals, design))
        best = np.sort(np.argsort(-evidence, kind="stable")[:count])
        return replace(self, samples=replace(self.samples, design=design[:, best]), parts=best)


class AblationExplainer(Explainer):
    default_samples: int

    def __init__(
        self,
        model: Any,
        *,
        response: str,
        class_names: Sequence[str] | None,
        output: str | None,
        threshold: float | None,
        batch_size: int | None,
        random_state: Any,
        **options: Any,
    ) -> None:
        checked = Model(
            model,
            response=response,
            class_names=class_names,
            output=output,
            threshold=threshold,
            target=options["target"],
        )
        super().__init__(checked, seed=check_seed(random_state), **options)
        self.batch_size = check_optional_count("batch_size", batch_size)
        if self.model.adapter.classes is not None and class_names is None:
            self.model.outputs.position(self.target)

    @abstractmethod
    def read(self, instance: Any) -> Whole:
        """Check an instance and cut it into parts."""

    @abstractmethod
    def _draw(self, parts: int, n: int, rng: np.random.Generator) -> Draw: ...

    @abstractmethod
    def _distances(self, removed: np.ndarray, parts: int) -> np.ndarray: ...

    def _kinds(self, explanation: Explanation) -> Sequence[Hashable]:
        """Return what each weight is evidence of. Several may be of one kind."""
        return explanation.features

    def _concepts(self, explanation: Explanation) -> dict[Hashable, float]:
        sizes: dict[Hashable, float] = defaultdict(float)
        for kind, weight in zip(self._kinds(explanation), explanation.weights, strict=True):
            sizes[kind] += abs(weight)
        return sizes

    def neighborhood(
        self, instance: Any, kernel_width: float, n_features: int | None, progress: Progress
    ) -> AblationNeighborhood:
        whole, n = self.read(instance), self.n_samples or self.default_samples
        DESIGN.check(n * len(whole))
        WEIGHTS.check(len(whole) if n_features is None else min(len(whole), 2 * n_features))
        draw = self._draw(len(whole), n, np.random.default_rng(self.seed))
        outputs = self._score(whole, draw.kept, progress)
        distances = self._distances(draw.removed, len(whole))
        weights, notices = weigh(draw, distances, kernel_width)
        return AblationNeighborhood(
            whole=whole,
            draw=draw,
            distances=distances,
            parts=np.arange(len(whole)),
            samples=Samples(draw.kept, outputs, weights, unsampled=draw.unsampled),
            prediction=outputs[0],
            exact=draw.is_complete,
            notices=notices,
        )

    def attribution(self, instance: Any, progress: Progress) -> Attribution:
        """The background is one instance: this one, with every part taken away."""
        whole, rng = self.read(instance), np.random.default_rng(self.seed)

        def score(kept: np.ndarray, _: np.ndarray) -> np.ndarray:
            return self._score(whole, kept, progress)

        differs, n = np.ones((1, len(whole)), dtype=bool), self.n_samples or self.default_samples
        return Attribution(estimate(score, differs, np.ones(1), n, rng), whole)

    def _score(self, whole: Whole, kept: np.ndarray, progress: Progress) -> np.ndarray:
        """Return the model's outputs for variants that are built a batch at a time."""
        size = self.batch_size or whole.batch_rows
        # A small first batch finds out quickly whether the model takes this kind of input.
        starts = [0, *range(min(PROBED, size), len(kept), size)]
        batches = np.split(kept, starts[1:])
        outputs: list[np.ndarray] = []
        for rows in track(batches, len(batches), "LIME samples", progress):
            if outputs:
                outputs.append(self.model.predict(whole.build(rows), len(rows)))
            else:
                outputs.append(self.model.probe(lambda some: whole.build(kept[some]), len(rows)))
        return np.vstack(outputs)

    def decide(self, neighborhood: Evidence) -> int:
        assert isinstance(neighborhood, AblationNeighborhood | Attribution)
        parts = neighborhood.whole
        assert isinstance(parts, Whole)
        whole = partial(parts.build, np.ones((1, len(parts)), dtype=bool))
        return int(self.model.decide(neighborhood.prediction[None], whole)[0])

    def fit(self, neighborhood: Evidence, n_features: int | None, target: Any) -> Explanation:
        if (
            isinstance(neighborhood, AblationNeighborhood)
            and n_features
            and len(neighborhood.parts) > _WIDE
        ):
            output = self.output(neighborhood, target)
            neighborhood = neighborhood.screened(output, max(_SCREENED, 2 * n_features))
        found = super().fit(neighborhood, n_features, target)
        return replace(found, notices=found.notices + self.model.notices)
