"""The state of a pane of weights: which instance is explained in which way, and the result."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from pdlime_widgets.analyses.attribution.method import Evidence
from pdlime_widgets.analyses.lime.additivity import additivity
from pdlime_widgets.analyses.lime.media import MediaNeighborhood
from pdlime_widgets.analyses.lime.tables import RowNeighborhood
from pdlime_widgets.core import options
from pdlime_widgets.core.errors import InputError
from pdlime_widgets.core.progress import Progress
from pdlime_widgets.data.table import Feature
from pdlime_widgets.engines.explainer import KERNELS
from pdlime_widgets.models.instance_set import InstanceSet
from pdlime_widgets.ui.view import Changes

_QUICK_SECONDS = 0.25


@dataclass(frozen=True, eq=False)
class LimeState:
    """One model's explanation of one instance.

    Calling the model around the instance is the slow part, and fitting the weights is quick. So
    the ``evidence`` is kept for as long as the changes allow.
    """

    instances: InstanceSet
    given_explainer: Any  # The explainer with the user's options.
    explainer: Any  # The same, unless related features are grouped on screen.
    active_explainer: Any  # That one, with the kernel that is chosen on screen.
    instance: Any = None  # The value of the trait: a position, or an instance of the user's own.
    item: Any = None  # What the explainer takes for that instance.
    # The class or output. Of more than two classes, None follows the predicted one.
    target: Any = None
    n_features: int | None = 10
    kernel_width: float = 1.0
    version: int | None = None  # Which fit of the model the evidence is of.
    evidence: Any = None
    result: Any = None
    # The words or segments that the user has taken away, in that order.
    removed: tuple[int, ...] = ()
    outputs_after_removal: np.ndarray | None = None  # The model's outputs without them.
    # What was gathered ahead of a click. States that sample in the same way share this dict.
    ready: dict[int, Evidence] = field(default_factory=dict)
    seconds: float = 0.0  # How long the last evidence took to gather.

    @classmethod
    def first(cls, instances: InstanceSet, explainer: Any, **traits: Any) -> Self:
        """Return the state in which a widget opens."""
        instances.refits.refresh()
        traits = {"target": explainer.target, "kernel_width": None, **traits}
        return cls(instances, explainer, explainer, explainer).changed(traits, explainer.progress)

    @property
    def position(self) -> int | None:
        """Where the instance is in the user's data, or None for one from outside it."""
        return self.instance if options.is_integer(self.instance) else None

    @property
    def output(self) -> int | None:
        """The model's column that ``target`` names, or None if it follows the predicted class."""
        outputs = self.instances.model.outputs
        return None if self.target is None and outputs.classifies else outputs.position(self.target)

    @property
    def explained_output(self) -> int:
        """The model's column that the weights are of."""
        return self.evidence.output(self.target)

    @property
    def predicted_class(self) -> str:
        """The name of the class that a classifier decides on for the instance."""
        return self.instances.model.outputs.names[self.evidence.decision]

    @property
    def grouped(self) -> bool:
        return self.explainer is not self.given_explainer

    @property
    def kernel(self) -> str:
        return self.active_explainer.kernel

    @property
    def additivity(self) -> float | None:
        """How nearly additive the model is around a row. Only LIME on a table measures this."""
        by_output = getattr(self.evidence, "additivity", None)
        return None if by_output is None else float(by_output[self.explained_output])

    @property
    def name(self) -> str:
        """What to call the instance, such as "row 12"."""
        noun = self.instances.noun
        return f"your own {noun}" if self.position is None else f"{noun} {self._label}"

    @property
    def title(self) -> str:
        """The name, followed by the position if the instance's label is not simply that."""
        if self.position is None or self._label == str(self.position):
            return self.name
        return f"{self.name} (position {self.position})"

    @property
    def _label(self) -> str:
        return self.instances.shown_labels([self.position])[0]

    @property
    def kept_mask(self) -> np.ndarray:
        """Which words or segments have not been removed, with shape (1, parts)."""
        return ~np.isin(np.arange(len(self.evidence.instance)), self.removed)[None]

    @property
    def is_quick(self) -> bool:
        """Whether explaining other instances in the background would hardly delay a click."""
        return self.seconds < _QUICK_SECONDS

    def weighted_features(self) -> list[Feature]:
        """Return the feature, or the group, that each of a row's weights is of."""
        features = {feature.key: feature for feature in self.explainer.features}
        return [features[key] for key in self.result.features]

    def changed(self, changes: Changes, progress: Progress) -> Self:
        """Return the state after the changes, or this same object if they change nothing.

        Besides traits and settings, ``changes`` may hold an ``item``, such as an edited row, to
        explain in place of the instance.
        """
        state = self._with_choices(changes)
        # An instance of the user's own always counts as new, as it may have been changed in place.
        is_elsewhere = state.position is None or state.position != self.position
        new_item = "item" in changes or ("instance" in changes and is_elsewhere)
        explainer = state.active_explainer
        new_sampling = state.version != self.version or explainer is not self.active_explainer
        # A very wide table is screened for K features first, so its samples depend on K.
        new_sampling |= (
            explainer.method.evidence_depends_on_k and state.n_features != self.n_features
        )
        new_width = state.kernel_width != self.kernel_width and state.kernel != "shapley"

        if new_sampling or new_width:
            state = replace(state, ready={})
        is_stale = new_item or new_sampling
        if new_width and not is_stale and isinstance(self.evidence, MediaNeighborhood):
            state = replace(state, evidence=self.evidence.reweighted(state.kernel_width))
        elif is_stale or new_width:
            state = state.with_new_evidence(progress)
        new_fit = (state.n_features, state.target) != (self.n_features, self.target)
        if new_fit or state.evidence is not self.evidence:
            result = state.evidence.explain(state.n_features, state.target)
            state = replace(state, result=result)
        removed = changes.get("removed", () if new_item else self.removed)
        if is_stale or removed is not self.removed:
            state = state.with_removed(removed)
        same_choices = (state.removed, state.kernel_width) == (self.removed, self.kernel_width)
        return self if same_choices and state.result is self.result else state

    def prepare(self, positions: Sequence[int]) -> Iterator[int]:
        """Gather these rows' evidence, and forget any other. Yield each row once it is ready."""
        for position in self.ready.keys() - set(positions):
            del self.ready[position]
        for position in positions:
            if position not in self.ready:
                self.ready[position] = self._examine(position, False)
            yield position

    def with_new_evidence(self, progress: Progress) -> Self:
        if options.is_integer(self.item) and self.item in self.ready:
            return replace(self, evidence=self.ready[self.item])
        start = time.monotonic()
        evidence = self._examine(self.item, progress)
        return replace(self, evidence=evidence, seconds=time.monotonic() - start)

    def with_removed(self, removed: Any) -> Self:
        """Return the state without these words or segments, with the model's outputs then."""
        parts = tuple(removed) if options.is_listlike(removed) else (None,)
        if not parts:
            return replace(self, removed=(), outputs_after_removal=None)
        instance = self.evidence.instance
        if not all(options.is_integer(part) and 0 <= part < len(instance) for part in parts):
            raise InputError(f"removed must list positions from 0 to {len(instance) - 1}.")
        state = replace(self, removed=tuple(dict.fromkeys(map(int, parts))))
        outputs = self.instances.model.predict(instance.build(state.kept_mask), 1)[0]
        return replace(state, outputs_after_removal=outputs)

    def _with_choices(self, changes: Changes) -> Self:
        """Return the state with the user's choices checked and applied, but no new results."""
        new: dict[str, Any] = {"version": self.instances.refits.version}
        given = self.given_explainer
        if "instance" in changes:
            new["instance"], new["item"] = self.instances.resolve(changes["instance"])
        if "item" in changes:
            new["item"] = changes["item"]
        if "n_features" in changes:
            new["n_features"] = options.check_optional_count("n_features", changes["n_features"])
        if "kernel_width" in changes:
            width = changes["kernel_width"]
            width = given.kernel_width if width is None else width
            new["kernel_width"] = options.check_positive("kernel_width", width)
        if "target" in changes:
            outputs, target = self.instances.model.outputs, changes["target"]
            follows = outputs.follows(target)
            new["target"] = None if follows else outputs.target(outputs.position(target))
        if options.check_flag("grouped", changes.get("grouped", self.grouped)) != self.grouped:
            new["explainer"] = given if self.grouped else given.grouped()
        kernel = options.check_choice("kernel", changes.get("kernel", self.kernel), KERNELS)
        if "explainer" in new or kernel != self.kernel:
            new["active_explainer"] = new.get("explainer", self.explainer).with_kernel(kernel)
        return replace(self, **new)

    def _examine(self, item: Any, progress: Progress) -> Evidence:
        explainer = self.active_explainer.with_kernel_width(self.kernel_width)
        evidence = explainer.method.examine(item, self.n_features, progress)
        if isinstance(evidence, RowNeighborhood):
            evidence.additivity = additivity(explainer.lime, evidence.instance)
        return evidence
