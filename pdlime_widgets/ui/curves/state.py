"""The state of the curve pane: which features are fixed at which values, and the results."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Self

import numpy as np

from pdlime_widgets.analyses.dependence import partial_dependence
from pdlime_widgets.analyses.dependence.ale import ale
from pdlime_widgets.analyses.dependence.classes import class_curves
from pdlime_widgets.analyses.dependence.context import PDContext
from pdlime_widgets.analyses.dependence.overview import importance, leading_features
from pdlime_widgets.analyses.dependence.point import PointEstimate, PointEvaluator, encoded_value
from pdlime_widgets.charts.dependence import InstanceLine
from pdlime_widgets.core.errors import InputError
from pdlime_widgets.core.formatting import join_words
from pdlime_widgets.core.options import check_flag
from pdlime_widgets.core.progress import Progress
from pdlime_widgets.data.conditions import Rule
from pdlime_widgets.data.table import Feature, Table
from pdlime_widgets.results.curve import Curve
from pdlime_widgets.results.curve_set import CurveSet
from pdlime_widgets.results.grid_axis import GridAxis
from pdlime_widgets.results.surface import Surface
from pdlime_widgets.ui.curves.checks import CHECK_SETTINGS, Checks
from pdlime_widgets.ui.view import AUTOMATIC, Changes, same

ROWS = 2_000
"""Widgets average this many rows unless they are told otherwise."""

FEATURE_TRAITS = ("feature", "second_feature")
VALUE_TRAITS = ("value", "second_value")

_FLAGS = {"centred": False, "ale": False, "move_here": False}
CURVE_SETTINGS = {"all_classes": AUTOMATIC, **_FLAGS, **CHECK_SETTINGS}


class CurveState(ABC):
    """What the curve pane of one model and that of several models have in common."""

    features: tuple[Feature, ...]  # The one or two features that are fixed.
    values: tuple[Any, ...]  # Where their sliders stand.
    target: Any
    curve: Any  # The first model's curve for the first feature.
    version: int | None  # It rises whenever a model is found to have been refitted.
    centred: bool = False  # Whether every line is shifted to start from zero.

    @property
    @abstractmethod
    def table(self) -> Table:
        """All of X."""

    @property
    def feature(self) -> Feature:
        return self.features[0]

    @property
    def axes(self) -> tuple[GridAxis, ...]:
        return (self.curve.axis,)

    @property
    def is_untargeted(self) -> bool:
        """Whether all the classes are shown in the way that a target of None shows them."""
        return False

    @property
    @abstractmethod
    def model_targets(self) -> list[Any]:
        """The target as each of the models names it."""

    @property
    @abstractmethod
    def thumbnail_result(self) -> Curve | CurveSet:
        """The first feature's result, without ICE lines."""

    @property
    @abstractmethod
    def importance(self) -> float:
        """How much the first feature matters. A report orders its curves by this."""

    def slider_values(self, k: int) -> list[Any]:
        """Return the stops of the kth feature's slider. A curve's may end with a missing value."""
        has_missing = len(self.features) == 1 and self.curve.missing is not None
        return [*self.axes[k].values, *[None] * has_missing]

    def own_lines(
        self, rows: Sequence[int | Table], predictions: Sequence[float], labels: Sequence[str]
    ) -> list[InstanceLine]:
        """Return the ICE lines of some rows, or no lines if the pane does not draw any.

        Each row is a position in X, or a table that holds one edited row.
        """
        return []

    def quoted_rules(self) -> list[Rule]:
        """Return the rules that the pane's sentences may quote."""
        return []

    @abstractmethod
    def changed(self, changes: Changes, progress: Progress) -> Self:
        """Return the state after the changes, reusing the results that still hold."""

    @abstractmethod
    def as_traits(self) -> dict[str, Any]:
        """Return the values of the traits and settings that belong to the pane."""

    @abstractmethod
    def averaged_over(self, rows: np.ndarray, progress: Progress) -> Curve | CurveSet:
        """Return the first feature's result for only these rows."""

    @abstractmethod
    def leading_features(self, most: int, progress: Progress) -> list[Feature]:
        """Return the features that matter most, and the open one."""

    @abstractmethod
    def describe_method(self, results: Mapping[Feature, Any]) -> str:
        """Return a sentence on how these features' results were computed."""


@dataclass(frozen=True, eq=False)
class PDState(CurveState):
    """One model's curve, and with a second feature its surface too."""

    context: PDContext
    features: tuple[Feature, ...] = ()
    # The two features as the user named them. If a name is that of a one-hot column, the user's
    # values for it are 0 and 1 rather than levels.
    given_names: tuple[Any, Any] = (None, None)
    values: tuple[Any, ...] = ()
    target: Any = None  # The class of `curve`. It is a class even while `all_classes` is on.
    all_classes: bool = False
    move_with: Any = None
    # Whether `move_with` came from a notice's button, and so ends with this feature.
    move_here: bool = False
    centred: bool = False
    ale: bool = False
    version: int | None = None
    curve: Any = None
    classes: CurveSet | None = None  # Every class's curve, while `all_classes` is on.
    classes_at_value: CurveSet | None = None  # Those curves at the value, if it is off the grid.
    surface: Surface | None = None
    ale_curve: Curve | None = None
    evaluator: Any = None
    estimates: tuple[PointEstimate, ...] = ()  # The readout at each of the slider's stops.
    estimate: Any = None  # The readout at the values themselves.
    checks: Checks = field(default_factory=Checks)
    # Arguments of `curve_chart` with which a report overrides those of the screen.
    report_marks: Mapping[str, Any] = field(default_factory=dict)

    @classmethod
    def first(cls, context: PDContext, **traits: Any) -> Self:
        """Return the state in which a widget opens. A trait that is None takes its default."""
        given = {name: value for name, value in traits.items() if value is not None}
        return cls(context).changed({"target": context.target, **given}, context.progress)

    @property
    def table(self) -> Table:
        return self.context.table

    @property
    def result(self) -> Curve | Surface:
        return self.surface or self.curve

    @property
    def axes(self) -> tuple[GridAxis, ...]:
        return self.surface.axes if self.surface else (self.curve.axis,)

    @property
    def movers(self) -> list[Feature]:
        """The features that follow the first one."""
        return self.context.movers(self.feature, self.move_with)

    @property
    def encoded_values(self) -> list[float]:
        pairs = zip(self.features, self.values, strict=True)
        return [float(self.table.column_of(f).encode([value])[0]) for f, value in pairs]

    @property
    def shown_classes(self) -> CurveSet | None:
        """Every class's curve, unless the chart is of a kind that has room for only one class."""
        split = self.checks.shown_split
        has_no_room = self.surface or self.checks.observed or (split and len(split.curves) > 1)
        return None if has_no_room else self.classes

    @property
    def overview_target(self) -> Any:
        """The target of importances and findings, which is None while all classes are shown."""
        return None if self.all_classes else self.target

    @property
    def overview_context(self) -> PDContext:
        return replace(self.context, target=self.overview_target)

    @property
    def is_untargeted(self) -> bool:
        return self.all_classes and self.context.data.model.outputs.position(self.target) == 0

    @property
    def model_targets(self) -> list[Any]:
        return [self.target]

    @property
    def thumbnail_result(self) -> Curve | CurveSet:
        return self.classes or replace(self.curve, ice=None)

    @property
    def importance(self) -> float:
        return importance(self.thumbnail_result)

    def own_lines(
        self, rows: Sequence[int | Table], predictions: Sequence[float], labels: Sequence[str]
    ) -> list[InstanceLine]:
        table, j = self.table, self.feature.position
        encoded = [
            encoded_value(table, row, j) if isinstance(row, Table) else table.column(j).encoded[row]
            for row in rows
        ]
        return list(map(InstanceLine, labels, self.evaluator.lines(rows), encoded, predictions))

    def quoted_rules(self) -> list[Rule]:
        return list(self.checks.offered_regions.rules)

    def averaged_over(self, rows: np.ndarray, progress: Progress) -> Curve:
        context = replace(self.context, target=self.target, rows=rows, progress=progress)
        return partial_dependence.curve(
            context, self.feature, grid=self.curve.grid, ice=True, movers=self.movers
        )

    def leading_features(self, most: int, progress: Progress) -> list[Feature]:
        features = leading_features(self.overview_context, self.feature, most, progress)
        # A derived column is never ranked, but its curve can be opened by name.
        return list(dict.fromkeys([*features, self.feature]))

    def describe_method(self, results: Mapping[Feature, Any]) -> str:
        n_features = len(self.table.features)
        some = f" for {len(results)} of {n_features:,} features" * (len(results) < n_features)
        methods = join_words(dict.fromkeys(result.method for result in results.values()))
        return f"Partial dependence over {len(self.context.rows):,} rows{some}; method: {methods}."

    def as_traits(self) -> dict[str, Any]:
        keys, values = [*(f.key for f in self.features), None], [*self.values, None]
        return {
            "feature": keys[0],
            "value": values[0],
            "second_feature": keys[1],
            "second_value": values[1],
            **{name: getattr(self, name) for name in ("target", "move_with", *_FLAGS)},
            # The target usually decides this, so it is a setting only where the two differ.
            "all_classes": True if self.all_classes and not self.is_untargeted else AUTOMATIC,
            **self.checks.values(),
        }

    def changed(self, changes: Changes, progress: Progress) -> Self:
        state = self._with_choices(changes)
        context = replace(state.context, target=state.target, progress=progress)
        needs_curve = state.curve_inputs != self.curve_inputs or state.target != self.target
        if needs_curve:
            curve = partial_dependence.curve(context, state.feature, ice=True, movers=state.movers)
            state = replace(state, curve=curve, ale_curve=None)
        if needs_curve or state.features != self.features:
            state = state.with_evaluator(context)
        if not state.ale:
            state = replace(state, ale_curve=None)
        elif state.ale_curve is None:
            state = replace(state, ale_curve=ale(context, state.feature))
        checks = self.checks.changed(changes, context, state.curve, state.movers)
        state = replace(state, checks=checks, centred=state.centred and not checks.observed)
        state = replace(state, values=state.checked_values(changes, self))
        state = state.with_classes(self, context)
        if state.evaluator is not self.evaluator or state.values != self.values:
            return replace(state, estimate=state.evaluator.read(state.values))
        # If nothing has changed, returning the same object spares the pane from being redrawn.
        others = (*_FLAGS, "all_classes", "checks")
        is_unchanged = all(getattr(state, name) == getattr(self, name) for name in others)
        return self if is_unchanged and same(state.given_names, self.given_names) else state

    @property
    def curve_inputs(self) -> tuple[Any, ...]:
        """What the curve of any class depends on."""
        return self.features[:1], self.move_with, self.version

    def with_evaluator(self, context: PDContext) -> Self:
        """Return the state with its surface, or else with the readout at each of its stops."""
        quiet_context = replace(context, progress=False)
        evaluator = PointEvaluator(quiet_context, self.features, self.movers, self.curve)
        if len(self.features) > 1:
            surface = partial_dependence.surface(context, self.feature, self.features[1], {})
            return replace(self, surface=surface, evaluator=evaluator, estimates=())
        at_missing = [] if self.curve.missing is None else [evaluator.read([None])]
        estimates = (*evaluator.read_grid(), *at_missing)
        return replace(self, surface=None, evaluator=evaluator, estimates=estimates)

    def with_classes(self, previous: "PDState", context: PDContext) -> Self:
        """Return the state with every class's curve, if all the classes are to be shown."""
        if not self.all_classes:
            return replace(self, classes=None, classes_at_value=None)
        compute = partial(class_curves, context, self.feature, movers=self.movers, quiet=True)
        classes, at_value = self.classes, self.classes_at_value
        if not classes or self.curve_inputs != previous.curve_inputs:
            classes = compute()
        if classes is not self.classes or self.values[0] != previous.values[0]:
            is_on_grid = self.encoded_values[0] in self.curve.axis.places
            at_value = None if is_on_grid else compute(grid=[self.values[0]])
        return replace(self, classes=classes, classes_at_value=at_value)

    def checked_values(self, changes: Changes, previous: "PDState") -> tuple[Any, ...]:
        """Return where the sliders stand. A newly chosen feature starts at its typical value."""
        if len(self.features) == 1 and changes.get("second_value") is not None:
            raise InputError("There is no second feature to fix. Set second_feature first.")
        values = []
        for k, (feature, axis) in enumerate(zip(self.features, self.axes, strict=True)):
            name = self.given_names[k]
            dummy_level = self.table.dummy_level(name)
            is_kept = previous.features[k : k + 1] == (feature,)
            value = previous.values[k] if is_kept else typical_value(axis)
            if FEATURE_TRAITS[k] in changes:
                value = dummy_level or value
            # Setting a one-hot column to 0 stands for the first of the other levels.
            level_for_zero = next((level for level in axis.values if level != dummy_level), None)
            value = changes.get(VALUE_TRAITS[k], value)
            values.append(self.table.checked(name, value, level_for_zero))
        return tuple(values)

    def _with_choices(self, changes: Changes) -> Self:
        """Return the state with the user's choices checked and applied, but no new results."""
        feature, *second = features = self._checked_features(changes)
        # What a notice's button switched on answers one feature's notice, and ends with it.
        is_same_curve = self.features[:1] == (feature,) and not second
        flags = {
            "centred": self.centred,
            "ale": self.ale and is_same_curve,
            "move_here": self.move_here and "move_with" not in changes,
        }
        flags = {name: check_flag(name, changes.get(name, flag)) for name, flag in flags.items()}
        lasting_move_with = None if self.move_here and not is_same_curve else self.move_with
        move_with = self._checked_move_with(changes, lasting_move_with, features)

        data = self.context.data
        outputs, target = data.model.outputs, changes.get("target", self.target)
        all_classes = outputs.follows(target) if "target" in changes else self.all_classes
        all_classes = check_flag("all_classes", changes.get("all_classes", all_classes))
        first_name, second_name = map(changes.get, FEATURE_TRAITS, self.given_names)
        return replace(
            self,
            features=features,
            given_names=(first_name, second_name),
            target=outputs.target(outputs.position(target)),
            all_classes=all_classes and outputs.follows(None),
            move_with=move_with,
            move_here=flags["move_here"] and move_with is not None,
            centred=flags["centred"],
            ale=flags["ale"] and not second,
            version=data.refits.version,
        )

    def _checked_features(self, changes: Changes) -> tuple[Feature, ...]:
        if isinstance(changes.get("feature"), list):
            raise InputError("feature takes one feature. For a pair, set second_feature too.")
        feature = self.table.feature(changes["feature"]) if "feature" in changes else self.feature
        if "second_feature" not in changes:
            return feature, *(second for second in self.features[1:] if second != feature)
        if changes["second_feature"] is None:
            return (feature,)
        if (second := self.table.feature(changes["second_feature"])) == feature:
            raise InputError(f"{feature.key!r} is the first feature already. Choose another.")
        return feature, second

    def _checked_move_with(
        self, changes: Changes, current: Any, features: Sequence[Feature]
    ) -> Any:
        move_with, is_given = changes.get("move_with", current), "move_with" in changes
        if not (move_with is None or (isinstance(move_with, str) and move_with == "auto")):
            move_with = [self.table.keys[j] for j in self.table.positions(move_with)]
            if (
                not is_given
            ):  # The newly opened feature may be in the list, and cannot follow itself.
                move_with = [key for key in move_with if key != features[0].key] or None
        if len(features) == 1 or move_with is None:
            return move_with
        if is_given:
            raise InputError(
                "move_with is for one feature. Set second_feature to None first.",
                finding="Features move together only along a curve. Remove the pair first.",
            )
        return None


def typical_value(axis: GridAxis) -> Any:
    """Return the commonest level, or the grid value nearest to the median."""
    if axis.kind == "category":
        return axis.values[axis.counts.argmax()]
    return axis.values[np.searchsorted(np.cumsum(axis.counts), axis.counts.sum() / 2)]
