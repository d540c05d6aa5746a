"""Links: how raw scores, such as sums of leaves, become a model's outputs.

The functions here are inverse link functions. A `Link` applies one to an estimator's scores, or
combines other links, as a vote or a calibration does.

Scores and outputs run along the first axis of every array. For speed, the scores that are passed
in may be overwritten.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from scipy.special import ndtr

InverseLink = Callable[[np.ndarray], np.ndarray]

_ROUNDING_GROWTH = 5
"""How many times larger we allow rounding errors to be after a further function is applied."""


def identity(scores: np.ndarray) -> np.ndarray:
    return scores


def exp(scores: np.ndarray) -> np.ndarray:
    return np.exp(scores, out=scores)


def logistic(scores: np.ndarray, slope: float = 1.0) -> np.ndarray:
    # Working in place is several times quicker than scipy.special.expit.
    scores *= -slope
    with np.errstate(over="ignore"):
        np.exp(scores, out=scores)
    scores += 1
    return np.reciprocal(scores, out=scores)


def softmax(scores: np.ndarray) -> np.ndarray:
    scores -= scores.max(axis=0)
    np.exp(scores, out=scores)
    scores /= scores.sum(axis=0)
    return scores


def probit(scores: np.ndarray) -> np.ndarray:
    return ndtr(scores, out=scores)


def softplus(scores: np.ndarray) -> np.ndarray:
    return np.logaddexp(0, scores)


def signed_square(scores: np.ndarray) -> np.ndarray:
    return scores * np.abs(scores)


def mean_vote(scores: np.ndarray) -> np.ndarray:
    """Return a forest's mean vote, clipped so that rounding cannot carry it outside 0 to 1."""
    return scores.clip(0.0, 1.0, out=scores)


def one_vs_rest(scores: np.ndarray) -> np.ndarray:
    """Return each class's own logistic probability, scaled so that the classes sum to 1."""
    return normalized(logistic(scores))


def normalized(probabilities: np.ndarray) -> np.ndarray:
    """Scale the classes to a sum of 1. Where all are 0, they are taken as equally likely."""
    total = probabilities.sum(axis=0)
    uniform = np.full_like(probabilities, 1 / len(probabilities))
    return np.divide(probabilities, total, out=uniform, where=total != 0)


_INVERSES: dict[str, InverseLink] = {
    "identity": identity,
    "log": exp,
    "logit": logistic,
    "softmax": softmax,
    "softplus": softplus,
    "square root": signed_square,
}


def inverse_of(link: str, slope: float = 1.0) -> InverseLink:
    """Return the inverse of the link with this name. Only a logit link has a ``slope``."""
    return _INVERSES[link] if slope == 1 else partial(logistic, slope=slope)


class Link(ABC):
    """Turns the raw scores of one or more estimators into a model's outputs."""

    n_scores: int
    tolerance: float  # How far the library's rounding may move an output, relative to the largest

    @property
    def slopes(self) -> np.ndarray | None:
        """The matrix of shape (outputs, scores) if the link is linear, and otherwise None."""
        return None

    def needed_scores(self, output: int) -> Sequence[int]:
        """Return the positions of the scores that an output depends on."""
        return range(self.n_scores)

    def one_output(self, scores: np.ndarray, output: int) -> np.ndarray:
        """Return one output, given only its `needed_scores`."""
        return self.all_outputs(scores)[output]

    @abstractmethod
    def all_outputs(self, scores: np.ndarray) -> np.ndarray:
        """Return every output, given every score."""


@dataclass(frozen=True)
class EstimatorLink(Link):
    """The link of a single estimator.

    A binary classifier has one score, which gives the second class's output. ``binary_total`` is
    then the sum of both classes' outputs: 1 for probabilities, and 0 for margins.
    """

    function: InverseLink
    n_scores: int
    tolerance: float
    binary_total: float | None = None

    @property
    def _mixes_scores(self) -> bool:
        return self.function in (softmax, one_vs_rest)

    @cached_property
    def slopes(self) -> np.ndarray | None:
        if self.function not in (identity, mean_vote):
            return None
        return np.eye(self.n_scores) if self.binary_total is None else np.array([[-1.0], [1.0]])

    def needed_scores(self, output: int) -> Sequence[int]:
        needs_all = self._mixes_scores or self.binary_total is not None
        return range(self.n_scores) if needs_all else [output]

    def one_output(self, scores: np.ndarray, output: int) -> np.ndarray:
        values = self.function(scores)[output if self._mixes_scores else 0]
        return values if self.binary_total is None or output else self.binary_total - values

    def all_outputs(self, scores: np.ndarray) -> np.ndarray:
        values = self.function(scores)
        if self.binary_total is None:
            return values
        return np.concatenate([self.binary_total - values, values])


class MeanLink(Link):
    """The weighted mean of several links' outputs. It takes their scores one after another."""

    def __init__(self, links: Sequence[Link], weights: Sequence[float] | None = None) -> None:
        sizes = np.ones(len(links)) if weights is None else np.asarray(weights, dtype=float)
        self._links, self._weights = list(links), sizes / sizes.sum()
        self._starts = np.cumsum([0, *(link.n_scores for link in links)]).tolist()
        self.n_scores = self._starts.pop()
        self.tolerance = max(link.tolerance for link in links)

    @cached_property
    def slopes(self) -> np.ndarray | None:
        if any(link.slopes is None for link in self._links):
            return None
        pairs = zip(self._weights, self._links, strict=True)
        return np.hstack([weight * link.slopes for weight, link in pairs])

    def needed_scores(self, output: int) -> Sequence[int]:
        pairs = zip(self._links, self._starts, strict=True)
        return [start + k for link, start in pairs for k in link.needed_scores(output)]

    def one_output(self, scores: np.ndarray, output: int) -> np.ndarray:
        ends = np.cumsum([len(link.needed_scores(output)) for link in self._links])
        parts = zip(self._weights, self._links, np.split(scores, ends[:-1]), strict=True)
        return np.asarray(sum(w * link.one_output(part, output) for w, link, part in parts))

    def all_outputs(self, scores: np.ndarray) -> np.ndarray:
        parts = zip(self._weights, self._links, np.split(scores, self._starts[1:]), strict=True)
        return np.asarray(sum(w * link.all_outputs(part) for w, link, part in parts))


class TransformedLink(Link):
    """Applies a function to another link's outputs, such as the inverse of a target transform.

    If the function is linear in each output, ``scales`` holds its slope for each.
    """

    def __init__(
        self, inner: Link, function: InverseLink, scales: np.ndarray | None = None
    ) -> None:
        self._inner, self._function, self._scales = inner, function, scales
        self.n_scores, self.tolerance = inner.n_scores, _ROUNDING_GROWTH * inner.tolerance

    @cached_property
    def slopes(self) -> np.ndarray | None:
        if self._scales is None or self._inner.slopes is None:
            return None
        return self._scales[:, None] * self._inner.slopes

    def all_outputs(self, scores: np.ndarray) -> np.ndarray:
        return self._function(self._inner.all_outputs(scores))


class BinaryCalibration(Link):
    """Calibrates the second of another link's two outputs. The first class gets 1 minus that."""

    def __init__(self, inner: Link, calibrate: InverseLink) -> None:
        self._inner, self._calibrate = inner, calibrate
        self.n_scores, self.tolerance = inner.n_scores, _ROUNDING_GROWTH * inner.tolerance

    def needed_scores(self, output: int) -> Sequence[int]:
        return self._inner.needed_scores(1)

    def one_output(self, scores: np.ndarray, output: int) -> np.ndarray:
        second = self._calibrate(self._inner.one_output(scores, 1))
        return second if output else 1 - second

    def all_outputs(self, scores: np.ndarray) -> np.ndarray:
        second = self._calibrate(self._inner.all_outputs(scores)[1])
        return np.stack([1 - second, second])
