"""Takes apart the estimators that wrap others: votes, calibration and target transforms."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from pdlime_widgets.fastpath import link_functions as links
from pdlime_widgets.fastpath.elementwise import operations
from pdlime_widgets.fastpath.links import After, Link, Mean, OfSecond
from pdlime_widgets.fastpath.pipeline import (
    ONE_TO_ONE,
    active_steps,
    is_pipeline,
    scaling,
    stock_name,
)
from pdlime_widgets.fastpath.trees.forest import Unreadable
from pdlime_widgets.models.libraries.estimators import is_fitted
from pdlime_widgets.models.libraries.wrappers import contents

_STEEPEST = 1e-2
"""The most for a score's tolerance × an isotonic step's slope. Rounding is 1% of a tolerance."""


class ModelPart(NamedTuple):
    """An estimator and the steps before it. One that wraps nothing has no ``inner`` parts.

    Attributes
    ----------
    raw : bool
        Whether its margin is wanted, and not its prediction.
    join : function of the inner parts' links, or None
    settings : picklable
        All else that ``join`` depends on.
    """

    steps: list[Any]
    estimator: Any
    raw: bool
    inner: Sequence["ModelPart"] = ()
    join: Callable[[list[Link]], Link] | None = None
    settings: Any = None

    def walk(self) -> Iterator["ModelPart"]:
        yield self
        for part in self.inner:
            yield from part.walk()

    def link(self, own: Callable[["ModelPart"], Link]) -> Link:
        """Return the whole link, given that of each innermost part, which are taken in order."""
        if self.join is None:
            return own(self)
        return self.join([part.link(own) for part in self.inner])


def take_apart(model: Any, raw: bool, before: Sequence[Any] = ()) -> ModelPart:
    own, last = _split(model)
    if not is_fitted(last):
        raise Unreadable(f"the {type(last).__name__} is not fitted")
    steps = [*before, *own]
    whole = partial(ModelPart, steps, last, raw)
    match stock_name(last):
        case "VotingClassifier" if last.voting != "soft":
            raise Unreadable("a hard vote counts its members' decisions")
        case "VotingClassifier" | "VotingRegressor":
            given = [1] * len(last.estimators) if last.weights is None else last.weights
            pairs = zip(given, last.estimators, strict=True)
            weights = [float(weight) for weight, (_, member) in pairs if member != "drop"]
            inner = [take_apart(member, False, steps) for member in last.estimators_]
            return whole(inner, partial(Mean, weights=weights), weights)
        case "CalibratedClassifierCV":
            return whole([_fold(fold, steps) for fold in last.calibrated_classifiers_], Mean)
        case "TransformedTargetRegressor":
            inner, transformer = [take_apart(last.regressor_, False, steps)], last.transformer_
            return whole(inner, partial(_inverted, transformer), _inverse_settings(transformer))
    return whole()


def _split(model: Any) -> tuple[list[Any], Any]:
    """Return the transformers that X goes through, and the estimator at their end.

    Unlike `steps_of`, this looks only inside unmodified wrappers, whose behavior is known.
    """
    if inside := contents(model):
        steps, last = _split(inside[1])
        return [*inside[0], *steps], last
    name = stock_name(model) or ""
    if name == "FrozenEstimator":
        return _split(model.estimator)
    if name.endswith("SearchCV") and hasattr(model, "best_estimator_"):
        return _split(model.best_estimator_)
    if name in ("FixedThresholdClassifier", "TunedThresholdClassifierCV"):
        return _split(getattr(model, "estimator_", model.estimator))  # They move only the decision.
    if not is_pipeline(model):
        return [], model
    steps, last = _split(model.steps[-1][1])
    return active_steps(model, model.steps[:-1]) + steps, last


def _fold(fold: Any, steps: list[Any]) -> ModelPart:
    if len(fold.estimator.classes_) != len(fold.classes):
        raise Unreadable("a fold of the calibration lacks a class")
    raw = hasattr(fold.estimator, "decision_function")
    join = partial(_calibrated, fold.method, fold.calibrators, raw, len(fold.classes))
    inner = [take_apart(fold.estimator, raw, steps)]
    return ModelPart(steps, fold, False, inner, join, (fold.method, fold.calibrators))


def _calibrated(
    method: str, calibrators: list[Any], raw: bool, n_classes: int, inner: list[Link]
) -> Link:
    link = inner[0]
    if method == "temperature":
        return After(link, partial(_tempered, float(calibrators[0].beta_), raw))
    functions: list[links.Function]
    if method == "sigmoid":
        functions = [partial(_sigmoid, float(one.a_), float(one.b_)) for one in calibrators]
    elif method == "isotonic":
        functions = [_isotonic(one, link.tolerance) for one in calibrators]
    else:
        raise Unreadable(f"the calibration method {method!r} is not known")
    return (
        OfSecond(link, functions[0]) if n_classes == 2 else After(link, partial(_each, functions))
    )


def _sigmoid(slope: float, shift: float, scores: np.ndarray) -> np.ndarray:
    scores *= slope
    scores += shift
    return links.logistic(scores, -1.0)


def _isotonic(calibrator: Any, tolerance: float) -> links.Function:
    x, y = calibrator.X_thresholds_.astype(float), calibrator.y_thresholds_.astype(float)
    if (np.abs(np.diff(y) / np.diff(x) * x[1:]) * tolerance > _STEEPEST).any():
        raise Unreadable("an isotonic step is so steep that the score's rounding would show")
    return partial(_interpolated, x, y)


def _interpolated(x: np.ndarray, y: np.ndarray, scores: np.ndarray) -> np.ndarray:
    return np.interp(scores, x, y)


def _each(functions: list[links.Function], scores: np.ndarray) -> np.ndarray:
    return links.normalized(np.stack([f(own) for f, own in zip(functions, scores, strict=True)]))


def _tempered(beta: float, raw: bool, scores: np.ndarray) -> np.ndarray:
    if not raw:
        raise Unreadable("temperature scaling takes logarithms of probabilities, which may be 0")
    return links.softmax(beta * scores)


def _inverse_settings(transformer: Any) -> Any:
    """Return what a target's inverse depends on, and raise unless it treats each row alone."""
    name = stock_name(transformer)
    if name in ONE_TO_ONE:
        return transformer
    if name == "FunctionTransformer":
        done = operations(transformer.inverse_func or links.identity, transformer.inv_kw_args)
        if done is not None:
            return done
    raise Unreadable("the target's inverse transform is not known to treat each row alone")


def _inverted(transformer: Any, inner: list[Link]) -> Link:
    if formula := scaling(transformer):
        a, b, c, d = (np.ravel(part).astype(float) for part in np.broadcast_arrays(*formula))
        return After(inner[0], partial(_straight, b / c, a - d * b / c), b / c)
    if stock_name(transformer) != "FunctionTransformer":
        return After(inner[0], partial(_inverse_transform, transformer))
    if transformer.inverse_func is None:
        return inner[0]
    return After(inner[0], partial(transformer.inverse_func, **(transformer.inv_kw_args or {})))


def _straight(slopes: np.ndarray, shifts: np.ndarray, outputs: np.ndarray) -> np.ndarray:
    return (outputs.T * slopes + shifts).T


def _inverse_transform(transformer: Any, outputs: np.ndarray) -> np.ndarray:
    columns = transformer.inverse_transform(outputs.reshape(len(outputs), -1).T)
    return np.asarray(columns).T.reshape(outputs.shape)
