"""From sums of leaves to the outputs of the model."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from pdlime_widgets.core.outputs import Outputs
from pdlime_widgets.trees.forest import Unreadable

Function = Callable[[np.ndarray], np.ndarray]
"""Takes raw scores along the first axis, and may overwrite them."""


def identity(raw: np.ndarray) -> np.ndarray:
    return raw


def exp(raw: np.ndarray) -> np.ndarray:
    return np.exp(raw, out=raw)


def logistic(raw: np.ndarray, slope: float = 1.0) -> np.ndarray:
    # In place this is several times quicker than scipy.special.expit.
    raw *= -slope
    with np.errstate(over="ignore"):
        np.exp(raw, out=raw)
    raw += 1
    return np.reciprocal(raw, out=raw)


def softmax(raw: np.ndarray) -> np.ndarray:
    raw -= raw.max(axis=0)
    np.exp(raw, out=raw)
    raw /= raw.sum(axis=0)
    return raw


def softplus(raw: np.ndarray) -> np.ndarray:
    return np.logaddexp(0, raw)


def signed_square(raw: np.ndarray) -> np.ndarray:
    return raw * np.abs(raw)


def share(raw: np.ndarray) -> np.ndarray:
    """Return a forest's mean vote, which rounding must not carry outside 0 to 1."""
    return np.clip(raw, 0, 1, out=raw)


@dataclass(frozen=True)
class Link:
    """An inverse link. One score may serve two classes, the first being ``mirror`` − the second."""

    function: Function
    mirror: float | None

    @classmethod
    def between(cls, function: Function, n_scores: int, outputs: Outputs) -> "Link":
        if n_scores == len(outputs):
            return cls(function, None)
        if (n_scores, len(outputs)) != (1, 2):
            raise Unreadable("the trees do not give one score for each output")
        return cls(function, float(outputs.measure == "probability"))

    @property
    def additive(self) -> bool:
        return self.function in (identity, share)

    def needs(self, output: int, n_scores: int) -> range:
        """Return the scores that an output depends on."""
        if self.function is softmax or self.mirror is not None:
            return range(n_scores)
        return range(output, output + 1)

    def one(self, raw: np.ndarray, output: int) -> np.ndarray:
        """Return one output from the scores that it needs."""
        linked = self.function(raw)[output if self.function is softmax else 0]
        return linked if self.mirror is None or output else self.mirror - linked

    def all(self, raw: np.ndarray) -> np.ndarray:
        """Return every output, along the first axis, from every score."""
        linked = self.function(raw)
        return linked if self.mirror is None else np.concatenate([self.mirror - linked, linked])

    def differences(self, raw: np.ndarray) -> np.ndarray:
        """Return what differences between additive scores are between outputs."""
        return raw if self.mirror is None else np.concatenate([0.0 - raw, raw])
