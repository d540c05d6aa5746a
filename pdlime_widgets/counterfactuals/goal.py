"""What a counterfactual must reach: a class, any other decision, or a range of the output."""

import math
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from pdlime_widgets.core.errors import InputError
from pdlime_widgets.core.formatting import format_value
from pdlime_widgets.core.options import is_listlike
from pdlime_widgets.core.outputs import Outputs


@dataclass(frozen=True)
class Goal:
    """``classes`` or ``bounds`` says what will do. ``output`` is the column that is reported."""

    output: int
    words: str
    classes: tuple[int, ...] = ()
    bounds: tuple[float, float] | None = None

    def gaps(self, predictions: np.ndarray) -> np.ndarray:
        """Return how far each row of outputs is from the goal, to guide the search."""
        if self.bounds is not None:
            values = predictions[:, self.output]
            return np.maximum(self.bounds[0] - values, values - self.bounds[1])
        rivals = np.delete(predictions, self.classes, axis=1)
        return rivals.max(axis=1) - predictions[:, self.classes].max(axis=1)

    def reached(self, predictions: np.ndarray, decisions: np.ndarray | None) -> np.ndarray:
        if decisions is None or self.bounds is not None:
            return self.gaps(predictions) <= 0
        return np.isin(decisions, self.classes)


def check_goal(outputs: Outputs, goal: Any) -> int | tuple[float, float] | None:
    """Return a class's position, a range, or None for another decision."""
    if outputs.classifies and len(outputs) < 2:
        raise InputError("The model knows only one class, so nothing can change its decision.")
    if is_listlike(goal):
        return _check_range(outputs, list(goal))
    if not outputs.classifies:
        raise InputError(
            f"The model's {outputs.measure} is a number and not a class, so goal must be a range: "
            "(low, high), with None for an open end."
        )
    return None if goal is None else outputs.position(goal)


def _check_range(outputs: Outputs, ends: list[Any]) -> tuple[float, float]:
    if len(ends) != 2 or not all(end is None or isinstance(end, Real) for end in ends):
        raise InputError(f"A goal that is a range must be (low, high), not {ends!r:.60}.")
    low = -math.inf if ends[0] is None else float(ends[0])
    high = math.inf if ends[1] is None else float(ends[1])
    if not low <= high or not (math.isfinite(low) or math.isfinite(high)):
        raise InputError(
            f"The goal {tuple(ends)!r} is no range. Give one end at least, and the lower one first."
        )
    if outputs.bounded and (low > 1 or high < 0):
        raise InputError(
            f"The goal {tuple(ends)!r} is outside the model's range: a {outputs.measure} lies "
            "between 0 and 1. Give a range within that."
        )
    return low, high


def goal_for(outputs: Outputs, target: Any, goal: Any, decision: int | None) -> Goal:
    """Return the goal of an instance on which the model has made this ``decision``."""
    wanted = check_goal(outputs, goal)
    # Of many classes, the one that is asked for or else the one to be left is the one to watch.
    watched = wanted if isinstance(wanted, int) else decision
    follows = target is None and len(outputs) > 2 and watched is not None
    output = watched if follows and watched is not None else outputs.position(target)
    if isinstance(wanted, tuple):
        low, high = map(format_value, wanted)
        span = f"from {low} to {high}" if math.isfinite(wanted[0]) else f"of at most {high}"
        span = span if math.isfinite(wanted[1]) else f"of at least {low}"
        return Goal(output, f"gives a {outputs.quantity(output)} {span}", bounds=wanted)
    classes = [k for k in range(len(outputs)) if (k != decision if wanted is None else k == wanted)]
    if len(classes) == 1:
        return Goal(output, f"predicts “{outputs.names[classes[0]]}”", tuple(classes))
    return Goal(output, f"no longer predicts “{outputs.names[decision or 0]}”", tuple(classes))
