"""From the members' raw scores to the outputs of the model.

Scores and outputs run along the first axis of every array, and the scores may be overwritten.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pdlime_widgets.fastpath.link_functions import (
    Function,
    identity,
    one_against_rest,
    share,
    softmax,
)
from pdlime_widgets.fastpath.member import Member
from pdlime_widgets.fastpath.trees.forest import Unreadable

_STRETCH = 5
"""How much a function after the link may enlarge its rounding."""


class Link(ABC):
    """``tolerance`` is how far rounding may move an output, relative to the largest."""

    n_scores: int
    tolerance: float

    @property
    def slopes(self) -> np.ndarray | None:
        """Each output's rise with each score, shape (outputs, scores); None unless it is fixed."""
        return None

    def needs(self, output: int) -> Sequence[int]:
        """Return the scores that an output depends on."""
        return range(self.n_scores)

    def one(self, raw: np.ndarray, output: int) -> np.ndarray:
        """Return one output from the scores that it needs."""
        return self.all(raw)[output]

    @abstractmethod
    def all(self, raw: np.ndarray) -> np.ndarray:
        """Return every output from every score."""


@dataclass(frozen=True)
class EstimatorLink(Link):
    """One estimator's link. A score may serve two classes, the first being ``mirror`` − the second.

    ``joint`` says that each output depends on all the scores.
    """

    function: Function
    n_scores: int
    mirror: float | None
    joint: bool
    tolerance: float

    @classmethod
    def between(
        cls, function: Function, member: Member, n_outputs: int | None, *, probability: bool
    ) -> "EstimatorLink":
        n_scores, joint = member.n_scores, function in (softmax, one_against_rest)
        if n_outputs in (None, n_scores):
            return cls(function, n_scores, None, joint, member.tolerance)
        if (n_scores, n_outputs) != (1, 2):
            raise Unreadable("the model does not give one score for each output")
        return cls(function, 1, float(probability), joint, member.tolerance)

    @cached_property
    def slopes(self) -> np.ndarray | None:
        if self.function not in (identity, share):
            return None
        return np.eye(self.n_scores) if self.mirror is None else np.array([[-1.0], [1.0]])

    def needs(self, output: int) -> Sequence[int]:
        return range(self.n_scores) if self.joint or self.mirror is not None else [output]

    def one(self, raw: np.ndarray, output: int) -> np.ndarray:
        linked = self.function(raw)[output if self.joint else 0]
        return linked if self.mirror is None or output else self.mirror - linked

    def all(self, raw: np.ndarray) -> np.ndarray:
        linked = self.function(raw)
        return linked if self.mirror is None else np.concatenate([self.mirror - linked, linked])


class Mean(Link):
    """The weighted mean of several estimators' outputs. Their scores lie end to end."""

    def __init__(self, parts: Sequence[Link], weights: Sequence[float] | None = None) -> None:
        given = np.ones(len(parts)) if weights is None else np.asarray(weights, dtype=float)
        self._parts = list(zip(parts, given / given.sum(), strict=True))
        self._starts = np.cumsum([0, *(part.n_scores for part in parts)]).tolist()
        self.n_scores = self._starts.pop()
        self.tolerance = max(part.tolerance for part in parts)

    @cached_property
    def slopes(self) -> np.ndarray | None:
        found = [weight * part.slopes for part, weight in self._parts if part.slopes is not None]
        return np.hstack(found) if len(found) == len(self._parts) else None

    def needs(self, output: int) -> Sequence[int]:
        pairs = zip(self._parts, self._starts, strict=True)
        return [start + k for (part, _), start in pairs for k in part.needs(output)]

    def one(self, raw: np.ndarray, output: int) -> np.ndarray:
        ends = np.cumsum([len(part.needs(output)) for part, _ in self._parts])
        pairs = zip(self._parts, np.split(raw, ends[:-1]), strict=True)
        return np.asarray(sum(weight * part.one(own, output) for (part, weight), own in pairs))

    def all(self, raw: np.ndarray) -> np.ndarray:
        pairs = zip(self._parts, np.split(raw, self._starts[1:]), strict=True)
        return np.asarray(sum(weight * part.all(own) for (part, weight), own in pairs))


class After(Link):
    """A function of another link's outputs. ``stretch`` is its slopes, if it is a straight line."""

    def __init__(
        self,
        inner: Link,
        function: Callable[[np.ndarray], np.ndarray],
        stretch: np.ndarray | None = None,
    ) -> None:
        self._inner, self._function, self._stretch = inner, function, stretch
        self.n_scores, self.tolerance = inner.n_scores, _STRETCH * inner.tolerance

    @cached_property
    def slopes(self) -> np.ndarray | None:
        if self._stretch is None or self._inner.slopes is None:
            return None
        return self._stretch[:, None] * self._inner.slopes

    def all(self, raw: np.ndarray) -> np.ndarray:
        return self._function(self._inner.all(raw))


class OfSecond(Link):
    """Two classes' probabilities, the second's being a function of another link's second output."""

    def __init__(self, inner: Link, function: Function) -> None:
        self._inner, self._function, self.n_scores = inner, function, inner.n_scores
        self.tolerance = _STRETCH * inner.tolerance

    def needs(self, output: int) -> Sequence[int]:
        return self._inner.needs(1)

    def one(self, raw: np.ndarray, output: int) -> np.ndarray:
        second = self._function(self._inner.one(raw, 1))
        return second if output else 1 - second

    def all(self, raw: np.ndarray) -> np.ndarray:
        second = self._function(self._inner.all(raw)[1])
        return np.stack([1 - second, second])
