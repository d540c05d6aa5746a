"""The user's y, in the terms of the model's outputs."""

from typing import Any

import numpy as np
import pandas as pd

from pdlime_widgets.core.errors import InputError, suggest
from pdlime_widgets.core.options import plain
from pdlime_widgets.core.tensors import as_array
from pdlime_widgets.models.model import Model
from pdlime_widgets.models.outputs import Outputs

_UNSCORED = ("ranker", "ordinal model", "survival model", "clusterer", "outlier detector")
"""Their outputs are no estimates of y, so there is no error to measure."""


def read_truth(y: Any, n: int, model: Model) -> np.ndarray | None:
    """Return y as class positions, shape (n,), or as numbers, shape (n, outputs). NaN: unknown.

    None if the outputs cannot be compared with it. Where only y can tell that a function's
    columns are not rival classes, the model learns it here.
    """
    if isinstance(y, str):
        raise InputError(
            f"y takes the true labels, not the name {y!r:.60}. Pass that column's values; or, to "
            "open a feature, name the option: feature=…"
        )
    values = y.to_numpy() if hasattr(y, "to_numpy") else as_array(y)
    if values.ndim not in (1, 2) or len(values) != n:
        raise InputError(
            f"y has shape {values.shape}, but there are {n:,} instances. Pass one each."
        )
    values, outputs = values.reshape(n, -1), model.outputs
    if outputs.task in _UNSCORED or _is_survival(values, outputs):
        return None
    unsure = outputs.measure == "score" and outputs.numbered
    if outputs.classifies and values.shape[1] == 1 and not (unsure and _has_fractions(values)):
        return _class_positions(values[:, 0], outputs)
    numbers = _numbers(values, model)
    if numbers.shape[1] == 1 and outputs.task != "multi-label classifier":  # Several quantiles.
        numbers = numbers.repeat(len(outputs), axis=1)
    if numbers.shape[1] != len(outputs):
        raise InputError(
            f"y has {numbers.shape[1]} columns, but the model has {len(outputs)} outputs. "
            "Pass the y that it was fitted to."
        )
    flags = np.isin(numbers[~np.isnan(numbers)], (0, 1)).all()
    if flags and len(outputs) == 1 and model.adapter.logits is None:
        raise InputError(
            "y holds only 0 and 1, and the network does not say whether it returns logits. Pass "
            "output='logits' if it does, or output='values' to take its numbers as they are."
        )
    if outputs.classifies and flags and (numbers.sum(axis=1) == 1).all():
        return numbers @ np.arange(len(outputs))
    if outputs.classifies and not unsure:
        raise InputError(
            "The model's columns are taken as rival classes, but y does not give one class for "
            "each instance. Pass labels; or, if they are not classes, output='values'."
        )
    if unsure or (flags and len(outputs) > 1 and outputs.measure == "prediction"):
        model.learn(task="multi-label classifier" if flags else "regressor")
    return numbers


def _is_survival(values: np.ndarray, outputs: Outputs) -> bool:
    """Whether y pairs each time with an event, for a model that gives one number."""
    if values.dtype.names or len(outputs) > 1 or values.shape[1] != 2:
        return bool(values.dtype.names)
    return any(pd.Series(column).isin((0, 1)).all() for column in values.T)


def _has_fractions(values: np.ndarray) -> bool:
    return values.dtype.kind == "f" and bool((values % 1 > 0).any())


def _numbers(values: np.ndarray, model: Model) -> np.ndarray:
    unknown, classes = pd.isna(values), model.adapter.classes
    if model.adapter.has_several_targets and len(classes) == values.shape[1]:
        pairs = zip(classes, values.T, strict=True)
        values = np.column_stack([pd.Index(own).get_indexer(given) for own, given in pairs])
        unknown = values < 0
    try:
        numbers = np.where(unknown, np.nan, values).astype(float)
    except (TypeError, ValueError) as error:
        raise InputError(
            "The model returns numbers, but y holds labels. Pass y as numbers; or, for the "
            "probability of one of two classes, name them with class_names."
        ) from error
    if np.isinf(numbers).any():
        raise InputError(
            f"y is infinite at position {np.isinf(numbers).any(axis=1).argmax()}. Correct it, or "
            "make it NaN to leave that instance out of the score."
        )
    return numbers


def _class_positions(labels: np.ndarray, outputs: Outputs) -> np.ndarray:
    codes, found = pd.factorize(labels)
    found = [int(v) if isinstance(v, float) and v.is_integer() else v for v in map(plain, found)]
    positions = list(map(outputs.find, found))
    if None in positions:  # class_names may give y's own labels, such as 0 and 1.
        by_name = [outputs.find(str(label)) for label in found]
        positions = positions if None in by_name else by_name
    if None in positions:
        stranger, example = found[positions.index(None)], ""
        if len(found) == len(outputs) and not isinstance(stranger, str):
            example = f", such as class_names={sorted(found, key=str)!r:.80}"
        raise InputError(
            f"y holds {stranger!r}, which is not a class of the model. "
            f"{suggest(stranger, outputs.labels)} If y names the classes differently, "
            f"pass its names in the model's order{example}."
        )
    return np.array([*positions, np.nan], dtype=float)[codes]
