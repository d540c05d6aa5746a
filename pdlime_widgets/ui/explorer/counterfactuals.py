""" "What would change this?": the row's counterfactuals, each of which a click makes the edits."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from pdlime_widgets.analyses.counterfactuals.domain import read_limits
from pdlime_widgets.analyses.counterfactuals.finder import Finder
from pdlime_widgets.analyses.counterfactuals.goal import check_goal, has_labels
from pdlime_widgets.charts.counterfactuals import counterfactuals_chart
from pdlime_widgets.core.errors import InputError
from pdlime_widgets.core.formatting import format_prediction, format_value, join_words
from pdlime_widgets.core.options import check_flag, is_listlike
from pdlime_widgets.core.progress import Progress, finish, relay
from pdlime_widgets.data.features import Feature
from pdlime_widgets.data.query import parse_number
from pdlime_widgets.results.counterfactuals import CAVEAT, Counterfactual, CounterfactualSet
from pdlime_widgets.ui import blocks
from pdlime_widgets.ui.blocks import Block, Control, Pane
from pdlime_widgets.ui.lime_state import LimeState
from pdlime_widgets.ui.parsing import as_flag, as_pair, as_text, choose
from pdlime_widgets.ui.view import Actions, Changes, same

SETTINGS: dict[str, Any] = {"counterfactuals": False, "goal": None, "locked": [], "limits": {}}
_QUESTION = "What would change this?"
_ENDS = ("At least", "At most")
_ANSWERS = _CHANGES = 3


@dataclass(frozen=True, eq=False)
class CounterfactualState:
    """The answers are for the row as it is in X, so they stay put while one of them is applied."""

    finder: Finder
    counterfactuals: bool = False  # Whether they are on the screen.
    goal: Any = None
    locked: Any = ()
    limits: Any = None
    asked: tuple[Any, ...] = ()  # All that the answers depend on.
    found: CounterfactualSet | None = None

    def values(self) -> dict[str, Any]:
        lists = {"locked": list(self.locked), "limits": dict(self.limits or {})}
        return {"counterfactuals": self.counterfactuals, "goal": self.goal, **lists}

    def changed(
        self, changes: Changes, row: LimeState, progress: Progress
    ) -> "CounterfactualState":
        state = self._with_settings(changes) if SETTINGS.keys() & changes.keys() else self
        goal, outputs = state.goal, self.finder.data.model.outputs
        if not state.counterfactuals or (goal is None and not self._has_decision):
            return replace(state, asked=(), found=None) if state.found else state
        asked = (row.instance, row.target, row.version, goal, state.locked, state.limits)
        if same(asked, self.asked):
            return state
        finder = self.finder.within(list(state.locked), state.limits)
        # Of many classes, the probability to report is that of the class to reach, or to leave.
        is_open = outputs.follows(None) and not isinstance(goal, tuple)
        finder.target = None if is_open else row.target
        finder.check_goal(goal)
        steps = finder.steps(finder.data.table.take([row.instance]), goal, _ANSWERS, _CHANGES)
        told: Any = (lambda share: progress(share, 1)) if callable(progress) else float
        return replace(state, asked=asked, found=finish(relay(steps, told)))

    def _with_settings(self, changes: Changes) -> "CounterfactualState":
        data, new = self.finder.data, {**self.values(), **changes}
        goal = tuple(new["goal"]) if is_listlike(new["goal"]) else new["goal"]
        if goal is not None:
            check_goal(data.model.outputs, goal)
        read_limits(data.table, new["limits"])
        locked = sorted(data.table.positions([] if new["locked"] is None else new["locked"]))
        return replace(
            self,
            counterfactuals=check_flag("counterfactuals", new["counterfactuals"]),
            goal=goal,
            locked=tuple(data.table.keys[j] for j in locked),
            limits=dict(new["limits"] or {}),
        )

    def actions(self) -> Actions:
        table, outputs = self.finder.data.table, self.finder.data.model.outputs

        def lock(sent: Any) -> Changes:
            j, locks = as_pair(sent)
            key = choose(table.keys, j)
            return {"locked": [k for k in self.locked if k != key] + [key] * as_flag(locks)}

        def bound(sent: Any) -> Changes:
            (end, said), ends = as_pair(sent), list(self._ends)
            label, text = choose(_ENDS, end), as_text(said).strip()
            ends[end] = parse_number(label, text) if text else None
            if None not in ends and ends[0] > ends[1]:
                raise InputError(f"“{_ENDS[0]}” is above “{_ENDS[1]}”. Change or empty one.")
            return {"goal": None if ends == [None, None] else tuple(ends)}

        def apply(sent: Any) -> Changes:
            answer = choose(self.found.shown if self.found else (), sent)
            typed = tuple(table.feature(move.feature) for move in answer.chosen)
            return {"edits": _as_edits(answer), "typed": typed}

        return {
            "counterfactuals": lambda sent: {"counterfactuals": as_flag(sent)},
            "goal": lambda sent: {"goal": choose([None, *outputs.labels], sent)},
            "goal_end": bound,
            "lock": lock,
            "apply": apply,
        }

    @property
    def _has_decision(self) -> bool:
        outputs = self.finder.data.model.outputs
        return outputs.classifies or has_labels(outputs)

    @property
    def _ends(self) -> tuple[Any, ...]:
        return self.goal if isinstance(self.goal, tuple) else (None, None)

    def lock(self, feature: Feature) -> Control | None:
        if not self.counterfactuals:
            return None
        label, locked = f"Lock {feature.name}", feature.key in self.locked
        return blocks.control("checkbox", "lock", label, locked, key=feature.position)

    def pane(self, edits: Mapping[Feature, Any]) -> Pane:
        if not self.counterfactuals:
            return [blocks.controls(blocks.button("counterfactuals", _QUESTION, True)), None, None]
        close = blocks.button("counterfactuals", "Close", False, hint="Close the changes")
        answers = self._answers(edits, self.found) if self.found else None
        prompt = blocks.sentence("Type the range that the prediction should reach.", "prompt")
        goal = blocks.controls(*controls) if (controls := self._goal_controls()) else None
        return [blocks.controls(close, title=_QUESTION), goal, answers or prompt]

    def _goal_controls(self) -> list[Control]:
        outputs = self.finder.data.model.outputs
        if isinstance(self.goal, tuple) or not self._has_decision:
            texts = ["" if end is None else format_value(end) for end in self._ends]
            return [blocks.control("text", "goal_end", _ENDS[k], texts[k], key=k) for k in (0, 1)]
        if has_labels(outputs) or (len(outputs) == 2 and self.goal is None):
            return []
        chosen = 0 if self.goal is None else 1 + outputs.position(self.goal)
        return [blocks.select("goal", "To", ["another class", *outputs.names], chosen)]

    def _answers(self, edits: Mapping[Feature, Any], found: CounterfactualSet) -> Block:
        table, made = self.finder.data.table, {f.key: value for f, value in edits.items()}
        items = [
            {
                "text": one.label,
                "prediction": format_prediction(one.prediction, found.scale),
                "doubt": "unlike any real row" * one.unusual,
                "applied": made in (one.changes, _as_edits(one)),
                "apply": blocks.button("apply", one.label, at),
            }
            for at, one in enumerate(found.shown)
            if one.moves
        ]
        lead = f"The model {found.goal} with:" if found.answers else f"{found.failure} The nearest:"
        if found.target is not None:
            lead = f"The numbers are the {found.quantity}. {lead}"
        own_edits = bool(made) and not any(item["applied"] for item in items)
        held = {"Locked": self.locked, "Limited": list(self.limits or ())}
        notes = [
            f"{word}: {join_words(table.feature(key).name for key in keys)}."
            for word, keys in held.items()
            if keys
        ]
        return {
            "kind": "counterfactuals",
            "text": "This is for the unedited row. " * own_edits
            + (lead if items else found.summary),
            "items": items,
            "quantity": found.quantity,
            "note": " ".join([CAVEAT, *notes]),
            "charts": [counterfactuals_chart(found)] if items else [],
        }


def _as_edits(answer: Counterfactual) -> dict[Any, Any]:
    """Derived columns are left to follow, so that they still do when a source is edited again."""
    return {move.feature: move.new for move in answer.moves if not move.derived}
