"""What the dependence pane shows, and how a change of its traits makes the next state."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pdlime_widgets.core.errors import InputError
from pdlime_widgets.core.progress import Progress
from pdlime_widgets.core.table import Table
from pdlime_widgets.dependence import partial_dependence
from pdlime_widgets.dependence.context import PDContext
from pdlime_widgets.dependence.point import PointEvaluator
from pdlime_widgets.results.curve import Curve
from pdlime_widgets.results.grid_axis import GridAxis
from pdlime_widgets.results.surface import Surface

ROWS = 2_000
"""Widgets average this many rows unless told otherwise."""


@dataclass(frozen=True, eq=False)
class PDState:
    """``curve`` is always the first feature's; with a second there is a ``surface`` too."""

    study: PDContext
    target: Any = None
    feature: Any = None
    value: Any = None
    second_feature: Any = None
    second_value: Any = None
    move_with: Any = None
    centred: bool = False
    with_ale: bool = False
    curve: Any = None
    surface: Surface | None = None
    ale: Curve | None = None
    probe: Any = None
    reading: Any = None

    @classmethod
    def first(cls, study: PDContext, **traits: Any) -> "PDState":
        given = {name: value for name, value in traits.items() if value is not None}
        return cls(study).changed({"target": study.target, **given}, study.progress)

    @property
    def table(self) -> Table:
        return self.study.table

    @property
    def result(self) -> Curve | Surface:
        return self.surface or self.curve

    @property
    def dependence(self) -> float:
        return float(self.reading.mean)

    @property
    def columns(self) -> list[int]:
        named = (
            [self.feature] if self.second_feature is None else [self.feature, self.second_feature]
        )
        return [self.table.position(feature) for feature in named]

    @property
    def values(self) -> list[Any]:
        return [self.value, self.second_value][: len(self.columns)]

    @property
    def places(self) -> list[float]:
        """Where the values lie on their columns' axes."""
        pairs = zip(self.columns, self.values, strict=True)
        return [float(self.table.column(j).to_axis([value])[0]) for j, value in pairs]

    @property
    def supports(self) -> tuple[GridAxis, ...]:
        return self.surface.axes if self.surface else (self.curve.axis,)

    def changed(
        self, changes: Mapping[str, Any], progress: Progress, *, refitted: bool = False
    ) -> "PDState":
        """Apply traits, and ``centred`` or ``with_ale``. Other keys are left to others.

        Nothing is kept from before if the model has been ``refitted``.
        """
        state = self._with_choices(changes)
        study = replace(state.study, target=state.target, progress=progress)
        columns, old = state.columns, None if self.curve is None else self.columns
        features = list(map(study.table.feature_at, columns))
        movers = study.movers(features[0], state.move_with)
        same_curve = (
            old is not None
            and (old[0], self.target, self.move_with) == (columns[0], state.target, state.move_with)
            and not refitted
        )
        if not same_curve:
            curve = partial_dependence.curve(study, features[0], ice=True, movers=movers)
            state = replace(state, curve=curve, ale=None)
        if not same_curve or columns != old:
            surface = (
                partial_dependence.surface(study, features[0], features[1], {})
                if columns[1:]
                else None
            )
            probe = PointEvaluator(replace(study, progress=False), features, movers, state.curve)
            state = replace(state, surface=surface, probe=probe)
        if state.with_ale and state.ale is None and state.surface is None:
            state = replace(state, ale=partial_dependence.ale(study, features[0]))
        state = state._with_values(changes, old or [])
        if state.probe is self.probe and state.values == self.values:
            return state
        return replace(state, reading=state.probe.read(state.values))

    def _with_choices(self, changes: Mapping[str, Any]) -> "PDState":
        table, outputs = self.table, self.study.data.model.outputs
        new = {key: changes[key] for key in ("centred", "with_ale") if key in changes}
        if "target" in changes:
            new["target"] = outputs.target(outputs.position(changes["target"]))
        if isinstance(changes.get("feature"), list):
            raise InputError("feature takes one feature. For a pair, set second_feature too.")
        feature = table.keys[table.position(changes.get("feature", self.feature))]
        second = changes.get("second_feature", self.second_feature)
        second = None if second is None else table.keys[table.position(second)]
        if second == feature:
            if "second_feature" in changes:
                raise InputError(f"{feature!r} is the first feature already. Choose another.")
            second = None
        move_with = changes.get("move_with", self.move_with)
        if not (move_with is None or (isinstance(move_with, str) and move_with == "auto")):
            move_with = [table.keys[j] for j in table.positions(move_with)]
            if "move_with" not in changes:
                move_with = [other for other in move_with if other != feature] or None
        if second is not None and move_with is not None:
            if "move_with" in changes:
                raise InputError("move_with is for one feature. Set second_feature to None first.")
            move_with = None
        return replace(self, feature=feature, second_feature=second, move_with=move_with, **new)

    def _with_values(self, changes: Mapping[str, Any], old: list[int]) -> "PDState":
        """A feature that is new starts at its typical value."""
        columns, new = self.columns, dict[str, Any]()
        if len(columns) == 1:
            if changes.get("second_value") is not None:
                raise InputError("There is no second feature to fix. Set second_feature first.")
            new["second_value"] = None
        for k, name in enumerate(("value", "second_value")[: len(columns)]):
            column = self.table.column(columns[k])
            if name in changes:
                new[name] = column.check(changes[name])
            elif old[k : k + 1] != columns[k : k + 1]:
                new[name] = column.check(_typical(self.supports[k]))
        return replace(self, **new)


def _typical(support: GridAxis) -> Any:
    """The commonest level, or the point nearest the median."""
    if support.kind == "category":
        return support.values[support.counts.argmax()]
    return support.values[np.searchsorted(np.cumsum(support.counts), support.counts.sum() / 2)]
