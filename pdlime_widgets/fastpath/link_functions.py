"""Inverse link functions: from a model's raw scores to its outputs."""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.special import ndtr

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


def probit(raw: np.ndarray) -> np.ndarray:
    return ndtr(raw, out=raw)


def softplus(raw: np.ndarray) -> np.ndarray:
    return np.logaddexp(0, raw)


def signed_square(raw: np.ndarray) -> np.ndarray:
    return raw * np.abs(raw)


def share(raw: np.ndarray) -> np.ndarray:
    """Return a forest's mean vote, which rounding must not carry outside 0 to 1."""
    return raw.clip(0.0, 1.0, out=raw)


def one_against_rest(raw: np.ndarray) -> np.ndarray:
    """Return each class's own logistic probability, scaled so that they sum to 1."""
    return normalized(logistic(raw))


def normalized(chances: np.ndarray) -> np.ndarray:
    """Scale to a sum of 1. Where all are 0, the classes are taken as equally likely."""
    total = chances.sum(axis=0)
    return np.divide(chances, total, out=np.full_like(chances, 1 / len(chances)), where=total != 0)


def inverse_of(link: str, slope: float = 1.0) -> Function:
    """Return the inverse of a link, by the name that the adapters give it."""
    if slope != 1:
        return partial(logistic, slope=slope)
    inverses: dict[str, Function] = {
        "identity": identity,
        "log": exp,
        "logit": logistic,
        "softmax": softmax,
        "softplus": softplus,
        "square root": signed_square,
    }
    return inverses[link]
