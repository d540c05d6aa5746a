"""What the dependence pane shows, and how a change makes its next state."""

from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from pdlime_widgets.analyses.dependence import partial_dependence
from pdlime_widgets.analyses.dependence.classes import class_curves
from pdlime_widgets.analyses.dependence.context import PDContext
from pdlime_widgets.analyses.dependence.point import PointEstimate, PointEvaluator
from pdlime_widgets.core.errors import InputError
from pdlime_widgets.core.options import check_flag
from pdlime_widgets.core.progress import Progress
from pdlime_widgets.data.features import Feature
from pdlime_widgets.data.table import Table
from pdlime_widgets.results.curve import Curve
from pdlime_widgets.results.curve_set import CurveSet
from pdlime_widgets.results.grid_axis import GridAxis
from pdlime_widgets.results.surface import Surface
from pdlime_widgets.ui import checks_state
from pdlime_widgets.ui.checks_state import Checks
from pdlime_widgets.ui.view import AUTOMATIC, Changes, same

ROWS = 2_000
"""Widgets average this many rows unless told otherwise."""

_FLAGS = {"centred": False, "ale": False, "move_here": False}
SETTINGS = {"all_classes": AUTOMATIC, **_FLAGS, **checks_state.SETTINGS}
VALUES = ("value", "second_value")


@dataclass(frozen=True, eq=False)
class PDState:
    """``curve`` is always the first feature's; with a second there is a ``surface`` too."""

    context: PDContext
    features: tuple[Feature, ...] = ()
    asked: tuple[Any, ...] = ()  # How the features were named: a dummy's values are 0 and 1.
    values: tuple[Any, ...] = ()
    target: Any = None  # The class of `curve`, also while all the classes are covered.
    all_classes: bool = False
    move_with: Any = None
    move_here: bool = False  # Whether move_with ends with this feature, as ale does.
    centred: bool = False
    ale: bool = False
    version: int | None = None
    curve: Any = None
    classes: CurveSet | None = None  # Every class's curve, while all are covered.
    classes_at_value: CurveSet | None = None  # The same at the value, if that is off the grid.
    surface: Surface | None = None
    effects: Curve | None = None
    evaluator: Any = None
    stops: tuple[PointEstimate, ...] = ()  # At each of the curve's points, then a missing value.
    estimate: Any = None  # At the values themselves.
    checks: Checks = field(default_factory=Checks)
    added: dict[str, Any] = field(default_factory=dict)  # What a report adds to `curve_chart`.

    @classmethod
    def first(cls, context: PDContext, **traits: Any) -> "PDState":
        given = {name: value for name, value in traits.items() if value is not None}
        return cls(context).changed({"target": context.target, **given}, context.progress)

    @property
    def table(self) -> Table:
        return self.context.table

    @property
    def feature(self) -> Feature:
        return self.features[0]

    @property
    def result(self) -> Curve | Surface:
        return self.surface or self.curve

    @property
    def shown_classes(self) -> CurveSet | None:
        """Every class's curve, unless the chart is of a kind that has room for only one class."""
        split = self.checks.shown_split
        is_taken = self.surface or self.checks.observed or (split and len(split.curves) > 1)
        return None if is_taken else self.classes

    @property
    def overview_context(self) -> PDContext:
        """The context for importance and findings. It has no target if all classes are covered."""
        return replace(self.context, target=None if self.all_classes else self.target)

    @property
    def overview_curve(self) -> Curve | CurveSet:
        """What the open feature's thumbnail draws."""
        return self.classes or replace(self.curve, ice=None)

    @property
    def is_untargeted(self) -> bool:
        """Whether the classes are shown as a target of None shows them."""
        return self.all_classes and self.context.data.model.outputs.position(self.target) == 0

    @property
    def axes(self) -> tuple[GridAxis, ...]:
        return self.surface.axes if self.surface else (self.curve.axis,)

    @property
    def movers(self) -> list[Feature]:
        return self.context.movers(self.feature, self.move_with)

    @property
    def places(self) -> list[float]:
        """Where the values lie on their columns' axes."""
        pairs = zip(self.features, self.values, strict=True)
        return [float(self.table.column_of(f).to_axis([value])[0]) for f, value in pairs]

    def as_traits(self) -> dict[str, Any]:
        keys, values = [*(f.key for f in self.features), None], [*self.values, None]
        return {
            "feature": keys[0],
            "value": values[0],
            "second_feature": keys[1],
            "second_value": values[1],
            **{name: getattr(self, name) for name in ("target", "move_with", *_FLAGS)},
            # Setting the target decides this too, so it is listed only where it differs from that.
            "all_classes": True if self.all_classes and not self.is_untargeted else AUTOMATIC,
            **self.checks.values(),
        }

    def changed(self, changes: Changes, progress: Progress) -> "PDState":
        state = self._with_choices(changes)
        context = replace(state.context, target=state.target, progress=progress)
        wanted = (state.features[:1], state.target, state.move_with, state.version)
        if new_curve := wanted != (self.features[:1], self.target, self.move_with, self.version):
            curve = partial_dependence.curve(context, state.feature, ice=True, movers=state.movers)
            state = replace(state, curve=curve, effects=None)
        if new_curve or state.features != self.features:
            state = state.evaluated(context)
        if not state.ale:
            state = replace(state, effects=None)
        elif state.effects is None:
            state = replace(state, effects=partial_dependence.ale(context, state.feature))
        checks = self.checks.changed(changes, context, state.curve, state.movers)
        state = replace(state, checks=checks, centred=state.centred and not checks.observed)
        state = replace(state, values=state.checked_values(changes, self))
        state = state.with_classes(self, context)
        if state.evaluator is not self.evaluator or state.values != self.values:
            return replace(state, estimate=state.evaluator.read(state.values))
        compared = (*_FLAGS, "all_classes", "checks")
        unchanged = all(getattr(state, name) == getattr(self, name) for name in compared)
        return self if unchanged and same(state.asked, self.asked) else state

    def with_classes(self, old: "PDState", context: PDContext) -> "PDState":
        """Return the state with every class's curve, if it covers them all."""
        if not self.all_classes:
            return replace(self, classes=None, classes_at_value=None)
        curves = partial(class_curves, context, self.feature, movers=self.movers, quiet=True)
        inputs = [(one.features[:1], one.move_with, one.version) for one in (self, old)]
        classes = self.classes if self.classes and inputs[0] == inputs[1] else curves()
        at_value = self.classes_at_value
        if classes is not self.classes or self.values[0] != old.values[0]:
            on_grid = self.places[0] in self.curve.axis.places
            at_value = None if on_grid else curves(grid=[self.values[0]])
        return replace(self, classes=classes, classes_at_value=at_value)

    def evaluated(self, context: PDContext) -> "PDState":
        quietly = replace(context, progress=False)
        evaluator = PointEvaluator(quietly, self.features, self.movers, self.curve)
        if len(self.features) > 1:
            surface = partial_dependence.surface(context, self.feature, self.features[1], {})
            return replace(self, surface=surface, evaluator=evaluator, stops=())
        missing = [] if self.curve.missing is None else [evaluator.read([None])]
        stops = (*evaluator.read_grid(), *missing)
        return replace(self, surface=None, evaluator=evaluator, stops=stops)

    def _with_choices(self, changes: Changes) -> "PDState":
        table, data = self.table, self.context.data
        if isinstance(changes.get("feature"), list):
            raise InputError("feature takes one feature. For a pair, set second_feature too.")
        feature = table.feature(changes["feature"]) if "feature" in changes else self.feature
        others = tuple(other for other in self.features[1:] if other != feature)
        if "second_feature" in changes:
            second = changes["second_feature"]
            others = () if second is None else (table.feature(second),)
            if feature in others:
                raise InputError(f"{feature.key!r} is the first feature already. Choose another.")
        # What a notice's button turned on answers one feature's notice, and ends with that feature.
        stays = self.features[:1] == (feature,) and not others
        flags = {"centred": self.centred, "ale": self.ale and stays}
        flags["move_here"] = self.move_here and "move_with" not in changes
        flags = {name: check_flag(name, changes.get(name, flag)) for name, flag in flags.items()}
        ends = self.move_here and not stays
        move_with = changes.get("move_with", None if ends else self.move_with)
        if not (move_with is None or (isinstance(move_with, str) and move_with == "auto")):
            move_with = [table.keys[j] for j in table.positions(move_with)]
            if "move_with" not in changes:
                move_with = [key for key in move_with if key != feature.key] or None
        if others and move_with is not None:
            if "move_with" in changes:
                raise InputError(
                    "move_with is for one feature. Set second_feature to None first.",
                    finding="Features move together only along a curve. Remove the pair first.",
                )
            move_with = None
        outputs, target = data.model.outputs, changes.get("target", self.target)
        all_classes = outputs.follows(target) if "target" in changes else self.all_classes
        all_classes = check_flag("all_classes", changes.get("all_classes", all_classes))
        return replace(
            self,
            features=(feature, *others),
            asked=(
                changes.get("feature", self.asked[0] if self.asked else None),
                changes.get("second_feature", self.asked[1] if self.asked else None),
            ),
            target=outputs.target(outputs.position(target)),
            all_classes=all_classes and outputs.follows(None),
            move_with=move_with,
            move_here=flags["move_here"] and move_with is not None,
            centred=flags["centred"],
            ale=flags["ale"] and not others,
            version=data.refits.version,
        )

    def checked_values(self, changes: Changes, old: "PDState") -> tuple[Any, ...]:
        """A feature that is new starts at its typical value."""
        if len(self.features) == 1 and changes.get("second_value") is not None:
            raise InputError("There is no second feature to fix. Set second_feature first.")
        values = []
        for k, (feature, axis) in enumerate(zip(self.features, self.axes, strict=True)):
            kept = old.features[k : k + 1] == (feature,)
            value = old.values[k] if kept else typical(axis)
            if ("feature", "second_feature")[k] in changes:
                value = self.table.dummy_level(self.asked[k]) or value
            others = (
                level for level in axis.values if level != self.table.dummy_level(self.asked[k])
            )
            values.append(
                self.table.checked(self.asked[k], changes.get(VALUES[k], value), next(others, None))
            )
        return tuple(values)


def typical(axis: GridAxis) -> Any:
    """The commonest level, or the point nearest the median."""
    if axis.kind == "category":
        return axis.values[axis.counts.argmax()]
    return axis.values[np.searchsorted(np.cumsum(axis.counts), axis.counts.sum() / 2)]
