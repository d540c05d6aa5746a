"""Turns whatever a model returns into a matrix of finite numbers, with a column for each class."""

from typing import Any

import numpy as np
from scipy.special import expit, logsumexp, softmax

from pdlime_widgets.core.errors import InputError
from pdlime_widgets.core.tensors import as_array
from pdlime_widgets.models.libraries import Adapter


def as_matrix(returned: Any, n: int, adapter: Adapter) -> np.ndarray:
    if adapter.has_several_targets and isinstance(returned, list):
        if any(part.shape[1] != 2 for part in returned):
            raise InputError(
                "The model has several outputs of several classes each. Pass a function for one "
                "of them, such as: lambda X: model.predict_proba(X)[0]"
            )
        returned = np.column_stack([part[:, 1] for part in returned])
    try:
        numbers = as_array(returned).astype(float)
    except (TypeError, ValueError) as error:
        raise InputError(
            "The model returned something other than numbers, such as class labels. "
            "Pass the estimator itself, or a function that returns probabilities or scores."
        ) from error
    if numbers.ndim not in (1, 2) or len(numbers) != n or not numbers.size:
        raise InputError(
            f"The model returned shape {numbers.shape} for {n:,} inputs. It must return one "
            f"number or one row for each: shape ({n},) or ({n}, classes)."
        )
    if not np.isfinite(numbers).all():
        raise InputError(
            "The model returned NaN or infinity for some inputs. It must return finite numbers: "
            "check how it handles missing values, and values outside its training range."
        )
    return numbers.reshape(n, -1)


def with_every_class(numbers: np.ndarray, adapter: Adapter, raw: bool, guessed: bool) -> np.ndarray:
    """Complete logits, or one column for two classes. ``guessed``: an answer gave the measure."""
    apart = adapter.task == "multi-label classifier" or adapter.has_several_targets
    one = numbers.shape[1] == 1
    if adapter.logits and (one or apart):
        numbers = numbers if raw else expit(numbers)
    elif adapter.logits:
        numbers = _log_odds(numbers) if raw else softmax(numbers, axis=1)
    named = len(adapter.labels) == 2 or guessed or adapter.logits
    if not one or apart or not named or adapter.measure == "prediction":
        return numbers
    is_chance = adapter.measure == "probability" and not (adapter.logits and raw)
    return np.hstack([1 - numbers if is_chance else -numbers, numbers])


def _log_odds(logits: np.ndarray) -> np.ndarray:
    """Each class's against all the others."""
    top = logits.argmax(axis=1)[:, None] == np.arange(logits.shape[1])
    total = logsumexp(logits, axis=1, keepdims=True)
    # Taking the likeliest class from the total would lose all digits, so its rest is summed anew.
    rest = total + np.log1p(-np.exp(np.where(top, -np.inf, logits - total)))
    rest[top] = logsumexp(np.where(top, -np.inf, logits), axis=1)
    return logits - rest
