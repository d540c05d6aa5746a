"""What a pane of LIME's weights shows, and how a change makes its next state."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from pdlime_widgets.analyses.lime.ablation import AblationNeighborhood
from pdlime_widgets.analyses.lime.explainer import Evidence
from pdlime_widgets.analyses.lime.tabular.explainer import TabularExplainer
from pdlime_widgets.analyses.lime.tabular.sampler import RowNeighborhood
from pdlime_widgets.analyses.shapley.estimators import KERNELS
from pdlime_widgets.core import options
from pdlime_widgets.core.errors import InputError
from pdlime_widgets.core.progress import Progress
from pdlime_widgets.data.features import Feature
from pdlime_widgets.models.instance_set import InstanceSet
from pdlime_widgets.ui.view import Changes

_QUICK_SECONDS = 0.25


@dataclass(frozen=True, eq=False)
class LimeState:
    instances: InstanceSet
    given: Any  # The explainer as the user asked for it.
    explainer: Any  # It differs while related columns are grouped.
    active: Any  # That one, with the kernel that is chosen.
    instance: Any = None
    item: Any = None  # What is explained for the instance.
    target: Any = None  # None follows the predicted class, where there are more than two.
    n_features: int | None = 10
    kernel_width: float = 1.0
    version: int | None = None
    neighborhood: Any = None
    result: Any = None
    removed: tuple[int, ...] = ()  # The words or segments taken away, in order.
    without: np.ndarray | None = None  # The model's outputs then.
    # Neighborhoods made ahead of a click, by position. States that sample alike share them.
    ready: dict[int, Evidence] = field(default_factory=dict)
    seconds: float = 0.0  # How long the last neighborhood took.

    @classmethod
    def first(cls, instances: InstanceSet, explainer: Any, **traits: Any) -> "LimeState":
        instances.refits.refresh()
        traits = {"target": explainer.target, "kernel_width": None, **traits}
        return cls(instances, explainer, explainer, explainer).changed(traits, explainer.progress)

    @property
    def position(self) -> int | None:
        """Where the instance is in the user's data, unless it is a new one."""
        return self.instance if options.is_integer(self.instance) else None

    @property
    def output(self) -> int | None:
        """The model's column that ``target`` names; None if that follows the instance."""
        outputs = self.instances.model.outputs
        return None if self.target is None and outputs.classifies else outputs.position(self.target)

    @property
    def grouped(self) -> bool:
        return self.explainer is not self.given

    @property
    def kernel(self) -> str:
        return self.active.kernel

    @property
    def additivity(self) -> float | None:
        """How nearly the model is additive here. Only a table's exponential kernel has it."""
        measured = getattr(self.neighborhood, "additivity", None)
        output = self.explainer.output(self.neighborhood, self.target)
        return None if measured is None else float(measured[output])

    @property
    def name(self) -> str:
        if self.position is None:
            return f"your own {self.instances.noun}"
        return f"{self.instances.noun} {self.instances.shown_labels([self.position])[0]}"

    @property
    def title(self) -> str:
        plain = self.position is None or self.name == f"{self.instances.noun} {self.position}"
        return self.name if plain else f"{self.name} (position {self.position})"

    @property
    def kept(self) -> np.ndarray:
        return ~np.isin(np.arange(len(self.neighborhood.whole)), self.removed)[None]

    def weighted_features(self) -> list[Feature]:
        """Return the columns behind each of a table's weights."""
        features = {feature.key: feature for feature in self.explainer.features}
        return [features[key] for key in self.result.features]

    def changed(self, changes: Changes, progress: Progress) -> "LimeState":
        """Besides traits and settings, ``item`` is what to explain in place of the instance."""
        state = self._with_choices(changes)
        # One object may be listed twice, and a user's own may have been changed in place.
        differs = state.position is None or state.position != self.position
        moved = "item" in changes or ("instance" in changes and differs)
        screens = isinstance(state.active, TabularExplainer) and state.active.screens
        refitted = state.version != self.version or state.active is not self.active
        refitted |= screens and state.n_features != self.n_features
        tuned = state.kernel_width != self.kernel_width
        widened = tuned and state.kernel != "shapley"
        if refitted or widened:
            state = replace(state, ready={})
        stale = moved or refitted
        if widened and not stale and isinstance(self.neighborhood, AblationNeighborhood):
            state = replace(state, neighborhood=self.neighborhood.reweighted(state.kernel_width))
        elif stale or widened:
            state = state.sampled(progress)
        fitted = (state.n_features, state.target) == (self.n_features, self.target)
        if state.neighborhood is not self.neighborhood or not fitted:
            result = state.explainer.fit(state.neighborhood, state.n_features, state.target)
            state = replace(state, result=result)
        removed = changes.get("removed", () if moved else self.removed)
        if removed is not self.removed or stale:
            state = state.with_removed(removed)
        is_same = state.result is self.result and state.removed == self.removed and not tuned
        return self if is_same else state

    def prepare(self, positions: Sequence[int]) -> Iterator[int]:
        """Make these rows' neighborhoods in turn, so that a click need not wait for the model."""
        for position in self.ready.keys() - set(positions):
            del self.ready[position]
        for position in positions:
            if position not in self.ready:
                self.ready[position] = self._neighborhood(position, False)
            yield position

    @property
    def is_quick(self) -> bool:
        """Whether an explanation that nobody has asked for would hardly delay one that they do."""
        return self.seconds < _QUICK_SECONDS

    def _with_choices(self, changes: Changes) -> "LimeState":
        new: dict[str, Any] = {"version": self.instances.refits.version}
        if "instance" in changes:
            new["instance"], new["item"] = self.instances.resolve(changes["instance"])
        if "item" in changes:
            new["item"] = changes["item"]
        if "n_features" in changes:
            new["n_features"] = options.check_optional_count("n_features", changes["n_features"])
        if "kernel_width" in changes:
            width = changes["kernel_width"]
            width = self.given.kernel_width if width is None else width
            new["kernel_width"] = options.check_positive("kernel_width", width)
        if "target" in changes:
            outputs, target = self.instances.model.outputs, changes["target"]
            follows = outputs.follows(target)
            new["target"] = None if follows else outputs.target(outputs.position(target))
        if options.check_flag("grouped", changes.get("grouped", self.grouped)) != self.grouped:
            new["explainer"] = self.given if self.grouped else self.given.grouped()
        kernel = options.check_choice("kernel", changes.get("kernel", self.kernel), KERNELS)
        if "explainer" in new or kernel != self.kernel:
            new["active"] = new.get("explainer", self.explainer).with_kernel(kernel)
        return replace(self, **new)

    def _neighborhood(self, item: Any, progress: Progress) -> Evidence:
        found = self.active.examine(item, self.kernel_width, self.n_features, progress)
        if isinstance(found, RowNeighborhood):
            found.additivity = self.active.additivity(found, self.kernel_width)
        return found

    def sampled(self, progress: Progress) -> "LimeState":
        if options.is_integer(self.item) and self.item in self.ready:
            return replace(self, neighborhood=self.ready[self.item])
        start = time.monotonic()
        neighborhood = self._neighborhood(self.item, progress)
        return replace(self, neighborhood=neighborhood, seconds=time.monotonic() - start)

    def with_removed(self, removed: Any) -> "LimeState":
        parts = tuple(removed) if options.is_listlike(removed) else (None,)
        if not parts:
            return replace(self, removed=(), without=None)
        whole = self.neighborhood.whole
        if not all(options.is_integer(part) and 0 <= part < len(whole) for part in parts):
            raise InputError(f"removed must list positions from 0 to {len(whole) - 1}.")
        state = replace(self, removed=tuple(dict.fromkeys(map(int, parts))))
        return replace(state, without=self.instances.model.predict(whole.build(state.kept), 1)[0])
