"""What a counterfactual must reach: a class, a label, any other decision, or a range."""

import math
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from pdlime_widgets.core.errors import InputError
from pdlime_widgets.core.formatting import format_value
from pdlime_widgets.core.options import is_listlike
from pdlime_widgets.models.outputs import Outputs

REACHED = -2
"""The side of a row that reaches the goal. No class has this number."""

_MARGINS = ("decision function", "raw score", "linear predictor", "log-odds")


@dataclass(frozen=True)
class Goal:
    """The goal for one instance: a decision among ``classes``, or an output within ``bounds``.

    ``output`` is the one that the result reports, and ``words`` is a phrase such as ``predicts
    “yes”``. A multi-label classifier's label has the classes 0 and 1, which part at the ``cutoff``.
    """

    output: int
    words: str
    classes: tuple[int, ...] = ()
    bounds: tuple[float, float] | None = None
    cutoff: float | None = None

    def gaps(self, predictions: np.ndarray) -> np.ndarray:
        """Return how far each row of outputs is from the goal. The search tries to lower this."""
        if self.bounds is not None:
            values = predictions[:, self.output]
            return np.maximum(self.bounds[0] - values, values - self.bounds[1])
        if self.cutoff is not None:
            return (predictions[:, self.output] - self.cutoff) * (-1 if self.classes[0] else 1)
        others = np.delete(predictions, self.classes, axis=1)
        return others.max(axis=1) - predictions[:, self.classes].max(axis=1)

    def reached(self, predictions: np.ndarray, decisions: np.ndarray | None) -> np.ndarray:
        if decisions is None or self.bounds is not None:
            return self.gaps(predictions) <= 0
        return np.isin(decisions, self.classes)

    def sides(self, predictions: np.ndarray, decisions: np.ndarray | None) -> np.ndarray:
        """Return on which side of the goal each row lies.

        That is `REACHED`, or else 0 below a range and 1 above it, or the class that was decided.
        """
        if self.bounds is not None:
            misses = (predictions[:, self.output] > self.bounds[1]).astype(int)
        else:
            misses = np.asarray(decisions)
        return np.where(self.reached(predictions, decisions), REACHED, misses)


def has_labels(outputs: Outputs) -> bool:
    """Return whether the model is a multi-label classifier, with an output for each label."""
    return outputs.task == "multi-label classifier"


def label_cutoff(outputs: Outputs) -> float:
    """Return the output above which a multi-label classifier gives a label."""
    return 0.0 if outputs.measure in _MARGINS else 0.5


def check_goal(outputs: Outputs, goal: Any) -> int | tuple[float, float] | None:
    """Check the goal, and return a class's position, a range, or None for any other class."""
    if outputs.classifies and len(outputs) < 2:
        raise InputError("The model knows only one class, so nothing can change its decision.")
    if is_listlike(goal):
        return _check_range(outputs, list(goal))
    if has_labels(outputs):
        if goal is not None and goal not in (0, 1):
            raise InputError(
                f"The model gives several labels, so target says which, and goal cannot be "
                f"{goal!r:.60}. Pass 1 to gain the label, 0 to lose it, or None for the opposite "
                "of what it is now."
            )
        return None if goal is None else int(goal)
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
    # With many classes and no target, report the class to reach, or else the class to leave.
    reported = wanted if isinstance(wanted, int) else decision
    is_open = outputs.follows(target)
    output = reported if is_open and reported is not None else outputs.position(target)
    if isinstance(wanted, tuple):
        low, high = map(format_value, wanted)
        span = f"from {low} to {high}" if math.isfinite(wanted[0]) else f"of at most {high}"
        span = span if math.isfinite(wanted[1]) else f"of at least {low}"
        return Goal(output, f"gives a {outputs.quantity(output)} {span}", bounds=wanted)
    if has_labels(outputs):
        gains = not decision if wanted is None else bool(wanted)
        words = f"{'predicts' if gains else 'does not predict'} the label “{outputs.names[output]}”"
        return Goal(output, words, (int(gains),), cutoff=label_cutoff(outputs))
    classes = [k for k in range(len(outputs)) if (k != decision if wanted is None else k == wanted)]
    if len(classes) == 1:
        return Goal(output, f"predicts “{outputs.names[classes[0]]}”", tuple(classes))
    return Goal(output, f"no longer predicts “{outputs.names[decision or 0]}”", tuple(classes))
