"""The row's counterfactuals, under "What would change this?". A click applies one as edits."""

import copy
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

from pdlime_widgets.analyses.counterfactuals.domain import read_limits
from pdlime_widgets.analyses.counterfactuals.finder import Finder
from pdlime_widgets.analyses.counterfactuals.goal import check_goal, has_labels
from pdlime_widgets.charts.counterfactuals import counterfactuals_chart
from pdlime_widgets.core.errors import InputError
from pdlime_widgets.core.formatting import format_value, join_words
from pdlime_widgets.core.options import check_flag, is_listlike
from pdlime_widgets.core.progress import Progress, finish, relay
from pdlime_widgets.core.units import Units
from pdlime_widgets.data.query import parse_number
from pdlime_widgets.data.table import Feature
from pdlime_widgets.models.model_data import ModelData
from pdlime_widgets.results.counterfactuals import CAVEAT, Counterfactual, CounterfactualSet
from pdlime_widgets.ui import controls
from pdlime_widgets.ui.blocks import Counterfactuals, Pane, Sentence, ShownCounterfactual, Toolbar
from pdlime_widgets.ui.controls import Control
from pdlime_widgets.ui.instance_table import Cutoff
from pdlime_widgets.ui.parsing import as_flag, as_pair, as_text, choose
from pdlime_widgets.ui.view import Actions, Changes, flag_actions, same
from pdlime_widgets.ui.weights.state import LimeState

SETTINGS: dict[str, Any] = {"counterfactuals": False, "goal": None, "locked": [], "limits": {}}
_QUESTION = "What would change this?"
_BOUND_LABELS = ("At least", "At most")
_MOST_ANSWERS = _MOST_CHANGES = 3


@dataclass(frozen=True, eq=False)
class CounterfactualState:
    """The settings of the search, and its result.

    The search is for the row as it is in X, so its answers stay put while one of them is applied.
    """

    finder: Finder
    is_open: bool = False
    goal: Any = None  # A class, a range as (low, high), or None for any other class.
    locked: Any = ()
    limits: Any = None
    applied: Mapping[Any, Any] | None = None  # The edits of the answer that was last clicked.
    inputs: tuple[Any, ...] = ()  # Everything that `result` depends on.
    result: CounterfactualSet | None = None

    def values(self) -> dict[str, Any]:
        return {
            "counterfactuals": self.is_open,
            "goal": self.goal,
            "locked": list(self.locked),
            "limits": dict(self.limits or {}),
        }

    def changed(
        self, changes: Changes, row: LimeState, cutoff: Cutoff | None, progress: Progress
    ) -> Self:
        """Return the state after the changes, searching again if the old answers no longer hold."""
        state = self._with_settings(changes) if SETTINGS.keys() & changes.keys() else self
        if "applied" in changes:
            state = replace(state, applied=changes["applied"])
        goal, data = state.goal, self.finder.data
        if not state.is_open or (goal is None and not self._has_default_goal):
            return replace(state, inputs=(), result=None) if state.result else state
        inputs = (row.instance, row.target, row.version, goal, state.locked, state.limits, cutoff)
        if same(inputs, self.inputs):
            return state
        finder = self.finder
        if cutoff is not None:
            finder = Finder(_deciding_at(data, cutoff), move_with="auto", target=row.target)
        finder = finder.within(list(state.locked), state.limits)
        # Of more than two classes, the probability shown is that of the class to reach or to leave.
        follows_goal = data.model.outputs.follows(None) and not isinstance(goal, tuple)
        finder.target = None if follows_goal else row.target
        finder.check_goal(goal)
        steps = finder.steps(data.table.take([row.instance]), goal, _MOST_ANSWERS, _MOST_CHANGES)
        report: Any = (lambda share: progress(share, 1)) if callable(progress) else float
        return replace(state, inputs=inputs, result=finish(relay(steps, report)))

    def edits_after_locking(self, changes: Changes, edits: Mapping[Feature, Any]) -> Changes:
        """Return the change that undoes an applied answer, if one of its features gets locked."""
        if changes.get("locked") is None or not self.applied:
            return {}
        table = self.finder.data.table
        moved = [f.position for f, new in edits.items() if (f.key, new) in self.applied.items()]
        if set(table.positions(changes["locked"])).isdisjoint(
            [*moved, *table.derived.followers(moved)]
        ):
            return {}
        return {"edits": {f.key: new for f, new in edits.items() if f.position not in moved}}

    def _with_settings(self, changes: Changes) -> Self:
        data, new = self.finder.data, {**self.values(), **changes}
        goal = tuple(new["goal"]) if is_listlike(new["goal"]) else new["goal"]
        if goal is not None:
            check_goal(data.model.outputs, goal)
        read_limits(data.table, new["limits"])  # Bad limits fail now, even while no search runs.
        locked = sorted(data.table.positions([] if new["locked"] is None else new["locked"]))
        return replace(
            self,
            is_open=check_flag("counterfactuals", new["counterfactuals"]),
            goal=goal,
            locked=tuple(data.table.keys[j] for j in locked),
            limits=dict(new["limits"] or {}),
        )

    def actions(self) -> Actions:
        table, outputs = self.finder.data.table, self.finder.data.model.outputs

        def lock(sent: Any) -> Changes:
            j, is_locked = as_pair(sent)
            key = choose(table.keys, j)
            others = [other for other in self.locked if other != key]
            return {"locked": [*others, key] if as_flag(is_locked) else others}

        def type_bound(sent: Any) -> Changes:
            (k, text), bounds = as_pair(sent), list(self._bounds)
            label, text = choose(_BOUND_LABELS, k), as_text(text).strip()
            bounds[k] = parse_number(label, text) if text else None
            if None not in bounds and bounds[0] > bounds[1]:
                low, high = _BOUND_LABELS
                raise InputError(f"“{low}” is above “{high}”. Change or empty one.")
            return {"goal": None if bounds == [None, None] else tuple(bounds)}

        def apply(sent: Any) -> Changes:
            answer = choose(self.result.shown if self.result else (), sent)
            typed = tuple(table.feature(move.feature) for move in answer.chosen)
            return {"edits": _as_edits(answer), "applied": _as_edits(answer), "typed": typed}

        return {
            **flag_actions("counterfactuals"),
            "goal": lambda sent: {"goal": choose([None, *outputs.labels], sent)},
            "goal_end": type_bound,
            "lock": lock,
            "apply": apply,
        }

    @property
    def _has_default_goal(self) -> bool:
        """Whether the model makes a decision, so that the goal can be any other decision."""
        outputs = self.finder.data.model.outputs
        return outputs.classifies or has_labels(outputs)

    @property
    def _bounds(self) -> tuple[Any, ...]:
        return self.goal if isinstance(self.goal, tuple) else (None, None)

    def lock_checkbox(self, feature: Feature) -> Control | None:
        if not self.is_open:
            return None
        is_locked = feature.key in self.locked
        return controls.checkbox("lock", f"Lock {feature.name}", is_locked, key=feature.position)

    def blocks(self, edits: Mapping[Feature, Any]) -> Pane:
        """Return the heading, the goal and the answers; or only the button that opens them."""
        if not self.is_open:
            return [Toolbar.of(controls.button("counterfactuals", _QUESTION, True)), None, None]
        close = controls.button("counterfactuals", "✕", False, hint="Close the changes")
        goal_controls = self._goal_controls()
        prompt = Sentence("Type the range that the prediction should reach.", "prompt")
        return [
            Toolbar.of(close, title=_QUESTION),
            Toolbar(goal_controls) if goal_controls else None,
            self._answers(edits, self.result) if self.result else prompt,
        ]

    def _goal_controls(self) -> list[Control]:
        outputs = self.finder.data.model.outputs
        if isinstance(self.goal, tuple) or not self._has_default_goal:
            texts = ["" if bound is None else format_value(bound) for bound in self._bounds]
            return [
                controls.text_field("goal_end", _BOUND_LABELS[k], texts[k], key=k) for k in (0, 1)
            ]
        if has_labels(outputs) or (len(outputs) == 2 and self.goal is None):
            return []
        chosen = 0 if self.goal is None else 1 + outputs.position(self.goal)
        return [controls.select("goal", "To", ["another class", *outputs.names], chosen)]

    def _answers(self, edits: Mapping[Feature, Any], result: CounterfactualSet) -> Counterfactuals:
        units = Units.of(result.quantity, result.scale)
        items = [
            ShownCounterfactual(
                text=answer.label,
                prediction=units.value(answer.prediction),
                doubt="unlike any real row" if answer.unusual else "",
                applied=_is_applied(answer, edits),
                apply=controls.button("apply", answer.label, k),
            )
            for k, answer in enumerate(result.shown)
            if answer.moves
        ]
        text = f"{result.failure} The nearest:"
        if result.answers:
            text = f"The model {result.goal} with:"
        if result.target is not None:
            text = f"The numbers are the {result.quantity}. {text}"
        if not items:
            text = result.summary
        if edits and not any(item.applied for item in items):
            text = f"This is for the unedited row. {text}"
        table, restricted = self.finder.data.table, {"Locked": self.locked, "Limited": self.limits}
        notes = [
            f"{label}: {join_words(table.feature(key).name for key in keys)}."
            for label, keys in restricted.items()
            if keys
        ]
        charts = [counterfactuals_chart(result)] if items else []
        return Counterfactuals(text, items, result.quantity, " ".join([CAVEAT, *notes]), charts)


def _deciding_at(data: ModelData, cutoff: Cutoff) -> ModelData:
    """Return a copy of the model and its data that decides at another threshold."""
    other = copy.copy(data)
    other.model = copy.copy(data.model)
    other.model.threshold = cutoff.threshold
    other.model.target = data.model.outputs.target(cutoff.output)
    return other


def _is_applied(answer: Counterfactual, edits: Mapping[Feature, Any]) -> bool:
    return {f.key: value for f, value in edits.items()} in (answer.changes, _as_edits(answer))


def _as_edits(answer: Counterfactual) -> dict[Any, Any]:
    """Return its changes, without those of derived columns, which must go on following."""
    return {move.feature: move.new for move in answer.moves if not move.derived}
