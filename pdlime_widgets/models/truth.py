"""Reads the user's y into a form that can be compared with the model's outputs."""

from typing import Any

import numpy as np
import pandas as pd

from pdlime_widgets.core.errors import InputError, suggest
from pdlime_widgets.core.options import plain
from pdlime_widgets.data.tensors import as_array
from pdlime_widgets.models.model import Model
from pdlime_widgets.models.outputs import Outputs

_UNSCORED_TASKS = ("ranker", "ordinal model", "survival model", "clusterer", "outlier detector")
"""Their outputs are not estimates of y, so there is no error to measure."""


def read_truth(y: Any, n: int, model: Model) -> np.ndarray | None:
    """Return y for n instances, or None if the model's outputs cannot be compared with it.

    For a classifier, the result holds the position of each true class, with shape (n,). Otherwise
    it holds numbers, with shape (n, outputs). An unknown value is NaN.

    Sometimes only y shows that a function's columns are not exclusive classes. This then corrects
    the model's task.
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
    if outputs.task in _UNSCORED_TASKS or _is_survival(values, outputs):
        return None
    task_is_guess = outputs.measure == "score" and outputs.numbered
    holds_labels = values.shape[1] == 1 and not (task_is_guess and _has_fractions(values))
    if outputs.classifies and holds_labels:
        return _class_positions(values[:, 0], outputs)
    numbers = _as_numbers(values, model)
    if numbers.shape[1] == 1 and outputs.task != "multi-label classifier":
        numbers = numbers.repeat(len(outputs), axis=1)  # Several quantiles estimate the same y.
    if numbers.shape[1] != len(outputs):
        raise InputError(
            f"y has {numbers.shape[1]} columns, but the model has {len(outputs)} outputs. "
            "Pass the y that it was fitted to."
        )
    is_binary = np.isin(numbers[~np.isnan(numbers)], (0, 1)).all()
    if is_binary and len(outputs) == 1 and model.adapter.logits is None:
        raise InputError(
            "y holds only 0 and 1, and the network does not say whether it returns logits. Pass "
            "output='logits' if it does, or output='values' to take its numbers as they are."
        )
    if outputs.classifies and is_binary and (numbers.sum(axis=1) == 1).all():  # One-hot labels
        return numbers @ np.arange(len(outputs))
    if outputs.classifies and not task_is_guess:
        raise InputError(
            "The model's columns are taken as rival classes, but y does not give one class for "
            "each instance. Pass labels; or, if they are not classes, output='values'."
        )
    if task_is_guess or (is_binary and len(outputs) > 1 and outputs.measure == "prediction"):
        model.learn(task="multi-label classifier" if is_binary else "regressor")
    return numbers


def _is_survival(values: np.ndarray, outputs: Outputs) -> bool:
    """Whether y pairs times with events: as records, or as two columns for a single output."""
    if values.dtype.names:
        return True
    if len(outputs) > 1 or values.shape[1] != 2:
        return False
    return any(pd.Series(column).isin((0, 1)).all() for column in values.T)


def _has_fractions(values: np.ndarray) -> bool:
    return values.dtype.kind == "f" and bool((values % 1 > 0).any())


def _as_numbers(values: np.ndarray, model: Model) -> np.ndarray:
    """Return y as floats. For a classifier with several targets, labels become their positions."""
    is_unknown, classes = pd.isna(values), model.adapter.classes
    if model.adapter.has_several_targets and len(classes) == values.shape[1]:
        pairs = zip(classes, values.T, strict=True)
        values = np.column_stack([pd.Index(labels).get_indexer(column) for labels, column in pairs])
        is_unknown = values < 0
    try:
        numbers = np.where(is_unknown, np.nan, values).astype(float)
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


def _class_positions(y: np.ndarray, outputs: Outputs) -> np.ndarray:
    """Return the position of each label among the model's classes, or raise if one is not there."""
    codes, distinct = pd.factorize(y)
    labels = [
        int(v) if isinstance(v, float) and v.is_integer() else v for v in map(plain, distinct)
    ]
    positions = list(map(outputs.find, labels))
    if None in positions:  # class_names may hold y's labels, such as 0 and 1, and names are text.
        by_name = [outputs.find(str(label)) for label in labels]
        positions = positions if None in by_name else by_name
    if None in positions:
        unknown, example = labels[positions.index(None)], ""
        if len(labels) == len(outputs) and not isinstance(unknown, str):
            example = f", such as class_names={sorted(labels, key=str)!r:.80}"
        raise InputError(
            f"y holds {unknown!r}, which is not a class of the model. "
            f"{suggest(unknown, outputs.labels)} If y names the classes differently, "
            f"pass its names in the model's order{example}."
        )
    return np.array([*positions, np.nan], dtype=float)[codes]
