"""What a LIME pane shows, and how a change of its traits makes the next state."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pdlime_widgets.core.formatting import format_value
from pdlime_widgets.core.options import check_optional_count, check_positive, is_integer
from pdlime_widgets.core.progress import Progress
from pdlime_widgets.lime.explainer import Explainer as Lime
from pdlime_widgets.widgets.lime.source import Source


@dataclass(frozen=True, eq=False)
class LimeState:
    """
    Attributes
    ----------
    item
        What the engine explains for ``instance``.
    target
        None follows each instance's predicted class, where there are more than two.
    survey, result : Neighborhood, Explanation
    given : Lime
        The engine as the user asked for it. ``engine`` differs while related columns are grouped.
    detail
        A subclass's own state, such as hidden words. It is dropped with the instance.
    """

    given: Any
    engine: Any
    source: Source
    instance: Any = None
    item: Any = None
    target: Any = None
    n_features: int | None = 10
    kernel_width: float = 1.0
    survey: Any = None
    result: Any = None
    detail: Any = None

    @classmethod
    def first(cls, engine: Lime, source: Source, instance: Any, n_features: Any) -> "LimeState":
        traits = {"target": engine.target, "kernel_width": None, "n_features": n_features}
        source.refresh()
        state = cls(engine, engine, source)
        return state.changed({"instance": instance, **traits}, engine.progress)

    @property
    def position(self) -> int | None:
        """Where the instance is in the user's data, unless it is a new one."""
        return self.instance if is_integer(self.instance) else None

    @property
    def output(self) -> int | None:
        """The model's column that ``target`` names; None if that follows the instance."""
        outputs = self.source.model.outputs
        follows = self.target is None and outputs.classifies
        return None if follows else outputs.position(self.target)

    @property
    def title(self) -> str:
        if self.position is None:
            return f"your own {self.source.noun}"
        label = self.source.labels(np.array([self.position]))[0]
        same = is_integer(label) and label == self.position
        shown = label if is_integer(label) else format_value(label)
        return f"{self.source.noun} {shown}{'' if same else f' (position {self.position})'}"

    def changed(self, changes: Mapping[str, Any], progress: Progress) -> "LimeState":
        """Apply traits, and ``engine``, ``item`` or ``detail``. Other keys are left to others."""
        new = {key: changes[key] for key in ("engine", "item", "detail") if key in changes}
        if "instance" in changes:
            instance, item = self.source.resolve(changes["instance"])
            new = {"instance": instance, "item": item, "detail": None, **new}
        if "n_features" in changes:
            new["n_features"] = check_optional_count("n_features", changes["n_features"])
        if "kernel_width" in changes:
            width = changes["kernel_width"]
            default = self.engine.kernel_width
            new["kernel_width"] = (
                default if width is None else check_positive("kernel_width", width)
            )
        if "target" in changes:
            outputs, target = self.source.model.outputs, changes["target"]
            follows = target is None and outputs.classifies and len(outputs) > 2
            new["target"] = None if follows else outputs.target(outputs.position(target))
        state = replace(self, **new)
        if new.keys() <= {"detail"}:
            return state
        old = None if new.keys() & {"engine", "item"} else self
        survey = self.source.survey(state.engine.reporting(progress), state, old)
        result = state.engine.fit(survey, state.n_features, state.target)
        return replace(state, survey=survey, result=result)
